//! Asks for each log level above the one that calls are made with.

use serde_json::json;

use crate::caller::Session;
use crate::protocol::meta;
use crate::record::Request;
use crate::record::inputs::CHOSEN_LOG_LEVEL;
use crate::record::probes::EACH_LEVEL;

/// The last sets the level back, and is the control for the others.
const LEVELS: [&str; 7] =
    ["notice", "warning", "error", "critical", "alert", "emergency", CHOSEN_LOG_LEVEL];

pub(super) async fn run(session: &mut Session<'_>) {
    if !session.declares("logging") {
        return;
    }
    for level in LEVELS {
        let request = match session.revision.is_modern() {
            true => Request::bare(EACH_LEVEL, "server/discover").meta(meta::LOG_LEVEL, level),
            false => Request::new(EACH_LEVEL, "logging/setLevel", json!({"level": level})),
        };
        if session.send_with_barrier(request.case(level)).await.is_none_or(|x| x.reply.is_none()) {
            return;
        }
    }
}
