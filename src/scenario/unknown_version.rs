//! A request in a revision that does not exist, after others that were served.

use super::{Run, Scenario, Session};
use crate::protocol::{MODERN, meta};
use crate::record::probes::UNKNOWN_VERSION;
use crate::record::{ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::UnknownVersion,
    revisions: MODERN,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

/// A date in the past could fairly be taken for a revision with a handshake.
const FUTURE_REVISION: &str = "2099-01-01";

async fn run(session: &mut Session<'_>) {
    session.send_with_barrier(in_no_revision(session.plain(UNKNOWN_VERSION))).await;
}

pub(crate) fn list_of_tools() -> Request {
    in_no_revision(Request::bare(UNKNOWN_VERSION, "tools/list"))
}

fn in_no_revision(request: Request) -> Request {
    request.meta(meta::PROTOCOL_VERSION, FUTURE_REVISION)
}
