//! Reads the first resources.

use serde_json::{Value, json};

use super::{Run, Scenario, Session, consent};
use crate::protocol::ListKind;
use crate::record::probes::READ;
use crate::record::{Omission, Probe, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::ResourceReads,
    run: Run::Once(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    consent::ask_for_first(session, ListKind::Resources, "resources/read", |it| request(READ, it))
        .await;
}

pub(crate) fn request(probe: Probe, resource: &Value) -> Result<Request, Omission> {
    let uri = resource["uri"].as_str().ok_or(Omission::NoUri)?;
    Ok(Request::new(probe, "resources/read", json!({"uri": uri})))
}
