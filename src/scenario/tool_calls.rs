//! Calls each tool that the call policy allows, with plain arguments.

use serde_json::Value;

use super::generate::Input;
use super::{arguments, selection};
use crate::caller::{Action, Call, Session};
use crate::protocol::{ListKind, meta};
use crate::record::probes::CALL;
use crate::record::{Omission, Probe, Request};

pub(super) async fn run(session: &mut Session<'_>) {
    let first_call = |(tool, verdict): (&Value, Result<(), Omission>)| {
        let plain = verdict.and_then(|()| arguments::plain(&tool["inputSchema"]));
        let arguments = Input::of(tool, session.revision).first(session.calls, plain);
        (ListKind::Tools.identity(tool).to_owned(), arguments)
    };
    let mut callable = Vec::new();
    for (name, arguments) in Vec::from_iter(selection::tools(session).map(first_call)) {
        match arguments {
            Ok(arguments) => callable.push(Call::tool(&name, arguments)),
            Err(_) if session.calls.script.iter().any(|step| step.call.name == name) => {}
            Err(reason) => session.omit(Action::Call, &name, reason),
        }
    }
    for (index, call) in callable.iter().enumerate() {
        if let Err(reason) = session.call(with_progress(call, CALL, index)).await {
            session.omit(Action::Call, &call.name, reason);
        }
    }
}

/// Makes calls that are not the first of their tools. One time-out is enough to pay for them.
pub(super) async fn until_one_is_slow(session: &mut Session<'_>, probe: Probe, calls: Vec<Call>) {
    for (index, call) in calls.iter().enumerate() {
        if !session.call(with_progress(call, probe, index)).await.is_ok_and(|x| x.reply.is_some()) {
            return;
        }
    }
}

fn with_progress(call: &Call, probe: Probe, index: usize) -> Request {
    call.request(probe).meta(meta::PROGRESS_TOKEN, format!("mcpbench-{index}"))
}
