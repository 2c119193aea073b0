//! GET and DELETE, and the transport itself.

use super::replies::STREAMABLE;
use super::sessions::in_session;
use crate::model::Level;
use crate::protocol::{MODERN, Revision, Transport};
use crate::record::Probe;
use crate::record::ProbeSet::{GetStream, HttpSessions};
use crate::record::probes::{GET_STREAM, STALE_SESSION};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule, blame};

const MODERN_ONLY: Rule = Rule {
    level: Level::Note,
    revisions: MODERN,
    spec: "basic/transports/streamable-http#earlier-streamable-http-revisions",
    idle: "the server was not shown to speak 2026-07-28 alone",
    ..STREAMABLE
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/get-stream",
        revisions: Revision::V2025_03_26..=Revision::NEWEST_LEGACY,
        needs: Probes(&[GetStream]),
        spec: "basic/transports#listening-for-messages-from-the-server",
        summary: "GET gets neither an event stream nor 405",
        why: "Clients open that stream as they connect. They take 405 for a server that has none, and report any other refusal as an error, though requests still work.",
        fix: "Answer GET with 405 if the server has no stream of its own.",
        idle: "GET got no answer in a live session of Streamable HTTP",
        check: get_stream,
        ..STREAMABLE
    },
    Rule {
        id: "http/legacy-methods",
        needs: Probes(&[GetStream, HttpSessions]),
        summary: "a server of 2026-07-28 alone does not answer GET and DELETE with 405",
        why: "405 is what an older client understands as having no stream and no session.",
        fix: "Answer GET and DELETE with 405.",
        check: |j| {
            let applies = is_modern_only(j);
            for exchange in
                j.with_status(GET_STREAM).chain(j.with_status(Probe::DELETE)).filter(|_| applies)
            {
                j.expect_status([exchange], 405, exchange.method());
            }
        },
        ..MODERN_ONLY
    },
    Rule {
        id: "http/modern-session",
        needs: Probes(&[HttpSessions]),
        summary: "a server of 2026-07-28 alone hands out a session id, or minds being sent one",
        why: "That revision has no sessions, and gateways may still add the header.",
        fix: "Ignore `Mcp-Session-Id`, and never send it.",
        check: modern_session,
        ..MODERN_ONLY
    },
    Rule {
        id: "http/deprecated-sse",
        spec: "https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#backward-compatibility",
        summary: "the server is on the deprecated HTTP+SSE transport",
        why: "Streamable HTTP replaced it in 2025-03-26, and clients are dropping it.",
        fix: "Serve Streamable HTTP, beside it if old clients remain.",
        check: |j| {
            j.pass_if(j.measured.is_measured);
            if j.record.transport == Transport::Sse {
                j.fail("transport", "The server is on HTTP+SSE, which is deprecated");
            }
        },
        ..Rule::NOTE
    },
];

fn get_stream(j: &mut Judge) {
    // The official SDKs allow a session one such stream, and answer 409 to a second.
    let has_stream = j.exchanges().any(|x| x.method() == "GET" && x.is_listening());
    for exchange in
        in_session(j, GET_STREAM).into_iter().filter(|x| !(has_stream && x.status() == Some(409)))
    {
        j.expect(
            exchange.is_listening() || exchange.status() == Some(405),
            exchange,
            "get",
            || format!("GET got {}, not an event stream or 405", exchange.outcome()),
        );
    }
}

/// Whether the server was asked for a legacy revision, and speaks none.
fn is_modern_only(j: &Judge) -> bool {
    j.record.revisions.iter().all(|revision| revision.is_modern())
        && blame::handshakes(j.record).next().is_some()
}

fn modern_session(j: &mut Judge) {
    for exchange in j.with_status(STALE_SESSION).filter(|_| is_modern_only(j)).collect::<Vec<_>>() {
        j.expect(exchange.session_id().is_none(), exchange, "minted", || {
            "A reply has an `Mcp-Session-Id`".into()
        });
        j.expect(exchange.result().is_some(), exchange, "minded", || {
            format!("A request with an `Mcp-Session-Id` got {}", exchange.outcome())
        });
    }
}
