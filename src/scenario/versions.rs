//! Requests in revisions that do not exist.

use std::time::Duration;

use crate::caller::Session;
use crate::protocol::{ListKind, codes, headers, meta};
use crate::record::inputs::NO_SUCH_REVISION;
use crate::record::probes::{BAD_VERSION, NEGOTIATION, PLAIN_REQUEST, STATELESS, UNKNOWN_VERSION};
use crate::record::{Exchange, Request};

/// A date in the past could fairly be taken for a revision with a handshake.
const FUTURE_REVISION: &str = "2099-01-01";

/// Sends a request in a revision that does not exist, after others that were served.
pub(super) async fn unknown(session: &mut Session<'_>) {
    session.send_with_barrier(in_no_revision(session.plain(UNKNOWN_VERSION))).await;
}

fn list_of_tools() -> Request {
    in_no_revision(Request::bare(UNKNOWN_VERSION, "tools/list"))
}

fn in_no_revision(request: Request) -> Request {
    request.meta(meta::PROTOCOL_VERSION, FUTURE_REVISION)
}

/// A server without `server/discover` may still show by its errors that it means to be modern.
pub(super) async fn claimed(session: &mut Session<'_>) {
    if session.opening.as_ref().and_then(Exchange::error_code) == Some(codes::METHOD_NOT_FOUND) {
        session.send(list_of_tools().within(Duration::from_secs(1))).await;
    }
}

/// Sends requests on a new connection without `server/discover`, the first in an unknown revision.
pub(super) async fn stateless(session: &mut Session<'_>) {
    // A server that serves it may have taken this client for one of the other era, for good.
    if session.send(list_of_tools()).await.is_some_and(|x| x.result().is_some()) {
        session.has_ended = true;
        return session.set_established(true);
    }
    session.skip_opening();
    let listing = session.list(STATELESS, ListKind::Tools, false).await;
    session.has_ended = listing.is_none_or(|it| it.pages[0].reply.is_none());
    session.set_established(!session.has_ended);
}

pub(super) async fn negotiation(session: &mut Session<'_>) {
    session.has_ended = !session.open_as(NEGOTIATION, NO_SUCH_REVISION).await;
}

/// Sends an `MCP-Protocol-Version` that does not exist.
pub(super) async fn in_header(session: &mut Session<'_>) {
    if session.has_served(PLAIN_REQUEST) {
        let request =
            session.plain(BAD_VERSION).header(headers::PROTOCOL_VERSION, NO_SUCH_REVISION);
        session.ask(request).await;
    }
}
