//! A plain request over HTTP, read to the end of its body.
//!
//! It is also the control for the probes of headers: a refusal proves something only if the same
//! request is otherwise served.

use std::time::Duration;

use super::{HTTP, Run, Scenario, Session};
use crate::record::probes::PLAIN_REQUEST;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::StreamEnd,
    transports: HTTP,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    session.ask(Request { linger: Duration::from_secs(2), ..session.plain(PLAIN_REQUEST) }).await;
}
