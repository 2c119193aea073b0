//! Requests without the client's capabilities, which are required, and its name, which is not.

use serde_json::Value;

use super::{Run, Scenario, Session};
use crate::protocol::{MODERN, meta};
use crate::record::ProbeSet;
use crate::record::probes::{NO_CAPABILITIES, NO_CLIENT_INFO};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::RequestMeta,
    revisions: MODERN,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    for (probe, key) in
        [(NO_CAPABILITIES, meta::CLIENT_CAPABILITIES), (NO_CLIENT_INFO, meta::CLIENT_INFO)]
    {
        session.send_with_barrier(session.plain(probe).meta(key, Value::Null)).await;
    }
}
