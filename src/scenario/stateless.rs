//! Requests on a new connection without `server/discover`, the first in an unknown revision.

use super::{Run, Scenario, unknown_version};
use crate::client::{Connection, Profile};
use crate::protocol::{ListKind, MODERN};
use crate::record::ProbeSet;
use crate::record::probes::STATELESS;

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Stateless,
    revisions: MODERN,
    run: Run::Alone { profile: Profile::default, open: |it| Box::pin(open(it)), body: None },
    ..Scenario::HARMLESS
};

async fn open(connection: &Connection) -> bool {
    // A server that serves it may have taken this client for one of the other era, for good.
    if connection.send(unknown_version::list_of_tools()).await.result().is_some() {
        connection.set_established(true);
        return false;
    }
    connection.skip_opening();
    let is_answered = connection.list(STATELESS, ListKind::Tools).await.pages[0].reply.is_some();
    connection.set_established(is_answered);
    is_answered
}
