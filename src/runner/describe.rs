//! Turns the record into the report's description of a server: what it offers and what that weighs.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Plan;
use super::cause::Cause;
use super::describe_calls;
use crate::caller::ToolFilter;
use crate::limits::Limit;
use crate::measure::{tokens, weights};
use crate::model::*;
use crate::protocol::{ListKind, Revision, Transport, content, json, meta};
use crate::record::probes::{
    FOREIGN_HOST, FOREIGN_ORIGIN, GET_PROMPT, GET_STREAM, MALFORMED, MISMATCH, READ, UNKNOWN_METHOD,
};
use crate::record::{Exchange, Failure, Listing, Omission, Record, Transcript, Unfinished};
use crate::runner::Target;
use crate::scenario::fetches;
use crate::transport::{Command, scratch};
use crate::{rules, secrets, text};

const STDERR_LINES: usize = 15;

pub(crate) fn audit(
    target: &Target,
    plan: &Plan,
    record: &mut Record,
    cause: Option<&Cause>,
) -> TargetReport {
    fn complete<T>(whole: &mut [T], part: Vec<T>, is_sized: fn(&T) -> bool) {
        let sized = whole.iter_mut().zip(part).filter(|(_, it)| is_sized(it));
        sized.for_each(|(known, it)| *known = it);
    }
    let mut whole: Option<TargetReport> = None;
    // Each part of the record tells of the calls whose replies it holds.
    record.in_parts(|part| {
        let part = one_part(target, plan, part, cause);
        let Some(whole) = &mut whole else { return whole = Some(part) };
        complete(&mut whole.calls, part.calls, |it| it.outcome != CallOutcome::Unanswered);
        complete(&mut whole.resources, part.resources, |it| it.size != Size::default());
        complete(&mut whole.prompts, part.prompts, |it| it.size != Size::default());
    });
    let mut report = whole.unwrap_or_default();
    super::describe_auth::describe(record, &mut report);
    if let Some(cause) = report.cause.take_if(|_| cause.is_some_and(|it| it.is_expected)) {
        report.leave_blank("catalogue", cause);
        (report.status, report.stderr) = (Status::Measured, None);
    }
    report
}

fn one_part(target: &Target, plan: &Plan, record: &Record, cause: Option<&Cause>) -> TargetReport {
    let greeting = record.main().map_or(&Value::Null, |main| main.greeting());
    let mut report = TargetReport {
        revisions: rules::spoken(record).iter().map(Revision::to_string).collect(),
        revisions_incomplete: !plan.every_revision
            || has_open_question(record)
            || !record.unfinished.is_empty(),
        http: record.exchanges().filter(|x| !x.was_sent_again()).filter_map(http_answer).collect(),
        ..heading(target, greeting, record.transport)
    };
    if let Some(cause) = cause {
        add_cause(&mut report, target, cause);
        return report;
    }
    let weigh = plan.weighs;
    report.revision = record.revision.map(|revision| revision.to_string());
    report.capabilities = capabilities(&greeting["capabilities"]);
    report.instructions =
        greeting["instructions"].as_str().map(|text| weights::size_of_texts(&[text], weigh));
    report.instructions_text = greeting["instructions"].as_str().map(for_the_model);
    report.call_policy = Some(target.calls.policy);
    report.calls = describe_calls::calls(record, weigh);
    report.generated = describe_calls::generated(record, &target.calls);
    report.not_called = record
        .not_called
        .iter()
        .filter(|it| {
            it.reason != Omission::TaskOnly || report.calls.iter().all(|call| call.tool != it.name)
        })
        .map(|it| NotCalled {
            method: it.method.clone(),
            name: it.name.clone(),
            reason: it.reason.to_string(),
        })
        .collect();
    report.warnings =
        [target.cautions.clone(), cut_short(record), failed_launches(record)].concat();
    add_catalogue(&mut report, record, &target.calls.filter, weigh);
    add_library(&mut report, record, weigh);
    report.capable_client = super::describe_gains::capable_client(record, &report, weigh);
    report
}

/// Starts a report with the fields that say which server it is about.
pub(crate) fn heading(target: &Target, greeting: &Value, transport: Transport) -> TargetReport {
    let (server, command) = (server_info(greeting), target.endpoint.command.as_ref());
    let own_name = server.as_ref().map(|server| server.name.clone());
    let name = target.name.clone().or(own_name);
    TargetReport {
        name: name.unwrap_or_else(|| secrets::redact(&target.label()).into_owned()),
        transport,
        command: command
            .map(|it| shell_words::join(it.words.iter().map(|word| secrets::redact(word)))),
        url: target.endpoint.url.as_ref().map(|url| secrets::redact(url).into_owned()),
        server,
        clean_env: command.map(|it| it.clean_env),
        variables: command.map(Command::influential_variables).unwrap_or_default(),
        ..TargetReport::default()
    }
}

pub(crate) fn add_cause(report: &mut TargetReport, target: &Target, cause: &Cause) {
    report.status = Status::Unreachable;
    let add = |text: String, it| format!("{}. {it}", text.trim_end_matches('.'));
    let text = target.cautions.iter().fold(cause.text.clone(), add);
    report.cause = Some(secrets::redact(&text).into_owned());
    report.stderr = secrets::excerpt_of_log(&cause.stderr, STDERR_LINES);
}

/// A server that answers one `initialize` answers them all, so silence on another proves nothing.
fn has_open_question(record: &Record) -> bool {
    let unanswered =
        |x: &&Exchange| x.method() == "initialize" && (x.reply.is_none() || x.was_turned_away());
    let has_handshake = record.revisions.iter().any(|revision| !revision.is_modern());
    has_handshake
        && record.exchanges().filter(unanswered).any(|x| !record.revisions.contains(&x.revision))
}

/// Names each limit that was passed, and each request that a busy server never took.
fn cut_short(record: &Record) -> Vec<String> {
    let is_cut = |x: &&Exchange| {
        matches!(x.failure, Some(Failure::Limit(_) | Failure::Busy(_))) && x.set_aside.is_none()
    };
    let troubles: IndexSet<_> = record
        .exchanges()
        .filter(is_cut)
        .map(|x| format!("Cut short, and so not judged: {}.", x.trouble()))
        .chain(record.exchanges().filter(|x| x.is_incomplete() && x.failure.is_none()).map(|x| {
            format!("Not all that came for {} was judged: {}.", x.method(), Limit::Memory)
        }))
        .collect();
    let limited = record.exchanges().find(|x| x.is_rate_limited() && x.failure.is_none());
    let limited = limited.map(|x| {
        let (name, said) = (secrets::excerpt_of_identifier(x.subject(), 60), secrets::brief(&x.words()));
        format!("`{name}` met a rate limit, and the checks that needed more requests were skipped: {said}")
    });
    troubles.into_iter().chain(limited).collect()
}

/// Names each first try that ended in an exit or in silence, and was replaced by a second.
fn failed_launches(record: &Record) -> Vec<String> {
    let describe = |first_try: &Transcript| {
        let lost = first_try.exchanges.iter().find(|x| x.has_exited() || x.is_silent())?;
        let logged = secrets::excerpt_of_log(&first_try.stderr, 1);
        let logged = logged.map(|line| format!(" It logged: {line}")).unwrap_or_default();
        let failure = lost.death().or(lost.failure.as_ref())?;
        Some(format!("A launch failed, and was made again alone: {failure}.{logged}"))
    };
    Vec::from_iter(record.first_tries.iter().filter_map(describe).take(1))
}

/// Keeps a text for a later run to compare. A long text is cut, and a digest shows changes in its end.
fn for_the_model(text: &str) -> String {
    const MOST_BYTES: usize = 64 * 1024;
    let text = scratch::mask(text);
    let kept = secrets::excerpt(&text, 0, MOST_BYTES);
    match text.len() > MOST_BYTES {
        true => format!("{kept} (digest {})", text::digest(&text, 8)),
        false => kept,
    }
}

fn descriptions(prompt: &Value) -> String {
    let of_argument =
        |it: &Value| Some(format!("{}: {}", it["name"].as_str()?, it["description"].as_str()?));
    let own = prompt["description"].as_str().map(String::from);
    let lines =
        own.into_iter().chain(json::items(&prompt["arguments"]).iter().filter_map(of_argument));
    Vec::from_iter(lines).join("\n")
}

pub(crate) fn server_info(greeting: &Value) -> Option<ServerInfo> {
    let info = greeting.get("serverInfo").unwrap_or(&greeting["_meta"][meta::SERVER_INFO]);
    let field = |key: &str| {
        info[key]
            .as_str()
            .filter(|text| !text.trim().is_empty())
            .map(|text| secrets::excerpt_of_identifier(text, 80))
    };
    Some(ServerInfo { name: field("name")?, version: field("version") })
}

pub(super) fn capabilities(declared: &Value) -> Vec<String> {
    const MOST: usize = 200;
    let is_on = |(_, value): &(&String, &Value)| !value.is_null() && **value != false;
    let names = json::entries(declared).filter(is_on).flat_map(|(name, options)| {
        let options =
            json::entries(options).filter(is_on).map(move |(option, _)| format!("{name}.{option}"));
        [name.clone()].into_iter().chain(options)
    });
    names.take(MOST).collect()
}

fn add_catalogue(report: &mut TargetReport, record: &Record, filter: &ToolFilter, weigh: bool) {
    let listing = record.listing(ListKind::Tools);
    let declares_tools = record.main().is_some_and(|main| main.declares("tools"));
    let mut catalogue = Catalogue::default();
    match listing.map(|listing| (listing, &listing.unfinished)) {
        Some((listing, None)) => catalogue.tools = tools(listing),
        Some((_, Some(Unfinished::FirstPage | Unfinished::NoList))) | None if !declares_tools => {}
        Some((listing, Some(_))) => catalogue.unfinished = listing.trouble(),
        None => catalogue.unfinished = Some("the tools were never listed".into()),
    }
    let hidden = catalogue.tools.extract_if(.., |tool| !filter.shows(&tool.name));
    catalogue.hidden = hidden.map(|tool| tool.name).collect();
    let weighed = match &catalogue.unfinished {
        Some(cause) => Some(Err(format!("the list of tools could not be finished: {cause}"))),
        None => weigh
            .then(|| weights::weigh_tools(&mut catalogue.tools).map_err(|cause| cause.to_string())),
    };
    match weighed {
        Some(Ok(tokens)) => {
            let deferred = weights::weigh_deferred(&catalogue.tools, report.instructions);
            catalogue.tokens = Some(CatalogueTokens { deferred, ..tokens });
        }
        Some(Err(cause)) => report.leave_blank("tokens", cause),
        None => {}
    }
    report.catalogue = Some(catalogue);
}

fn tools(listing: &Listing) -> Vec<Tool> {
    let tool = |(item, raw): (&Value, &RawValue)| {
        let definition = RawValue::from_string(json::compact(raw.get())).ok()?;
        Some(Tool { name: ListKind::Tools.identity(item).into(), tokens: None, definition })
    };
    listing.items().zip(listing.raw_items()).filter_map(tool).collect()
}

/// Resources and prompts, with the sizes of those that were asked for.
fn add_library(report: &mut TargetReport, record: &Record, weigh: bool) {
    let asked = record.exchanges().filter(|x| matches!(x.equivalent_probe(), READ | GET_PROMPT));
    // If a request took several rounds, the last one counts.
    let asked: HashMap<_, _> = asked.map(|x| ((x.equivalent_probe(), x.subject()), x)).collect();
    let fetched = |probe, name: &str| {
        asked.get(&(probe, name)).map(|x| describe_calls::fetch(x, weigh)).unwrap_or_default()
    };
    for kind in [ListKind::Resources, ListKind::Templates, ListKind::Prompts] {
        let Some(listing) = record.listing(kind) else { continue };
        if let Some(cause) = listing.trouble() {
            let is_declared = record.main().is_some_and(|main| main.declares(kind.capability()));
            if is_declared && (kind != ListKind::Templates || listing.pages.len() > 1) {
                report.leave_blank(&format!("{}s", kind.noun()), cause);
            }
            continue;
        }
        for (item, raw) in listing.items().zip(listing.raw_items()) {
            let name = kind.identity(item);
            match kind {
                ListKind::Resources => {
                    let (fetch, size) = fetched(READ, name);
                    report.resources.push(Resource { uri: name.into(), fetch, size });
                }
                ListKind::Prompts => {
                    let (fetch, size) = fetched(GET_PROMPT, name);
                    let got = asked.get(&(GET_PROMPT, name)).and_then(|x| x.success());
                    let weight = weigh.then(|| tokens::count(&json::compact(raw.get())).ok());
                    report.prompts.push(Prompt {
                        name: name.into(),
                        description: Some(for_the_model(&descriptions(item))),
                        text: got.map(|it| for_the_model(&content::readable(it).join("\n"))),
                        required_arguments: names_of(fetches::required_arguments(item)),
                        arguments: Some(names_of(json::items(&item["arguments"]))),
                        definition_tokens: weight.flatten(),
                        fetch,
                        size,
                    });
                }
                _ => report.templates.push(name.into()),
            }
        }
    }
}

fn names_of<'a>(arguments: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    arguments.into_iter().filter_map(|it| it["name"].as_str()).map(Into::into).collect()
}

fn http_answer(exchange: &Exchange) -> Option<HttpAnswer> {
    let probe = match exchange.probe() {
        FOREIGN_ORIGIN => "a foreign Origin",
        FOREIGN_HOST => "a foreign Host",
        MISMATCH => exchange.request.case,
        MALFORMED => "malformed JSON",
        UNKNOWN_METHOD => "an unknown method",
        GET_STREAM => "GET",
        _ => return None,
    };
    let era = if exchange.revision.is_modern() { "stateless" } else { "with initialize" };
    Some(HttpAnswer {
        probe: format!("{probe} ({era})"),
        status: exchange.status()?,
        code: exchange.error_code(),
    })
}
