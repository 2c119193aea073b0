//! Requests that take several exchanges: a list's pages, and a call's rounds of input.

use std::time::Duration;

use serde_json::{Map, json};
use tokio_util::sync::CancellationToken;

use super::Connection;
use crate::protocol::{ListKind, json};
use crate::record::{Event, Exchange, Listing, Probe, Request, Role, Unfinished};
use crate::transport::ServerLog;
use crate::{secrets, text};

/// A server may ask for input for ever.
const INPUT_ROUNDS: usize = 10;
const LOG_LINES: usize = 40;
const LATE_LOG: Duration = Duration::from_millis(100);

impl Connection {
    pub async fn list(&self, probe: Probe, kind: ListKind) -> Listing {
        let first = self.send(Request::bare(probe, kind.method())).await;
        self.list_on(Listing::new(kind, first)).await
    }

    /// Goes on from a first page that has already been asked for.
    pub async fn list_on(&self, mut listing: Listing) -> Listing {
        while let Some(Unfinished::Open(cursor)) = &listing.unfinished {
            let (probe, method) = (listing.last_page().probe(), listing.kind.method());
            listing.push(self.send(Request::new(probe, method, json!({"cursor": cursor}))).await);
        }
        listing
    }

    /// Sees a call through the rounds of input that the profile can answer, and gives the last.
    pub async fn call(&self, request: Request) -> Exchange {
        self.call_unless(request, None).await
    }

    /// Stops waiting once `give_up` is cancelled.
    pub async fn call_unless(
        &self,
        request: Request,
        give_up: Option<&CancellationToken>,
    ) -> Exchange {
        let start = self.log_position();
        let watch = self.watch.as_ref().filter(|_| request.method == "tools/call");
        let _blamed_for_writes = watch.map(|watch| watch.begin_call(&request));
        let stand_in = self.stand_in.as_ref().filter(|_| Role::of(&request.method).runs_handler());
        let requests = stand_in.map(|it| it.watch_call(&request));
        let mut exchange = self.send_unless(request, give_up).await;
        for _ in 0..INPUT_ROUNDS {
            let Some(next) = self.with_input(&exchange).await else { break };
            exchange = self.send_unless(next, give_up).await;
        }
        stand_in.filter(|_| !exchange.has_reply()).inspect(|it| it.note_lost_call());
        if let Some(requests) = requests.map(|it| it.requests()).filter(|it| !it.is_empty()) {
            exchange.set_backend(requests.clone());
            self.inbox().record(exchange.index, Event::Backend(requests));
        }
        let went_wrong = || exchange.success().is_none() || exchange.hides_failure();
        if exchange.is_ordinary_call() && went_wrong() {
            // A web framework logs a handler's exception after it has sent its error page.
            if self.log.is_some() && exchange.status() == Some(500) {
                tokio::time::sleep(LATE_LOG).await;
            }
            if let Some(logged) = self.logged_since(start).await {
                exchange.logged = Some(logged.clone());
                self.inbox().record(exchange.index, Event::Logged(logged));
            }
        }
        exchange
    }

    pub fn log_position(&self) -> usize {
        self.log.as_ref().map_or(0, ServerLog::position)
    }

    /// The end of what a launched server has logged since `position`, redacted.
    pub async fn logged_since(&self, position: usize) -> Option<String> {
        let log = self.log.as_ref()?;
        log.catch_up().await;
        let logged = Some(log.since(position)).filter(|it| !it.is_empty())?;
        secrets::excerpt_of_log(&text::without_library_frames(&logged), LOG_LINES)
    }

    async fn with_input(&self, exchange: &Exchange) -> Option<Request> {
        let profile = &self.shared.profile;
        let is_asked = exchange.needs_input() && exchange.revision.is_modern();
        let result = exchange.result().filter(|_| is_asked && profile.responder.is_some())?;
        let mut answers = Map::new();
        for (key, asked) in json::entries(&result["inputRequests"]) {
            let answer = profile.respond(asked["method"].as_str()?, &asked["params"]).await?;
            answers.insert(key.clone(), answer);
        }
        let mut request = Request { id: None, ..Request::clone(&exchange.request) };
        let params = request.params.as_object_mut()?;
        let state = result.get("requestState").cloned();
        let responses = (!answers.is_empty()).then(|| answers.into());
        for (key, value) in [("inputResponses", responses), ("requestState", state)] {
            match value {
                Some(value) => params.insert(key.into(), value),
                None => params.shift_remove(key),
            };
        }
        Some(request)
    }
}
