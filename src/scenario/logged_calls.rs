//! Repeats read-only calls, asking for logs. No earlier call asks, so any log of theirs is unrequested.

use super::selection;
use crate::caller::Session;
use crate::protocol::meta;
use crate::record::inputs::CHOSEN_LOG_LEVEL;
use crate::record::probes::{CALL, LOGGED_CALL, OTHER_ERA_CALL};

pub(super) async fn run(session: &mut Session<'_>) {
    let mut calls = [CALL, OTHER_ERA_CALL].map(|probe| session.answered(probe)).concat();
    calls.retain(|call| session.declares("logging") && session.only_reads(&call.name));
    for call in calls.iter().take(selection::FIRST) {
        _ = session.call(call.request(LOGGED_CALL).meta(meta::LOG_LEVEL, CHOSEN_LOG_LEVEL)).await;
    }
}
