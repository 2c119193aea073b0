//! Repeats read-only calls, asking for logs. No earlier call asks, so any log of theirs is unrequested.

use std::collections::HashSet;

use serde_json::Value;

use super::{Run, Scenario, Session, consent};
use crate::model::CallPolicy;
use crate::protocol::{ListKind, MODERN, meta};
use crate::record::inputs::CHOSEN_LOG_LEVEL;
use crate::record::probes::{CALL, LOGGED_CALL, OTHER_ERA_CALL};
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::LoggedCalls,
    revisions: MODERN,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Tools).filter(|_| session.declares("logging"))
    else {
        return;
    };
    let tools = consent::tools(session, &listing, CallPolicy::ReadOnly).into_iter();
    let read_only: HashSet<_> = tools
        .filter(|(_, plain)| plain.is_ok())
        .map(|(tool, _)| ListKind::Tools.identity(tool))
        .collect();
    let answered = [CALL, OTHER_ERA_CALL].map(|it| session.answered(it));
    let calls = answered.iter().flatten();
    let calls = calls.filter(|call| read_only.contains(ListKind::Tools.identity(&call.params)));
    for call in calls.take(consent::FIRST) {
        let request = Request { probe: LOGGED_CALL, ..Request::clone(call) }
            .meta(meta::PROGRESS_TOKEN, Value::Null)
            .meta(meta::LOG_LEVEL, CHOSEN_LOG_LEVEL);
        session.call(request).await;
    }
}
