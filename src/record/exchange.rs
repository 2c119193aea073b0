//! A request and all that came of it: a view of the frames that belong to it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::backend::{AnsweredBy, BackendRequest};
use super::{
    Await, Event, Failure, Frame, Head, HttpReply, Kind, Probe, Purpose, Request, Role, Sent,
    SetAside, Stray, probes,
};
use crate::guess::{Confidence, cause};
use crate::limits::Limit;
use crate::protocol::{Message, Revision, content, headers};
use crate::{secrets, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    /// The place of this exchange in its transcript.
    pub index: usize,
    pub request: Arc<Request>,
    pub sent: Arc<Sent>,
    /// The revision that it was sent in. For `initialize`, it is the one that the server agreed to.
    pub revision: Revision,
    #[serde(skip, default = "Instant::now")]
    pub sent_at: Instant,
    pub reply: Option<Arc<Message>>,
    elapsed: Option<Duration>,
    /// The reply came only after mcpbench had stopped waiting for it.
    pub late: bool,
    /// The reply was cut out of a line that held more.
    pub salvaged: bool,
    /// Part of what came was too large to keep.
    dropped: bool,
    /// The server's other messages, of which the first `ahead` came before the reply.
    pub others: Vec<Arc<Message>>,
    ahead: usize,
    /// The first body or event that was not a message.
    pub stray: Option<Stray>,
    pub failure: Option<Failure>,
    /// What became of the server directly afterwards, if it stopped answering.
    pub aftermath: Option<Failure>,
    pub http: Option<HttpReply>,
    /// The end of what the server logged during a call that failed, redacted.
    pub logged: Option<String>,
    /// What the server sent to the stand-in for its backend while only this call was open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backend: Vec<BackendRequest>,
    /// The latest HTTP request that carried it.
    pub envelope: Option<Box<super::Envelope>>,
    /// It was sent in a session that the server had ended, and then again in a new one.
    session_ended: bool,
    /// Whether the reply is a failure that speaks of a rate limit.
    #[serde(default)]
    reports_rate_limit: bool,
    /// Some try of it got 401, whatever a later one with a token got.
    pub was_challenged: bool,
    /// No sound client would have caused it: it is a provocation, or the consequence of one.
    pub provoked: bool,
    /// There was a provocation earlier on its connection.
    pub follows_provocation: bool,
    #[serde(skip)]
    pub set_aside: Option<SetAside>,
}

impl Exchange {
    pub fn new(index: usize, sent: Arc<Sent>, sent_at: Instant) -> Self {
        Self {
            index,
            request: sent.request.clone(),
            revision: sent.revision,
            sent,
            sent_at,
            reply: None,
            elapsed: None,
            late: false,
            salvaged: false,
            dropped: false,
            others: Vec::new(),
            ahead: 0,
            stray: None,
            failure: None,
            aftermath: None,
            http: None,
            logged: None,
            backend: Vec::new(),
            envelope: None,
            session_ended: false,
            was_challenged: false,
            reports_rate_limit: false,
            provoked: false,
            follows_provocation: false,
            set_aside: None,
        }
    }

    pub fn apply(&mut self, frame: &Frame) {
        match &frame.event {
            Event::HttpRequest(Purpose::Request, envelope) => {
                (self.sent_at, self.envelope) = (frame.at, Some(envelope.clone()));
            }
            Event::HttpHead(Purpose::Request, head) => {
                self.was_challenged |= head.status == 401;
                self.http =
                    Some(HttpReply { head: head.clone(), event_ids: Vec::new(), ended: false });
            }
            Event::StreamId(id) => {
                self.http.iter_mut().for_each(|it| it.event_ids.push(id.clone()))
            }
            Event::BodyEnded => self.http.iter_mut().for_each(|http| http.ended = true),
            Event::Reply(message) => self.accept(message.clone(), frame.at, false),
            Event::SetAside(reply) => {
                (self.elapsed, self.ahead) = (Some(frame.at - self.sent_at), self.others.len());
                self.set_aside = Some(reply.clone());
                self.release();
            }
            Event::SessionEnded => self.session_ended = true,
            Event::Salvaged(message) => self.accept(message.clone(), frame.at, true),
            Event::Message(message) => self.others.push(message.clone()),
            Event::Adopted(place) if *place < self.others.len() => {
                let message = self.others.remove(*place);
                self.accept(message, frame.at, false);
            }
            Event::Logged(text) => self.logged = Some(text.clone()),
            Event::Backend(requests) => self.set_backend(requests.clone()),
            Event::Dropped => self.dropped = true,
            Event::StrayBody(stray) => _ = self.stray.get_or_insert_with(|| stray.clone()),
            Event::Failed(failure) => self.failure = Some(Failure::clone(failure)),
            Event::Aftermath(failure) => self.aftermath = Some(Failure::clone(failure)),
            _ => {}
        }
    }

    fn accept(&mut self, reply: Arc<Message>, at: Instant, salvaged: bool) {
        (self.late, self.salvaged) = (self.failure.take().is_some(), salvaged);
        (self.reply, self.elapsed) = (Some(reply), Some(at - self.sent_at));
        self.ahead = self.others.len();
        self.revision = self.agreed_revision().unwrap_or(self.revision);
        // Every rule asks this of every exchange, so the words are read only once.
        self.reports_rate_limit = self.error_code() == Some(429)
            || ((self.error().is_some() || self.is_tool_error())
                && self.probe() != probes::BACKEND_TRIAL
                && cause::rate_limit(&self.words()) == Some(Confidence::High));
    }

    pub fn set_backend(&mut self, requests: Vec<BackendRequest>) {
        // A 429 that a test has staged says nothing of any real limit.
        let is_staged =
            |it: &BackendRequest| it.status == Some(429) && it.answered_by == AnsweredBy::Test;
        self.reports_rate_limit &= !requests.iter().any(is_staged);
        self.backend = requests;
    }

    /// The known revision that the server answered `initialize` with.
    pub fn agreed_revision(&self) -> Option<Revision> {
        let result = self.result().filter(|_| self.method() == "initialize")?;
        result["protocolVersion"].as_str()?.parse().ok().filter(|it: &Revision| !it.is_modern())
    }

    pub fn id(&self) -> Option<&Value> {
        self.sent.id.as_ref()
    }

    pub fn head(&self) -> Option<&Head> {
        self.http.as_ref().map(|http| &*http.head)
    }

    /// The session id that the reply hands out.
    pub fn session_id(&self) -> Option<String> {
        self.head()?.header(headers::SESSION)
    }

    /// A header of the request, as it went out.
    pub fn sent_header(&self, name: &str) -> Option<&http::HeaderValue> {
        self.envelope.as_ref()?.headers.get(name)
    }

    pub fn is_first_page(&self) -> bool {
        self.request.params["cursor"].is_null()
    }

    /// Whether some of what the server sent is missing, for want of memory to keep it.
    pub fn is_incomplete(&self) -> bool {
        self.dropped
            || (self.failure == Some(Failure::Limit(Limit::Memory)) && self.set_aside.is_none())
    }

    pub fn before_reply(&self) -> &[Arc<Message>] {
        self.others.get(..self.ahead).filter(|_| self.reply.is_some()).unwrap_or(&self.others)
    }

    pub fn replied_at(&self) -> Option<Instant> {
        self.sent_at.checked_add(self.elapsed?)
    }

    pub fn probe(&self) -> Probe {
        self.request.probe
    }

    /// Its own probe, or for another client's call, read or prompt, the probe that does the same.
    pub fn equivalent_probe(&self) -> Probe {
        let is_observed = |kind| self.probe() == Probe::observed(kind);
        match self.role() {
            Role::ToolCall if is_observed(Kind::Ordinary) => probes::SCRIPTED,
            Role::ToolCall if is_observed(Kind::BadCall) => probes::WRONG_TYPE,
            Role::Read if is_observed(Kind::Ordinary) => probes::READ,
            Role::Prompt if is_observed(Kind::Ordinary) => probes::GET_PROMPT,
            _ => self.probe(),
        }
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
        self.head().map(|head| head.status.as_u16())
    }

    pub fn is_tool_error(&self) -> bool {
        self.result().is_some_and(|result| result["isError"] == true)
    }

    pub fn needs_input(&self) -> bool {
        self.result().is_some_and(|result| result["resultType"] == "input_required")
    }

    /// The task that a call has started, in place of giving its result.
    pub fn started_task(&self) -> Option<&Value> {
        let result = self.result().filter(|_| self.method() == "tools/call")?;
        match self.revision.is_modern() {
            true => Some(result).filter(|it| it["resultType"] == "task"),
            false => result.get("task").filter(|_| self.request.params["task"].is_object()),
        }
    }

    /// Presents this reply as the answer to `start`, and times it from there.
    pub fn into_outcome_of(self, start: &Self) -> Self {
        let elapsed = self.replied_at().map(|at| at.saturating_duration_since(start.sent_at));
        let (request, sent) = (start.request.clone(), start.sent.clone());
        Self { request, sent, sent_at: start.sent_at, elapsed, ..self }
    }

    /// Whether it is a GET that has opened a stream.
    pub fn is_listening(&self) -> bool {
        self.request.awaits == Await::Head
            && self.head().is_some_and(|it| it.status.is_success() && it.is_event_stream())
    }

    /// The result of a request that did what was asked.
    pub fn success(&self) -> Option<&Value> {
        self.result().filter(|_| {
            !self.is_tool_error() && !self.needs_input() && self.started_task().is_none()
        })
    }

    pub fn is_waiting(&self) -> bool {
        self.request.awaits == Await::Reply && !self.has_reply()
    }

    /// Whether its reply is still owed, and nothing has ended the wait for it.
    pub fn is_open(&self) -> bool {
        self.is_waiting() && self.failure.is_none()
    }

    /// The server or a gateway turned the request away unread, which says nothing of its protocol.
    pub fn was_turned_away(&self) -> bool {
        self.session_ended
            || self.is_rate_limited()
            || matches!(self.status(), Some(401 | 403 | 502..=504))
    }

    /// Whether HTTP's status, a JSON-RPC error or a tool error says that there were too many requests.
    pub fn is_rate_limited(&self) -> bool {
        self.reports_rate_limit || self.status() == Some(429)
    }

    pub fn was_sent_again(&self) -> bool {
        self.session_ended
    }

    pub fn elapsed(&self) -> Option<Duration> {
        self.elapsed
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
