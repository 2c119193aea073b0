//! Sets what the model was given beside what the server sent.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::Value;

use super::{Job, Ran, compare};
use crate::measure::tokens;
use crate::model::{HostView, ShownCall, ShownTool};
use crate::protocol::{ListKind, exact, extensions, meta};
use crate::record::{Exchange, Role, Transcript};
use crate::secrets;
use crate::transport::scratch;

/// `wire` is what passed through the proxy, and `listed` what the server lists to mcpbench itself.
/// An `Err` says what the host did that was not expected.
pub(crate) fn of(
    job: &Job,
    ran: &Ran,
    wire: &[Transcript],
    listed: &[Value],
) -> Result<HostView, String> {
    let exchanges = || wire.iter().flat_map(|it| &it.exchanges);
    if exchanges().next().is_none() {
        return Err("it never connected to the server".into());
    }
    let mut made = Vec::from_iter(exchanges().filter(|it| it.role() == Role::ToolCall));
    if let Some(call) =
        made.iter().find(|it| job.calls.iter().all(|(tool, _)| tool != it.subject()))
    {
        return Err(format!(
            "it called `{}`, which --call does not name",
            secrets::brief(call.subject())
        ));
    }
    made.retain(|it| !it.needs_input());
    let tools = tools(job, ran, wire, listed)?;
    let calls = job.calls.iter().enumerate().map(|(place, (tool, arguments))| {
        let Some(shown) = ran.seen.results.get(&place) else {
            return ShownCall { tool: tool.clone(), ..ShownCall::default() };
        };
        let exchange = take_call(&mut made, tool, arguments);
        let compared = exchange.and_then(Exchange::result).map(|it| compare::result(it, shown));
        let (lost, cut_chars) = compared.unwrap_or_default();
        ShownCall {
            tool: tool.clone(),
            shown: Some(secrets::redact(&scratch::mask(&shown.text)).into()),
            tokens: tokens::count(&shown.text).ok(),
            succeeded: exchange.is_some_and(|it| it.success().is_some()),
            reached_server: exchange.is_some(),
            lost,
            cut_chars,
        }
    });
    let version = exchanges().find_map(|it| {
        let params = &it.request.params;
        params.get("clientInfo").or(params["_meta"].get(meta::CLIENT_INFO))?["version"].as_str()
    });
    let tokens = tools.iter().filter_map(|it| it.tokens).sum();
    let instructions = ran.seen.instructions.clone();
    let of_instructions = instructions.as_deref().and_then(|it| tokens::count(it).ok());
    Ok(HostView {
        host: job.kind.id().into(),
        version: version.map(secrets::brief),
        mode: ran.seen.mode.map(Into::into),
        server: job.server.clone(),
        tokens,
        tokens_at_start: of_instructions.unwrap_or(0)
            + if ran.seen.are_deferred { 0 } else { tokens },
        instructions,
        tools,
        calls: calls.collect(),
    })
}

/// A host may refuse a call by itself, so the calls on the wire need not be all of the job's.
fn take_call<'a>(
    made: &mut Vec<&'a Exchange>,
    tool: &str,
    arguments: &Value,
) -> Option<&'a Exchange> {
    let sent = made.first().filter(|it| it.subject() == tool)?.request.params.get("arguments");
    let is_same = sent.is_none_or(|it| exact::is_equal(it, &exact::rounded(arguments)));
    is_same.then(|| made.remove(0))
}

fn tools(
    job: &Job,
    ran: &Ran,
    wire: &[Transcript],
    listed: &[Value],
) -> Result<Vec<ShownTool>, String> {
    let listings = wire.iter().flat_map(|it| &it.listings).filter(|it| it.kind == ListKind::Tools);
    let got = listings.max_by_key(|it| (it.is_complete(), it.pages[0].sent_at));
    let mut own = Vec::from_iter(got.into_iter().flat_map(|it| it.items()));
    let was_got: HashSet<_> = own.iter().map(|it| ListKind::Tools.identity(it)).collect();
    if got.is_none_or(|it| !it.is_complete()) {
        own.extend(listed.iter().filter(|it| !was_got.contains(ListKind::Tools.identity(it))));
    }
    let (driver, seen) = (job.kind.driver(), &ran.seen.tools);
    let own_names = Vec::from_iter(own.iter().map(|it| ListKind::Tools.identity(it)));
    let names = driver.names(&job.server, &own_names);
    // If the session shows no list, what the model got is all there is to go by.
    let sent =
        names.iter().zip(&own_names).filter(|(_, own)| got.is_none() || was_got.contains(*own));
    let holders: HashMap<_, _> = sent.collect();

    // Another version may name tools in another way, which must not be taken for a loss.
    let descriptions = own.iter().filter_map(|it| it["description"].as_str());
    let first_lines: HashSet<_> =
        descriptions.filter_map(|it| it.lines().next()).filter(|it| it.len() > 3).collect();
    let is_ours = |it: &Value| {
        it["description"]
            .as_str()
            .and_then(|it| it.lines().next())
            .is_some_and(|it| first_lines.contains(it))
    };
    let lacks_some = holders.keys().any(|name| !seen.contains_key(*name));
    if let Some((name, _)) =
        seen.iter().find(|(name, it)| lacks_some && !holders.contains_key(name) && is_ours(it))
    {
        return Err(format!(
            "it gives the model a tool under the unexpected name `{}`",
            secrets::brief(name)
        ));
    }

    let mut tools = IndexMap::<&str, ShownTool>::new();
    for ((tool, own_name), name) in own.iter().zip(&own_names).zip(&names) {
        let is_for_app_only = extensions::is_app_only(&tool["_meta"]);
        let mut shown =
            ShownTool { name: (*own_name).into(), is_for_app_only, ..ShownTool::default() };
        match (seen.get(name), holders.get(name)) {
            (Some(definition), Some(holder)) if *holder == own_name => {
                (shown.lost, shown.added) = compare::definition(tool, definition);
                shown.shown_as = Some(name.clone());
                shown.tokens = tokens::count(&definition.to_string()).ok();
                shown.definition = serde_json::value::to_raw_value(definition).ok();
            }
            (Some(_), Some(holder)) => {
                shown.reason = Some(format!("`{holder}` gets the same name"))
            }
            _ if is_for_app_only => shown.reason = Some("it is only for an app".into()),
            _ => {
                let said = driver.reason(job, &ran.output, name);
                shown.reason = said
                    .or_else(|| on_the_wire(wire, got.is_some() && !was_got.contains(own_name)));
            }
        }
        // If two tools have one name, the host has kept the one that its definition is closest to.
        if tools.get(own_name).is_none_or(|other| shown.lost.len() < other.lost.len()) {
            tools.insert(own_name, shown);
        }
    }
    Ok(tools.into_values().collect())
}

/// Why a tool did not get to the host at all, if the session shows that.
fn on_the_wire(wire: &[Transcript], is_on_a_later_page: bool) -> Option<String> {
    let exchanges = wire.iter().flat_map(|it| &it.exchanges);
    let mut needed =
        exchanges.filter(|it| matches!(it.role(), Role::Opening | Role::List(ListKind::Tools)));
    match needed.next_back() {
        Some(failed) if failed.result().is_none() => Some(failed.trouble()),
        _ => is_on_a_later_page.then(|| "the host did not ask for that page of the list".into()),
    }
}
