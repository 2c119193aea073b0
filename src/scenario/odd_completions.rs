//! Asks for a completion that is not declared, or else for one of a prompt that does not exist.

use serde_json::json;

use super::{Run, Scenario, Session};
use crate::protocol::{ListKind, Revision, since};
use crate::record::probes::{COMPLETE, UNDECLARED_COMPLETION, UNKNOWN_COMPLETION};
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::OddCompletions,
    revisions: since(Revision::V2025_03_26),
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Prompts) else { return };
    let Some(prompt) = listing.items().find(|it| it["arguments"][0]["name"].is_string()) else {
        return;
    };
    let (probe, name) = match session.declares("completions") {
        // A server that cannot answer a sound completion would fail for that reason.
        true if session.answered(COMPLETE).is_empty() => return,
        true => (UNKNOWN_COMPLETION, "mcpbench_no_such_prompt"),
        false => (UNDECLARED_COMPLETION, ListKind::Prompts.identity(prompt)),
    };
    let params = json!({
        "ref": {"type": "ref/prompt", "name": name},
        "argument": {"name": prompt["arguments"][0]["name"], "value": ""},
    });
    session.send_with_barrier(Request::new(probe, "completion/complete", params)).await;
}
