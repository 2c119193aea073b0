//! Sends any number of requests at once, and waits for what each is owed.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::{timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Profile;
use super::http::Post;
use super::inbox::{Inbox, Wait};
use super::reader::{self, StdoutReader};
use super::wire::{self, Prepared};
use crate::backend::StandIn;
use crate::limits::Limit;
use crate::protocol::{Revision, Transport};
use crate::record::{Event, Exchange, Exit, Failure, HttpOptions, Probe, Request};
use crate::sandbox::Watch;
use crate::transport::process::Process;
use crate::transport::trace::Trace;
use crate::transport::{Dialer, HttpLink, Link, ServerLog, Stdin};
use crate::{deadline, lock};

pub struct Connection {
    pub(super) shared: Arc<Shared>,
    pub(super) stdout: Option<StdoutReader>,
    /// The id and start of a stdio server.
    pub process: Option<(u32, Instant)>,
    /// It is absent for a server that was already running.
    pub log: Option<ServerLog>,
    /// What a sandboxed server writes.
    pub watch: Option<Watch>,
    /// What takes the server's own HTTP requests.
    pub stand_in: Option<StandIn>,
    timeout: Duration,
    /// How many sessions have been replaced. It is held while one is.
    pub(super) renewals: tokio::sync::Mutex<usize>,
}

/// What the requests and the readers of a connection have in common.
pub(super) struct Shared {
    pub outlet: Outlet,
    pub profile: Profile,
    pub transport: Transport,
    /// Cancelled when the connection goes, which ends every stream that is still being read.
    pub gone: CancellationToken,
    calls_sent: Arc<AtomicU64>,
    inbox: Mutex<Inbox>,
}

pub(super) enum Outlet {
    Stdin(Stdin),
    Http(Box<HttpLink>),
}

impl Outlet {
    pub(super) fn trace(&self) -> &Trace {
        match self {
            Self::Stdin(stdin) => &stdin.trace,
            Self::Http(link) => &link.trace,
        }
    }
}

/// How long a request may take, and what may end the wait sooner.
#[derive(Clone, Copy)]
pub(super) struct Patience<'a> {
    pub span: Duration,
    pub give_up: Option<&'a CancellationToken>,
}

impl Connection {
    /// Connects as the plain client, without sending anything.
    pub async fn dial(dialer: &Dialer, revision: Revision) -> Result<Self, Failure> {
        Self::dial_as(Profile::default(), dialer, revision).await
    }

    pub async fn dial_as(
        profile: Profile,
        dialer: &Dialer,
        revision: Revision,
    ) -> Result<Self, Failure> {
        let (outlet, stdout, stream) = match deadline::limit(dialer.connect()).await?? {
            Link::Stdio(stdin, stdout) => (Outlet::Stdin(stdin), Some(stdout), None),
            Link::Http(link, stream) => (Outlet::Http(link), None, stream),
        };
        let process = stdout.as_ref().map(|stdout| (stdout.process.pid, stdout.process.started));
        let observers =
            |it: &Process| (Some(it.log.clone()), it.watch.clone(), it.stand_in.clone());
        let of_launch = match &stdout {
            Some(stdout) => Some(observers(&stdout.process)),
            None => dialer.read_process(observers).await,
        };
        // A server that was already running can reach only the stand-in at `--upstream-address`.
        let (log, watch, stand_in) =
            of_launch.unwrap_or_else(|| (None, None, dialer.surroundings.upstream.clone()));
        let mut inbox = Inbox::new(revision, outlet.trace().clone());
        process.iter().for_each(|(_, started)| inbox.record_at(*started, 0, Event::Launched));
        let shared = Arc::new(Shared {
            outlet,
            profile,
            transport: dialer.transport(),
            gone: CancellationToken::new(),
            calls_sent: dialer.surroundings.calls_sent.clone(),
            inbox: Mutex::new(inbox),
        });
        stream.into_iter().for_each(|stream| reader::listen(&shared, None, stream));
        let stdout = stdout.map(|stdout| StdoutReader::start(&shared, stdout));
        Ok(Self {
            shared,
            stdout,
            process,
            log,
            watch,
            stand_in,
            timeout: dialer.endpoint.timeout,
            renewals: 0.into(),
        })
    }

    pub fn revision(&self) -> Revision {
        self.inbox().revision
    }

    pub fn profile(&self) -> &Profile {
        &self.shared.profile
    }

    pub fn session(&self) -> Option<String> {
        self.inbox().session.clone()
    }

    /// Whether nothing more can be learned on this connection.
    pub fn is_broken(&self) -> bool {
        self.inbox().is_broken
    }

    pub fn abandon(&self) {
        self.inbox().is_broken = true;
    }

    /// Says whether the server has shown here that it speaks the connection's revision.
    pub fn set_established(&self, established: bool) {
        self.inbox().established = established;
    }

    /// Names the scenario that the next requests belong to.
    pub fn set_scenario(&self, id: &'static str) {
        self.inbox().scenario = id;
    }

    /// Makes the connection fit for a load. Nothing more is kept, a success comes with an empty result, and a
    /// refusal is not tried again.
    pub fn stop_recording(&self) {
        self.inbox().stop_recording();
    }

    /// Keeps what happens from here on, such as the last words of a server that has died.
    pub fn resume_recording(&self) {
        self.inbox().resume_recording();
    }

    pub fn prepare(&self, request: Request) -> Prepared {
        let http = match self.shared.outlet {
            Outlet::Stdin(_) => HttpOptions::default(),
            Outlet::Http(_) => self.shared.http_options(&request),
        };
        Prepared::new(request, self.revision(), &self.shared.profile, http)
    }

    /// Gives the exchange as it stands when the wait is over. Its transcript has what comes later.
    pub async fn send(&self, request: Request) -> Exchange {
        self.send_unless(request, None).await
    }

    /// Stops waiting once `give_up` is cancelled.
    pub(super) async fn send_unless(
        &self,
        request: Request,
        give_up: Option<&CancellationToken>,
    ) -> Exchange {
        let session = self.session();
        let exchange = self.send_prepared(&self.prepare(request), give_up).await;
        match session.filter(|_| exchange.status() == Some(404)) {
            Some(session) if Box::pin(self.renew_session(&exchange, &session)).await => {
                self.send_prepared(&self.prepare(Request::clone(&exchange.request)), give_up).await
            }
            _ => exchange,
        }
    }

    /// Like [`Self::send`], but opens no new session.
    pub(super) async fn send_once(&self, request: Request) -> Exchange {
        self.send_prepared(&self.prepare(request), None).await
    }

    /// Stops waiting once `give_up` is cancelled.
    pub async fn send_prepared(
        &self,
        prepared: &Prepared,
        give_up: Option<&CancellationToken>,
    ) -> Exchange {
        let patience =
            Patience { span: prepared.request.patience.unwrap_or(self.timeout), give_up };
        let (index, sent) = self.inbox().begin(prepared);
        let outcome = match &self.shared.outlet {
            Outlet::Stdin(stdin) => {
                self.shared.count(&sent.request);
                let exchange = async {
                    stdin.send(&sent.text, sent.request.spelling).await;
                    self.shared.settled(index).await
                };
                patience.limit(pin!(exchange)).await
            }
            Outlet::Http(link) => {
                let (shared, connection_timeout) = (&self.shared, self.timeout);
                let post = Post { shared, link, index, sent: &sent, connection_timeout };
                post.carry_out(&prepared.http, patience).await
            }
        };
        self.inbox().finish(index, outcome.err(), self.shared.transport)
    }

    /// `exchange` with all that has come for it since.
    pub fn refresh(&self, exchange: Exchange) -> Exchange {
        self.inbox().exchange(exchange.index).cloned().unwrap_or(exchange)
    }

    /// Waits up to `span` more for a reply that is overdue.
    pub async fn await_late_reply(&self, exchange: &Exchange, span: Duration) {
        if self.shared.transport != Transport::StreamableHttp {
            let _ = timeout(deadline::clamp(span), self.shared.settled(exchange.index)).await;
            self.inbox().stop_waiting(exchange.index);
        }
    }

    /// Notes that the server stopped answering directly after `exchange`.
    pub fn record_aftermath(&self, exchange: &Exchange, failure: Failure) {
        self.inbox().record(exchange.index, Event::Aftermath(failure.into()));
    }

    /// Tells the server that a request is no longer wanted.
    pub async fn cancel(&self, exchange: &Exchange) {
        self.inbox().close_stream(exchange.index);
        // In 2026-07-28, closing the response stream cancels the request.
        if self.shared.transport == Transport::Stdio || !self.revision().is_modern() {
            let params = json!({"requestId": exchange.id(), "reason": "no longer needed"});
            self.send(Request::notification(Probe::CANCEL, "notifications/cancelled", params))
                .await;
        }
    }

    pub fn is_listening(&self) -> bool {
        self.inbox().is_listening()
    }

    /// Stops reading the stream that a GET has opened.
    pub fn stop_listening(&self) {
        self.inbox().close_listening_streams();
    }

    /// How the launched server has ended, if it has.
    pub async fn exit(&self) -> Option<Exit> {
        match &self.shared.outlet {
            Outlet::Http(link) => link.server_exit().await,
            Outlet::Stdin(_) => match &self.inbox().closed {
                Some(Failure::Exited(how)) => Some(how.clone()),
                _ => None,
            },
        }
    }

    pub(super) fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.shared.inbox()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.shared.gone.cancel();
    }
}

impl Shared {
    pub(crate) fn inbox(&self) -> MutexGuard<'_, Inbox> {
        lock(&self.inbox)
    }

    /// Notes that `request` goes out, for the first time or again.
    pub(super) fn count(&self, request: &Request) {
        if request.method == "tools/call" {
            self.calls_sent.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn http_options(&self, request: &Request) -> HttpOptions {
        let inbox = self.inbox();
        wire::http_options(request, inbox.revision, inbox.session.as_deref())
    }

    /// Waits until the reader of stdout, or of the one event stream, has brought what is owed.
    pub(crate) async fn settled(&self, index: usize) -> Result<(), Failure> {
        let wait = |is_warned| poll_fn(move |cx| self.inbox().poll(index, is_warned, cx));
        let deadline = match wait(false).await {
            Wait::Over(outcome) => return outcome,
            Wait::Misaddressed(deadline) => deadline,
        };
        if let Ok(Wait::Over(outcome)) = timeout_at(deadline.into(), wait(true)).await {
            return outcome;
        }
        self.inbox().adopt_misaddressed(index);
        Ok(())
    }
}

impl Patience<'_> {
    /// `work` is pinned, since each layer here would otherwise copy so large a future.
    pub(crate) async fn limit<T>(
        self,
        work: Pin<&mut impl Future<Output = Result<T, Failure>>>,
    ) -> Result<T, Failure> {
        let late = |_| {
            if deadline::has_passed() { Limit::Time.into() } else { Failure::Silent(self.span) }
        };
        let limited = async { timeout(deadline::clamp(self.span), work).await.map_err(late)? };
        let Some(give_up) = self.give_up else { return limited.await };
        let started = Instant::now();
        let outcome = give_up.run_until_cancelled(limited).await;
        outcome.unwrap_or_else(|| Err(Failure::Silent(started.elapsed())))
    }
}
