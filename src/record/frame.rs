//! One thing that happened on a connection.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::backend::BackendRequest;
use super::request::{Name, name};
use super::{Ending, Envelope, Failure, Head, Purpose, Request, SetAside, Stray};
use crate::limits::Held;
use crate::protocol::{Message, Revision};

#[derive(Clone, Debug)]
pub struct Frame {
    pub at: Instant,
    /// The place of the exchange that it belongs to, or else of the one that was under way.
    pub exchange: usize,
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Launched,
    /// Begins an exchange.
    Sent(Arc<Sent>),
    /// The client's response to a request of the server's.
    Answered(String),
    HttpRequest(Purpose, Box<Envelope>),
    HttpHead(Purpose, Arc<Head>),
    /// The `id` of an event on a stream.
    StreamId(String),
    /// The body of an HTTP reply has been read to its end.
    BodyEnded,

    Reply(Arc<Message>),
    /// A large reply, whose text is in a file.
    #[serde(skip)]
    SetAside(SetAside),
    /// A reply that was cut out of a line that held more.
    Salvaged(Arc<Message>),
    /// A notification, a request of the server's, or a response that nothing was waiting for.
    Message(Arc<Message>),
    /// The exchange's message at this place had nobody's id, and is taken for its reply.
    Adopted(usize),
    /// Part of what came in this exchange was too large to keep, and no rule has seen it.
    Dropped,
    /// A line of stdout that is not a message.
    StrayLine(Stray),
    /// How many more such lines there were, once too many had been kept.
    StrayLinesDropped(usize),
    /// A body or an event that is not a message.
    StrayBody(Stray),

    /// The server had ended the session, so the request is sent again in a new one.
    SessionEnded,
    /// The client has stopped waiting.
    Failed(Box<Failure>),
    /// The barrier that followed the exchange got no reply.
    Aftermath(Box<Failure>),
    /// Nothing more can be read: the process has exited, or its one stream has ended.
    Closed(Box<Failure>),
    StdinClosed,
    Ended(Box<Ending>),
    Stderr(String),
    /// The end of what the server logged during a call that failed, redacted.
    Logged(String),
    /// What the server sent to its backend while only this call was open.
    Backend(Vec<BackendRequest>),
}

impl Event {
    /// Whether a trace needs a note for it, since what was received does not show it.
    pub fn is_off_the_wire(&self) -> bool {
        match self {
            Self::HttpHead(_, head) => !head.redirects.is_empty(),
            Self::HttpRequest(..)
            | Self::StreamId(_)
            | Self::Reply(_)
            | Self::SetAside(_)
            | Self::Salvaged(_)
            | Self::Message(_)
            | Self::Dropped
            | Self::StrayLine(_)
            | Self::StrayLinesDropped(_)
            | Self::StrayBody(_)
            | Self::Stderr(_) => false,
            _ => true,
        }
    }
}

/// A request as it went out.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sent {
    pub request: Arc<Request>,
    pub id: Option<Value>,
    pub text: String,
    pub revision: Revision,
    /// The id of the scenario that was running; empty outside any.
    #[serde(deserialize_with = "name")]
    pub scenario: Name,
    /// It is empty in a trace, which has limits of its own.
    #[serde(skip)]
    pub(crate) _held: Held,
}
