//! Records the reply to one HTTP request while it is passed on.

use bytes::Bytes;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::{FutureExt, StreamExt};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};

use crate::backend::decompressed;
use crate::limits::{Limit, MESSAGE_BYTES};
use crate::record::{Failure, Head, NetworkError};
use crate::transport::events::{self, Events};
use crate::transport::trace::{Direction, Observation, SessionTrace, spell_head};

/// Dropping it before the reply has ended records that the host has hung up.
pub(super) struct ReplyTap {
    /// It is absent once nothing more is to be recorded.
    trace: Option<SessionTrace>,
    head: Head,
    events: Option<(UnboundedSender<Bytes>, Events)>,
    body: Vec<u8>,
    /// What `Content-Length` still promises. The body is not read on once that has come.
    bytes_left: Option<usize>,
}

impl ReplyTap {
    pub(super) fn new(trace: Option<SessionTrace>) -> Self {
        Self { trace, head: Head::default(), events: None, body: Vec::new(), bytes_left: None }
    }

    pub(super) fn take_head(&mut self, head: &Head) {
        let Some(trace) = &self.trace else { return };
        let spelled = spell_head(format!("HTTP {}", head.status), &head.headers);
        trace.record(Direction::Received, spelled.as_bytes());
        self.head = head.clone();
        self.bytes_left = head.header(CONTENT_LENGTH.as_str()).and_then(|it| it.parse().ok());
        if head.is_event_stream() {
            if head.header(CONTENT_ENCODING.as_str()).is_some_and(|it| it != "identity") {
                return self.fail(unrecorded("a compressed stream"));
            }
            let (chunks, received) = unbounded();
            self.events = Some((chunks, Events::new(received.map(Ok))));
        }
        if self.bytes_left == Some(0) || head.status == 204 {
            self.end();
        }
    }

    pub(super) fn take(&mut self, chunk: &Bytes) {
        let Some(trace) = &self.trace else { return };
        match &mut self.events {
            Some((chunks, stream)) => {
                let _ = chunks.unbounded_send(chunk.clone());
                loop {
                    match stream.next().now_or_never() {
                        Some(Ok(Some(event))) => {
                            trace.record(Direction::Received, events::spell(&event).as_bytes());
                        }
                        Some(Err(failure)) => return self.fail(failure),
                        _ => break,
                    }
                }
            }
            None if self.body.len() + chunk.len() > MESSAGE_BYTES => {
                return self.fail(Limit::Message.into());
            }
            None => self.body.extend_from_slice(chunk),
        }
        self.bytes_left = self.bytes_left.map(|left| left.saturating_sub(chunk.len()));
        if self.bytes_left == Some(0) {
            self.end();
        }
    }

    pub(super) fn end(&mut self) {
        let body = std::mem::take(&mut self.body);
        let Some(plain) = decompressed(&self.head.headers, &body) else {
            return self.fail(unrecorded("a body that it cannot decompress"));
        };
        if let Some(trace) = self.trace.take() {
            if !plain.is_empty() {
                trace.record(Direction::Received, &plain);
            }
            trace.note(&Observation::BodyEnded);
        }
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        (self.events, self.body) = Default::default();
        self.trace
            .take()
            .iter()
            .for_each(|trace| trace.note(&Observation::Failed(failure.clone())));
    }
}

impl Drop for ReplyTap {
    fn drop(&mut self) {
        self.trace.iter().for_each(|trace| trace.note(&Observation::HostLeft));
    }
}

fn unrecorded(what: &str) -> Failure {
    NetworkError::Lost(format!("the proxy passed on {what} without reading it")).into()
}
