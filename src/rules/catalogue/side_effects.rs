//! Tools that come and go for one connection.

use super::stability::names;

use crate::protocol::{ListKind, MODERN};
use crate::record::ProbeSet::{Relist, Stateless, ToolCalls};
use crate::record::probes::{RELIST, STATELESS};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};
use crate::text;

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "catalogue/side-effect",
    revisions: MODERN,
    needs: Probes(&[ToolCalls, Relist, Stateless]),
    spec: "server/tools#capabilities",
    summary: "calls change the tools of their own connection, and not those of another",
    why: "Clients cache the list and use it across connections. Tools that a stdio server loads late look the same, so this is a note.",
    fix: "List every tool from the start, or change the list for all clients at once.",
    idle: "the tools were not listed before and after a call",
    check,
    ..Rule::NOTE
}];

fn check(j: &mut Judge) {
    let listed_by = |probe| {
        let listings =
            j.transcripts().flat_map(|it| it.listings.iter().map(move |list| (it, list)));
        listings.filter(move |(_, it)| it.pages[0].probe() == probe && it.is_complete())
    };
    let fresh = listed_by(STATELESS).next().map(|(_, it)| names(it));
    let relisted: Vec<_> = listed_by(RELIST).collect();
    for (transcript, after) in relisted {
        let earlier = &transcript.exchanges[..after.pages[0].index];
        let has_called = earlier.iter().any(|x| x.is_ordinary_call());
        let before = transcript.listing(ListKind::Tools).filter(|_| has_called);
        let Some(before) = before else { continue };
        let credentials = [before, after].map(|it| it.pages[0].sent_header("authorization"));
        let (before, now) = (names(before), names(after));
        if before == now || fresh.as_ref() == Some(&now) {
            j.pass();
        } else if fresh.as_ref() == Some(&before) && credentials[0] == credentials[1] {
            let changed: Vec<_> = before.symmetric_difference(&now).collect();
            let message = format!(
                "After its calls, one connection was offered other tools than a new one: {}",
                text::some_of(&changed, 4)
            );
            j.fail("set", message).during(&after.pages[0]);
        }
    }
}
