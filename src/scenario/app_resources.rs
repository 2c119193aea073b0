//! Reads the pages that tools name for MCP Apps, as a host does before it shows one.

use indexmap::IndexSet;
use serde_json::json;

use super::{Run, Scenario, Session, consent};
use crate::protocol::{ListKind, extensions};
use crate::record::probes::READ_APP;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::AppResources,
    run: Run::Capable(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let Some(listing) = session.listing(ListKind::Tools).filter(|_| session.may_call()) else {
        return;
    };
    let named = listing.items().filter_map(|tool| extensions::app_resource(tool)?.as_str());
    let uris: IndexSet<_> = named.filter(|uri| uri.starts_with(extensions::APP_SCHEME)).collect();
    for uri in uris.into_iter().take(consent::FIRST) {
        session.call(Request::new(READ_APP, "resources/read", json!({"uri": uri}))).await;
    }
}
