//! Error objects and their codes.

use crate::guess::sdk;
use crate::protocol::MODERN;
use crate::protocol::codes::*;
use crate::record::ProbeSet::{BadInput, UnknownMethod};
use crate::record::probes::{ABSENT_RESOURCE, MALFORMED, NUMBER_AS_METHOD, UNKNOWN_METHOD};
use crate::record::{Exchange, Probe};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, TRAFFIC};

const JSON_RPC_ERRORS: &str = "https://www.jsonrpc.org/specification#error_object";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "rpc/error-object",
        needs: Passive(TRAFFIC),
        spec: "basic#responses",
        summary: "an error lacks an integer code or a message",
        why: "Clients that validate responses drop it, so the request hangs where it should fail.",
        fix: r#"Send errors as `{"code":-32603,"message":"…"}`."#,
        idle: "the server sent no error",
        check: error_object,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/unknown-method",
        needs: Probes(&[UnknownMethod]),
        spec: JSON_RPC_ERRORS,
        summary: "a request for a method that does not exist gets a result, or no answer",
        why: "Clients try methods to learn what a server speaks. Newer ones open with `server/discover`, and hang on a server that ignores it.",
        fix: "Answer every request for an unknown method with error -32601. An old SDK may need an upgrade.",
        check: unknown_method,
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/unknown-method-code",
        needs: Probes(&[UnknownMethod]),
        spec: JSON_RPC_ERRORS,
        summary: "an unknown method is refused with another code than -32601",
        why: "The code tells a client that the feature is absent, not that its request was wrong.",
        fix: "Use -32601 for a method that does not exist.",
        idle: "an unknown method got no error",
        check: |j| {
            for exchange in j.probed(UNKNOWN_METHOD).filter(|x| x.error_code().is_some()) {
                j.expect_code([exchange], METHOD_NOT_FOUND, "An unknown method");
                if let Some(sdk) = sdk::refusing(&exchange.words())
                    .filter(|_| exchange.error_code() != Some(METHOD_NOT_FOUND))
                {
                    j.fail("code", "").default_of(sdk);
                }
            }
        },
        ..Rule::NOTE
    },
    Rule {
        id: "rpc/parse-error",
        is_sdk_default: true,
        needs: Probes(&[BadInput]),
        spec: JSON_RPC_ERRORS,
        summary: "text that is not JSON is not answered with -32700",
        why: "JSON-RPC asks for it, but the official SDKs mostly skip such a line, without harm.",
        fix: "Answer with error -32700 and no id.",
        idle: "the server did not survive malformed JSON",
        check: |j| refused_with(j, MALFORMED, PARSE_ERROR, "Malformed JSON"),
        ..Rule::NOTE
    },
    Rule {
        id: "rpc/invalid-request",
        is_sdk_default: true,
        needs: Probes(&[BadInput]),
        spec: JSON_RPC_ERRORS,
        summary: "JSON that is not a request is not answered with -32600",
        why: "JSON-RPC asks for it, but the official SDKs mostly skip such a message, without harm.",
        fix: "Answer with error -32600.",
        idle: "the server did not survive an invalid request",
        check: |j| {
            refused_with(j, NUMBER_AS_METHOD, INVALID_REQUEST, "A request whose method is a number")
        },
        ..Rule::NOTE
    },
    Rule {
        id: "rpc/reserved-error-code",
        revisions: MODERN,
        needs: Passive(TRAFFIC),
        spec: "basic#error-codes",
        summary: "an error has a code that the specification reserves or has retired",
        why: "-32020 to -32099 belong to the specification, and -32002 is retired, so clients will read a meaning into them.",
        fix: "Use a standard code, or one of your own outside -32768 to -32000.",
        idle: "the server sent no error",
        check: |j| {
            let is_defined =
                |code| [HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION].contains(&code);
            avoids(j, "reserved", |code| {
                code == LEGACY_RESOURCE_NOT_FOUND
                    || ((-32099..=-32020).contains(&code) && !is_defined(code))
            });
        },
        ..Rule::ERROR
    },
    Rule {
        id: "rpc/legacy-error-code",
        revisions: MODERN,
        needs: Passive(TRAFFIC),
        spec: "basic#error-codes",
        summary: "an error has a code from -32000 to -32019",
        why: "SDKs have given these codes clashing meanings, so clients may assume none.",
        fix: "Use a standard code, or one of your own outside -32768 to -32000.",
        idle: "the server sent no error",
        check: |j| {
            avoids(j, "legacy", |code| {
                (-32019..=-32000).contains(&code) && code != LEGACY_RESOURCE_NOT_FOUND
            })
        },
        ..Rule::NOTE
    },
];

fn error_object(j: &mut Judge) {
    for (exchange, message) in super::messages(j) {
        let Some(error) = message.error() else { continue };
        j.pass();
        if !error["code"].is_i64() || !error["message"].is_string() {
            j.fail("error", "An error lacks an integer `code` or a string `message`")
                .on_message(exchange, message);
        }
    }
}

fn unknown_method(j: &mut Judge) {
    for exchange in j.probed(UNKNOWN_METHOD).filter(|x| !x.was_cut_off()) {
        if j.defers_unreadable_body(exchange) {
            continue;
        }
        j.expect(exchange.is_refused(), exchange, "not-refused", || match exchange.death() {
            Some(death) => format!(
                "An unknown method got {}, and then the server stopped answering ({death})",
                exchange.outcome()
            ),
            None => format!("An unknown method got {}", exchange.outcome()),
        });
    }
}

fn refused_with(j: &mut Judge, probe: Probe, code: i64, what: &str) {
    let survived = j.probed(probe).filter(|x| x.death().is_none() && !x.was_cut_off());
    j.expect_code(survived, code, what);
}

fn avoids(j: &mut Judge, kind: &str, is_forbidden: impl Fn(i64) -> bool) {
    // Only `result/unknown-resource` judges the code for an absent resource.
    let is_judged = |x: &&Exchange| super::owes_json_rpc(x) && x.probe() != ABSENT_RESOURCE;
    for exchange in j.exchanges().filter(is_judged) {
        let Some(code) = exchange.error_code() else { continue };
        j.expect(!is_forbidden(code), exchange, &code.to_string(), || {
            format!("{} got the {kind} code {code}", exchange.method())
        });
    }
}
