//! Sessions, which Streamable HTTP had until 2025-11-25.

use std::collections::{HashMap, HashSet};

use crate::model::Level;
use crate::protocol::{Revision, headers};
use crate::record::ProbeSet::HttpSessions;
use crate::record::inputs::is_in_session;
use crate::record::probes::{ENDED_SESSION, NO_SESSION};
use crate::record::{Exchange, Probe, Record, Transcript};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC};

const SESSIONS: Rule = Rule {
    revisions: Revision::V2025_03_26..=Revision::NEWEST_LEGACY,
    spec: "basic/transports#session-management",
    idle: "the server opens no session",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/session-id",
        summary: "a session id has characters outside visible ASCII",
        why: "Clients and proxies may trim or refuse it.",
        fix: "Use a UUID, or random bytes in hexadecimal or base64.",
        check: |j| {
            for (opening, id) in j.transcripts().filter_map(session) {
                let is_sound = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_graphic());
                j.expect(is_sound, opening, "characters", || {
                    "The session id is empty, or has characters outside visible ASCII".into()
                });
            }
        },
        ..SESSIONS
    },
    Rule {
        id: "http/session-guessable",
        level: Level::Warning,
        summary: "session ids are short, or nearly the same from one session to the next",
        why: "Whoever guesses one can speak in another client's session.",
        fix: "Make each id from a secure random source, such as a version 4 UUID.",
        check: session_guessable,
        ..SESSIONS
    },
    Rule {
        id: "http/session-required",
        level: Level::Note,
        needs: Probes(&[HttpSessions]),
        summary: "a request without its session id is refused with another status than 400",
        why: "400 tells the client that it has left the header out.",
        fix: "Answer 400 where `Mcp-Session-Id` is missing, apart from on initialize.",
        check: |j| {
            for exchange in j.with_status(NO_SESSION) {
                match exchange.result() {
                    Some(_) => j.skip("the server does not require its session id"),
                    None => j.expect_status([exchange], 400, "A request without its session id"),
                }
            }
        },
        ..SESSIONS
    },
    Rule {
        id: "http/session-delete",
        level: Level::Note,
        needs: Passive(&[HttpSessions]),
        summary: "DELETE of a session is neither obeyed nor refused with 405",
        why: "Clients end their sessions so, and report any other answer as an error.",
        fix: "End the session and answer 200 or 204, or answer 405.",
        check: |j| {
            let deletes = j.sent("DELETE").filter(|x| x.status().is_some());
            let record = j.record;
            for exchange in deletes.filter(|x| !may_have_ended(record, x)) {
                j.expect(
                    matches!(exchange.status(), Some(200..300 | 405)),
                    exchange,
                    "delete",
                    || format!("DELETE got {}", exchange.outcome()),
                );
            }
        },
        ..SESSIONS
    },
    Rule {
        id: "http/session-ended",
        needs: Probes(&[HttpSessions]),
        summary: "a request in a session that has ended is not answered with 404",
        why: "404 is the one answer on which a client starts a new session. On any other, it stays broken after the server restarts.",
        fix: "Answer 404 to a session id that is unknown or has ended.",
        idle: "no session could be ended",
        check: session_ended,
        ..SESSIONS
    },
    Rule {
        id: "http/event-id",
        needs: Passive(TRAFFIC),
        spec: "basic/transports#resumability-and-redelivery",
        summary: "two events of one session have the same id",
        why: "A client resumes from an id, and would be given another stream's messages.",
        fix: "Make each id unique within the session, such as the stream's number and the event's.",
        idle: "no two streams of one session had event ids",
        check: event_id,
        ..SESSIONS
    },
];

pub(super) fn session(transcript: &Transcript) -> Option<(&Exchange, String)> {
    let opening = transcript.opening()?;
    Some((opening, opening.session_id()?))
}

/// Like [`Judge::with_status`], without a 404 that may only mean that the session had ended.
pub(crate) fn in_session<'a>(j: &Judge<'a>, probe: Probe) -> Vec<&'a Exchange> {
    j.with_status(probe).filter(|x| !may_have_ended(j.record, x)).collect()
}

/// A session may end at any time. A later success in the same session shows that it had not.
fn may_have_ended(record: &Record, x: &Exchange) -> bool {
    let Some(id) = x.sent_header(headers::SESSION) else { return false };
    let is_later_success = |it: &Exchange| {
        it.index > x.index
            && it.sent_header(headers::SESSION) == Some(id)
            && it.head().is_some_and(|head| head.status.is_success())
    };
    x.status() == Some(404) && !record.exchanges().any(is_later_success)
}

fn session_ended(j: &mut Judge) {
    for exchange in j.with_status(ENDED_SESSION) {
        if exchange.result().is_none() {
            j.expect_status([exchange], 404, "A request in a deleted session");
            continue;
        }
        // Only a session that has ended must get 404, and no MUST says that DELETE ends it.
        j.fail("served", "DELETE was accepted, but the session is still served")
            .at_most(Level::Warning)
            .fix("End the session on DELETE and then answer 404 to its id, or answer DELETE with 405.")
            .during(exchange);
    }
}

fn session_guessable(j: &mut Judge) {
    /// Fewer characters than this differ between two random ids less than once in a billion.
    const LEAST_DIFFERENCE: usize = 5;
    let sessions: Vec<_> = j.transcripts().filter_map(session).collect();
    for (index, (opening, id)) in sessions.iter().enumerate() {
        let is_near = |(_, other): &(_, String)| {
            other.len() == id.len()
                && other.bytes().zip(id.bytes()).filter(|(a, b)| a != b).count() < LEAST_DIFFERENCE
        };
        let is_guessable = id.len() < 12 || sessions[..index].iter().any(is_near);
        j.expect(!is_guessable, opening, "guessable", || {
            "Session ids are short, or nearly the same from one session to the next".into()
        });
    }
    if sessions.len() == 1 {
        j.skip("only one session was opened");
    }
}

fn event_id(j: &mut Judge) {
    let with_sessions = j.transcripts().filter(|it| session(it).is_some());
    for exchanges in with_sessions.flat_map(Transcript::sessions) {
        let mut seen = HashMap::new();
        // A stream that is resumed repeats events.
        let streams = exchanges.iter().filter(|x| x.sent_header("last-event-id").is_none());
        for exchange in streams.filter(|x| is_in_session(x)) {
            let (is_first_stream, mut own) = (seen.is_empty(), HashSet::new());
            let ids = exchange.http.iter().flat_map(|http| &http.event_ids);
            for id in ids.filter(|id| !id.is_empty() && own.insert(*id)) {
                match seen.insert(id, exchange) {
                    Some(earlier) => repeated_id(j, id, earlier, exchange),
                    None if is_first_stream => {}
                    None => j.pass(),
                }
            }
        }
    }
}

fn repeated_id(j: &mut Judge, id: &str, earlier: &Exchange, later: &Exchange) {
    let (first, second) = (earlier.method(), later.method());
    let message =
        format!("The streams of {first} and {second} used the same event id in one session");
    // No client resumes `initialize`, so an id that only opens these streams does no harm.
    let is_priming = |x: &Exchange| {
        let first = x.http.as_ref().and_then(|http| http.event_ids.first());
        (x.is_opening() || x.is_listening()) && first.is_some_and(|it| it == id)
    };
    let draft = match id == "0" && is_priming(earlier) && is_priming(later) {
        true => j.fail("priming", message).default_of("rmcp, the Rust SDK"),
        false => j.fail("repeated", message),
    };
    draft.showing(&format!("id: {id}"), 0).during(later);
}
