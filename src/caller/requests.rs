//! The ways in which a session sends. Each of them goes through [`Session::admit`].

use std::rc::Rc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use super::consent::Tools;
use super::{Session, giving_up_at};
use crate::client::Connection;
use crate::protocol::{ListKind, Transport};
use crate::record::probes::FROM_TEST;
use crate::record::{Await, Exchange, Failure, Listing, Omission, Origin, Probe, Request};

/// How long a request is waited for if servers are known to ignore it.
const BRIEF_PATIENCE: Duration = Duration::from_secs(2);
/// How much longer that is while an error is being confirmed.
const CONFIRMING_FACTOR: u32 = 4;

impl Session<'_> {
    /// Gives the connection and the finished requests if all of them have consent and fit
    /// the budget.
    pub(super) async fn admit(
        &mut self,
        requests: Vec<Request>,
    ) -> Result<(&Connection, Vec<Request>), Omission> {
        requests.iter().try_for_each(|request| self.consent(request))?;
        self.check_budget(&requests)?;
        let complete = |request: Request| {
            let tool = self.tool_of(&request);
            request.mirroring(tool)
        };
        let requests = Vec::from_iter(requests.into_iter().map(complete));
        self.connect().await?;
        requests.iter().for_each(|request| self.charge(request));
        Ok((self.connection.as_ref().ok_or(Omission::ServerLost)?, requests))
    }

    /// The definition of the tool that `request` calls; null for any other request.
    fn tool_of(&self, request: &Request) -> &Value {
        let name = request.params["name"].as_str().filter(|_| request.method == "tools/call");
        name.map(|name| self.tool(name)).unwrap_or_default()
    }

    /// Sends a request whose silence says nothing about the connection.
    pub async fn send(&mut self, request: Request) -> Option<Exchange> {
        self.try_send(request).await.ok()
    }

    /// Like [`Self::send`], but says why a request was not sent.
    pub async fn try_send(&mut self, request: Request) -> Result<Exchange, Omission> {
        if request.probe.provokes() {
            if self.confirming.is_some_and(|scenario| scenario != self.scenario) {
                return Err(Omission::ServerLost);
            }
            // What comes on that stream could not be told from the consequences of this request.
            self.stop_listening();
        }
        let is_first_time = request.is_ordinary_call() || request.probe == FROM_TEST;
        let (is_watched, method) = (self.asks_during_calls && is_first_time, self.barrier_method);
        let (connection, mut admitted) = self.admit(vec![request]).await?;
        let request = admitted.remove(0);
        let (exchange, is_responsive) = match is_watched {
            true => Box::pin(connection.call_and_ask(request, method)).await,
            false => (connection.call(request).await, false),
        };
        self.settle(&exchange);
        if is_first_time {
            self.remember(&exchange, is_responsive);
        }
        if exchange.reply.is_some() {
            self.answered.push((exchange.request.clone(), exchange.result().is_some()));
        }
        Ok(exchange)
    }

    /// Sends all of `requests` at once, or none of them.
    pub async fn send_together(&mut self, requests: Vec<Request>) -> Option<Vec<Exchange>> {
        let (connection, requests) = self.admit(requests).await.ok()?;
        let exchanges = join_all(requests.into_iter().map(|it| connection.call(it))).await;
        exchanges.iter().for_each(|exchange| self.settle(exchange));
        Some(exchanges)
    }

    /// Sends a request that must be answered, and gives up the connection if it is not.
    pub async fn ask(&mut self, request: Request) -> Option<Exchange> {
        let exchange = self.send(request).await?;
        if exchange.is_silent() {
            self.abandon();
        }
        Some(exchange)
    }

    /// Sends a request that a server may ignore or die of. A barrier follows it, which the server
    /// must answer, so that silence costs no time-out and a death is noted.
    pub async fn send_with_barrier(&mut self, mut request: Request) -> Option<Exchange> {
        if self.transport() != Transport::StreamableHttp || request.awaits != Await::Reply {
            // A server that is slow with its lists may be as slow with this request.
            let patience = self.patience_for(Duration::ZERO).max(4 * self.slowest_list());
            request.patience = Some(patience.min(self.timeout()));
        }
        let exchange = self.send(request).await?;
        let connection = self.connection.as_ref()?;
        if (exchange.reply.is_some() && !exchange.probe().is_illegal()) || connection.is_broken() {
            return Some(exchange);
        }
        match connection.send(self.barrier().within(self.timeout())).await.failure {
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

    /// Makes a tool call, a read or a prompt within `--call-timeout`. It cancels a slow one, and
    /// leaves a server that is stuck in it.
    pub async fn call(&mut self, request: Request) -> Result<Exchange, Omission> {
        let is_spared = request.origin == Origin::User || request.probe.is_absent();
        if !is_spared && self.unanswered.are_too_many(&request.method) {
            return Err(super::open::out_of_time_or(Omission::TooManyUnanswered));
        }
        let exchange = self.try_send(request.within(self.calls.timeout)).await?;
        if !is_spared {
            self.unanswered.note(exchange.method(), !exchange.is_silent());
        }
        if let Some(connection) = self.connection.as_ref().filter(|_| exchange.is_silent()) {
            connection.cancel(&exchange).await;
            let barrier = self.barrier().within(BRIEF_PATIENCE.min(self.calls.timeout));
            if connection.send(barrier).await.reply.is_none() {
                connection.abandon();
            }
        }
        Ok(exchange)
    }

    /// Makes a call as a host does, as a task if the tool requires one. It cancels the call at `end`.
    pub async fn call_as_host(
        &mut self,
        mut request: Request,
        end: impl Future<Output = ()>,
    ) -> Result<Exchange, Omission> {
        let may_cancel = !self.capabilities()["tasks"]["cancel"].is_null();
        if self.needs_task(&request) {
            request.params["task"] = json!({});
        }
        let (connection, mut admitted) = self.admit(vec![request]).await?;
        let request = admitted.remove(0);
        let exchange = giving_up_at(end, async |give_up| {
            let exchange = connection.call_through_task(request, may_cancel, give_up).await;
            if give_up.is_cancelled() {
                connection.cancel(&exchange).await;
            }
            exchange
        });
        Ok(exchange.await)
    }

    /// Whether a legacy server takes tool calls as tasks. If not, no client may ask for a task,
    /// whatever a tool says.
    pub fn offers_tasks(&self) -> bool {
        !self.revision.is_modern()
            && !self.capabilities()["tasks"]["requests"]["tools"]["call"].is_null()
    }

    pub fn needs_task(&self, request: &Request) -> bool {
        self.offers_tasks() && self.tool_of(request)["execution"]["taskSupport"] == "required"
    }

    /// Opens the GET stream. Some servers hold back its head until they have an event to send.
    pub async fn listen(&mut self, mut get: Request) -> Option<Exchange> {
        get.patience.get_or_insert(BRIEF_PATIENCE.min(self.timeout()));
        self.send(Request { stays_open: true, ..get }).await
    }

    pub async fn cancel(&self, exchange: &Exchange) {
        if let Some(connection) = self.connection.as_ref().filter(|it| !it.is_broken()) {
            connection.cancel(exchange).await;
        }
    }

    /// Lists `kind`. An `optional` list is one that the server may well not implement.
    pub async fn list(
        &mut self,
        probe: Probe,
        kind: ListKind,
        optional: bool,
    ) -> Option<Rc<Listing>> {
        let request = Request::bare(probe, kind.method());
        let first =
            if optional { self.send_with_barrier(request).await } else { self.ask(request).await }?;
        self.list_on(kind, first).await
    }

    /// Lists `kind` as a host does. It gives nothing for a list that the server does not have.
    pub async fn list_if_offered(&mut self, kind: ListKind) -> Option<Rc<Listing>> {
        let is_declared = self.declares(kind.capability());
        // Hosts ask for tools even if they are not declared.
        if !is_declared && kind != ListKind::Tools {
            return None;
        }
        let is_optional = !is_declared || kind == ListKind::Templates;
        let mut request = Request::bare(Probe::LIST, kind.method());
        request.patience = is_optional.then_some(BRIEF_PATIENCE);
        let first = self.send(request).await.filter(|it| !is_optional || it.result().is_some())?;
        self.list_on(kind, first).await
    }

    /// Follows a list from its first page to its end.
    pub async fn list_on(&mut self, kind: ListKind, first: Exchange) -> Option<Rc<Listing>> {
        let connection = self.connection.as_ref()?;
        let listing = Rc::new(connection.list_on(Listing::new(kind, first)).await);
        if self.listing(kind).is_some() {
            return Some(listing);
        }
        if kind == ListKind::Tools {
            let tools = Rc::new(Tools::new(listing.clone()));
            if self.is_lead {
                self.ledger.share(self.revision, tools.clone());
            }
            self.tools = Some(tools);
        }
        self.listings.push(listing.clone());
        Some(listing)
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

    /// How long to wait for a request that was answered within `took` before.
    pub fn patience_for(&self, took: Duration) -> Duration {
        let factor = if self.confirming.is_some() { CONFIRMING_FACTOR } else { 1 };
        (BRIEF_PATIENCE * factor + 4 * took).min(self.timeout())
    }

    fn barrier(&self) -> Request {
        Request::bare(Probe::BARRIER, self.barrier_method)
    }
}
