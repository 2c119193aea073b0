//! Sends one request any number of times, as a load does. Consent is checked once, before the first.

use std::time::Instant;

use super::{Caller, Session};
use crate::client::{Connection, Prepared, Shutdown};
use crate::protocol::Revision;
use crate::record::{Exchange, Failure, Omission, Request};
use crate::transport::Dialer;

/// A connection that can send only one request, and records nothing. Threads may share it.
pub(crate) struct Repeater {
    connection: Connection,
    request: Request,
    prepared: Prepared,
}

/// Opens more repeaters of one request, on sockets of their own.
pub(crate) struct RepeaterSource {
    dialer: Dialer,
    revision: Revision,
    request: Request,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NotOpened {
    #[error(transparent)]
    Unreachable(#[from] Failure),
    #[error("{}", .0.trouble())]
    Refused(Box<Exchange>),
}

impl Session<'_> {
    /// Hands the connection to a repeater, if `request` has consent.
    pub(crate) async fn repeater(&mut self, request: Request) -> Result<Repeater, Omission> {
        let request = self.admit(vec![request]).await?.1.remove(0);
        Ok(Repeater::new(self.connection.take().ok_or(Omission::ServerLost)?, request))
    }
}

impl Repeater {
    fn new(connection: Connection, request: Request) -> Self {
        let prepared = connection.prepare(request.clone());
        connection.stop_recording();
        Self { connection, request, prepared }
    }

    pub(crate) fn send(&self) -> impl Future<Output = Exchange> {
        self.connection.send_prepared(&self.prepared, None)
    }

    /// The id of the launched server's process.
    pub(crate) async fn process(&self, caller: Caller<'_>) -> Option<u32> {
        self.connection.process.or(caller.dialer.launched().await).map(|(pid, _)| pid)
    }

    pub(crate) async fn source(&self, caller: Caller<'_>) -> Result<RepeaterSource, Failure> {
        let (revision, request) = (self.connection.revision(), self.request.clone());
        Ok(RepeaterSource { dialer: caller.dialer.attached().await?, revision, request })
    }

    /// Gives the end of a stdio server's stderr.
    pub(crate) async fn close(self) -> String {
        self.connection.resume_recording();
        self.connection.close(Shutdown::PROMPT).await.stderr
    }
}

impl RepeaterSource {
    pub(crate) async fn open(&self) -> Result<Repeater, NotOpened> {
        let connection = Connection::dial(&self.dialer, self.revision).await?;
        if let Err(opening) = connection.open().await {
            connection.close(Shutdown::PROMPT).await;
            return Err(NotOpened::Refused(opening));
        }
        Ok(Repeater::new(connection, self.request.clone()))
    }

    /// Sends the request in a session of its own. Gives that exchange, or else the refused opening,
    /// and the moment at which the wait ended.
    pub(crate) async fn send_in_new_session(&self) -> Result<(Exchange, Instant), Failure> {
        let repeater = match self.open().await {
            Ok(repeater) => repeater,
            Err(NotOpened::Refused(opening)) => return Ok((*opening, Instant::now())),
            Err(NotOpened::Unreachable(failure)) => return Err(failure),
        };
        let answered = (repeater.connection.send(self.request.clone()).await, Instant::now());
        repeater.close().await;
        Ok(answered)
    }
}
