//! A conversation in one revision that outlives its connections, so that one fault never
//! fails its neighbours.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::capable::Capable;
use super::precedent::Precedents;
use super::unanswered::Unanswered;
use super::{Body, Calls, Context, Scenario, script};
use crate::client::{Connection, Shutdown};
use crate::deadline;
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Revision, Transport};
use crate::record::probes::FROM_TEST;
use crate::record::{
    Await, Exchange, Failure, Kind, Listing, NotCalled, Omission, Probe, Record, Request,
};
use crate::transport::Dialer;

const RELAUNCHES: usize = 8;
/// How long a request that servers are known to ignore is waited for before a barrier follows it.
const BRIEF_PATIENCE: Duration = Duration::from_secs(2);

/// How much longer that is when an error is being confirmed.
const CONFIRMING_FACTOR: u32 = 4;

pub struct Session<'a> {
    pub dialer: &'a Dialer,
    pub calls: &'a Calls,
    pub revision: Revision,
    pub opening: Option<Exchange>,
    pub capabilities: Value,
    /// Whether it is the first of its era, or the one that is measured.
    pub is_lead: bool,
    /// A method that the server is known to answer.
    pub barrier_method: &'static str,
    pub shutdown: Shutdown,
    /// When an error is being confirmed, the one scenario that may still provoke the server.
    pub confirming: Option<&'static str>,
    /// Absent for the plain client.
    pub capable: Option<Rc<Capable>>,
    /// The connections that have been closed, and what became of the calls.
    pub record: Record,
    /// Whether a light request goes out beside each slow call.
    pub asks_during_calls: bool,
    pub(super) precedents: Precedents,
    /// The first listing of each kind.
    listings: Vec<Rc<Listing>>,
    /// The requests that got a reply, and whether it was a result.
    answered: Vec<(Arc<Request>, bool)>,
    unanswered: Unanswered,
    connection: Option<Connection>,
    scenario: &'static str,
    has_ended: bool,
}

impl<'a> Session<'a> {
    /// `connection` has had its opening.
    pub fn new(context: &Context<'a>, connection: Connection, is_lead: bool) -> Self {
        let (revision, opening) = (connection.revision(), connection.opening());
        let greeting = opening.as_ref().and_then(Exchange::result).unwrap_or_default();
        Self {
            dialer: context.dialer,
            calls: context.calls,
            revision,
            capabilities: greeting["capabilities"].clone(),
            opening,
            is_lead,
            barrier_method: if revision.is_modern() { "server/discover" } else { "tools/list" },
            shutdown: Shutdown::PROMPT,
            confirming: None,
            asks_during_calls: false,
            precedents: Precedents::default(),
            capable: None,
            unanswered: Unanswered::default(),
            record: Record::default(),
            listings: Vec::new(),
            answered: Vec::new(),
            connection: Some(connection),
            scenario: "",
            has_ended: false,
        }
    }

    pub async fn run(&mut self, scenario: &Scenario, body: Body) {
        if !self.has_ended && scenario.applies_to(self.revision, self.transport()) {
            self.scenario = scenario.id();
            body(self).await;
            if deadline::has_passed() {
                self.record.unfinished.push(scenario.id().into());
            }
        }
    }

    /// For a scenario that has opened the session itself.
    pub fn enter(&mut self, scenario: &Scenario) {
        self.scenario = scenario.id();
    }

    /// No further scenario runs in this session.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Takes the connection out of the session, if it is sound and owes no reply.
    pub fn take_idle_connection(&mut self) -> Option<Connection> {
        self.connection.take_if(|it| !it.is_broken() && !it.owes_a_reply())
    }

    pub async fn finish(mut self) -> Record {
        self.close(self.shutdown).await;
        self.record
    }

    pub fn is_broken(&self) -> bool {
        self.connection.as_ref().is_none_or(Connection::is_broken)
    }

    pub fn transport(&self) -> Transport {
        self.dialer.transport()
    }

    pub fn declares(&self, capability: &str) -> bool {
        !self.capabilities[capability].is_null()
    }

    pub fn may_call(&self) -> bool {
        self.calls.policy != CallPolicy::None
    }

    pub fn listing(&self, kind: ListKind) -> Option<Rc<Listing>> {
        self.listings.iter().find(|listing| listing.kind == kind).cloned()
    }

    /// The requests of `probe` that got a reply.
    pub fn answered(&self, probe: Probe) -> Vec<Arc<Request>> {
        let requests = self.answered.iter().map(|(request, _)| request);
        requests.filter(|request| request.probe == probe).cloned().collect()
    }

    pub fn has_served(&self, probe: Probe) -> bool {
        self.answered.iter().any(|(request, is_result)| request.probe == probe && *is_result)
    }

    pub fn has_served_a_string_id(&self) -> bool {
        let mut served = self.answered.iter().filter(|(_, is_result)| *is_result);
        served.any(|(request, _)| request.id.as_ref().is_some_and(Value::is_string))
    }

    pub fn omit(&mut self, method: &str, name: &str, reason: Omission) {
        self.record.not_called.push(NotCalled { method: method.into(), name: name.into(), reason });
    }

    /// Why a call by `method` was not made, once [`Self::call`] has given nothing.
    pub fn reason_for_no_call(&self, method: &str) -> Omission {
        match () {
            () if deadline::has_passed() => Omission::OutOfTime,
            () if self.unanswered.are_too_many(method) => Omission::TooManyUnanswered,
            () => Omission::ServerLost,
        }
    }

    /// A harmless request that the server serves, for probes to vary.
    pub fn plain(&self, probe: Probe) -> Request {
        let served = self.listings.iter().find(|listing| listing.pages[0].result().is_some());
        let always = if self.revision.is_modern() { "server/discover" } else { "ping" };
        Request::bare(probe, served.map_or(always, |listing| listing.kind.method()))
    }

    pub fn slowest_list(&self) -> Duration {
        self.listings.iter().filter_map(|it| it.pages[0].elapsed()).max().unwrap_or_default()
    }

    /// How long to wait for what has been answered within `took` before.
    pub fn patience_for(&self, took: Duration) -> Duration {
        let factor = if self.confirming.is_some() { CONFIRMING_FACTOR } else { 1 };
        (BRIEF_PATIENCE * factor + 4 * took).min(self.dialer.endpoint.timeout)
    }

    /// The connection, or a new one if it has broken; `None` once the server is lost.
    pub async fn connection(&mut self) -> Option<&Connection> {
        if deadline::has_passed() {
            return None;
        }
        if self.connection.as_ref()?.is_broken() {
            let profile = self.connection.as_ref()?.profile().clone();
            self.close(Shutdown::PROMPT).await;
            if self.record.transcripts.len() > RELAUNCHES {
                return None;
            }
            let connection = Connection::dial_as(profile, self.dialer, self.revision).await.ok()?;
            if connection.open().await.is_err() || connection.revision() != self.revision {
                self.record.transcripts.push(connection.close(Shutdown::PROMPT).await);
                return None;
            }
            self.connection = Some(connection);
        }
        self.connection.as_ref().inspect(|connection| connection.set_scenario(self.scenario))
    }

    /// For a request whose silence says nothing about the connection.
    pub async fn send(&mut self, request: Request) -> Option<Exchange> {
        if request.probe.provokes() {
            if self.confirming.is_some_and(|scenario| scenario != self.scenario) {
                return None;
            }
            // What comes on that stream could not be told from the consequences of this request.
            self.connection.as_ref()?.stop_listening();
        }
        let is_first_time = request.probe.kind == Kind::Call || request.probe == FROM_TEST;
        let is_watched = self.asks_during_calls && is_first_time;
        let (method, connection) = (self.barrier_method, self.connection().await?);
        let (exchange, is_responsive) = match is_watched {
            true => Box::pin(connection.call_and_ask(request, method)).await,
            false => (connection.call(request).await, false),
        };
        self.precedents.note(&exchange, is_responsive);
        if exchange.reply.is_some() {
            self.answered.push((exchange.request.clone(), exchange.result().is_some()));
        }
        Some(exchange)
    }

    /// For a request that must be answered: gives up the connection of a server that stays silent.
    pub async fn ask(&mut self, request: Request) -> Option<Exchange> {
        let exchange = self.send(request).await?;
        if matches!(exchange.failure, Some(Failure::Silent(_))) {
            self.connection.as_ref()?.abandon();
        }
        Some(exchange)
    }

    /// For a request that a server may ignore or die of. A barrier follows it, which the server
    /// must answer, so that silence costs no time-out and a death is noted.
    pub async fn send_with_barrier(&mut self, mut request: Request) -> Option<Exchange> {
        let timeout = self.dialer.endpoint.timeout;
        if self.transport() != Transport::StreamableHttp || request.awaits != Await::Reply {
            // A server that is slow with its lists is not ignoring this request for being slow with it.

            let brief =
                BRIEF_PATIENCE * if self.confirming.is_some() { CONFIRMING_FACTOR } else { 1 };
            request.patience = Some(brief.max(4 * self.slowest_list()).min(timeout));
        }
        let exchange = self.send(request).await?;
        let connection = self.connection.as_ref()?;
        if (exchange.reply.is_some() && !exchange.probe().is_illegal()) || connection.is_broken() {
            return Some(exchange);
        }
        match self.barrier(connection, timeout).await.failure {
            None | Some(Failure::Busy(_) | Failure::NoMessage(_)) if exchange.is_waiting() => {
                connection.await_late_reply(&exchange, BRIEF_PATIENCE / 2).await;
            }
            None | Some(Failure::Busy(_) | Failure::NoMessage(_)) => {}
            Some(failure) => {
                connection.abandon();
                connection.record_aftermath(&exchange, failure);
            }
        }
        Some(connection.refresh(exchange))
    }

    /// For a tool call, a read or a prompt: cancels a slow one, and leaves a server that is stuck in it.
    pub async fn call(&mut self, request: Request) -> Option<Exchange> {
        let is_spared = self.scenario == script::SCENARIO.id() || request.probe.is_absent();
        if !is_spared && self.unanswered.are_too_many(&request.method) {
            return None;
        }
        let exchange = self.send(request.within(self.calls.timeout)).await?;
        let is_silent = matches!(exchange.failure, Some(Failure::Silent(_)));
        if !is_spared {
            self.unanswered.note(exchange.method(), !is_silent);
        }
        if is_silent {
            let connection = self.connection.as_ref()?;
            connection.cancel(&exchange).await;
            if self
                .barrier(connection, BRIEF_PATIENCE.min(self.calls.timeout))
                .await
                .reply
                .is_none()
            {
                connection.abandon();
            }
        }
        Some(exchange)
    }

    /// Lists `kind`. An `optional` list is one that the server may well not implement.
    pub async fn list(&mut self, probe: Probe, kind: ListKind, optional: bool) -> Option<()> {
        let request = Request::bare(probe, kind.method());
        let first =
            if optional { self.send_with_barrier(request).await } else { self.ask(request).await }?;
        let listing = self.connection.as_ref()?.list_on(Listing::new(kind, first)).await;
        if self.listing(kind).is_none() {
            self.listings.push(listing.into());
        }
        Some(())
    }

    pub async fn cancel(&self, exchange: &Exchange) {
        if let Some(connection) = self.connection.as_ref().filter(|it| !it.is_broken()) {
            connection.cancel(exchange).await;
        }
    }

    async fn barrier(&self, connection: &Connection, patience: Duration) -> Exchange {
        connection.send(Request::bare(Probe::BARRIER, self.barrier_method).within(patience)).await
    }

    async fn close(&mut self, shutdown: Shutdown) {
        if let Some(connection) = self.connection.take() {
            self.record.transcripts.push(connection.close(shutdown).await);
        }
    }
}
