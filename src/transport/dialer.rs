//! Turns an endpoint into connections: launches what must be launched, and waits for it.

use std::net::SocketAddr;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reqwest::Client;
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::time::timeout;
use url::Url;

use super::http::{self as web, Credentials};
use super::process::Process;
use super::trace::{Direction, Trace};
use super::{Command, Endpoint, Placeholders, scratch};
use super::{HttpLink, Link, stand_in, stdio};
use crate::backend::StandIn;
use crate::deadline;
use crate::protocol::Transport;
use crate::record::{Exit, Failure, LaunchError};
use crate::sandbox::Ports;

/// What a run provides around a target.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub placeholders: Placeholders,
    pub credentials: Option<Arc<dyn Credentials>>,
    pub trace: Trace,
    /// mcpbench's own, which a sandboxed server may reach.
    pub listeners: Vec<SocketAddr>,
    /// The stand-in at `--upstream-address`.
    pub upstream: Option<StandIn>,
    /// How many `tools/call` requests have gone out, on any connection.
    pub calls_sent: Arc<AtomicU64>,
}

/// A launched HTTP server, which all connections share.
#[derive(Clone, Default)]
pub(super) struct Listening {
    launch: Arc<Mutex<Option<(Process, Url)>>>,
    /// It is true from the launch until the first HTTP response.
    pub is_starting: Arc<AtomicBool>,
}

impl Listening {
    /// How it ended, if it has, or does within a moment.
    pub(super) async fn exit(&self) -> Option<Exit> {
        let exit = async { Some(self.launch.lock().await.as_mut()?.0.exited().await) };
        timeout(Duration::from_millis(250), exit).await.ok()?
    }

    /// Waits until the server accepts connections. Gives false if it exits, or takes too long.
    pub(super) async fn accepts_within(&self, patience: Duration) -> bool {
        let mut launch = self.launch.lock().await;
        let Some((process, url)) = launch.as_mut() else { return false };
        let started = process.started;
        tokio::select! {
            biased;
            _ = process.exited() => false,
            () = wait_until_accepting(url, started) => true,
            () = tokio::time::sleep(deadline::clamp(patience)) => false,
        }
    }
}

#[derive(Default)]
pub struct Dialer {
    pub endpoint: Endpoint,
    pub surroundings: Surroundings,
    busy_in_a_row: Arc<AtomicU32>,
    client: OnceLock<Client>,
    listening: Listening,
    uses_sse: AtomicBool,
    pub scratch: scratch::Latest,
}

impl Dialer {
    pub fn new(endpoint: Endpoint, surroundings: Surroundings) -> Self {
        Self { endpoint, surroundings, ..Self::default() }
    }

    /// The same way of reaching a server, for a variation of its command.
    pub fn with_command(&self, command: Command) -> Self {
        let endpoint = Endpoint { command: Some(command), ..self.endpoint.clone() };
        Self { endpoint, client: self.client.clone(), ..self.with_new_sockets() }
    }

    /// The same server, without the sockets that are already open to it.
    pub fn with_new_sockets(&self) -> Self {
        let uses_sse = (self.transport() == Transport::Sse).into();
        Self { uses_sse, ..Self::new(self.endpoint.clone(), self.surroundings.clone()) }
    }

    /// The same running server, with another source of tokens.
    pub fn with_credentials(&self, credentials: Arc<dyn Credentials>) -> Self {
        let mut dialer = self.with_new_sockets();
        (dialer.client, dialer.listening) = (self.client.clone(), self.listening.clone());
        dialer.surroundings.credentials = Some(credentials);
        dialer
    }

    pub fn transport(&self) -> Transport {
        match self.endpoint.url {
            None => Transport::Stdio,
            Some(_) if self.uses_sse.load(Ordering::Relaxed) => Transport::Sse,
            Some(_) => Transport::StreamableHttp,
        }
    }

    pub fn calls_sent(&self) -> u64 {
        self.surroundings.calls_sent.load(Ordering::Relaxed)
    }

    pub fn use_sse(&self, on: bool) {
        self.uses_sse.store(on, Ordering::Relaxed);
    }

    /// A new process of a stdio server.
    pub async fn launch(&self) -> Result<Process, Failure> {
        let command = self.endpoint.command.as_ref().ok_or(LaunchError::NotFound(String::new()))?;
        let (placeholders, scratch) = self.placeholders()?;
        Ok(self.spawn(command, placeholders, scratch, None).await?)
    }

    /// Waits for the end of the launched HTTP server, or for ever if there is none.
    pub async fn wait(&self) -> Option<ExitStatus> {
        match &mut *self.listening.launch.lock().await {
            Some((process, _)) => process.wait().await,
            None => std::future::pending().await,
        }
    }

    /// A new process for stdio. For HTTP, a link to the server, which is launched if it is not running.
    pub async fn connect(&self) -> Result<Link, Failure> {
        let trace = self.surroundings.trace.for_new_connection();
        if self.endpoint.command.is_some() && self.endpoint.url.is_none() {
            return Ok(stdio::link(self.launch().await?, trace));
        }
        let url = self.url().await?;
        let (client, headers) = (self.client(&url)?, self.endpoint.header_map());
        // This moves a password in the URL into a Basic header.
        let model = client.post(url.clone()).headers(headers).build().map_err(web::failure)?;
        let mut link = HttpLink {
            client,
            ca_certs: self.endpoint.ca_certs.clone(),
            url,
            address: model.url().clone(),
            headers: model.headers().clone(),
            credentials: self.surroundings.credentials.clone(),
            busy_in_a_row: self.busy_in_a_row.clone(),
            server: self.listening.clone(),
            trace,
        };
        let mut stream = None;
        if self.transport() == Transport::Sse {
            let patience = self.endpoint.timeout;
            let mut opened = timeout(patience, link.open_stream()).await;
            if matches!(opened, Ok(Err(Failure::Network(_))))
                && link.is_starting()
                && link.listens_again(0, patience).await
            {
                opened = timeout(patience, link.open_stream()).await;
            }
            stream = Some(opened.map_err(|_| Failure::Silent(patience))??);
        }
        Ok(Link::Http(link.into(), stream))
    }

    /// Where the HTTP server listens, after launching it if it is ours and not running.
    pub async fn url(&self) -> Result<Url, Failure> {
        let template = self.endpoint.url.as_deref().unwrap_or_default();
        let parse = |text: &str| {
            Url::parse(text).map_err(|error| Failure::from(LaunchError::NotAUrl(error.to_string())))
        };
        let Some(command) = &self.endpoint.command else { return parse(template) };
        let mut listening = self.listening.launch.lock().await;
        if let Some((process, url)) = &mut *listening
            && timeout(Duration::ZERO, process.exited()).await.is_err()
        {
            return Ok(url.clone());
        }
        // A sandbox holds the address until it is stopped.
        if let Some((mut exited, _)) = listening.take() {
            exited.stop(Duration::ZERO).await;
        }
        let (placeholders, scratch) = self.placeholders()?;
        let url = parse(&placeholders.expand(template))?;
        if accepts(&url).await {
            return Err(LaunchError::AddressTaken(url.into()).into());
        }
        // Whatever takes time on our side is done before the clock starts.
        self.client(&url)?;
        if let Some(credentials) = &self.surroundings.credentials {
            credentials.prepare(&url).await;
        }
        let mut process = self.spawn(command, placeholders, scratch, Some(&url)).await?;
        process.drain_stdout();
        self.listening.is_starting.store(true, Ordering::Relaxed);
        let (process, _) = listening.insert((process, url.clone()));
        let patience = self.endpoint.timeout;
        let started = process.started;
        tokio::select! {
            () = wait_until_accepting(&url, started) => Ok(url),
            exit = process.exited() => Err(Failure::Exited(exit)),
            () = tokio::time::sleep(patience) => {
                process.stop(Duration::ZERO).await;
                Err(LaunchError::NotListening { url: url.to_string(), waited: patience }.into())
            }
        }
    }

    /// A way to the HTTP server as it runs now, with new sockets, which never launches it again.
    pub async fn attached(&self) -> Result<Self, Failure> {
        let url = self.url().await?;
        let client = web::client(&url, &self.endpoint.ca_certs)?.into();
        let endpoint = Endpoint { command: None, url: Some(url.into()), ..self.endpoint.clone() };
        Ok(Self { endpoint, listening: self.listening.clone(), client, ..self.with_new_sockets() })
    }

    /// The id and start of the launched HTTP server.
    pub async fn launched(&self) -> Option<(u32, Instant)> {
        self.read_process(|process| (process.pid, process.started)).await
    }

    /// Applies `read` to the launched HTTP server, if there is one.
    pub async fn read_process<T>(&self, read: fn(&Process) -> T) -> Option<T> {
        self.listening.launch.lock().await.as_ref().map(|(process, _)| read(process))
    }

    /// Stops the launched HTTP server. Gives whether SIGTERM was enough, and the end of its output.
    pub async fn stop(&self, grace: Duration) -> Option<(bool, String)> {
        let (mut process, _) = self.listening.launch.lock().await.take()?;
        let obeyed = process.stop(grace).await;
        let output = process.stderr().await;
        if !output.is_empty() {
            self.surroundings.trace.record(Direction::Stderr, output.as_bytes());
        }
        Some((obeyed, output))
    }

    /// The values for one launch, and the folder that must last as long as it does.
    fn placeholders(&self) -> Result<(Placeholders, Option<scratch::Folder>), LaunchError> {
        let mut placeholders = self.surroundings.placeholders.clone();
        let is_in_url = self.endpoint.url.as_ref().is_some_and(|url| url.contains("{port}"));
        if is_in_url || self.endpoint.mentions("{port}") {
            let with_port = placeholders.with_free_port();
            placeholders = with_port.map_err(|error| LaunchError::NoFreePort(error.to_string()))?;
        }
        if !self.endpoint.mentions(scratch::PLACEHOLDER) {
            return Ok((placeholders, None));
        }
        let folder =
            scratch::Folder::create().map_err(|error| LaunchError::NoScratch(error.to_string()))?;
        let path = folder.path().to_string_lossy().into_owned();
        self.scratch.set(&path);
        Ok((placeholders.with("scratch", path), Some(folder)))
    }

    /// `url` is where the server will listen.
    async fn spawn(
        &self,
        command: &Command,
        placeholders: Placeholders,
        scratch: Option<scratch::Folder>,
        url: Option<&Url>,
    ) -> Result<Process, LaunchError> {
        let served = url.and_then(|url| url.socket_addrs(|| None).ok()).unwrap_or_default();
        let provided = self.surroundings.listeners.clone();
        let ports = Ports { served, provided, ..Ports::default() };
        let mut process = match self.endpoint.backend.as_ref().filter(|it| it.is_in_use()) {
            Some(backend) => {
                let fixed = self.surroundings.upstream.as_ref();
                stand_in::spawn_behind(backend, fixed, command.clone(), placeholders, ports).await?
            }
            None => Process::spawn(command, &placeholders, &ports).await?,
        };
        process.folders.extend(scratch);
        Ok(process)
    }

    fn client(&self, url: &Url) -> Result<Client, Failure> {
        if let Some(client) = self.client.get() {
            return Ok(client.clone());
        }
        let client = web::client(url, &self.endpoint.ca_certs)?;
        Ok(self.client.get_or_init(|| client).clone())
    }
}

async fn accepts(url: &Url) -> bool {
    let addresses = url.socket_addrs(|| None).unwrap_or_default();
    let connected = timeout(Duration::from_secs(1), TcpStream::connect(&*addresses)).await;
    // A socket can connect to itself when its own port is the one being asked for.
    matches!(connected, Ok(Ok(stream)) if stream.local_addr().ok() != stream.peer_addr().ok())
}

async fn wait_until_accepting(url: &Url, started: Instant) {
    while !accepts(url).await {
        deadline::pause_between_polls(started).await;
    }
}
