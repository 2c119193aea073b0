//! Calls each tool that the call policy allows, with plain arguments.

use serde_json::Value;

use super::generate::Input;
use super::{Run, Scenario, Session, consent};
use crate::protocol::{ListKind, meta};
use crate::record::probes::CALL;
use crate::record::{Probe, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::ToolCalls,
    run: Run::Once(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Tools) else { return };
    let mut callable = Vec::new();
    for (tool, plain) in consent::tools(session, &listing, session.calls.policy) {
        let name = ListKind::Tools.identity(tool);
        match Input::of(tool, session.revision).first(session.calls, plain) {
            Ok(plain) => callable.push((tool, plain)),
            Err(_) if session.calls.script.iter().any(|step| step.name == name) => {}
            Err(reason) => session.omit("tools/call", name, reason),
        }
    }
    for (index, (tool, plain)) in callable.into_iter().enumerate() {
        if session.call(request(CALL, index, tool, plain)).await.is_none() {
            let reason = session.reason_for_no_call("tools/call");
            session.omit("tools/call", ListKind::Tools.identity(tool), reason);
        }
    }
}

/// A call that asks for progress, under a token that `index` makes its own.
pub(crate) fn request(probe: Probe, index: usize, tool: &Value, arguments: Value) -> Request {
    Request::tool_call(probe, tool, arguments)
        .meta(meta::PROGRESS_TOKEN, format!("mcpbench-{index}"))
}
