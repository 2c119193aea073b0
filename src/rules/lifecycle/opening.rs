//! `initialize`, `server/discover` and `ping`.

use crate::protocol::{LEGACY, MODERN, Revision, codes, json};
use crate::record::Exchange;
use crate::record::ProbeSet::{ClaimedRevision, Ping, Stateless, UnknownVersion};
use crate::record::probes::{PING, UNKNOWN_VERSION};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, blame, shape};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "lifecycle/initialize-result",
        revisions: LEGACY,
        spec: "basic/lifecycle#initialization",
        summary: "the result of initialize does not have the shape that its revision defines",
        why: "Clients validate it, and refuse to connect.",
        fix: "Return `protocolVersion`, `capabilities`, and `serverInfo` with a `name` and a `version`.",
        check: |j| shape::results(j, "initialize"),
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/discover-result",
        revisions: MODERN,
        spec: "server/discover",
        summary: "the result of server/discover does not have the shape that its revision defines",
        why: "Clients validate it, and take the server for an older one or refuse to connect.",
        fix: "Return `supportedVersions` and `capabilities`, each of the type that the schema gives.",
        check: |j| shape::results(j, "server/discover"),
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/discover-missing",
        revisions: MODERN,
        needs: Probes(&[UnknownVersion, Stateless, ClaimedRevision]),
        spec: "server/discover",
        summary: "the server claims 2026-07-28 in its errors, but lacks server/discover",
        why: "It is how a client learns the era, so without it the server is taken for a legacy one.",
        fix: "Implement `server/discover`.",
        check: discover_missing,
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/initialize-refusal",
        revisions: MODERN,
        spec: "basic/versioning",
        summary: "a server without initialize refuses it and does not name its revisions",
        why: "That error is all that the user of an older client will see.",
        fix: "Name the supported revisions in the error.",
        idle: "the server accepts initialize",
        check: initialize_refusal,
        ..Rule::NOTE
    },
    Rule {
        id: "lifecycle/ping",
        revisions: LEGACY,
        needs: Passive(&[Ping]),
        spec: "basic/utilities/ping",
        summary: "ping does not get a result",
        why: "Clients ping to see whether a server is alive, and drop one that fails.",
        fix: "Answer `ping` with `{}`.",
        check: ping,
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/early-request",
        revisions: LEGACY,
        spec: "basic/lifecycle#initialization",
        summary: "the server sends a request other than ping before the handshake is over",
        why: "The client is not ready for it, and may never answer.",
        fix: "Wait for `notifications/initialized`.",
        check: early_request,
        ..Rule::WARNING
    },
];

fn ping(j: &mut Judge) {
    // The audit's other pings carry something odd, and have rules of their own.
    let is_plain = |x: &&Exchange| !x.provoked && (x.probe() == PING || x.probe().is_observed());
    let firsts = j
        .transcripts()
        .filter_map(|it| it.exchanges.iter().filter(is_plain).find(|x| x.method() == "ping"));
    let record = j.record;
    for exchange in firsts.filter(|x| blame::is_evidence(record, x) && !x.was_cut_off()) {
        if exchange.has_exited() {
            j.skip("the server exited on ping");
        } else if !j.defers_unreadable_body(exchange) {
            let is_sound = exchange.result().is_some_and(|result| result.is_object());
            j.expect(is_sound, exchange, "ping", || match exchange.result() {
                Some(_) => "ping got a result that is not an object".into(),
                None => format!("ping got {}, not an empty result", exchange.outcome()),
            });
        }
    }
}

fn discover_missing(j: &mut Judge) {
    if j.transcripts().next().is_some() {
        return j.pass();
    }
    for transcript in &j.record.transcripts {
        let refusal = blame::probed(transcript, UNKNOWN_VERSION)
            .find(|x| x.error_code() == Some(codes::UNSUPPORTED_VERSION));
        let error = refusal.and_then(Exchange::error).unwrap_or_default();
        let newest = Revision::NEWEST.as_str();
        let is_claimed = json::items(&error["data"]["supported"]).iter().any(|it| it == newest);
        if let Some(opening) = transcript.opening().filter(|_| is_claimed) {
            let got = opening.outcome();
            let message =
                format!("The server lists {newest} as supported, yet server/discover got {got}");
            j.fail("discover", message).on(opening);
        }
    }
}

fn initialize_refusal(j: &mut Judge) {
    if j.record.revisions.first().is_none_or(|oldest| !oldest.is_modern()) {
        return;
    }
    for exchange in blame::handshakes(j.record) {
        let Some(error) = exchange.error() else { continue };
        j.pass();
        if !error.to_string().contains(Revision::NEWEST.as_str()) {
            j.fail(
                "unnamed",
                "The refusal of initialize does not name the revisions that the server speaks",
            )
            .exhibit(exchange)
            .at(Revision::NEWEST);
        }
    }
}

fn early_request(j: &mut Judge) {
    for opening in j.transcripts().filter_map(|transcript| transcript.opening()) {
        j.pass();
        for message in opening
            .before_reply()
            .iter()
            .filter(|message| message.is_request() && message.method() != Some("ping"))
        {
            let method = message.method().unwrap_or_default();
            j.fail("early", format!("The server sent {method} before it had answered initialize"))
                .on_message(opening, message);
        }
    }
}
