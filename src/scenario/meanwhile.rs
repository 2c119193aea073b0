//! From here on, a ping goes out beside each call that turns out to be slow. It adds no call, so it
//! covers those that the user has named too.

use super::{Run, Scenario, Session};
use crate::record::ProbeSet;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Meanwhile,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    session.asks_during_calls = true;
}
