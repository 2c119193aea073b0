//! Makes the steps of the user's tests that stand alone, so that later scenarios can repeat them.

use serde_json::Value;

use super::test_case::TestStep;
use super::{Run, Scenario, Session, consent, tool_calls};
use crate::protocol::ListKind;
use crate::record::ProbeSet;
use crate::record::probes::FROM_TEST;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::TestSteps,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    // The capable client makes those that ask for input.
    let plain = allowed(session).into_iter().filter(|(_, it)| !it.is_asked());
    for (index, (tool, it)) in plain.take(consent::FIRST).enumerate() {
        let request = tool_calls::request(FROM_TEST, index, &tool, it.arguments());
        // One that is too slow to wait for is enough.
        if session.call(request).await.is_none_or(|call| call.reply.is_none()) {
            return;
        }
    }
}

/// The steps of read-only tools, each with its tool.
pub(super) fn allowed<'a>(session: &Session<'a>) -> Vec<(Value, &'a TestStep)> {
    let Some(listing) = session.listing(ListKind::Tools) else { return Vec::new() };
    let readers = consent::readers(session, &listing);
    let with_tool = |it: &'a TestStep| {
        let tool = readers.iter().find(|tool| tool["name"] == *it.step.name)?;
        Some((Value::clone(tool), it))
    };
    session.calls.test_steps.iter().filter_map(with_tool).collect()
}
