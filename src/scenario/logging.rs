//! Asks for logs at each level.

use serde_json::json;

use super::selection;
use crate::caller::Session;
use crate::protocol::meta;
use crate::record::inputs::CHOSEN_LOG_LEVEL;
use crate::record::probes::{BAD_LEVEL, CALL, EACH_LEVEL, LOGGED_CALL, OTHER_ERA_CALL, SET_LEVEL};
use crate::record::{Exchange, Request};

/// The last sets the level back, and is the control for the others.
const LEVELS: [&str; 7] =
    ["notice", "warning", "error", "critical", "alert", "emergency", CHOSEN_LOG_LEVEL];

/// Asks for logs, before any call is made.
pub(super) async fn set_level(session: &mut Session<'_>) {
    ask_for(session, Request::bare(SET_LEVEL, "server/discover"), CHOSEN_LOG_LEVEL).await;
}

/// Asks for each log level above the one that calls are made with.
pub(super) async fn each_level(session: &mut Session<'_>) -> Option<()> {
    for level in LEVELS {
        let request = Request::bare(EACH_LEVEL, "server/discover").case(level);
        ask_for(session, request, level).await?.reply?;
    }
    Some(())
}

/// Asks for a log level that does not exist.
pub(super) async fn bad_level(session: &mut Session<'_>) {
    ask_for(session, session.plain(BAD_LEVEL), "loudest").await;
}

/// A modern client names the level in a request such as `carrier`. A legacy one has a method for it.
async fn ask_for(session: &mut Session<'_>, carrier: Request, level: &str) -> Option<Exchange> {
    let request = match session.revision.is_modern() {
        _ if !session.declares("logging") => return None,
        true => carrier.meta(meta::LOG_LEVEL, level),
        false => Request::new(carrier.probe, "logging/setLevel", json!({"level": level}))
            .case(carrier.case),
    };
    session.send_with_barrier(request).await
}

/// Repeats read-only calls, asking for logs. No earlier call asks, so any log of theirs is unrequested.
pub(super) async fn during_calls(session: &mut Session<'_>) {
    let mut calls = [CALL, OTHER_ERA_CALL].map(|probe| session.answered(probe)).concat();
    calls.retain(|call| session.declares("logging") && session.only_reads(&call.name));
    for call in calls.iter().take(selection::FIRST) {
        _ = session.call(call.request(LOGGED_CALL).meta(meta::LOG_LEVEL, CHOSEN_LOG_LEVEL)).await;
    }
}
