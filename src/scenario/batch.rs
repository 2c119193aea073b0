//! Two pings in one batch.

use serde_json::json;

use crate::caller::Session;
use crate::record::Request;
use crate::record::inputs::BATCH_IDS;
use crate::record::probes::BATCH;

pub(super) async fn run(session: &mut Session<'_>) {
    let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let text = json!(BATCH_IDS.map(ping)).to_string();
    session.send_with_barrier(Request::raw(BATCH, "a batch", text).id(BATCH_IDS[0])).await;
}
