//! The request headers that a server must check.

use super::sessions::in_session;
use crate::model::Level;
use crate::protocol::oauth::zones::Zone;
use crate::protocol::{Revision, since};
use crate::record::ProbeSet::{ForeignOrigin, StreamEnd, VersionHeader};
use crate::record::probes::{BAD_VERSION, FOREIGN_HOST, FOREIGN_ORIGIN};
use crate::record::{Exchange, Probe};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

const SECURITY: &str = "basic/transports/streamable-http#security--endpoint";
pub(crate) const UNSERVED: &str = "the server does not serve the same request with sound headers";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "http/origin",
        needs: Probes(&[StreamEnd, ForeignOrigin]),
        spec: SECURITY,
        summary: "a request with a foreign Origin is served",
        why: "Any web page that the user visits can then reach the server, through DNS rebinding if it is on their machine or network.",
        fix: "Answer 403 where `Origin` is present and not on a list of your own.",
        idle: UNSERVED,
        check: origin,
        ..Rule::ERROR
    },
    Rule {
        id: "http/origin-status",
        revisions: since(Revision::V2025_11_25),
        needs: Probes(&[StreamEnd, ForeignOrigin]),
        spec: SECURITY,
        summary: "a foreign Origin is refused with another status than 403",
        why: "A client takes 400, 404 and 405 as signs of another revision or transport, and tries those.",
        fix: "Answer 403.",
        idle: "a foreign Origin was not refused",
        check: |j| {
            let refused =
                conclusive(j, FOREIGN_ORIGIN).into_iter().filter(|x| x.result().is_none());
            j.expect_status(refused, 403, "A foreign `Origin`");
        },
        ..Rule::ERROR
    },
    Rule {
        id: "http/host",
        needs: Probes(&[StreamEnd, ForeignOrigin]),
        spec: SECURITY,
        summary: "a server on loopback serves a foreign Host",
        why: "Checking `Host` is a second defence against DNS rebinding, for requests without an `Origin`.",
        fix: "Refuse a `Host` that is not one of the server's own names.",
        idle: "the server is not on loopback, or does not serve the same request with its own Host",
        check: host,
        ..Rule::NOTE
    },
    Rule {
        id: "http/version-header",
        revisions: Revision::V2025_06_18..=Revision::NEWEST_LEGACY,
        needs: Probes(&[StreamEnd, VersionHeader]),
        spec: "basic/transports#protocol-version-header",
        summary: "an unknown MCP-Protocol-Version is not answered with 400",
        why: "The client goes on in a revision that the server does not speak.",
        fix: "Answer 400 to a revision that the server does not support.",
        idle: "no request with a wrong version was answered over Streamable HTTP",
        check: |j| {
            j.expect_status(in_session(j, BAD_VERSION), 400, "An unknown `MCP-Protocol-Version`")
        },
        ..Rule::ERROR
    },
];

/// Like [`in_session`], for probes to which 403 is the right answer.
fn conclusive<'a>(j: &Judge<'a>, probe: Probe) -> Vec<&'a Exchange> {
    let all = j.transcripts().flat_map(|transcript| &transcript.exchanges);
    let forbidden = all.filter(|x| x.probe() == probe && x.status() == Some(403));
    let answered = |x: &&Exchange| x.reply.is_some() || x.status() >= Some(300);
    forbidden.chain(in_session(j, probe).into_iter().filter(answered)).collect()
}

fn origin(j: &mut Judge) {
    for exchange in conclusive(j, FOREIGN_ORIGIN) {
        j.pass();
        if exchange.result().is_none() {
            continue;
        }
        let draft =
            j.fail("served", "A request from a foreign `Origin` was served").during(exchange);
        let url = exchange.envelope.as_ref().map(|it| &it.url);
        // The specification does not say which origins are valid, and TLS stops DNS rebinding.
        if url.is_some_and(|url| {
            url.scheme() == "https" && Zone::written_in(url) != Some(Zone::Loopback)
        }) {
            draft.at_most(Level::Warning).fix(
                "Answer 403 to an `Origin` that is not on a list of your own. If every web page may use this server, make sure that no cookie or network address grants access.",
            );
        }
    }
}

fn host(j: &mut Judge) {
    for exchange in conclusive(j, FOREIGN_HOST) {
        j.pass();
        if exchange.result().is_some() {
            j.fail("served", "A request for a foreign `Host` was served").during(exchange);
        }
    }
}
