//! Builds a few lines of record, so that a rule is tested without a process or a clock.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Budgets, Criteria, Selection};
use crate::model::{CallPolicy, Outcome, TargetReport};
use crate::protocol::{ListKind, Message, Revision, Transport};
use crate::record::{
    Await, Event, Failure, Frame, Head, Log, Probe, Purpose, Record, Request, Sent,
};

/// What a rule sees. Each method that adds a frame adds it to the latest exchange of the latest
/// connection.
#[derive(Default)]
pub(crate) struct Case {
    logs: Vec<Log>,
    pub record: Record,
    pub report: TargetReport,
    pub selection: Selection,
    pub budgets: Budgets,
    pub hosts: Vec<String>,
    pub directories: Vec<super::publish::Directory>,
    pub calls: Option<CallPolicy>,
    pub has_expectations: bool,
}

impl Case {
    /// A stdio server that has agreed to `revision` and declared its tools.
    pub(crate) fn stdio(revision: Revision) -> Self {
        Self::on(Transport::Stdio).open(revision, json!({"tools": {}}))
    }

    /// The same over Streamable HTTP, where a reply has the status 200 unless it is given another.
    pub(crate) fn http(revision: Revision) -> Self {
        Self::on(Transport::StreamableHttp).open(revision, json!({"tools": {}}))
    }

    /// Starts a case that has no connection yet.
    pub(crate) fn on(transport: Transport) -> Self {
        let mut case = Self::default();
        (case.record.transport, case.report.transport) = (transport, transport);
        case
    }

    /// A new connection on which nothing has been said.
    pub(crate) fn connect(mut self, revision: Revision) -> Self {
        self.logs.push(Log {
            number: 0,
            revision,
            established: false,
            capabilities: json!({}),
            frames: Vec::new(),
        });
        self
    }

    /// A new connection whose opening succeeds.
    pub(crate) fn open(self, revision: Revision, capabilities: Value) -> Self {
        let server = json!({"name": "server", "version": "1"});
        let (request, greeting) = if revision.is_modern() {
            let greeting = json!({"supportedVersions": [revision], "capabilities": capabilities});
            (Request::bare(Probe::OPENING, "server/discover"), greeting)
        } else {
            let asked = json!({"protocolVersion": revision});
            let greeting = json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": server});
            (Request::new(Probe::OPENING, "initialize", asked), greeting)
        };
        self.connect(revision).send(request).result(greeting).established()
    }

    /// The server has shown that it speaks the latest connection's revision.
    pub(crate) fn established(mut self) -> Self {
        let log = self.log();
        log.established = true;
        let revision = log.revision;
        self.record.revisions.retain(|known| *known != revision);
        self.record.revisions.push(revision);
        self.record.revisions.sort();
        self
    }

    /// What the client has declared on the latest connection.
    pub(crate) fn declaring(mut self, capabilities: Value) -> Self {
        self.log().capabilities = capabilities;
        self
    }

    pub(crate) fn send(self, request: Request) -> Self {
        self.send_in("", request)
    }

    /// Sends `request` as part of the scenario with this id.
    pub(crate) fn send_in(mut self, scenario: &'static str, request: Request) -> Self {
        let (index, revision) = (self.sent().count(), self.log().revision);
        let has_id = matches!(request.awaits, Await::Reply | Await::Acknowledgement);
        let id = request.id.clone().or(has_id.then(|| json!(index + 1)));
        let message = json!({"id": id, "method": request.method, "params": request.params});
        let text = request.raw.clone().unwrap_or(message.to_string());
        let sent = Sent {
            request: request.into(),
            id,
            text,
            revision,
            scenario,
            _held: Default::default(),
        };
        self.log().frames.push(Frame {
            at: Instant::now(),
            exchange: index,
            event: Event::Sent(sent.into()),
        });
        self
    }

    pub(crate) fn ask(self, probe: Probe, method: &str) -> Self {
        self.send(Request::bare(probe, method))
    }

    /// A call of the tool `name` without arguments.
    pub(crate) fn call(self, probe: Probe, name: &str) -> Self {
        self.send(Request::tool_call(probe, &json!({"name": name}), json!({})))
    }

    /// A whole list on one page.
    pub(crate) fn list(self, kind: ListKind, items: Value) -> Self {
        self.ask(Probe::LIST, kind.method()).result(json!({kind.key(): items}))
    }

    pub(crate) fn result(self, result: Value) -> Self {
        self.reply(json!({"result": result}))
    }

    pub(crate) fn error(self, code: i64) -> Self {
        self.reply(json!({"error": {"code": code, "message": "Refused"}}))
    }

    /// A response with these members, beside or in place of `jsonrpc` and the request's id.
    pub(crate) fn reply(mut self, members: Value) -> Self {
        let id = self.sent().last().and_then(|sent| sent.id.clone());
        let latest = self.sent().count() - 1;
        let is_head = |it: &Frame| it.exchange == latest && matches!(it.event, Event::HttpHead(..));
        if self.record.transport != Transport::Stdio && !self.log().frames.iter().any(is_head) {
            self = self.head(200, &[("content-type", "application/json")]);
        }
        self.event(Event::Reply(message(json!({"id": id}), members)))
    }

    /// Any other message, with these members beside `jsonrpc`.
    pub(crate) fn message(self, members: Value) -> Self {
        self.event(Event::Message(message(json!({}), members)))
    }

    /// A notification of the server's, named without its `notifications/`.
    pub(crate) fn notify(self, name: &str, params: Value) -> Self {
        self.message(json!({"method": format!("notifications/{name}"), "params": params}))
    }

    /// The server exits before it replies.
    pub(crate) fn exit(self) -> Self {
        self.fail(Failure::Exited(crate::record::Exit::Status(1)))
    }

    /// The whole time-out passes without a reply.
    pub(crate) fn silence(self) -> Self {
        self.fail(Failure::Silent(std::time::Duration::from_secs(30)))
    }

    /// The URL and the headers with which the request went out.
    pub(crate) fn envelope(self, url: &str, headers: &[(&'static str, &str)]) -> Self {
        let (method, url) = (http::Method::POST, url.parse().unwrap());
        let envelope = crate::record::Envelope { method, url, headers: header_map(headers) };
        self.event(Event::HttpRequest(Purpose::Request, envelope.into()))
    }

    /// The head of the HTTP reply. It comes before the body.
    pub(crate) fn head(self, status: u16, headers: &[(&'static str, &str)]) -> Self {
        let head = Head {
            status: status.try_into().unwrap(),
            headers: header_map(headers),
            redirects: Vec::new(),
        };
        self.event(Event::HttpHead(Purpose::Request, head.into()))
    }

    pub(crate) fn fail(self, failure: impl Into<Failure>) -> Self {
        self.event(Event::Failed(Box::new(failure.into())))
    }

    pub(crate) fn event(mut self, event: Event) -> Self {
        let exchange = self.sent().count().saturating_sub(1);
        self.log().frames.push(Frame { at: Instant::now(), exchange, event });
        self
    }

    /// Changes the settings, the report or the rest of the record.
    pub(crate) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// The latest exchange, for a part of the record that holds exchanges of its own.
    pub(crate) fn into_exchange(mut self) -> crate::record::Exchange {
        let mut transcript =
            crate::record::Transcript::from(self.logs.pop().expect("a connection"));
        transcript.exchanges.pop().expect("an exchange")
    }

    /// The rule's whole result, for a test of a finding's evidence or fix.
    pub(crate) fn outcome(mut self, id: &str) -> crate::model::RuleResult {
        self.record.transcripts = self.logs.drain(..).map(Into::into).collect();
        self.record.revision = self.record.revision.or(self.record.revisions.last().copied());
        self.report.revisions = self.record.revisions.iter().map(Revision::to_string).collect();
        let Self { ref selection, ref budgets, ref hosts, calls, has_expectations, .. } = self;
        let calls = calls.unwrap_or(CallPolicy::ReadOnly);
        let (directories, release) = (&self.directories, &Default::default());
        let criteria =
            Criteria { directories, release, selection, budgets, hosts, calls, has_expectations };
        let rule = super::find(id).expect("a rule's id");
        super::judge(rule, criteria, &self.record, (&self.report).into())
    }

    /// "pass", "skip: reason", or a line for each finding, after the level if that is not the rule's own.
    pub(crate) fn judge(self, id: &str) -> String {
        let (rule, result) = (super::find(id).expect("a rule's id"), self.outcome(id));
        let level = format!("({}) ", result.level.as_str());
        let level = if result.level == rule.level { "" } else { &level };
        let findings =
            result.findings.iter().map(|it| format!("{level}{}: {}", it.key, it.message));
        match result.outcome {
            Outcome::Pass => "pass".into(),
            Outcome::Skip => format!("skip: {}", result.reason.unwrap_or_default()),
            Outcome::Fail => findings.collect::<Vec<_>>().join("\n"),
        }
    }

    fn log(&mut self) -> &mut Log {
        self.logs.last_mut().expect("a connection")
    }

    fn sent(&self) -> impl Iterator<Item = &Arc<Sent>> {
        let frames = self.logs.last().into_iter().flat_map(|log| &log.frames);
        frames.filter_map(
            |frame| if let Event::Sent(sent) = &frame.event { Some(sent) } else { None },
        )
    }
}

fn header_map(headers: &[(&'static str, &str)]) -> http::HeaderMap {
    headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn message(mut base: Value, members: Value) -> Arc<Message> {
    base["jsonrpc"] = "2.0".into();
    base.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    Message::parse(&base.to_string()).unwrap().unwrap()
}
