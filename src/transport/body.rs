//! The body of an HTTP reply: one message, or a stream of events.

use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use reqwest::Response;
use sse_stream::Sse;

use super::events::{self, Events};
use super::http::{failure, read_body};
use super::trace::{Direction, Trace};
use crate::record::{Failure, Head};

const LONGEST_EVENT_ID: usize = 1024;

pub struct Body {
    content: Content,
    /// The id of the latest event, which is the one to resume from.
    pub last_event_id: Option<String>,
    /// How long the server asked a client to wait before it resumes the stream.
    pub retry: Option<Duration>,
    trace: Trace,
}

enum Content {
    Done,
    Whole(BoxFuture<'static, Result<Vec<u8>, Failure>>),
    Events(Events),
}

/// A whole body or one event.
pub struct Part {
    /// A part that is not meant as a message has no data.
    pub data: Option<Vec<u8>>,
    pub event_id: Option<String>,
    pub arrived: Instant,
}

impl Part {
    pub(crate) fn of_event(event: Sse) -> Self {
        let event_id = event.id.filter(|id| (1..=LONGEST_EVENT_ID).contains(&id.len()));
        // An event without data only primes the client to reconnect.
        let is_message = matches!(event.event.as_deref(), None | Some("message" | ""));
        let data = event.data.filter(|data| is_message && !data.trim().is_empty());
        Self { data: data.map(String::into_bytes), event_id, arrived: Instant::now() }
    }
}

impl Body {
    pub(super) fn new(response: Response, head: &Head, trace: Trace) -> Self {
        let content = if head.is_event_stream() {
            Content::Events(Events::new(response.bytes_stream().map_err(failure)))
        } else {
            Content::Whole(read_body(response).boxed())
        };
        Self { content, last_event_id: None, retry: None, trace }
    }

    /// Goes on with the stream that resumes this one.
    pub fn continue_with(&mut self, rest: Self) {
        self.content = rest.content;
    }

    /// `None` once the body is over. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Part>, Failure> {
        if let Content::Whole(reading) = &mut self.content {
            let bytes = reading.await;
            self.content = Content::Done;
            let (data, arrived) = (Some(bytes?).filter(|it| !it.is_empty()), Instant::now());
            data.iter().for_each(|bytes| self.trace.record(Direction::Received, bytes));
            return Ok(Some(Part { data, event_id: None, arrived }));
        }
        let Some(event) = self.next_event().await? else { return Ok(None) };
        self.retry = event.retry.map(Duration::from_millis).or(self.retry);
        let part = Part::of_event(event);
        self.last_event_id = part.event_id.clone().or(self.last_event_id.take());
        Ok(Some(part))
    }

    pub(super) async fn next_event(&mut self) -> Result<Option<Sse>, Failure> {
        let Content::Events(stream) = &mut self.content else { return Ok(None) };
        let event = stream.next().await;
        match &event {
            Ok(Some(event)) if self.trace.is_on() => {
                self.trace.record(Direction::Received, events::spell(event).as_bytes());
            }
            Ok(Some(_)) => {}
            _ => self.content = Content::Done,
        }
        event
    }
}
