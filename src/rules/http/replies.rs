//! The status, type and body of the reply to a POST.

use super::sessions::in_session;
use crate::model::Level;
use crate::protocol::{MODERN, Transport, codes};
use crate::record::ProbeSet::{
    BadInput, ClaimedRevision, RequestMeta, Stateless, StreamEnd, ToolCalls, UnknownMethod,
    UnknownNotification, UnknownVersion,
};
use crate::record::probes::{
    MALFORMED, NO_CAPABILITIES, PLAIN_REQUEST, UNKNOWN_METHOD, UNKNOWN_VERSION,
};
use crate::record::{Await, Exchange, HttpReply};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC, blame};

pub(crate) const STREAMABLE: Rule = Rule {
    spec: "basic/transports/streamable-http#sending-messages",
    idle: "the server gave no occasion for it over Streamable HTTP",
    ..Rule::ERROR
};
const NO_STREAM: &str = "the server answers without event streams";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/content-type",
        needs: Passive(TRAFFIC),
        summary: "a reply is labelled neither application/json nor text/event-stream",
        why: "Clients choose their parser by the content type, and refuse any other.",
        fix: "Set `Content-Type` to `application/json` or `text/event-stream`.",
        check: |j| {
            for (exchange, http) in served(j).into_iter().filter(|(x, _)| x.reply.is_some()) {
                let kind = http.head.media_type();
                let is_sound = matches!(&*kind, "application/json" | "text/event-stream");
                j.expect(is_sound, exchange, "type", || {
                    format!("The reply to {} has the content type \"{kind}\"", exchange.method())
                });
            }
        },
        ..STREAMABLE
    },
    Rule {
        id: "http/body",
        explains_missing_list: true,
        needs: Passive(TRAFFIC),
        summary: "a reply's body or event holds something other than a JSON-RPC message",
        why: "Clients parse each as a message, and fail the request.",
        fix: "Send only messages as data. Keep a stream alive with comment lines, which start with a colon.",
        check: super::body::check,
        ..STREAMABLE
    },
    Rule {
        id: "http/notification-status",
        needs: Passive(&[UnknownNotification]),
        summary: "an accepted notification is not answered with 202 and no body",
        why: "Clients take any other success for a reply, and try to parse it.",
        fix: "Answer 202 with an empty body.",
        idle: "no notification was accepted over Streamable HTTP",
        check: notification_status,
        ..STREAMABLE
    },
    Rule {
        id: "http/error-status",
        revisions: MODERN,
        needs: Passive(&[
            UnknownMethod,
            UnknownVersion,
            Stateless,
            ClaimedRevision,
            RequestMeta,
            ToolCalls,
        ]),
        spec: "basic/transports/streamable-http#protocol-version-header",
        summary: "a protocol error has the wrong HTTP status, or an unknown method gets the status alone",
        why: "Gateways and clients act on the status: 404 for an unknown method, 400 for an unknown revision, missing metadata or a missing capability.",
        fix: "Send -32601 with 404; and -32022, -32021 and the -32602 for missing metadata with 400.",
        check: error_status,
        ..STREAMABLE
    },
    Rule {
        id: "http/malformed-body",
        level: Level::Warning,
        needs: Probes(&[BadInput]),
        summary: "a body that is not JSON is accepted, or answered with a server error",
        why: "The fault is the client's. A 5xx invites retries and raises alarms.",
        fix: "Answer 400, with error -32700 as the body.",
        check: |j| {
            for exchange in in_session(j, MALFORMED).into_iter().filter(|x| !x.has_exited()) {
                let is_refused = matches!(exchange.status(), Some(400..500))
                    || (exchange.status() < Some(500) && exchange.error().is_some());
                if is_refused || j.record.transport == Transport::StreamableHttp {
                    j.expect(is_refused, exchange, "status", || {
                        format!("Malformed JSON got {}", exchange.outcome())
                    });
                }
            }
        },
        ..STREAMABLE
    },
    Rule {
        id: "http/stream-ends",
        level: Level::Note,
        needs: Probes(&[StreamEnd]),
        summary: "a reply's event stream stays open after the response",
        why: "Each request then holds a connection until the client gives up on it.",
        fix: "Close the stream after the response.",
        idle: NO_STREAM,
        check: |j| {
            for (exchange, http) in served(j).into_iter().filter(|(x, http)| {
                x.probe() == PLAIN_REQUEST && x.reply.is_some() && http.head.is_event_stream()
            }) {
                j.expect(http.ended, exchange, "open", || {
                    "The event stream was still open 2 s after the response".into()
                });
            }
        },
        ..STREAMABLE
    },
    Rule {
        id: "http/proxy-buffering",
        level: Level::Note,
        revisions: MODERN,
        spec: "basic/transports/streamable-http#receiving-messages",
        summary: "an event stream lacks X-Accel-Buffering: no",
        why: "Proxies such as nginx otherwise hold events back, so progress arrives all at once.",
        fix: "Add `X-Accel-Buffering: no` to event streams.",
        idle: NO_STREAM,
        check: |j| {
            for (exchange, http) in
                served(j).into_iter().filter(|(_, http)| http.head.is_event_stream())
            {
                // nginx takes the header off as it obeys it.
                if http.head.header("server").is_some_and(|name| name.contains("nginx")) {
                    return j.skip("the server is behind nginx, which hides the header");
                }
                j.pass();
                let buffering = http.head.header("x-accel-buffering").unwrap_or_default();
                if !buffering.eq_ignore_ascii_case("no") {
                    j.fail("header", "Event streams lack `X-Accel-Buffering: no`").during(exchange);
                }
            }
        },
        ..STREAMABLE
    },
];

/// The exchanges that Streamable HTTP answered with success, the GET stream among them.
pub(crate) fn succeeded<'a>(j: &Judge<'a>) -> Vec<(&'a Exchange, &'a HttpReply)> {
    let all = j.exchanges().filter(|_| j.record.transport == Transport::StreamableHttp);
    all.filter_map(|x| Some((x, x.http.as_ref().filter(|http| http.head.status.is_success())?)))
        .collect()
}

/// Like [`succeeded`], but only for legal requests.
fn served<'a>(j: &Judge<'a>) -> Vec<(&'a Exchange, &'a HttpReply)> {
    succeeded(j).into_iter().filter(|(x, _)| x.request.awaits == Await::Reply).collect()
}

fn notification_status(j: &mut Judge) {
    let is_judged = |x: &Exchange| blame::is_plain_notification(x) && x.reply.is_none();
    for (exchange, http) in succeeded(j).into_iter().filter(|(x, _)| is_judged(x)) {
        let body = if exchange.stray.is_some() { " with a body" } else { "" };
        j.pass();
        if http.head.status != 202 || exchange.stray.is_some() {
            j.fail(
                "status",
                format!("A notification got {}{body}, not an empty 202", exchange.outcome()),
            )
            .during(exchange);
        }
    }
}

fn error_status(j: &mut Judge) {
    let probes = [UNKNOWN_METHOD, UNKNOWN_VERSION, NO_CAPABILITIES];
    let others = j.exchanges().filter(|x| x.status().is_some() && !probes.contains(&x.probe()));
    for exchange in probes.map(|it| j.with_status(it)).into_iter().flatten().chain(others) {
        let (status, what) = match (exchange.probe(), exchange.error_code()) {
            // An unknown method that is not refused at all is for `rpc/unknown-method`.
            (UNKNOWN_METHOD, _) if exchange.is_refused() => (404, "An unknown method"),
            (UNKNOWN_VERSION, Some(codes::UNSUPPORTED_VERSION)) => (400, "An unknown revision"),
            (NO_CAPABILITIES, Some(codes::INVALID_PARAMS)) => {
                (400, "A request without the client's capabilities")
            }
            // Once a stream has begun, its status can no longer change.
            (_, Some(codes::MISSING_CAPABILITY)) if exchange.before_reply().is_empty() => {
                (400, "A request that needs a capability")
            }
            _ => continue,
        };
        j.pass();
        if exchange.status() != Some(status) {
            j.fail(
                "status",
                format!("{what} got {}, where the status must be {status}", exchange.outcome()),
            )
            .fix(format!("Send this error with HTTP {status}."))
            .on(exchange);
        } else if exchange.error().is_none() {
            let fix = "Send error -32601 as the body. A client takes a bare 404 for a server on HTTP+SSE.";
            j.fail("body", format!("{what} got {} without a JSON-RPC error", exchange.outcome()))
                .fix(fix)
                .on(exchange);
        }
    }
}
