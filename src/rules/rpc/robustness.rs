//! Whether the server stays up.

use serde_json::Value;

use crate::protocol::{Message, Revision};
use crate::record::ProbeSet::{
    BadInput, BadLogLevel, Batch, BogusCursor, GeneratedCalls, RequestMeta, UndeclaredLists,
};
use crate::record::inputs::BATCH_IDS;
use crate::record::probes::{
    AFTERWARDS, ARGUMENTS_AS_TEXT, BAD_LEVEL, BATCH, BOGUS_CURSOR, CANCEL_UNKNOWN, HALF_SENT,
    HUNG_UP, NO_CAPABILITIES, NUMBER_AS_METHOD, PING, UNDECLARED_LIST, UNKNOWN_METHOD,
    UNKNOWN_VERSION,
};
use crate::record::{Exchange, Failure, Probe, Transcript};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC, blame, usage};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/crash",
        needs_whole_trace: true,
        explains_missing_list: true,
        is_never_withdrawn: true,
        needs: Passive(TRAFFIC),
        spec: "basic#responses",
        summary: "the server exits on a legal message",
        why: "One request takes down every other, and most hosts do not start the server again.",
        fix: "Catch failures in the handler and return them as errors.",
        check: crash,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/survives-bad-input",
        needs: Probes(&[BadInput, Batch, BogusCursor, BadLogLevel, RequestMeta, UndeclaredLists]),
        spec: "https://www.jsonrpc.org/specification#error_object",
        summary: "the server exits or stops answering after input that a client should not send",
        why: "One bad line from a client or a proxy should not end the conversation.",
        fix: "Catch the parser's failure, and go on reading.",
        check: survives_bad_input,
        ..Rule::WARNING
    },
    Rule {
        id: "rpc/batch",
        is_sdk_default: true,
        revisions: Revision::V2025_03_26..=Revision::V2025_03_26,
        needs: Probes(&[Batch]),
        spec: "basic#batching",
        summary: "a batch of requests is not served on 2025-03-26",
        why: "That one revision requires it. The official SDKs mostly do not comply, and clients do not send batches.",
        fix: "Nothing is needed, unless a client of yours sends batches.",
        idle: "the server did not survive a batch",
        check: batch,
        ..Rule::NOTE
    },
];

/// What is wrong with the message, if a client should not have sent it.
fn bad_input(exchange: &Exchange) -> Option<&'static str> {
    Some(match exchange.probe() {
        BATCH => "a batch",
        NUMBER_AS_METHOD => "a request whose method is a number",
        ARGUMENTS_AS_TEXT => "a call whose `arguments` is a string",
        BOGUS_CURSOR => "a cursor that it never gave",
        BAD_LEVEL => "a log level that does not exist",
        NO_CAPABILITIES => "a request without the client's capabilities",
        UNDECLARED_LIST => "a request for a list that it does not declare",
        // Sound clients send both: a newer one names an unknown revision, and a cancellation may
        // cross its response.
        UNKNOWN_VERSION | CANCEL_UNKNOWN => return None,
        probe if probe.is_illegal() => "input that it could not read",
        _ if exchange.provoked => "a request that a client should not send",
        _ => return None,
    })
}

/// A server that dies of an unknown method dies of a list or a ping that it does not know, too.
fn dies_of_unknown(j: &Judge, exchange: &Exchange) -> bool {
    matches!(exchange.probe(), Probe::LIST | UNDECLARED_LIST | PING)
        && j.probed(UNKNOWN_METHOD).any(|x| x.has_exited())
}

/// Whether a sound request of the same method kills the server too.
fn dies_of_its_method(j: &Judge, exchange: &Exchange) -> bool {
    j.exchanges().any(|x| x.has_exited() && x.method() == exchange.method())
}

/// Whether nothing has been answered since a cancellation, which is then the likelier cause.
fn follows_a_cancellation(transcript: &Transcript, exchange: &Exchange) -> bool {
    let earlier = transcript.exchanges[..exchange.index].iter().rev();
    earlier.take_while(|x| x.reply.is_none()).any(|x| x.method() == "notifications/cancelled")
}

/// If only generated arguments make a tool crash, that tool gets a finding of its own.
fn crash_key<'a>(j: &Judge, exchange: &'a Exchange) -> &'a str {
    if matches!(exchange.probe(), HALF_SENT | HUNG_UP) {
        return "hang-up";
    }
    let is_generated = |x: &Exchange| x.sent.scenario == GeneratedCalls.id();
    let mut deaths = j.exchanges().filter(|x| x.has_exited() && x.subject() == exchange.subject());
    let is_own = is_generated(exchange) && deaths.all(is_generated);
    if is_own { exchange.subject() } else { exchange.method() }
}

fn crash(j: &mut Judge) {
    if super::exits::judge(j) {
        return;
    }
    for transcript in j.transcripts() {
        j.pass();
        let Some(last) = transcript.exchanges.iter().find(|x| x.has_exited()) else { continue };
        // A barrier only finds out what the message before it has done.
        let mut sent = transcript.exchanges[..=last.index].iter();
        let exchange =
            sent.rfind(|x| ![Probe::BARRIER, AFTERWARDS].contains(&x.probe())).unwrap_or(last);
        let has_own_rule = bad_input(exchange).is_some()
            || matches!(exchange.probe(), UNKNOWN_METHOD | CANCEL_UNKNOWN)
            || dies_of_unknown(j, exchange);
        if let (false, Some(death)) = (has_own_rule, last.death()) {
            let request = format!("{} {}", exchange.method(), usage::circumstance(exchange));
            let key = crash_key(j, exchange);
            let draft = j.fail(key, format!("On {}, {death}", request.trim_end()));
            if key == "hang-up" {
                draft.fix("Handle the error of a connection that closes early. Users close windows, and proxies time out.");
            }
            draft.showing_stderr(&transcript.stderr).on(exchange);
        }
    }
}

/// Whether the barrier after `exchange` got HTTP 500, which no earlier one did.
fn breaks_for_good(transcript: &Transcript, exchange: &Exchange) -> bool {
    let mut barriers = blame::probed(transcript, Probe::BARRIER);
    barriers.find(|x| x.status() == Some(500)).is_some_and(|x| x.index == exchange.index + 1)
}

fn survives_bad_input(j: &mut Judge) {
    let record = j.record;
    for transcript in j.transcripts() {
        for exchange in transcript.exchanges.iter().filter(|x| blame::is_evidence(record, x)) {
            let Some(input) = bad_input(exchange) else { continue };
            let is_unreadable = exchange.probe().is_illegal();
            let fate = match exchange.death() {
                _ if dies_of_unknown(j, exchange) => continue,
                Some(Failure::Exited(_)) if dies_of_its_method(j, exchange) => continue,
                Some(Failure::Silent(_)) if follows_a_cancellation(transcript, exchange) => {
                    continue;
                }
                Some(Failure::Exited(how)) => how.to_string(),
                Some(Failure::Silent(_)) => "stopped answering".into(),
                _ if is_unreadable && breaks_for_good(transcript, exchange) => {
                    "failed the next request with HTTP 500".into()
                }
                _ => {
                    j.pass_if(is_unreadable && !exchange.was_cut_off());
                    continue;
                }
            };
            let key = if is_unreadable { "input" } else { "request" };
            let draft = j.fail(key, format!("After {input}, the server {fate}"));
            if !is_unreadable {
                draft.fix("Refuse such a request with an error, and go on reading.");
            }
            if exchange.has_exited() {
                draft.showing_stderr(&transcript.stderr);
            }
            draft.on(exchange);
        }
    }
}

/// The messages in a batch, or else the message itself.
fn parts(message: &Message) -> &[Value] {
    message.value.as_array().map_or(std::slice::from_ref(&message.value), Vec::as_slice)
}

fn batch(j: &mut Judge) {
    for transcript in j.transcripts() {
        let sent = blame::probed(transcript, BATCH).filter(|x| !x.was_turned_away());
        for exchange in sent.filter(|x| x.death().is_none() && !x.was_cut_off()) {
            // The results may come one by one, and the second during a later exchange.
            let has_result = |id: &&&str| {
                let messages = transcript.exchanges.iter().flat_map(|x| x.messages());
                messages
                    .flat_map(|it| parts(it))
                    .any(|it| it["id"] == **id && it["result"].is_object())
            };
            let served = BATCH_IDS.iter().filter(has_result).count();
            let got = match &exchange.reply {
                _ if served > 0 => "only one result".into(),
                Some(reply) if reply.is_batch() => "no result".into(),
                _ => exchange.outcome(),
            };
            j.expect(served == BATCH_IDS.len(), exchange, "batch", || {
                format!("A batch of two pings got {got}")
            });
        }
    }
}
