//! A second conversation with a stdio server that is already running, which spares a launch.

use std::sync::Arc;

use super::inbox::Inbox;
use super::reader::StdoutReader;
use super::{Connection, Profile};
use crate::protocol::Revision;
use crate::record::{Event, Transcript};

impl Connection {
    pub fn owes_a_reply(&self) -> bool {
        self.inbox().exchanges().any(|exchange| exchange.is_waiting())
    }

    /// Gives the transcript so far, and leaves the connection as if it had just been dialed.
    /// After `None` it can only be closed.
    pub async fn start_over(&mut self, profile: Profile, revision: Revision) -> Option<Transcript> {
        let (_, started) = self.process?;
        let stdout = self.stdout.take()?.stop().await?;
        let shared = Arc::get_mut(&mut self.shared)?;
        let earlier = std::mem::replace(&mut shared.profile, profile);
        let fresh = Inbox::new(revision, shared.outlet.trace().clone());
        let log =
            std::mem::replace(&mut *self.inbox(), fresh).take_log(earlier.capabilities.into());
        self.inbox().record_at(started, 0, Event::Launched);
        self.stdout = Some(StdoutReader::start(&self.shared, stdout));
        Some(log.into())
    }
}
