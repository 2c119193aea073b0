//! Asks for logs, before any call is made.

use serde_json::json;

use super::{Run, Scenario, Session};
use crate::protocol::LEGACY;
use crate::record::inputs::CHOSEN_LOG_LEVEL;
use crate::record::probes::SET_LEVEL;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::SetLogLevel,
    revisions: LEGACY,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    if session.declares("logging") {
        let request =
            Request::new(SET_LEVEL, "logging/setLevel", json!({"level": CHOSEN_LOG_LEVEL}));
        session.send_with_barrier(request).await;
    }
}
