//! The stand-in for the HTTP API behind a server.
//!
//! ```text
//!             ┌ {upstream} as its base URL ───────┐               ┌ a step's answers, or a fault
//! the server ─┼ proxy variables ──────────────────┼→ wire → launch ┼ a recording
//!             └ the sandbox's names and ports ────┘        │      ├ the real backend → recorder
//!                                                       journal   └ else a reset
//! ```
//!
//! A [`Backend`] belongs to a target. Each launch gets a [`StandIn`] of its own, so that launches
//! that run side by side share neither their place in a recording nor the blame for a request.

mod certificates;
mod credentials;
mod dns;
mod expect;
mod har;
mod journal;
mod launch;
mod matching;
mod message;
mod recorder;
mod replay;
mod script;
mod scrub;
mod settings;
mod stand_in;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;

use url::Url;

pub(crate) use self::certificates::authority_certificate;
use self::credentials::Credentials;
pub(crate) use self::expect::{ExpectedRequest, OtherRequests};
use self::journal::Journal;
pub(crate) use self::message::{Reply, decompressed};
use self::recorder::Recorder;
pub(crate) use self::recorder::{NotRecorded, Sender, take_recordings};
pub use self::replay::Recording;
pub(crate) use self::script::{Answer, PatternSyntax, Reaction};
pub(crate) use self::settings::{AllowedHost, Settings, SettingsError};
pub(crate) use self::stand_in::{StandIn, Watch};
use crate::model::{self, BackendMode};
use crate::record::auth;
use crate::record::backend::BackendRequest;

/// What stands in for one target's backend. Its copies share one journal.
#[derive(Clone)]
pub struct Backend {
    /// Whether the stand-in takes the server's requests to any host.
    pub intercepts: bool,
    pub has_upstream: bool,
    /// The ports that it listens on in a sandbox.
    pub ports: Vec<u16>,
    source: Source,
    /// What `{upstream}` stands for.
    url: Option<Url>,
    /// The only hosts that requests are passed on to. Absent outside the sandbox.
    allowed_hosts: Option<Vec<AllowedHost>>,
    send: Sender,
    journal: Arc<Journal>,
    credentials: Arc<Credentials>,
}

/// Where answers come from, when no test or fault gives one.
#[derive(Clone)]
enum Source {
    Nothing,
    Recording(Arc<Recording>),
    Recorder(Arc<Recorder>),
}

impl std::fmt::Debug for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Backend").field(&self.mode()).finish()
    }
}

impl Backend {
    /// Reads the recording, so that a wrong file is refused before anything is launched.
    pub(crate) fn new(settings: &Settings, send: Sender) -> Result<Self, SettingsError> {
        settings.check()?;
        let (mut url, mut ports) = (settings.backend_url.cloned(), settings.ports([]));
        let source = match (settings.replay, settings.record) {
            (Some(path), _) => {
                let recording = Recording::read(path)?;
                url = url.or(recording.backend_url.clone());
                ports = settings.ports(recording.urls());
                Source::Recording(recording.into())
            }
            (_, Some(path)) => Source::Recorder(Recorder::start(path, url.clone())?),
            _ => Source::Nothing,
        };
        Ok(Self {
            intercepts: settings.is_sandboxed || !matches!(source, Source::Nothing),
            has_upstream: settings.has_upstream,
            allowed_hosts: settings.is_sandboxed.then(|| settings.allowed_hosts.into()),
            journal: Arc::default(),
            credentials: Arc::default(),
            ports,
            source,
            url,
            send,
        })
    }

    /// Whether a launch gets a stand-in at all.
    pub(crate) fn is_in_use(&self) -> bool {
        self.intercepts || self.has_upstream
    }

    pub(crate) fn mode(&self) -> BackendMode {
        match self.source {
            Source::Nothing => BackendMode::Down,
            Source::Recording(_) => BackendMode::Replayed,
            Source::Recorder(_) => BackendMode::Recorded,
        }
    }

    /// What `{upstream}` is for a stand-in at `address`. It keeps the path of the URL that it stands
    /// for, so that the backend's own links still fit.
    pub(crate) fn upstream_at(&self, address: SocketAddr) -> String {
        let path = self.url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
        format!("http://{address}{path}")
    }

    /// Whether a launch without the stand-in would miss an answer, or reach the real backend.
    pub(crate) fn is_needed_to_start(&self) -> bool {
        self.mode() != BackendMode::Down && self.journal.has_requests_at_start()
    }

    /// The requests that came at a start or between calls, each endpoint once.
    pub(crate) fn outside_calls(&self) -> Vec<BackendRequest> {
        self.journal.outside_calls()
    }

    pub(crate) fn describe(&self) -> model::Backend {
        self.journal.describe(self.mode())
    }

    /// From now on, notes where this token of the client's arrives.
    pub(crate) fn watch_for(&self, token: &str) {
        self.credentials.watch_for(token);
    }

    /// Absent if no request of the server's could have come to the stand-in.
    pub(crate) fn passthrough(&self) -> Option<auth::Backend> {
        self.is_in_use().then(|| self.credentials.passthrough())
    }

    fn recording(&self) -> Option<&Recording> {
        if let Source::Recording(recording) = &self.source { Some(recording) } else { None }
    }

    fn upstream_origin(&self) -> Option<String> {
        self.url.as_ref().map(|url| url.origin().ascii_serialization())
    }

    fn may_reach(&self, url: &Url) -> bool {
        let allowed = self.allowed_hosts.as_ref();
        allowed.is_none_or(|hosts| hosts.iter().any(|host| host.allows(url, &self.ports)))
    }
}
