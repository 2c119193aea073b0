//! Chooses the listed tools for which mcpbench makes up a call.

use serde_json::Value;

use super::arguments;
use crate::caller::{Call, Session};
use crate::protocol::{ListKind, Transport, headers};
use crate::record::Omission;

/// How many resources and prompts are asked for, and how many tools are called a second time.
pub(crate) const FIRST: usize = 20;

/// The tools that the host's file shows to the model, with the reason if one gets no call.
pub(crate) fn tools<'a>(
    session: &'a Session<'_>,
) -> impl Iterator<Item = (&'a Value, Result<(), Omission>)> {
    let mirrors = session.revision.is_modern() && session.transport() == Transport::StreamableHttp;
    let check = move |tool: &Value| {
        session.allows(ListKind::Tools.identity(tool))?;
        if !tool["name"].is_string() {
            Err(Omission::NoName)
        } else if tool["execution"]["taskSupport"] == "required" {
            Err(Omission::TaskOnly)
        } else if mirrors && headers::annotation_problem(&tool["inputSchema"]).is_some() {
            Err(Omission::BadHeaderAnnotation)
        } else {
            Ok(())
        }
    };
    let shown = session.tools().filter(|tool| session.calls.filter.shows_item(tool));
    shown.map(move |tool| (tool, check(tool)))
}

/// The read-only tools that may be called, with plain arguments or with the user's.
pub(crate) fn readers<'a>(session: &'a Session<'_>) -> impl Iterator<Item = &'a Value> {
    let allowed = tools(session).filter(|(_, verdict)| verdict.is_ok()).map(|(tool, _)| tool);
    allowed.filter(|tool| session.only_reads(ListKind::Tools.identity(tool)))
}

pub(crate) fn plain_call(tool: &Value) -> Result<Call, Omission> {
    Ok(Call::tool(ListKind::Tools.identity(tool), arguments::plain(&tool["inputSchema"])?))
}

pub(crate) fn read_only_calls(session: &Session<'_>) -> impl Iterator<Item = Call> {
    readers(session).filter_map(|tool| plain_call(tool).ok())
}
