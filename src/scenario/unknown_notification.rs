//! A notification that does not exist.

use serde_json::json;

use super::{Run, Scenario, Session};
use crate::record::probes::UNKNOWN_NOTIFICATION;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::UnknownNotification,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::DISRUPTIVE
};

async fn run(session: &mut Session<'_>) {
    let method = "notifications/mcpbench/unknown";
    session.send_with_barrier(Request::notification(UNKNOWN_NOTIFICATION, method, json!({}))).await;
}
