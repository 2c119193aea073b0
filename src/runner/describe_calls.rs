//! What the report says of each call, read and prompt.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::caller::Calls;
use crate::measure::{shape, weights};
use crate::model::{Arguments, Call, CallOutcome, Fetch, Generated, GeneratedCalls, Size};
use crate::protocol::exact;
use crate::record::probes::{
    ADAPTED_CALL, CALL, GENERATED, MEANT_TO_FAIL, MISSING_ARGUMENT, SCRIPTED, WRONG_TYPE,
};
use crate::record::{
    Exchange, Failure, FinishedTasks, NoMessage, NotCalled, Omission, Origin, Record, Request,
    Source,
};
use crate::{secrets, text};

const ERROR_BYTES: usize = 400;

pub(crate) fn calls(record: &Record, weigh: bool) -> Vec<Call> {
    let calls = record.transcripts.iter().flat_map(|transcript| {
        let exchanges = transcript.exchanges.iter().filter(|x| !x.was_sent_again());
        exchanges.filter(|x| !is_continued(x, transcript.exchanges.get(x.index + 1)))
    });
    let tasks = FinishedTasks::of(record);
    let with_result = |listed: Call, result| Call {
        outcome: CallOutcome::Ok,
        error: None,
        stderr: None,
        ms: None,
        shape: shape::of_result(result, &listed.tool),
        size: weights::size_of_result(result, weigh),
        ..listed
    };
    // The search may try the same arguments in several rounds, and the last try stands for all.
    let identity =
        |x: &Exchange| (x.subject().to_owned(), x.request.params["arguments"].to_string());
    let tries = record.exchanges().filter(|x| x.probe() == ADAPTED_CALL);
    let last: HashMap<_, _> = tries.map(|x| (identity(x), &x.sent)).collect();
    let calls =
        calls.filter(|x| x.probe() != ADAPTED_CALL || Arc::ptr_eq(last[&identity(x)], &x.sent));
    let calls = calls.filter_map(|exchange| {
        let listed = call(exchange, weigh)?;
        Some(match tasks.result_for(exchange).filter(|_| listed.attempt().is_some()) {
            Some(result) => with_result(listed, result),
            None => listed,
        })
    });
    let mut calls = Vec::from_iter(calls);
    // Only the capable client calls a tool that requires a task.
    for (start, result) in &tasks.all {
        let is_passed_over =
            |it: &NotCalled| it.name == start.subject() && it.reason == Omission::TaskOnly;
        if record.not_called.iter().any(is_passed_over)
            && calls.iter().all(|it| it.tool != start.subject())
        {
            calls.push(with_result(described(start, Arguments::Plain, false), result));
        }
    }
    calls
}

pub(crate) fn generated(record: &Record, settings: &Calls) -> Option<Generated> {
    let mut tools = IndexMap::<&str, GeneratedCalls>::new();
    for call in &record.generated.calls {
        let counts = tools.entry(call.tool()).or_default();
        counts.calls += 1;
        counts.succeeded += u64::from(call.succeeded && call.sent.request.probe == GENERATED);
    }
    for (tool, reason) in &record.generated.cut_short {
        tools.entry(tool).or_default().cut_short = Some(reason.to_string());
    }
    let tools = tools.into_iter().map(|(tool, it)| GeneratedCalls { tool: tool.into(), ..it });
    let tools = Some(Vec::from_iter(tools)).filter(|it| !it.is_empty())?;
    Some(Generated { seed: settings.seed(), examples: settings.examples() as u64, tools })
}

/// Whether it is an earlier round of the call that `next` carries on.
fn is_continued(exchange: &Exchange, next: Option<&Exchange>) -> bool {
    let continues = |next: &Exchange| {
        ["inputResponses", "requestState"].iter().any(|key| next.request.params.get(key).is_some())
    };
    exchange.needs_input() && next.is_some_and(continues)
}

pub(crate) fn call(exchange: &Exchange, weigh: bool) -> Option<Call> {
    let arguments = match exchange.equivalent_probe() {
        CALL | ADAPTED_CALL => Arguments::Plain,
        SCRIPTED | MEANT_TO_FAIL => Arguments::Given,
        MISSING_ARGUMENT => Arguments::Missing,
        WRONG_TYPE => Arguments::WrongType,
        _ => return None,
    };
    Some(described(exchange, arguments, weigh))
}

fn described(exchange: &Exchange, arguments: Arguments, weigh: bool) -> Call {
    let (outcome, request) = (outcome(exchange), &exchange.request);
    let result =
        exchange.result().filter(|_| matches!(outcome, CallOutcome::Ok | CallOutcome::ToolError));
    let expected_to_fail = exchange.probe() == MEANT_TO_FAIL;
    let should_work = !expected_to_fail && arguments.should_work();
    let error = error(exchange).filter(|_| should_work).map(|it| without_live_values(it, request));
    let worked =
        result.filter(|_| should_work && error.is_none() && !exchange.rests_on_made_up_answers());
    Call {
        tool: exchange.subject().into(),
        arguments,
        arguments_digest: Some(digest(request)),
        sources: request
            .sources
            .iter()
            .map(|(at, source)| (at.clone(), source.to_string()))
            .collect(),
        by_test: request.origin == Origin::Test,
        expected_to_fail,
        outcome,
        reads_as_failure: outcome == CallOutcome::Ok && exchange.hides_failure(),
        backend_answer: super::describe_backend::missing_answer(exchange),
        stderr: exchange
            .logged
            .clone()
            .filter(|_| error.is_some())
            .map(|it| without_live_values(it, request)),
        error,
        cause: loss(exchange).filter(|_| outcome == CallOutcome::Unanswered),
        ms: exchange.elapsed().filter(|_| !exchange.late).map(text::to_ms),
        shape: worked.and_then(|result| shape::of_result(result, exchange.subject())),
        size: result.map(|result| weights::size_of_result(result, weigh)).unwrap_or_default(),
    }
}

/// What became of a read or a prompt.
pub(crate) fn fetch(exchange: &Exchange, weigh: bool) -> (Fetch, Size) {
    let error = error(exchange);
    let stderr = exchange.logged.clone().filter(|_| error.is_some());
    let size = exchange.success().map(|it| weights::size_of_result(it, weigh));
    (Fetch { outcome: Some(outcome(exchange)), error, stderr }, size.unwrap_or_default())
}

fn outcome(exchange: &Exchange) -> CallOutcome {
    let is_busy = exchange.head().is_some_and(|head| head.is_busy());
    let is_missing = exchange.reply.is_none() && exchange.status() < Some(300);
    match exchange.result() {
        _ if exchange.late || is_busy || is_missing => CallOutcome::Unanswered,
        None => CallOutcome::ProtocolError,
        Some(_) if exchange.is_tool_error() => CallOutcome::ToolError,
        Some(_) if exchange.needs_input() => CallOutcome::InputRequired,
        Some(_) => CallOutcome::Ok,
    }
}

/// Says why the request failed. It gives `None` for a success, and for a request that was only slow or put off.
fn error(exchange: &Exchange) -> Option<String> {
    let words = || secrets::excerpt(exchange.words().trim(), 0, ERROR_BYTES);
    let said = match outcome(exchange) {
        CallOutcome::Unanswered => return loss(exchange),
        CallOutcome::Ok if !exchange.hides_failure() => return None,
        CallOutcome::InputRequired => return None,
        CallOutcome::Ok | CallOutcome::ToolError => words(),
        CallOutcome::ProtocolError => match &exchange.failure {
            Some(Failure::NoMessage(NoMessage::Denied(status))) => format!("HTTP {status}"),
            Some(failure) => secrets::brief(&failure.to_string()),
            None => format!("{}: {}", exchange.outcome(), words()),
        },
    };
    let line = said.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(if line.is_empty() { "no text".into() } else { line })
}

/// Why no reply can come any more.
fn loss(exchange: &Exchange) -> Option<String> {
    let failure = exchange.failure.as_ref();
    let failure = failure.filter(|it| !matches!(it, Failure::Silent(_) | Failure::Busy(_)))?;
    Some(secrets::brief(&failure.to_string()))
}

/// A refusal often repeats an argument. Reports are shared and committed, so one that came from the
/// server's data is written as `{name}`.
fn without_live_values(mut said: String, request: &Request) -> String {
    for (pointer, _) in request.sources.iter().filter(|(_, source)| source.is_live()) {
        let Some(value) = request.params["arguments"].pointer(pointer) else { continue };
        let name = format!("{{{}}}", pointer.trim_start_matches('/'));
        said = Source::replace_value(&said, &exact::to_text(value), &name);
    }
    said
}

/// Secrets are left out, since a short one could be guessed from its digest.
fn digest(request: &Request) -> String {
    let mut sorted = request.template.as_ref().unwrap_or(&request.params["arguments"]).clone();
    for (pointer, source) in &request.sources {
        if let Some(value) = sorted.pointer_mut(pointer) {
            *value = source.to_string().into();
        }
    }
    sorted.sort_all_objects();
    text::digest(&secrets::redact(&sorted.to_string()), 8)
}
