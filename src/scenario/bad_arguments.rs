//! Calls each tool that has answered without its required arguments, and with one of the wrong type.

use std::collections::HashMap;

use super::{Run, Scenario, Session, arguments};
use crate::protocol::ListKind;
use crate::record::probes::{CALL, MISSING_ARGUMENT, WRONG_TYPE};
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::BadArguments,
    run: Run::Once(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Tools) else { return };
    let mut tools = HashMap::new();
    for tool in listing.items() {
        tools.entry(ListKind::Tools.identity(tool)).or_insert(tool);
    }
    for call in session.answered(CALL) {
        let Some(tool) = tools.get(ListKind::Tools.identity(&call.params)) else { continue };
        let schema = &tool["inputSchema"];
        if let Some(arguments) = arguments::missing(schema) {
            session.call(Request::tool_call(MISSING_ARGUMENT, tool, arguments)).await;
        }
        if let Some(arguments) = arguments::wrong_typed(schema, &call.params["arguments"]) {
            session.call(Request::tool_call(WRONG_TYPE, tool, arguments)).await;
        }
    }
}
