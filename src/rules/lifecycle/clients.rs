//! What a server does with a client that declares capabilities.

use crate::protocol::ListKind;
use crate::record::Exchange;
use crate::record::ProbeSet::CapableClient;
use crate::record::probes::{CAPABLE_OPENING, CONTROL_OPENING};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "lifecycle/capable-client",
    needs: Probes(&[CapableClient]),
    spec: "basic/lifecycle#capability-negotiation",
    summary: "the server fails for a client that declares what current hosts do, and serves one that declares nothing",
    why: "Hosts declare roots, sampling, elicitation, tasks and extensions, each with members. None of them could use this server.",
    fix: "Ignore capabilities, and members of them, that the server does not know.",
    idle: "no second client could connect",
    check,
    ..Rule::ERROR
}];

fn check(j: &mut Judge) {
    let has_failed =
        |x: &Exchange| x.result().is_none() && !x.was_turned_away() && !x.was_cut_off();
    for transcript in &j.record.transcripts {
        let opening = transcript.opening().filter(|x| x.probe() == CAPABLE_OPENING);
        let Some(opening) = opening else { continue };
        let is_same_era = |x: &Exchange| x.revision.is_modern() == opening.revision.is_modern();
        let mut controls = j.record.exchanges().filter(|x| x.probe() == CONTROL_OPENING);
        if has_failed(opening) && controls.any(|x| is_same_era(x) && x.result().is_some()) {
            fail(j, opening);
        } else if transcript.established {
            j.pass();
        }
        let plain = j.record.plain_transcripts().filter(|it| it.revision == transcript.revision);
        let is_listed =
            plain.filter_map(|it| it.listing(ListKind::Tools)).any(|it| it.is_complete());
        // An exit and silence have rules of their own.
        let page = transcript.listing(ListKind::Tools).map(|it| &it.pages[0]);
        if let Some(page) = page.filter(|x| is_listed && has_failed(x) && x.error().is_some()) {
            fail(j, page);
        }
    }
}

fn fail(j: &mut Judge, exchange: &Exchange) {
    let message = format!("With the capabilities of a current host, {}", exchange.trouble());
    j.fail(exchange.method(), message).during(exchange);
}
