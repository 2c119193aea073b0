//! Every list that the server declares, to its last page.

use crate::caller::Session;
use crate::protocol::ListKind;
use crate::record::Probe;

pub(super) async fn run(session: &mut Session<'_>) {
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
