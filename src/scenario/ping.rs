//! `ping`, which then serves as the barrier.

use super::{Run, Scenario, Session};
use crate::protocol::LEGACY;
use crate::record::probes::PING;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Ping,
    revisions: LEGACY,
    run: Run::OnEvery(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let ping = session.send_with_barrier(Request::bare(PING, "ping")).await;
    if ping.is_some_and(|ping| ping.reply.is_some()) {
        session.barrier_method = "ping";
    }
}
