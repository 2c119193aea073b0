//! Asks for logs, before any call is made.

use serde_json::json;

use crate::caller::Session;
use crate::record::Request;
use crate::record::inputs::CHOSEN_LOG_LEVEL;
use crate::record::probes::SET_LEVEL;

pub(super) async fn run(session: &mut Session<'_>) {
    if session.declares("logging") {
        let request =
            Request::new(SET_LEVEL, "logging/setLevel", json!({"level": CHOSEN_LOG_LEVEL}));
        session.send_with_barrier(request).await;
    }
}
