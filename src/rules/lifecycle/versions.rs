//! Agreeing on a revision.

use crate::model::Level;
use crate::protocol::{LEGACY, MODERN, Revision, codes, json};
use crate::record::ProbeSet::{ClaimedRevision, Negotiation, Stateless, UnknownVersion};
use crate::record::inputs::NO_SUCH_REVISION;
use crate::record::probes::{NEGOTIATION, STATELESS, UNKNOWN_VERSION};
use crate::record::{Exchange, Omission};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule, blame};

const HANDSHAKE: Rule = Rule {
    revisions: LEGACY,
    needs: Probes(&[Negotiation]),
    spec: "basic/lifecycle#version-negotiation",
    idle: "the server offered no revision in place of an unknown one",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "lifecycle/version-negotiation",
        summary: "initialize agrees to a revision that does not exist",
        why: "A server that echoes any revision will claim future ones too, and clients will believe it.",
        fix: "Answer an unknown revision with the newest one that the server speaks.",
        check: |j| {
            for exchange in negotiations(j).into_iter().filter(|x| x.reply.is_some()) {
                j.expect(offered(exchange) != Some(NO_SUCH_REVISION), exchange, "echo", || {
                    format!("The server agreed to the revision {NO_SUCH_REVISION}")
                });
            }
        },
        ..HANDSHAKE
    },
    Rule {
        id: "lifecycle/version-echo",
        summary: "a client that asks for a revision that the server speaks is given another",
        why: "The client may not speak the other one, and must then disconnect.",
        fix: "Answer with the requested revision whenever the server speaks it.",
        check: version_echo,
        ..HANDSHAKE
    },
    Rule {
        id: "lifecycle/version-fallback",
        level: Level::Note,
        summary: "an unknown revision is answered with an older one than the server's newest",
        why: "A newer client is left with less than both sides could speak.",
        fix: "Offer the newest revision that the server speaks.",
        check: version_fallback,
        ..HANDSHAKE
    },
    Rule {
        id: "lifecycle/unsupported-version",
        revisions: MODERN,
        needs: Probes(&[UnknownVersion, Stateless, ClaimedRevision]),
        spec: "basic/versioning#protocol-version-negotiation",
        summary: "a first request in an unknown revision is not refused with -32022 and the supported ones",
        why: "That list is how a newer client finds a revision in common.",
        fix: "Answer with error -32022, and `supported` and `requested` in its data.",
        check: unsupported_version,
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/version-remembered",
        is_sdk_default: true,
        revisions: MODERN,
        needs: Probes(&[UnknownVersion, Stateless, ClaimedRevision]),
        spec: "basic#statelessness",
        summary: "an unknown revision is refused on a connection's first request, but served on a later one",
        why: "Each request must be judged alone. The official TypeScript SDK judges only the first on stdio, without harm, since a client keeps to one revision.",
        fix: "Check the revision of every request.",
        idle: "an unknown revision is not refused at all",
        check: |j| {
            let (first, later): (Vec<_>, Vec<_>) =
                j.answered(UNKNOWN_VERSION).partition(|x| x.index == 0);
            if first.iter().any(|x| x.error().is_some()) {
                let what = "A later request in an unknown revision";
                j.expect_code(later, codes::UNSUPPORTED_VERSION, what);
            }
        },
        ..Rule::NOTE
    },
    Rule {
        id: "lifecycle/supported-versions",
        revisions: MODERN,
        spec: "server/discover",
        summary: "server/discover lists a revision that the server then does not agree to",
        why: "A client picks from that list.",
        fix: "List only the revisions that the server speaks.",
        check: supported_versions,
        ..Rule::WARNING
    },
    Rule {
        id: "lifecycle/older-revisions",
        is_sdk_default: true,
        spec: "https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning",
        summary: "the server does not speak the newest revision",
        why: "That is legal, but a client that speaks only the newest cannot connect. --require-revision makes it an error.",
        fix: "Upgrade the SDK, and check that its stateless mode is switched on.",
        check: |j| {
            let Some(newest) = j.record.revisions.last() else { return };
            if !super::spoken(j.record).contains(newest) {
                return j.leave_to(super::calls::ID);
            }
            if j.record.exchanges().any(|x| x.is_opening() && x.is_rate_limited()) {
                return j.skip(Omission::RateLimited);
            }
            if *newest < Revision::NEWEST
                && j.record.exchanges().all(|x| !x.revision.is_modern())
                && j.record.is_unlabelled
            {
                return j.skip("the client did not try the newest revision");
            }
            j.pass();
            if *newest < Revision::NEWEST {
                j.fail(
                    "newest",
                    format!(
                        "The newest revision that the server speaks is {newest}, not {}",
                        Revision::NEWEST
                    ),
                );
            }
        },
        ..Rule::NOTE
    },
];

fn negotiations<'a>(j: &Judge<'a>) -> Vec<&'a Exchange> {
    j.record.exchanges().filter(|x| x.probe() == NEGOTIATION && !x.was_turned_away()).collect()
}

fn offered(exchange: &Exchange) -> Option<&str> {
    exchange.result()?["protocolVersion"].as_str()
}

fn asking_for<'a>(j: &Judge<'a>, revision: &str) -> Option<&'a Exchange> {
    blame::handshakes(j.record)
        .find(|x| x.request.params["protocolVersion"] == revision && x.reply.is_some())
}

fn version_echo(j: &mut Judge) {
    for spoken in j.transcripts().map(|transcript| transcript.revision.as_str()) {
        let Some((asking, given)) = asking_for(j, spoken).and_then(|x| Some((x, offered(x)?)))
        else {
            continue;
        };
        j.expect(given == spoken, asking, "other", || format!("The server offers {spoken} to other clients, yet gave {given} to one that asked for it"));
    }
}

fn version_fallback(j: &mut Judge) {
    let Some(newest) = j.record.revisions.iter().rfind(|revision| !revision.is_modern()) else {
        return;
    };
    for exchange in negotiations(j) {
        let Some(given) = offered(exchange).and_then(|it| it.parse::<Revision>().ok()) else {
            continue;
        };
        j.expect(given >= *newest, exchange, "older", || {
            format!(
                "An unknown revision was answered with {given}, although the server speaks {newest}"
            )
        });
    }
}

fn unsupported_version(j: &mut Judge) {
    let first = j.probed(UNKNOWN_VERSION).filter(|x| x.index == 0);
    for exchange in first.filter(|x| !x.was_cut_off() && !x.has_exited()) {
        // The revision was not the cause if the same request in a known one was refused alike.
        let is_alike =
            |x: &Exchange| x.error().is_some() && x.error_code() == exchange.error_code();
        let is_right = exchange.error_code() == Some(codes::UNSUPPORTED_VERSION);
        if !is_right && j.probed(STATELESS).any(is_alike) {
            j.skip(format!("{} was refused whatever its revision", exchange.method()));
            continue;
        }
        j.expect_code([exchange], codes::UNSUPPORTED_VERSION, "A request in an unknown revision");
        if let Some(error) = exchange.error().filter(|_| is_right) {
            let is_whole =
                error["data"]["supported"].is_array() && error["data"]["requested"].is_string();
            j.expect(is_whole, exchange, "data", || {
                "Error -32022 lacks `data.supported` or `data.requested`".into()
            });
        }
    }
}

fn supported_versions(j: &mut Judge) {
    for transcript in j.transcripts().filter(|transcript| transcript.opening().is_some()) {
        j.pass();
        let claimed = json::items(&transcript.greeting()["supportedVersions"]).iter();
        let claimed = claimed.filter_map(|it| it.as_str()?.parse::<Revision>().ok());
        for claimed in claimed.filter(|it| !j.record.revisions.contains(it)) {
            let asking = asking_for(j, claimed.as_str());
            let Some(asking) = asking.filter(|x| x.error_code() != Some(codes::INTERNAL_ERROR))
            else {
                j.skip(format!("initialize got no answer about {claimed}"));
                continue;
            };
            j.fail(
                "unspoken",
                format!("server/discover lists {claimed}, but initialize does not agree to it"),
            )
            .about(claimed.as_str())
            .exhibit(asking)
            .at(transcript.revision);
        }
    }
}
