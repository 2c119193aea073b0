//! Asks for a completion that is not declared, or else for one of a prompt that does not exist.

use serde_json::json;

use crate::caller::Session;
use crate::protocol::ListKind;
use crate::record::Request;
use crate::record::probes::{COMPLETE, UNDECLARED_COMPLETION, UNKNOWN_COMPLETION};

pub(super) async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Prompts) else { return };
    let Some(prompt) = listing.items().find(|it| it["arguments"][0]["name"].is_string()) else {
        return;
    };
    let (probe, name) = match session.declares("completions") {
        // A server that cannot answer a sound completion would fail for that reason.
        true if !session.has_answered(COMPLETE) => return,
        true => (UNKNOWN_COMPLETION, "mcpbench_no_such_prompt"),
        false => (UNDECLARED_COMPLETION, ListKind::Prompts.identity(prompt)),
    };
    let params = json!({
        "ref": {"type": "ref/prompt", "name": name},
        "argument": {"name": prompt["arguments"][0]["name"], "value": ""},
    });
    session.send_with_barrier(Request::new(probe, "completion/complete", params)).await;
}
