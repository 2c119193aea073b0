//! How a server takes the user's answer to an elicitation.

use indexmap::IndexMap;

use super::{NO_ELICITATION, Question, questions};
use crate::guess::cause;
use crate::protocol::{Revision, since};
use crate::record::Exchange;
use crate::record::ProbeSet::{Askable, CapableCalls};
use crate::record::inputs::{MOST_QUESTIONS, PATIENT};
use crate::record::probes::{ACCEPTING, CANCELLING, DECLINING, SCRIPTED};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};
use crate::secrets;

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "input/answer-handling",
    revisions: since(Revision::V2025_06_18),
    needs: Probes(&[Askable, CapableCalls]),
    spec: "client/elicitation#response-actions",
    summary: "a tool throws, hangs or asks for ever when the user declines, cancels or accepts",
    why: "Users often decline or close a form, and such an answer has no `content`. A tool error that says so is no fault. mcpbench accepts a form only under `--calls all`.",
    fix: "Look at `action` before you read `content`, and end the call for `decline` and `cancel`.",
    idle: NO_ELICITATION,
    check,
    ..Rule::WARNING
}];

fn check(j: &mut Judge) {
    // In 2026-07-28 each round of one call is an exchange of its own.
    let mut calls = IndexMap::<_, Vec<Question>>::new();
    for question in questions(j).into_iter().filter(Question::is_elicitation) {
        let is_answered = !question.transcript.is_plain()
            && (question.request.is_some() || question.carrier.needs_input());
        if let Some(call) = question.call.filter(|it| is_answered && deed(it).is_some()) {
            let key = (std::ptr::from_ref(question.transcript), call.probe(), call.subject());
            calls.entry(key).or_default().push(question);
        }
    }
    for asked in calls.values() {
        let Some((last, call)) = asked.last().and_then(|it| Some((it, it.call?))) else { continue };
        let rounds = last.transcript.exchanges.iter();
        let end = rounds.rev().find(|x| (x.probe(), x.subject()) == (call.probe(), call.subject()));
        let (end, name, deed) = (end.unwrap_or(call), call.subject(), deed(call).unwrap_or(""));
        let repeats = asked.iter().filter(|it| it.params["message"] == last.params["message"]);
        // A made-up value may well be refused, and asked for again.
        if repeats.count() > MOST_QUESTIONS && call.probe() != ACCEPTING {
            let message = format!("`{name}` asks the same again each time that the user {deed}");
            last.fail(j, "repeats", message);
        } else if asked.len() > MOST_QUESTIONS {
            j.skip(format!("`{name}` asked more than {MOST_QUESTIONS} questions"));
        } else if let Some(words) = exception(end).filter(|_| !fails_alike_unasked(j, end)) {
            let words = secrets::brief(&words);
            j.fail("throws", format!("`{name}` throws when the user {deed}: {words}")).on(end);
        } else if hangs(end) {
            j.fail("hangs", format!("`{name}` never answers once the user {deed}")).on(end);
        } else if end.reply.is_some() {
            j.pass();
        } else {
            j.skip(format!("`{name}` did not end in time after its elicitation"));
        }
    }
}

fn deed(call: &Exchange) -> Option<&'static str> {
    match call.probe() {
        DECLINING | SCRIPTED => Some("declines"),
        CANCELLING => Some("cancels"),
        ACCEPTING => Some("accepts"),
        _ => None,
    }
}

/// The words of the failure, if they say that the code used a missing value, or a bare HTTP 500.
fn exception(call: &Exchange) -> Option<String> {
    // Some SDKs hide the exception from the client, and log it.
    let logged = call.logged.iter().flat_map(|log| log.lines()).map(str::to_owned);
    let mut texts = [call.words()].into_iter().chain(logged.rev()).filter(|_| call.has_failed());
    let is_bare_500 = call.status() == Some(500) && call.reply.is_none();
    texts.find(|text| cause::absent_value(text).is_some()).or(is_bare_500.then(|| call.outcome()))
}

fn fails_alike_unasked(j: &Judge, call: &Exchange) -> bool {
    let plain =
        j.record.plain_transcripts().filter(|it| it.is_plain()).flat_map(|it| &it.exchanges);
    plain
        .filter(|x| x.is_ordinary_call() && x.subject() == call.subject())
        .any(|x| !x.others.iter().any(|it| it.is_request()) && exception(x) == exception(call))
}

/// A tool that reports progress is at work.
fn hangs(call: &Exchange) -> bool {
    call.request.case == PATIENT
        && call.is_silent()
        && !call.others.iter().any(|it| it.method() == Some("notifications/progress"))
}
