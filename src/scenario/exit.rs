//! Gives a stdio server the time to exit when its stdin closes, and looks for what it leaves.

use crate::caller::Session;
use crate::client::Shutdown;

pub(super) async fn run(session: &mut Session<'_>) {
    session.shutdown = Shutdown::JUDGED;
}
