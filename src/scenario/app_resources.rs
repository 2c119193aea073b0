//! Reads the pages that tools name for MCP Apps, as a host does before it shows one.

use indexmap::IndexSet;

use super::capable::Capable;
use super::selection;
use crate::caller::{Call, Session};
use crate::protocol::{ListKind, extensions};
use crate::record::probes::READ_APP;

pub(super) async fn run(session: &mut Session<'_>, _: &Capable) {
    let Some(listing) = session.listing(ListKind::Tools) else { return };
    let named = listing.items().filter_map(|tool| extensions::app_resource(tool)?.as_str());
    let uris: IndexSet<_> = named.filter(|uri| uri.starts_with(extensions::APP_SCHEME)).collect();
    for uri in uris.into_iter().take(selection::FIRST) {
        _ = session.call(Call::read(uri).request(READ_APP)).await;
    }
}
