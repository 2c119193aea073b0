//! Asks for a tool, a resource and a prompt that do not exist.

use serde_json::json;

use super::{Run, Scenario, Session};
use crate::record::probes::{ABSENT_PROMPT, ABSENT_RESOURCE, ABSENT_TOOL};
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::AbsentNames,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

pub(crate) const NAME: &str = "mcpbench_no_such_name";
pub(crate) const URI: &str = "mcpbench:no-such-resource";

async fn run(session: &mut Session<'_>) {
    let requests = [
        ("tools", Request::new(ABSENT_TOOL, "tools/call", json!({"name": NAME, "arguments": {}}))),
        ("resources", Request::new(ABSENT_RESOURCE, "resources/read", json!({"uri": URI}))),
        ("prompts", Request::new(ABSENT_PROMPT, "prompts/get", json!({"name": NAME}))),
    ];
    for (capability, request) in requests {
        if session.may_call() && session.declares(capability) {
            session.call(request).await;
        }
    }
}
