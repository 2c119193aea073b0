//! Reads resources and gets prompts.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::arguments;
use super::capable::Capable;
use super::selection::FIRST;
use crate::caller::{Action, Call, Session};
use crate::protocol::{ListKind, extensions, json};
use crate::record::probes::{GET_PROMPT, NO_ARGUMENTS, READ, READ_APP};
use crate::record::{Exchange, Omission, Probe};

pub(super) async fn resources(session: &mut Session<'_>) {
    ask_for_first(session, Action::Read, READ, read).await;
}

pub(super) fn read(resource: &Value) -> Result<Call, Omission> {
    resource["uri"].as_str().map(Call::read).ok_or(Omission::NoUri)
}

pub(super) async fn prompts(session: &mut Session<'_>) {
    ask_for_first(session, Action::Prompt, GET_PROMPT, prompt).await;
}

pub(super) fn prompt(prompt: &Value) -> Result<Call, Omission> {
    let name = prompt["name"].as_str().ok_or(Omission::NoName)?;
    let filled = required_arguments(prompt).map(|argument| {
        let name = argument["name"].as_str().unwrap_or_default();
        Ok((name.to_owned(), arguments::text(name, argument)?.into()))
    });
    Ok(Call::prompt(name, filled.collect::<Result<Map<_, _>, Omission>>()?.into()))
}

pub(crate) fn required_arguments(prompt: &Value) -> impl Iterator<Item = &Value> {
    json::items(&prompt["arguments"]).iter().filter(|argument| argument["required"] == true)
}

/// Gets a prompt without the arguments that it requires.
pub(super) async fn prompt_arguments(session: &mut Session<'_>) -> Option<Exchange> {
    let has_required = |it: &&Value| required_arguments(it).next().is_some();
    let prompt = session.items(ListKind::Prompts).take(FIRST).find(has_required)?;
    session.call(Call::prompt(prompt["name"].as_str()?, json!({})).request(NO_ARGUMENTS)).await.ok()
}

/// Reads the pages that tools name for MCP Apps, as a host does before it shows one.
pub(super) async fn app_resources(session: &mut Session<'_>, _: &Capable) {
    let Some(listing) = session.listing(ListKind::Tools) else { return };
    let named = listing.items().filter_map(|tool| extensions::app_resource(tool)?.as_str());
    let uris: IndexSet<_> = named.filter(|uri| uri.starts_with(extensions::APP_SCHEME)).collect();
    for uri in uris.into_iter().take(FIRST) {
        _ = session.call(Call::read(uri).request(READ_APP)).await;
    }
}

/// Asks for the first resources or prompts, and notes each that is left out.
async fn ask_for_first(
    session: &mut Session<'_>,
    action: Action,
    probe: Probe,
    call_of: fn(&Value) -> Result<Call, Omission>,
) {
    let Some(listing) = session.listing(action.list()) else { return };
    for (index, item) in listing.items().enumerate() {
        let asked = match call_of(item) {
            _ if !session.may_call() => Err(Omission::CallsAreOff),
            _ if index >= FIRST => Err(Omission::BeyondTheFirst(FIRST)),
            Ok(call) => session.call(call.request(probe)).await,
            Err(reason) => Err(reason),
        };
        if let Err(reason) = asked {
            session.omit(action, listing.kind.identity(item), reason);
        }
    }
}
