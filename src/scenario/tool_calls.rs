//! The user's calls, wrong calls, and the plain calls of the era that is not measured.

use std::collections::HashSet;

use serde_json::json;

use super::{arguments, capable_calls, overlap, selection};
use crate::caller::expect::Captured;
use crate::caller::{Action, Call, NO_SUCH_NAME, Session, Step, StepNotMade};
use crate::protocol::meta;
use crate::record::probes::{
    ABSENT_PROMPT, ABSENT_RESOURCE, ABSENT_TOOL, CALL, FROM_TEST, MISSING_ARGUMENT, OTHER_ERA_CALL,
    WRONG_TYPE,
};
use crate::record::{Omission, Probe, Request, StepOutcome, Unmet};

pub(super) const NO_SUCH_URI: &str = "mcpbench:no-such-resource";

/// Makes the user's calls as the steps of one test. They stay on the audit's connection, because
/// later calls may need the state that they leave, and every rule judges them.
pub(super) async fn script(session: &mut Session<'_>) {
    let (mut captured, mut stopped) = (Captured::default(), None);
    for (step, number) in session.caller.calls.script.iter().zip(1..) {
        let made = match stopped {
            Some(earlier) => Err(Omission::EarlierStep(earlier).into()),
            None => session.make_step(step, &mut captured, capable_calls::patience(session)).await,
        };
        if let Err(StepNotMade::LeftOut(reason)) = made {
            session.omit(Action::Call, &step.call.name, reason);
        }
        let (exchange, unmet) =
            made.map_or((None, Some(Unmet::NotMade)), |made| (Some(made.exchange), made.unmet));
        if step.expects_something() && stopped.is_none() {
            stopped = unmet.is_some().then_some(number);
            let tool = step.call.name.clone();
            session.record.script.push(StepOutcome { number, tool, exchange, unmet });
        }
    }
}

/// Makes calls that are not the first of their tools. One time-out is enough to pay for them.
async fn until_one_is_slow(session: &mut Session<'_>, probe: Probe, calls: Vec<Call>) {
    let mut called = HashSet::new();
    for (index, call) in calls.iter().enumerate() {
        // Further steps of one tool must leave it the calls for which they are made.
        if !called.insert(&call.name)
            && session.room_for(&call.name) <= overlap::CALLS_OF_A_TOOL + 2
        {
            continue;
        }
        if session.call(with_progress(call, probe, index)).await.is_ok_and(|x| x.reply.is_none()) {
            return;
        }
    }
}

pub(super) fn with_progress(call: &Call, probe: Probe, index: usize) -> Request {
    call.request(probe).meta(meta::PROGRESS_TOKEN, format!("mcpbench-{index}"))
}

/// Calls the read-only tools in the era that is not measured, which an SDK serves with other code.
pub(super) async fn in_other_era(session: &mut Session<'_>) {
    let calls = selection::read_only_calls(session).take(selection::FIRST).collect();
    until_one_is_slow(session, OTHER_ERA_CALL, calls).await;
}

/// Makes the steps of the user's tests that stand alone, so that later scenarios can repeat them.
pub(super) async fn test_steps(session: &mut Session<'_>) {
    // The capable client makes those that ask for input.
    let steps =
        read_only_steps(session).into_iter().filter(|it| !it.is_asked()).take(selection::FIRST);
    let calls = steps.map(|it| Call::tool(&it.call.name, it.call.arguments.clone()));
    until_one_is_slow(session, FROM_TEST, calls.collect()).await;
}

pub(super) fn read_only_steps<'a>(session: &Session<'a>) -> Vec<&'a Step> {
    let is_allowed =
        |step: &&Step| selection::readers(session).any(|it| it["name"] == *step.call.name);
    session.caller.calls.test_steps.iter().filter(is_allowed).collect()
}

/// Calls each tool that has answered without its required arguments, and with one of the wrong type.
pub(super) async fn bad_arguments(session: &mut Session<'_>) {
    for call in session.answered(CALL) {
        let schema = &session.tool(&call.name)["inputSchema"];
        let missing = arguments::missing(schema).map(|it| call.with(it).request(MISSING_ARGUMENT));
        let mistyped = arguments::wrong_typed(schema, &call.arguments);
        let mistyped = mistyped.map(|it| call.with(it).request(WRONG_TYPE));
        for request in missing.into_iter().chain(mistyped) {
            _ = session.call(request).await;
        }
    }
}

/// Asks for a tool, a resource and a prompt that do not exist.
pub(super) async fn absent_names(session: &mut Session<'_>) {
    let requests = [
        ("tools", Call::tool(NO_SUCH_NAME, json!({})).request(ABSENT_TOOL)),
        ("resources", Call::read(NO_SUCH_URI).request(ABSENT_RESOURCE)),
        ("prompts", Request::new(ABSENT_PROMPT, "prompts/get", json!({"name": NO_SUCH_NAME}))),
    ];
    for (capability, request) in requests {
        if session.declares(capability) {
            _ = session.call(request).await;
        }
    }
}
