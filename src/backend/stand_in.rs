//! The stand-in of one launch, as the rest of mcpbench handles it.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, UdpSocket};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::launch::{Arrival, Launch, Purpose, Window};
use super::replay::Position;
use super::script::{Answer, Script};
use super::{Backend, Source, dns, wire};
use crate::lock;
use crate::record::backend::{BackendRequest, Fault};
use crate::record::{Origin, Request};
use crate::sandbox::Sockets;

/// It stops listening when its last copy is dropped.
#[derive(Clone)]
pub struct StandIn {
    launch: Arc<Launch>,
    gone: CancellationToken,
    _ends: Arc<DropGuard>,
}

/// Gathers requests until it is dropped.
pub(crate) struct Watch {
    launch: Arc<Launch>,
    window: u64,
    /// Whether the script ends with it.
    has_script: bool,
}

impl StandIn {
    fn new(backend: &Backend, upstream: SocketAddr, own_addresses: Vec<SocketAddr>) -> Self {
        let (backend, started, state) = (backend.clone(), Instant::now(), Default::default());
        let launch = Arc::new(Launch { backend, upstream, own_addresses, started, state });
        let gone = CancellationToken::new();
        Self { launch, _ends: gone.clone().drop_guard().into(), gone }
    }

    /// Listens on this machine's loopback, at `address` or on a free port. Requests for
    /// `own_addresses` pass through it unseen.
    pub(crate) async fn listen(
        backend: &Backend,
        address: Option<SocketAddr>,
        own_addresses: Vec<SocketAddr>,
    ) -> io::Result<Self> {
        let listener =
            TcpListener::bind(address.unwrap_or((Ipv4Addr::LOCALHOST, 0).into())).await?;
        let stand_in = Self::new(backend, listener.local_addr()?, own_addresses);
        stand_in.spawn(wire::serve(listener, stand_in.launch.clone()));
        Ok(stand_in)
    }

    /// Serves the sockets that a sandbox has opened on its own loopback.
    pub(crate) fn inside(
        backend: &Backend,
        upstream: SocketAddr,
        sockets: Sockets,
    ) -> io::Result<Self> {
        let stand_in = Self::new(backend, upstream, Vec::new());
        for listener in sockets.listeners {
            listener.set_nonblocking(true)?;
            stand_in.spawn(wire::serve(TcpListener::from_std(listener)?, stand_in.launch.clone()));
        }
        if let Some(socket) = sockets.names {
            socket.set_nonblocking(true)?;
            stand_in.spawn(dns::serve(UdpSocket::from_std(socket)?, backend.journal.clone()));
        }
        Ok(stand_in)
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.gone.clone().run_until_cancelled_owned(task));
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.launch.upstream
    }

    /// The moment from which [`BackendRequest::at`] counts.
    pub(crate) fn started(&self) -> Instant {
        self.launch.started
    }

    /// Goes back to the start of the recording. The entries of `test` then come first, and new
    /// ones are recorded under its name.
    pub(crate) fn start_over(&self, test: Option<&str>) {
        let state = &mut *lock(&self.launch.state);
        (state.test, state.position) = (test.map(Into::into), Position::default());
    }

    /// The requests that come from now on are the work of this call, unless another is open too.
    pub(crate) fn watch_call(&self, request: &Request) -> Watch {
        let arguments = &request.params["arguments"];
        if let Source::Recorder(recorder) = &self.launch.backend.source {
            recorder.note_arguments(arguments);
        }
        let tool = request.params["name"].as_str().filter(|_| request.method == "tools/call");
        lock(&self.launch.state).has_had_a_call = true;
        let purpose = Purpose::Call {
            tool: tool.map(Into::into),
            arguments: arguments.to_string(),
            is_plain: request.is_ordinary_call() && request.origin != Origin::Generated,
        };
        self.watch(purpose, None)
    }

    /// A later request between calls may be that call's, so it is no sign of background work.
    pub(crate) fn note_lost_call(&self) {
        lock(&self.launch.state).has_lost_call = true;
    }

    /// Gives a step's answers, before those of a recording, and watches every request.
    pub(crate) fn answer_with(&self, answers: Vec<Answer>) -> Watch {
        let answers = Vec::from_iter(answers.into_iter().map(|it| (it, false)));
        self.watch(Purpose::Everything, (!answers.is_empty()).then_some(Script::Answers(answers)))
    }

    /// Fails every request after the next `spared`, and watches them all.
    pub(crate) fn fail_with(&self, fault: Fault, spared: usize) -> Watch {
        self.watch(
            Purpose::Everything,
            Some(Script::Fault { fault, spared, tries: HashMap::new() }),
        )
    }

    fn watch(&self, purpose: Purpose, script: Option<Script>) -> Watch {
        let state = &mut *lock(&self.launch.state);
        state.windows_opened += 1;
        state.windows.insert(state.windows_opened, Window { purpose, arrivals: Vec::new() });
        let has_script = script.map(|script| state.script = script).is_some();
        Watch { launch: self.launch.clone(), window: state.windows_opened, has_script }
    }
}

impl Watch {
    /// The requests so far, in the order in which they came.
    pub(crate) fn requests(&self) -> Vec<BackendRequest> {
        self.arrivals().iter().map(|it| lock(&it.summary).clone()).collect()
    }

    /// The time since the launch, as [`BackendRequest::at`] counts it.
    pub(crate) fn now(&self) -> Duration {
        self.launch.started.elapsed()
    }

    pub(super) fn arrivals(&self) -> Vec<Arc<Arrival>> {
        lock(&self.launch.state).windows[&self.window].arrivals.clone()
    }

    /// The requests of the step's answers that were never used.
    pub(crate) fn unused_answers(&self) -> Vec<String> {
        match &lock(&self.launch.state).script {
            Script::Answers(answers) if self.has_script => {
                answers.iter().filter(|it| !it.1).map(|it| it.0.request.to_string()).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let state = &mut *lock(&self.launch.state);
        state.windows.swap_remove(&self.window);
        if self.has_script {
            state.script = Script::Nothing;
        }
    }
}
