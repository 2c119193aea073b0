//! Requests on a new connection without `server/discover`, the first in an unknown revision.

use super::unknown_version;
use crate::caller::Session;
use crate::protocol::ListKind;
use crate::record::probes::STATELESS;

pub(super) async fn run(session: &mut Session<'_>) {
    // A server that serves it may have taken this client for one of the other era, for good.
    if session.send(unknown_version::list_of_tools()).await.is_some_and(|x| x.result().is_some()) {
        session.has_ended = true;
        return session.set_established(true);
    }
    session.skip_opening();
    let listing = session.list(STATELESS, ListKind::Tools, false).await;
    session.has_ended = listing.is_none_or(|it| it.pages[0].reply.is_none());
    session.set_established(!session.has_ended);
}
