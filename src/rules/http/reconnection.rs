//! A stream that is opened again, and a session that is used on new sockets.

use std::collections::HashSet;

use crate::model::Level;
use crate::protocol::{Revision, headers};
use crate::record::Exchange;
use crate::record::ProbeSet::{GetStream, NewSockets, Ping, ReopenedStream};
use crate::record::probes::{NEW_SOCKET, REOPENED_STREAM};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule, blame};
use crate::text;

const RECONNECTION: Rule = Rule {
    level: Level::Warning,
    revisions: Revision::V2025_03_26..=Revision::NEWEST_LEGACY,
    ..Rule::ERROR
};

pub(super) static RULES: &[Rule] = &[
    Rule {
        id: "http/reopened-stream",
        needs: Probes(&[GetStream, ReopenedStream]),
        spec: "basic/transports#listening-for-messages-from-the-server",
        summary: "a GET stream that was dropped cannot be opened again",
        why: "Proxies and sleeping laptops drop it. The TypeScript SDK's client tries again for 2.5 s, and then hears nothing more from the server.",
        fix: "Forget a stream as soon as its connection closes, or let a new GET replace the old one.",
        idle: "the server opened no stream on GET",
        check: reopened_stream,
        ..RECONNECTION
    },
    Rule {
        id: "http/session-affinity",
        needs: Probes(&[Ping, NewSockets]),
        spec: "basic/transports#session-management",
        summary: "a session is unknown on some new connections",
        why: "A session is not a connection. Hosts and load balancers open new ones at any time, and each may reach another worker.",
        fix: "Keep sessions where all workers find them, route by `Mcp-Session-Id`, or serve without sessions.",
        idle: "the server opens no session",
        check: session_affinity,
        ..RECONNECTION
    },
];

fn reopened_stream(j: &mut Judge) {
    for transcript in j.transcripts() {
        let tries = Vec::from_iter(blame::probed(transcript, REOPENED_STREAM));
        let Some((first, last)) = tries.first().zip(tries.last()) else { continue };
        if last.is_listening() {
            j.pass();
        } else if last.is_refused() && tries.len() > 1 && !j.is_out_of_time() {
            let span = text::millis(text::to_ms(last.sent_at - first.sent_at));
            let got = last.outcome();
            j.fail(
                "refused",
                format!("{span} after its stream was dropped, a new GET still got {got}"),
            )
            .during(last);
        }
    }
}

/// A session may end at any time, so one refusal proves nothing. It counts only if the session is
/// served afterwards, or if a second session is lost too.
fn session_affinity(j: &mut Judge) {
    for transcript in j.transcripts() {
        let is_unknown = |x: &&Exchange| matches!(x.status(), Some(400 | 404));
        let refused = Vec::from_iter(blame::probed(transcript, NEW_SOCKET).filter(is_unknown));
        let lost: HashSet<_> = refused.iter().map(|x| x.sent_header(headers::SESSION)).collect();
        let is_served_later = |x: &Exchange| {
            let later = transcript.exchanges.iter().filter(|it| it.probe() != NEW_SOCKET);
            later
                .filter(|it| it.index > x.index && it.result().is_some())
                .any(|it| it.sent_header(headers::SESSION) == x.sent_header(headers::SESSION))
        };
        if let Some(exchange) = refused.iter().find(|x| lost.len() > 1 || is_served_later(x)) {
            let got = exchange.outcome();
            j.fail("unknown", format!("On a new connection, a session that was in use got {got}"))
                .during(exchange);
        } else if blame::probed(transcript, NEW_SOCKET).any(|x| x.result().is_some()) {
            j.pass();
        }
    }
}
