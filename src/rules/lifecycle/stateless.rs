//! Requests that stand alone, each with its own `_meta`.

use crate::model::Level;
use crate::protocol::{MODERN, codes, meta};
use crate::record::Probe;
use crate::record::ProbeSet::{RequestMeta, Stateless};
use crate::record::probes::{NO_CAPABILITIES, NO_CLIENT_INFO, STATELESS};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

const STANDALONE: Rule = Rule { revisions: MODERN, spec: "basic#_meta", ..Rule::ERROR };

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "lifecycle/required-meta",
        needs: Probes(&[RequestMeta]),
        summary: "a request without the client's capabilities is not refused with -32602",
        why: "There is no handshake, so a server that serves it is guessing, or remembering another request.",
        fix: "Refuse a request whose `_meta` lacks the revision or the capabilities with error -32602.",
        check: |j| {
            let what = "A request without the client's capabilities";
            j.expect_code(j.answered(NO_CAPABILITIES), codes::INVALID_PARAMS, what);
        },
        ..STANDALONE
    },
    Rule {
        id: "lifecycle/optional-client-info",
        needs: Probes(&[RequestMeta]),
        summary: "a request without clientInfo is refused",
        why: "The field is optional, and clients may be configured to leave it out.",
        fix: "Serve requests whose `_meta` has no `io.modelcontextprotocol/clientInfo`.",
        check: |j| still_served(j, NO_CLIENT_INFO, "without `clientInfo`"),
        ..STANDALONE
    },
    Rule {
        id: "lifecycle/stateless",
        needs: Probes(&[Stateless]),
        spec: "basic#statelessness",
        summary: "a request is refused unless server/discover came first",
        why: "Discovery is optional, and no request may depend on an earlier one.",
        fix: "Take the revision and the capabilities from each request's own `_meta`.",
        idle: "no list of tools could be compared with one that came without server/discover",
        check: |j| {
            still_served(j, STATELESS, "on a new connection, without server/discover first,")
        },
        ..STANDALONE
    },
    Rule {
        id: "lifecycle/server-info",
        level: Level::Note,
        summary: "a result does not say which server it is from",
        why: "Without a handshake, that is the only name and version that a client can show or log.",
        fix: "Put `io.modelcontextprotocol/serverInfo` in the `_meta` of every result.",
        check: |j| {
            for (exchange, result) in j.results() {
                j.pass();
                if result["_meta"][meta::SERVER_INFO].is_null() {
                    j.fail(
                        "absent",
                        "Results lack `io.modelcontextprotocol/serverInfo` in their `_meta`",
                    )
                    .during(exchange);
                }
            }
        },
        ..STANDALONE
    },
];

/// A refusal proves something only if the same method is otherwise served.
fn still_served(j: &mut Judge, probe: Probe, how: &str) {
    let is_served = |method| {
        j.exchanges().any(|x| {
            matches!(x.probe(), Probe::LIST | Probe::OPENING)
                && x.method() == method
                && x.result().is_some()
        })
    };
    let answered = j.probed(probe).filter(|x| x.result().is_some() || x.is_refused());
    let first_pages = answered.filter(|x| x.is_first_page() && is_served(x.method()));
    for exchange in first_pages.collect::<Vec<_>>() {
        j.expect(exchange.result().is_some(), exchange, "refused", || {
            format!("{} {how} got {}", exchange.method(), exchange.outcome())
        });
    }
}
