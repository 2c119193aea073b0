//! Two pings in one batch.

use serde_json::json;

use super::{Run, Scenario, Session};
use crate::protocol::Revision;
use crate::record::inputs::BATCH_IDS;
use crate::record::probes::BATCH;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Batch,
    revisions: Revision::V2025_03_26..=Revision::V2025_03_26,
    run: Run::OnEvery(|session| Box::pin(run(session))),
    ..Scenario::DISRUPTIVE
};

async fn run(session: &mut Session<'_>) {
    let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let text = json!(BATCH_IDS.map(ping)).to_string();
    session.send_with_barrier(Request::raw(BATCH, "a batch", text).id(BATCH_IDS[0])).await;
}
