//! A request in a revision that does not exist, after others that were served.

use crate::caller::Session;
use crate::protocol::meta;
use crate::record::Request;
use crate::record::probes::UNKNOWN_VERSION;

/// A date in the past could fairly be taken for a revision with a handshake.
const FUTURE_REVISION: &str = "2099-01-01";

pub(super) async fn run(session: &mut Session<'_>) {
    session.send_with_barrier(in_no_revision(session.plain(UNKNOWN_VERSION))).await;
}

pub(crate) fn list_of_tools() -> Request {
    in_no_revision(Request::bare(UNKNOWN_VERSION, "tools/list"))
}

fn in_no_revision(request: Request) -> Request {
    request.meta(meta::PROTOCOL_VERSION, FUTURE_REVISION)
}
