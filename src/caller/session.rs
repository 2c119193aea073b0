//! A conversation in one revision, and the state of its connection.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::consent::Tools;
use super::unanswered::Unanswered;
use super::{Action, AnsweredCall, Call, Caller, Share};
use crate::backend::StandIn;
use crate::client::{Connection, Shutdown};
use crate::protocol::{ListKind, Revision};
use crate::record::{Exchange, Exit, Listing, NotCalled, Omission, Probe, Record, Request};
use crate::sandbox::Watch;

pub struct Session<'a> {
    pub caller: Caller<'a>,
    pub revision: Revision,
    pub opening: Option<Exchange>,
    /// Whether it is the first of its era, or the one that is measured.
    pub is_lead: bool,
    /// Whether a new connection replaces a broken one, so that one fault does not fail its neighbours.
    pub reconnects: bool,
    /// The id of the scenario to which the next requests belong.
    pub scenario: &'static str,
    /// A method that the server is known to answer.
    pub barrier_method: &'static str,
    pub shutdown: Shutdown,
    /// While an error is being confirmed, the one scenario that may still provoke the server.
    pub confirming: Option<&'static str>,
    /// Whether a light request goes out beside each slow call.
    pub asks_during_calls: bool,
    /// Once this is set, no further scenario runs in the session.
    pub has_ended: bool,
    /// The connections that have been closed, and what became of the calls.
    pub record: Record,
    pub share: Share,
    /// The calls of each tool that count against the share.
    pub(super) spent: HashMap<String, usize>,
    /// The first listing of each kind.
    pub(super) listings: Vec<Rc<Listing>>,
    pub(super) tools: Option<Rc<Tools>>,
    /// The requests that got a reply, and whether it was a result.
    pub(super) answered: Vec<(Arc<Request>, bool)>,
    pub(super) answered_calls: Vec<AnsweredCall>,
    /// The tools that have refused their plain arguments.
    pub(super) refused_plainly: HashSet<String>,
    pub(super) unanswered: Unanswered,
    pub(super) connection: Option<Connection>,
}

impl<'a> Deref for Session<'a> {
    type Target = Caller<'a>;

    fn deref(&self) -> &Caller<'a> {
        &self.caller
    }
}

impl<'a> Session<'a> {
    pub(super) fn new(caller: Caller<'a>, connection: Connection) -> Self {
        Self {
            caller,
            revision: connection.revision(),
            opening: None,
            is_lead: false,
            reconnects: false,
            scenario: "",
            barrier_method: "server/discover",
            shutdown: Shutdown::PROMPT,
            confirming: None,
            asks_during_calls: false,
            has_ended: false,
            record: Record::default(),
            share: Share::default(),
            spent: HashMap::new(),
            listings: Vec::new(),
            tools: caller.ledger.tools(connection.revision()),
            answered: Vec::new(),
            answered_calls: Vec::new(),
            refused_plainly: HashSet::new(),
            unanswered: Unanswered::default(),
            connection: Some(connection),
        }
    }

    pub async fn finish(mut self) -> Record {
        self.close(self.shutdown).await;
        self.record
    }

    /// Ends a conversation that no rule judges, and gives the end of a stdio server's stderr.
    pub async fn finish_for_stderr(self) -> String {
        self.finish().await.transcripts.pop().map(|it| it.stderr).unwrap_or_default()
    }

    /// Gives a whole record, for a conversation that is judged by itself.
    pub async fn finish_alone(self) -> Record {
        let (transport, revision) = (self.transport(), self.revision);
        let record = self.finish().await;
        Record { transport, revision: Some(revision), revisions: vec![revision], ..record }
    }

    pub(super) async fn close(&mut self, shutdown: Shutdown) {
        if let Some(connection) = self.connection.take() {
            self.record.transcripts.push(connection.close(shutdown).await);
        }
    }

    /// The result of `initialize` or `server/discover`; null if there was none.
    pub fn greeting(&self) -> &Value {
        self.opening.as_ref().and_then(Exchange::result).unwrap_or_default()
    }

    pub fn capabilities(&self) -> &Value {
        &self.greeting()["capabilities"]
    }

    pub fn declares(&self, capability: &str) -> bool {
        !self.capabilities()[capability].is_null()
    }

    pub fn listing(&self, kind: ListKind) -> Option<Rc<Listing>> {
        self.listings.iter().find(|listing| listing.kind == kind).cloned()
    }

    pub fn items(&self, kind: ListKind) -> impl Iterator<Item = &Value> {
        self.listings.iter().filter(move |it| it.kind == kind).flat_map(|it| it.items())
    }

    /// The calls of `probe` that got a reply.
    pub fn answered(&self, probe: Probe) -> Vec<Call> {
        let requests = self.answered.iter().filter(|(request, _)| request.probe == probe);
        requests.filter_map(|(request, _)| Call::repeat_of(request)).collect()
    }

    pub fn has_answered(&self, probe: Probe) -> bool {
        self.answered.iter().any(|(request, _)| request.probe == probe)
    }

    pub fn has_served(&self, probe: Probe) -> bool {
        self.answered.iter().any(|(request, is_result)| request.probe == probe && *is_result)
    }

    pub fn has_served_a_string_id(&self) -> bool {
        let mut served = self.answered.iter().filter(|(_, is_result)| *is_result);
        served.any(|(request, _)| request.id.as_ref().is_some_and(Value::is_string))
    }

    /// Notes for the report that a call was left out.
    pub fn omit(&mut self, action: Action, name: &str, reason: Omission) {
        let (method, name) = (action.method().into(), name.into());
        self.record.not_called.push(NotCalled { method, name, reason });
    }

    /// Whether the server has exited or is stuck.
    pub fn is_broken(&self) -> bool {
        self.connection.as_ref().is_none_or(Connection::is_broken)
    }

    /// Gives up the connection. The next request gets a new one, if the session reconnects.
    pub fn abandon(&self) {
        self.connection.iter().for_each(Connection::abandon);
    }

    /// Says whether the server has shown on this connection that it speaks the revision.
    pub fn set_established(&self, established: bool) {
        self.connection.iter().for_each(|it| it.set_established(established));
    }

    pub async fn has_http_session(&mut self) -> bool {
        self.connect().await.is_ok_and(|it| it.session().is_some())
    }

    /// Whether the stream of a GET is open.
    pub async fn is_listening(&mut self) -> bool {
        self.connect().await.is_ok_and(Connection::is_listening)
    }

    pub fn stop_listening(&self) {
        self.connection.iter().for_each(Connection::stop_listening);
    }

    /// What a sandboxed server writes.
    pub fn watch(&self) -> Option<Watch> {
        self.connection.as_ref()?.watch.clone()
    }

    /// What takes the server's own HTTP requests.
    pub fn stand_in(&self) -> Option<StandIn> {
        self.connection.as_ref()?.stand_in.clone()
    }

    /// How the launched server has ended, if it has.
    pub async fn exit(&self) -> Option<Exit> {
        self.connection.as_ref()?.exit().await
    }

    pub fn log_position(&self) -> usize {
        self.connection.as_ref().map_or(0, Connection::log_position)
    }

    pub async fn logged_since(&self, position: usize) -> Option<String> {
        self.connection.as_ref()?.logged_since(position).await
    }
}
