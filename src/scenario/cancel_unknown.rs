//! Cancels a request that was never sent.

use serde_json::json;

use super::{Run, Scenario, Session};
use crate::record::probes::CANCEL_UNKNOWN;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::CancelUnknown,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::DISRUPTIVE
};

async fn run(session: &mut Session<'_>) {
    let params = json!({"requestId": "mcpbench-never-sent"});
    let cancel = Request::notification(CANCEL_UNKNOWN, "notifications/cancelled", params);
    session.send_with_barrier(cancel).await;
}
