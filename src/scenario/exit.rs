//! Gives a stdio server the time to exit when its stdin closes, and looks for what it leaves.

use super::{Run, Scenario, Session};
use crate::client::Shutdown;
use crate::record::ProbeSet;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Exit,
    run: Run::OnEvery(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    session.shutdown = Shutdown::JUDGED;
}
