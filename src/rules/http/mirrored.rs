//! The headers that mirror a request's body.

use super::headers::UNSERVED;
use crate::protocol::{MODERN, Revision, codes};
use crate::record::Exchange;
use crate::record::ProbeSet::{MirroredHeaders, StreamEnd};
use crate::record::probes::{ENCODED_NAME, MISMATCH, PLAIN_NAME};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

/// The codes that blame the request, not the server.
const REFUSALS: [i64; 4] = [
    codes::HEADER_MISMATCH,
    codes::INVALID_REQUEST,
    codes::INVALID_PARAMS,
    codes::METHOD_NOT_FOUND,
];

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/header-mismatch",
        revisions: MODERN,
        needs: Probes(&[StreamEnd, MirroredHeaders]),
        spec: "basic/transports/streamable-http#server-validation",
        summary: "headers that contradict the body are not refused with 400 and -32020",
        why: "Gateways route and authorise by the headers while the server acts on the body, so a mismatch slips past them.",
        fix: "Compare MCP-Protocol-Version, Mcp-Method, Mcp-Name and each Mcp-Param header with the body.",
        idle: UNSERVED,
        check: header_mismatch,
        ..Rule::ERROR
    },
    Rule {
        id: "http/header-encoding",
        revisions: MODERN,
        needs: Probes(&[StreamEnd, MirroredHeaders]),
        spec: "basic/transports/streamable-http#value-encoding",
        summary: "a request is refused because its Mcp-Name is in base64",
        why: "Clients must encode any name or URI that is not plain ASCII, so those could never be reached.",
        fix: "Decode `=?base64?…?=` before comparing a header with the body.",
        idle: "no request with a name may be made",
        check: header_encoding,
        ..Rule::ERROR
    },
];

fn is_same_answer(a: &Exchange, b: &Exchange) -> bool {
    (a.status(), a.error_code()) == (b.status(), b.error_code())
}

/// The calls with the same method and subject as `probe`, but with sound headers.
fn controls<'a>(j: &Judge<'a>, probe: &Exchange) -> Vec<&'a Exchange> {
    let calls = j.exchanges().filter(|x| x.is_ordinary_call());
    let all = j.with_status(PLAIN_NAME).chain(calls);
    all.filter(|x| (x.method(), x.subject()) == (probe.method(), probe.subject())).collect()
}

fn header_mismatch(j: &mut Judge) {
    for exchange in j.with_status(MISMATCH) {
        // A server may check the headers last, so a request that it refuses anyway shows nothing.
        if exchange.status() >= Some(400)
            && controls(j, exchange).iter().any(|it| is_same_answer(it, exchange))
        {
            continue;
        }
        // The body names a legacy revision, which a server without it may refuse for that.
        let is_unspoken = exchange.error_code() == Some(codes::UNSUPPORTED_VERSION)
            && !j.record.revisions.contains(&Revision::NEWEST_LEGACY);
        let is_named = is_unspoken || exchange.error_code() == Some(codes::HEADER_MISMATCH);
        let (case, outcome) = (exchange.request.case, exchange.outcome());
        let message =
            format!("A request in which {case} got {outcome}, not HTTP 400 and error -32020");
        j.pass();
        match exchange.status() {
            Some(400) if is_named => {}
            Some(400..500) if exchange.reply.is_none() && !j.measured.is_launched => {
                j.skip(format!("it was refused with {outcome} alone, as a gateway may do"));
            }
            Some(..300) if exchange.error().is_none() => {
                j.fail("served", message).about(case).during(exchange);
            }
            _ => {
                let fix = "Refuse a header that is missing or contradicts the body with HTTP 400 and error -32020, before the request is handled.";
                j.fail("refusal", message).fix(fix).about(case).during(exchange);
            }
        }
    }
}

fn header_encoding(j: &mut Judge) {
    // If the first try failed and the control did not, the scenario tried again. The last try
    // counts.
    let Some(encoded) = j.with_status(ENCODED_NAME).last() else { return };
    let names_it = encoded.words().contains("=?base64?");
    let blames_the_request = matches!(encoded.status(), Some(400..500))
        || encoded.error_code().is_some_and(|code| REFUSALS.contains(&code));
    let differs_by_the_name = |plain: &&Exchange| {
        !plain.has_failed() || names_it || (blames_the_request && !is_same_answer(plain, encoded))
    };
    let plain = j.with_status(PLAIN_NAME).next();
    match plain.filter(differs_by_the_name) {
        Some(plain) if encoded.has_failed() => {
            let (with, without) = (encoded.outcome(), plain.outcome());
            let message = format!(
                "A correct `Mcp-Name` in base64 got {with}, and the same name in plain text got {without}"
            );
            j.fail("undecoded", message).on(encoded);
        }
        _ if encoded.result().is_some() => j.pass(),
        _ => j.skip(format!(
            "the request got {}, and nothing shows that base64 was the cause",
            encoded.outcome()
        )),
    }
}
