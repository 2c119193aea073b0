//! Cancels a request that was never sent.

use serde_json::json;

use crate::caller::Session;
use crate::record::Request;
use crate::record::probes::CANCEL_UNKNOWN;

pub(super) async fn run(session: &mut Session<'_>) {
    let params = json!({"requestId": "mcpbench-never-sent"});
    let cancel = Request::notification(CANCEL_UNKNOWN, "notifications/cancelled", params);
    session.send_with_barrier(cancel).await;
}
