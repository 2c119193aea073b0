//! Requests that get no response.

use crate::model::Level;
use crate::record::ProbeSet::{
    BogusCursor, Completion, Meanwhile, OddIds, OtherEraCalls, ToolCalls,
};
use crate::record::probes::{BOGUS_CURSOR, COMPLETE, ODD_ID, RELIST};
use crate::record::{Exchange, Failure, HttpReply, Kind, Moment, NoMessage, Transcript};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule, usage};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "rpc/unanswered",
    needs_whole_trace: true,
    explains_missing_list: true,
    needs: Passive(&[OddIds, Completion, BogusCursor, Meanwhile, ToolCalls, OtherEraCalls]),
    spec: "basic#responses",
    summary: "a request gets no response",
    why: "Every request is owed one. Without it a client waits for its whole time-out. A slow tool call is not meant, but a request that is lost while one runs is.",
    fix: "Answer every request, with an error if need be.",
    check,
    ..Rule::ERROR
}];

fn check(j: &mut Judge) {
    for transcript in j.transcripts() {
        for exchange in transcript.exchanges.iter().filter(|x| is_owed(transcript, x)) {
            if exchange.has_reply() {
                j.pass();
            } else if !j.defers_unreadable_body(exchange) && !defers_line(j, transcript, exchange) {
                report(j, exchange);
            }
        }
        for (call, lost) in usage::concurrency::lost_during_calls(transcript) {
            if !defers_line(j, transcript, lost) {
                let (name, method) = (call.subject(), lost.method());
                j.fail("during-call", format!("A request for {method} was lost while `{name}` ran"))
                    .fix("Keep the tool away from the server's stdin and stdout. Start child processes with `stdin=DEVNULL` or `stdio: 'ignore'`, and do not redirect stdout.")
                    .about(name)
                    .during(lost)
                    .certain();
            }
        }
    }
}

/// Whether a missing response would be the server's fault, and no other rule's to report.
fn is_owed(transcript: &Transcript, exchange: &Exchange) -> bool {
    let is_refused = matches!(exchange.status(), Some(400..500)) || exchange.was_turned_away();
    let was_waited_for = match &exchange.failure {
        _ if !exchange.probe().is_observed() => exchange.request.patience.is_none(),
        Some(Failure::Silent(span)) => *span >= Failure::FAIR_WAIT,
        failure => failure.is_some() || exchange.has_reply(),
    };
    let is_meant = match exchange.probe() {
        // `catalogue/pagination` reports a later page.
        probe if exchange.is_page() && probe != RELIST => {
            let capability = exchange.method().split('/').next().unwrap_or_default();
            was_waited_for && exchange.is_first_page() && transcript.declares(capability)
        }
        ODD_ID | COMPLETE | BOGUS_CURSOR => was_waited_for,
        // A call may be slow, and a stream may break. A whole HTTP reply without a response is neither.
        probe if exchange.is_call() && probe.kind != Kind::Repeat => {
            matches!(&exchange.failure, Some(Failure::NoMessage(it)) if *it != NoMessage::StreamEnded)
                && exchange.http.as_ref().is_some_and(is_whole)
        }
        _ => false,
    };
    is_meant && !is_refused && !exchange.was_cut_off() && !exchange.has_exited()
}

/// A stream with event ids may go on elsewhere.
fn is_whole(reply: &HttpReply) -> bool {
    !reply.head.is_event_stream() || (reply.ended && reply.event_ids.is_empty())
}

/// Leaves to `stdio/dirty-stdout` a response that was written, but not as JSON.
fn defers_line(j: &mut Judge, transcript: &Transcript, exchange: &Exchange) -> bool {
    let mut lines = transcript.strays.iter().filter(|it| it.when == Moment::During(exchange.index));
    lines.any(|it| it.stray.text.contains("jsonrpc"))
        && j.measured.is_measured
        && j.defers_to("stdio/dirty-stdout")
}

fn report(j: &mut Judge, exchange: &Exchange) {
    let trouble = exchange.trouble();
    let draft = match exchange.probe() {
        ODD_ID => {
            let id = exchange.id().unwrap_or_default();
            j.fail("id", format!("With the id `{id}`, {trouble}"))
                .fix("Answer every request that has an id. An id may be a string, or 0.")
        }
        BOGUS_CURSOR => j
            .fail("cursor", format!("With a cursor that the server never gave, {trouble}"))
            .at_most(Level::Warning)
            .fix("Refuse a cursor that is not valid with error -32602."),
        _ => j.fail(exchange.method(), trouble),
    };
    if exchange.status() >= Some(500) {
        draft.fix("Catch the handler's failure and answer with a JSON-RPC error, or for a tool with `isError: true`.");
    }
    draft.on(exchange);
}
