//! Calls the read-only tools in the era that is not measured, which an SDK serves with other code.

use super::{selection, tool_calls};
use crate::caller::Session;
use crate::record::probes::OTHER_ERA_CALL;

pub(super) async fn run(session: &mut Session<'_>) {
    let calls = selection::read_only_calls(session).take(selection::FIRST).collect();
    tool_calls::until_one_is_slow(session, OTHER_ERA_CALL, calls).await;
}
