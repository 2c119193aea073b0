//! An `MCP-Protocol-Version` that does not exist.

use super::{Run, STREAMABLE, Scenario, Session};
use crate::protocol::{Revision, headers};
use crate::record::ProbeSet;
use crate::record::inputs::NO_SUCH_REVISION;
use crate::record::probes::{BAD_VERSION, PLAIN_REQUEST};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::VersionHeader,
    revisions: Revision::V2025_06_18..=Revision::NEWEST_LEGACY,
    transports: STREAMABLE,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    if session.has_served(PLAIN_REQUEST) {
        let request =
            session.plain(BAD_VERSION).header(headers::PROTOCOL_VERSION, NO_SUCH_REVISION);
        session.ask(request).await;
    }
}
