//! A list with a cursor that the server never gave.

use serde_json::json;

use super::{Run, Scenario, Session};
use crate::record::probes::BOGUS_CURSOR;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::BogusCursor,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let list = session.plain(BOGUS_CURSOR);
    if list.method.ends_with("/list") {
        session.ask(Request { params: json!({"cursor": "mcpbench-no-such-cursor"}), ..list }).await;
    }
}
