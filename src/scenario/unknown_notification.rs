//! A notification that does not exist.

use serde_json::json;

use crate::caller::Session;
use crate::record::Request;
use crate::record::probes::UNKNOWN_NOTIFICATION;

pub(super) async fn run(session: &mut Session<'_>) {
    let method = "notifications/mcpbench/unknown";
    session.send_with_barrier(Request::notification(UNKNOWN_NOTIFICATION, method, json!({}))).await;
}
