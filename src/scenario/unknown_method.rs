//! A request for a method that does not exist.

use super::{Run, Scenario, Session};
use crate::record::probes::UNKNOWN_METHOD;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::UnknownMethod,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::DISRUPTIVE
};

async fn run(session: &mut Session<'_>) {
    session.send_with_barrier(Request::bare(UNKNOWN_METHOD, "mcpbench/no-such-method")).await;
}
