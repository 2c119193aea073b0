//! Reads stdout and event streams, hands each message to the inbox, and answers the server's requests.

use std::sync::Arc;
use std::time::Instant;

use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Outlet, Shared};
use crate::protocol::Message;
use crate::record::{Event, Failure, NoMessage, Probe, Purpose, Request, Spelling};
use crate::transport::framing::Incoming;
use crate::transport::{Body, Stdout};

/// Where a message came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Stdout,
    /// The one stream of HTTP+SSE.
    SharedStream,
    /// The HTTP reply to the exchange at this place.
    ReplyTo(usize),
}

/// The task that reads stdout. Dropping it kills the server.
pub(super) struct StdoutReader {
    task: AbortOnDropHandle<Box<Stdout>>,
    stop: CancellationToken,
}

impl StdoutReader {
    pub(crate) fn start(shared: &Arc<Shared>, mut stdout: Box<Stdout>) -> Self {
        let (shared, stop) = (shared.clone(), CancellationToken::new());
        let stopped = stop.clone();
        let task = tokio::spawn(async move {
            stopped.run_until_cancelled(shared.read_stdout(&mut stdout)).await;
            stdout
        });
        Self { task: AbortOnDropHandle::new(task), stop }
    }

    /// Gives stdout and its process back, for the shutdown to watch.
    pub(crate) async fn stop(self) -> Option<Box<Stdout>> {
        self.stop.cancel();
        self.task.await.ok()
    }
}

/// Reads `stream` in the background: that of the exchange at `index`, or else the one of HTTP+SSE.
pub(super) fn listen(shared: &Arc<Shared>, index: Option<usize>, mut stream: Body) {
    let (shared, stop) = (shared.clone(), shared.gone.child_token());
    index.iter().for_each(|index| shared.inbox().keep_stream(*index, stop.clone()));
    tokio::spawn(stop.run_until_cancelled_owned(async move {
        let source = index.map_or(Source::SharedStream, Source::ReplyTo);
        let failure = shared.read_to_end(source, &mut stream).await.err();
        if index.is_none() {
            shared.inbox().close(failure.unwrap_or(NoMessage::StreamEnded.into()));
        }
    }));
}

impl Shared {
    /// Reads until the end of the file or a limit. Safe to cancel.
    pub(crate) async fn read_stdout(&self, stdout: &mut Stdout) {
        let failure = loop {
            let parser = self.inbox().parser();
            let received = match stdout.next(parser).await {
                Ok((incoming, arrived)) => self.receive(Source::Stdout, incoming, arrived).await,
                Err(failure) => Err(failure),
            };
            if let Err(failure) = received {
                break failure;
            }
        };
        self.inbox().close(failure);
    }

    pub(crate) async fn read_to_end(&self, source: Source, body: &mut Body) -> Result<(), Failure> {
        while self.read_part(source, body).await? {}
        Ok(())
    }

    /// Takes in one body or event. `false` means that there are no more.
    pub(crate) async fn read_part(&self, source: Source, body: &mut Body) -> Result<bool, Failure> {
        let part = body.next().await?;
        if let Source::ReplyTo(index) = source {
            match part.as_ref().map(|part| &part.event_id) {
                Some(Some(id)) => self.inbox().record_event_id(index, id),
                Some(None) => {}
                None => self.inbox().record(index, Event::BodyEnded),
            }
        }
        let Some(part) = part else { return Ok(false) };
        if let Some(data) = part.data {
            let parse = self.inbox().parser();
            let incoming = parse(&data)?;
            drop(data);
            self.receive(source, incoming, part.arrived).await?;
        }
        Ok(true)
    }

    async fn receive(
        &self,
        source: Source,
        incoming: Incoming,
        arrived: Instant,
    ) -> Result<(), Failure> {
        let unrequested = self.inbox().receive(source, incoming, arrived)?;
        for (index, message) in unrequested {
            self.profile.observe(&message);
            let is_owed = message.is_request() && !self.inbox().revision.is_modern();
            if is_owed {
                // Boxed, so that every request does not carry the space for this rare step.
                Box::pin(self.answer(index, &message)).await?;
            }
        }
        Ok(())
    }

    async fn answer(&self, index: usize, request: &Message) -> Result<(), Failure> {
        let Some(answer) = self.profile.answer(request).await else { return Ok(()) };
        self.inbox().record_answer(index, &answer);
        match &self.outlet {
            Outlet::Stdin(stdin) => stdin.send(&answer, Spelling::Usual).await,
            Outlet::Http(link) => {
                let options = self.http_options(&Request::bare(Probe::BARRIER, ""));
                self.round_trip(link, index, Purpose::Answer, link.request(&answer, &options))
                    .await?;
            }
        }
        Ok(())
    }
}
