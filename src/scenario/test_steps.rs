//! Makes the steps of the user's tests that stand alone, so that later scenarios can repeat them.

use super::{selection, tool_calls};
use crate::caller::{Call, Session, Step};
use crate::record::probes::FROM_TEST;

pub(super) async fn run(session: &mut Session<'_>) {
    // The capable client makes those that ask for input.
    let steps = allowed(session).into_iter().filter(|it| !it.is_asked()).take(selection::FIRST);
    let calls = steps.map(|it| Call::tool(&it.call.name, it.call.arguments.clone()));
    tool_calls::until_one_is_slow(session, FROM_TEST, calls.collect()).await;
}

/// The steps that call read-only tools.
pub(super) fn allowed<'a>(session: &Session<'a>) -> Vec<&'a Step> {
    let is_allowed =
        |step: &&Step| selection::readers(session).any(|it| it["name"] == *step.call.name);
    session.caller.calls.test_steps.iter().filter(is_allowed).collect()
}
