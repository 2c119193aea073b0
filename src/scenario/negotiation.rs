//! `initialize` with a revision that does not exist.

use super::{Run, Scenario};
use crate::client::{Connection, Profile};
use crate::protocol::LEGACY;
use crate::record::ProbeSet;
use crate::record::inputs::NO_SUCH_REVISION;
use crate::record::probes::NEGOTIATION;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Negotiation,
    revisions: LEGACY,
    run: Run::Alone { profile: Profile::default, open: |it| Box::pin(open(it)), body: None },
    ..Scenario::HARMLESS
};

async fn open(connection: &Connection) -> bool {
    connection.initialize(NEGOTIATION, NO_SUCH_REVISION, None).await.is_ok()
}
