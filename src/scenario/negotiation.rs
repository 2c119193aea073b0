//! `initialize` with a revision that does not exist.

use crate::caller::Session;
use crate::record::inputs::NO_SUCH_REVISION;
use crate::record::probes::NEGOTIATION;

pub(super) async fn run(session: &mut Session<'_>) {
    session.has_ended = !session.open_as(NEGOTIATION, NO_SUCH_REVISION).await;
}
