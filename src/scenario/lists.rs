//! Asks for the lists: whole, again, undeclared, and with a cursor that does not exist.

use serde_json::json;

use crate::caller::Session;
use crate::protocol::ListKind;
use crate::record::probes::{BOGUS_CURSOR, RELIST, UNDECLARED_LIST};
use crate::record::{Probe, Request};

const AFFORDABLE_BYTES: usize = 32 * crate::limits::MIB;

/// Asks for every list that the server declares, to its last page.
pub(super) async fn all(session: &mut Session<'_>) {
    for kind in ListKind::ALL {
        let is_declared = session.declares(kind.capability());
        // Tools that are served without being declared still cost their tokens.
        if is_declared || (kind == ListKind::Tools && session.is_lead) {
            session.list(Probe::LIST, kind, !is_declared).await;
        }
        let is_lost = session.listing(kind).is_some_and(|it| it.pages[0].failure.is_some());
        if kind == ListKind::Tools && is_declared && is_lost {
            session.has_ended = true;
            return;
        }
    }
}

/// Lists the tools again, after the calls.
pub(super) async fn again(session: &mut Session<'_>) {
    let Some(tools) = session.listing(ListKind::Tools).filter(|it| it.is_complete()) else {
        return;
    };
    let replies = tools.pages.iter().flat_map(|page| &page.reply);
    if replies.map(|reply| reply.held_bytes()).sum::<usize>() < AFFORDABLE_BYTES {
        session.list(RELIST, ListKind::Tools, false).await;
    }
}

/// Lists the resources and prompts of a server that declares none.
pub(super) async fn undeclared(session: &mut Session<'_>) {
    for kind in [ListKind::Resources, ListKind::Prompts] {
        if !session.declares(kind.capability()) {
            session.list(UNDECLARED_LIST, kind, true).await;
        }
    }
}

/// Asks for a list with a cursor that the server never gave.
pub(super) async fn bogus_cursor(session: &mut Session<'_>) {
    let list = session.plain(BOGUS_CURSOR);
    if list.method.ends_with("/list") {
        session.ask(Request { params: json!({"cursor": "mcpbench-no-such-cursor"}), ..list }).await;
    }
}
