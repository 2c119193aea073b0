//! What ties a response to its request.

use serde_json::Value;

use super::unmatched::{self, Cause};
use crate::model::Level;
use crate::protocol::codes;
use crate::record::ProbeSet::{OddIds, UnknownNotification};
use crate::record::probes::{ODD_ID, USUAL_ID};
use crate::record::{Await, Exchange, Probe};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC, blame, usage};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/response-id",
        needs: Passive(TRAFFIC),
        spec: "basic#responses",
        summary: "a response does not carry the id of its request",
        why: "The id is all that ties a response to its request. A string stays a string, and 0 is an id like any other.",
        fix: "Copy the request's id into the response unchanged.",
        check: response_id,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/id-type",
        needs: Probes(&[OddIds]),
        spec: "basic#requests",
        summary: "a request is refused because its id is a string, or 0",
        why: "The client chooses the id. Some clients use strings, and some count from 0.",
        fix: "Accept any string or integer as an id, and send it back unchanged.",
        idle: "no request with such an id was answered",
        check: id_type,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/duplicate-response",
        needs: Passive(TRAFFIC),
        spec: "basic#responses",
        summary: "a request is answered twice",
        why: "The second response matches no open request, which clients report as a protocol error.",
        fix: "Answer each request once. Look for two handlers, or for an error path that goes on.",
        check: duplicate_response,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/notification-reply",
        needs: Passive(&[UnknownNotification]),
        spec: "basic#notifications",
        summary: "a notification gets a response",
        why: "A notification has no id, so its response belongs to nothing. Clients send ones that a server does not know.",
        fix: "Send nothing in return for a message without an id, even if its method is unknown.",
        check: notification_reply,
        ..Rule::ERROR
    },
];

fn is_same_id(a: &Value, b: &Value) -> bool {
    a == b || (a.is_number() && a.as_f64() == b.as_f64())
}

/// The request's id and the response's, where the request was one that the server could read.
fn ids(exchange: &Exchange) -> Option<(&Value, &Value)> {
    let reply = exchange.reply.as_ref().filter(|_| !exchange.probe().is_illegal())?;
    Some((exchange.id()?, &reply.value["id"]))
}

fn response_id(j: &mut Judge) {
    let mut refusals = Vec::new();
    for exchange in j.transcripts().flat_map(|transcript| &transcript.exchanges) {
        let Some((id, got)) = ids(exchange) else { continue };
        let is_same = is_same_id(id, got);
        if !is_same
            && (usage::explains_wrong_id(exchange)
                || (refuses_id(exchange) && j.defers_to("rpc/id-type")))
        {
            continue;
        }
        if exchange.status() < Some(400) && !exchange.provoked {
            j.expect(is_same, exchange, "id", || {
                format!("The request with id `{id}` was answered with id `{got}`")
            });
        } else if !is_same && super::owes_json_rpc(exchange) && !exchange.was_turned_away() {
            refusals.extend(level_of_refusal(exchange).map(|level| (level, exchange, id, got)));
        }
    }
    if let Some((level, exchange, id, got)) = refusals.into_iter().min_by_key(|it| it.0) {
        let outcome = exchange.outcome();
        j.fail("refusal", format!("The request with id `{id}` got {outcome}, with id `{got}`"))
            .at_most(level)
            .fix("Copy the request's id into error responses too. Leave it out only where the body cannot be read.")
            .on(exchange);
    }
    for stray in j.transcripts().flat_map(unmatched::responses).filter(|it| !it.during.provoked) {
        if let (Cause::Unknown, Some(id)) = (stray.cause, stray.response.id()) {
            j.fail("id", format!("A response has the id `{id}`, which no request had"))
                .on_message(stray.during, stray.response);
        }
    }
}

/// The level for a refusal with a wrong id. It is an error only if the server must have read the
/// id, and a sound client could send the request.
fn level_of_refusal(exchange: &Exchange) -> Option<Level> {
    let level = match exchange.error_code()? {
        codes::METHOD_NOT_FOUND | codes::INVALID_PARAMS | codes::MISSING_CAPABILITY => Level::Error,
        // The revision can be told from the headers alone.
        codes::UNSUPPORTED_VERSION => Level::Warning,
        _ => return None,
    };
    Some(if exchange.provoked { Level::Warning } else { level })
}

fn refuses_id(exchange: &Exchange) -> bool {
    exchange.probe() == ODD_ID && exchange.is_refused()
}

fn id_type(j: &mut Judge) {
    for transcript in j.transcripts() {
        let probes = blame::probed(transcript, ODD_ID);
        for exchange in probes.filter(|x| x.result().is_some() || refuses_id(x)) {
            let mut later = transcript.exchanges.iter().skip(exchange.index);
            let control = later.find(|x| x.probe() == USUAL_ID);
            if refuses_id(exchange) && control.is_none_or(|x| x.result().is_none()) {
                j.skip(format!("{} was refused whatever its id", exchange.method()));
                continue;
            }
            let is_string = exchange.id().is_some_and(Value::is_string);
            let (key, id) =
                if is_string { ("string", "a string as its id") } else { ("zero", "the id 0") };
            j.expect(!refuses_id(exchange), exchange, key, || {
                let (method, outcome) = (exchange.method(), exchange.outcome());
                format!("{method} with {id} got {outcome}, and with another id a result")
            });
        }
    }
}

fn duplicate_response(j: &mut Judge) {
    let counts = |x: &Exchange| {
        let is_sound = !x.provoked && x.probe() != Probe::BARRIER;
        is_sound && x.reply.is_some() && x.request.awaits == Await::Reply
    };
    j.pass_if(j.exchanges().any(counts));
    for stray in j.transcripts().flat_map(unmatched::responses) {
        if let Cause::Repeat(request) = stray.cause
            && counts(request)
        {
            j.fail("twice", format!("{} was answered a second time", request.method()))
                .on_message(request, stray.response);
        }
    }
}

fn notification_reply(j: &mut Judge) {
    let is_judged = |x: &Exchange| {
        let is_ours = blame::is_plain_notification(x);
        is_ours && x.failure.is_none() && x.aftermath.is_none() && !x.was_turned_away()
    };
    for transcript in j.transcripts() {
        for exchange in transcript.exchanges.iter().filter(|x| is_judged(x)) {
            // Over HTTP, a refusal may explain itself in its body.
            let is_silent = exchange.reply.is_none() || exchange.status() >= Some(400);
            j.expect(is_silent, exchange, "answered", || {
                format!("The notification {} got {}", exchange.method(), exchange.outcome())
            });
        }
        for stray in unmatched::responses(transcript) {
            if let Cause::AnswerTo(sent) = stray.cause
                && is_judged(sent)
            {
                j.fail("answered", format!("The notification {} got a response", sent.method()))
                    .on_message(sent, stray.response)
                    .about(sent.method());
            }
        }
    }
}
