//! The record of one connection, which is all that rules ever see of it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Await, Listing, Probe, Request};
use crate::protocol::{ListKind, Message, Revision, content, headers};
use crate::transport::Failure;
use crate::transport::framing::Stray;
use crate::transport::http::Head;
use crate::{secrets, text};

#[derive(Debug)]
pub struct Transcript {
    /// The revision agreed on; the one asked for if none was.
    pub revision: Revision,
    /// Whether the server showed on this connection that it speaks `revision`.
    pub established: bool,
    pub exchanges: Vec<Exchange>,
    pub listings: Vec<Listing>,
    /// The first stray lines of stdout, and how many there were in all.
    pub strays: Vec<StrayOutput>,
    pub stray_count: usize,
    /// How a stdio server ended, if it was given the time.
    pub ending: Option<Ending>,
    pub stderr: String,
}

#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    pub revision: Revision,
    /// The text that was sent.
    pub sent: String,
    pub sent_at: Instant,
    pub reply: Option<Arc<Message>>,
    pub replied_at: Option<Instant>,
    /// The reply came only after mcpbench had stopped waiting for it.
    pub late: bool,
    /// The reply was cut out of a line that held more.
    pub salvaged: bool,
    /// The result was large and of no interest, so an empty one stands in for it.
    pub abridged: bool,
    /// Everything else that arrived while this was the latest exchange.
    pub others: Vec<Arc<Message>>,
    pub failure: Option<Failure>,
    /// What became of the server directly afterwards, if it stopped answering.
    pub aftermath: Option<Failure>,
    pub http: Option<HttpReply>,
}

#[derive(Clone, Debug)]
pub struct HttpReply {
    pub head: Head,
    /// The first body or event that was not a message.
    pub stray: Option<Stray>,
    pub event_ids: Vec<String>,
    /// Whether the body was read to its end.
    pub ended: bool,
}

#[derive(Clone, Debug)]
pub struct StrayOutput {
    pub stray: Stray,
    pub since_spawn: Duration,
    /// "before the first reply", "during tools/call", "at exit".
    pub when: String,
}

#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// From closing stdin to the exit; absent if the server was still running after `waited`.
    pub exit_after: Option<Duration>,
    pub waited: Duration,
    /// A request was still unanswered, which is a fair reason to stay.
    pub was_busy: bool,
    pub read_to_end: bool,
    /// The names of descendants that were still running well after the exit.
    pub orphans: Vec<String>,
}

impl Transcript {
    pub fn new(revision: Revision) -> Self {
        Self {
            revision,
            established: false,
            exchanges: Vec::new(),
            listings: Vec::new(),
            strays: Vec::new(),
            stray_count: 0,
            ending: None,
            stderr: String::new(),
        }
    }

    pub fn opening(&self) -> Option<&Exchange> {
        self.exchanges
            .first()
            .filter(|first| matches!(first.probe(), Probe::Opening | Probe::Negotiation))
    }

    /// The result of `initialize` or `server/discover`; null if there was none.
    pub fn greeting(&self) -> &Value {
        self.opening().and_then(Exchange::result).unwrap_or(&Value::Null)
    }

    pub fn declares(&self, capability: &str) -> bool {
        !self.greeting()["capabilities"][capability].is_null()
    }

    /// The first listing of this kind.
    pub fn listing(&self, kind: ListKind) -> Option<&Listing> {
        self.listings.iter().find(|listing| listing.kind == kind)
    }
}

impl Exchange {
    pub fn new(request: Request, revision: Revision, sent: String) -> Self {
        Self {
            request,
            revision,
            sent,
            sent_at: Instant::now(),
            reply: None,
            replied_at: None,
            late: false,
            salvaged: false,
            abridged: false,
            others: Vec::new(),
            failure: None,
            aftermath: None,
            http: None,
        }
    }

    pub fn probe(&self) -> Probe {
        self.request.probe
    }

    pub fn method(&self) -> &str {
        &self.request.method
    }

    /// The tool, prompt or resource that the request is about, else its method.
    pub fn subject(&self) -> &str {
        headers::subject(self.method(), &self.request.params).unwrap_or(self.method())
    }

    pub fn result(&self) -> Option<&Value> {
        self.reply.as_ref()?.result()
    }

    pub fn error(&self) -> Option<&Value> {
        self.reply.as_ref()?.error().filter(|_| self.result().is_none())
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error()?["code"].as_i64()
    }

    pub fn status(&self) -> Option<u16> {
        self.http.as_ref().map(|http| http.head.status.as_u16())
    }

    pub fn is_tool_error(&self) -> bool {
        self.result().is_some_and(|result| result["isError"] == true)
    }

    pub fn needs_input(&self) -> bool {
        self.result().is_some_and(|result| result["resultType"] == "input_required")
    }

    /// The result of a request that did what was asked.
    pub fn success(&self) -> Option<&Value> {
        self.result().filter(|_| !self.is_tool_error() && !self.needs_input())
    }

    pub fn is_waiting(&self) -> bool {
        self.request.awaits == Await::Reply && self.reply.is_none()
    }

    /// The server or a gateway turned the request away unread, which says nothing of its protocol.
    pub fn was_turned_away(&self) -> bool {
        matches!(self.status(), Some(401 | 403 | 429 | 502..=504))
    }

    pub fn elapsed(&self) -> Option<Duration> {
        Some(self.replied_at? - self.sent_at)
    }

    pub fn messages(&self) -> impl Iterator<Item = &Arc<Message>> {
        self.others.iter().chain(&self.reply)
    }

    /// The text of a result or of an error, as a model would read it.
    pub fn words(&self) -> String {
        match (self.result(), self.error()) {
            (Some(result), _) => content::readable(result).join("\n"),
            (_, Some(error)) => error["message"].as_str().unwrap_or_default().to_owned(),
            _ => String::new(),
        }
    }

    /// What came back, in a few words: "error -32602", "HTTP 400 and a result".
    pub fn outcome(&self) -> String {
        let body = match self.error_code() {
            Some(code) => Some(format!("error {code}")),
            None if self.error().is_some() => Some("an error".to_owned()),
            None if self.is_tool_error() => Some("a tool error".to_owned()),
            None => self.result().map(|_| "a result".to_owned()),
        };
        match (self.status(), body) {
            (Some(status), Some(body)) => format!("HTTP {status} and {body}"),
            (Some(status), None) => format!("HTTP {status}"),
            (None, body) => body.unwrap_or_else(|| "no reply".to_owned()),
        }
    }

    /// Why there is no result, with the server's own words.
    pub fn trouble(&self) -> String {
        match (&self.failure, self.error()) {
            (_, Some(_)) => format!(
                "{} got {}: {}",
                self.method(),
                self.outcome(),
                secrets::brief(&self.words())
            ),
            (Some(failure), _) => {
                format!("{}: {}", self.method(), text::printable(&failure.to_string()))
            }
            (None, None) => format!("{} got {}", self.method(), self.outcome()),
        }
    }
}
