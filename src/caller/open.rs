//! Opens sessions: at one revision, at the newest that a server speaks, or in both eras.

use std::time::{Duration, Instant};

use futures::future::join;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Caller, Session};
use crate::auth::Grant;
use crate::client::{Connection, Profile, Shutdown};
use crate::deadline;
use crate::protocol::{Revision, Transport, json};
use crate::record::{Exchange, Failure, NetworkError, Omission, Probe, ProbeSet, Record, Request};

/// How long an opening is waited for if the server may ignore it, as legacy servers ignore
/// `server/discover`.
pub(crate) const LEAST_GRACE: Duration = Duration::from_secs(3);
const RELAUNCHES: usize = 8;

/// What came of the openings that gave no session.
#[derive(Default)]
pub(crate) struct FailedOpenings {
    pub record: Record,
    /// The first failure to connect at all.
    pub dial_failure: Option<Failure>,
}

/// Runs `work` with a token that is cancelled at `end`.
pub(crate) async fn giving_up_at<T>(
    end: impl Future<Output = ()>,
    work: impl AsyncFnOnce(&CancellationToken) -> T,
) -> T {
    let give_up = CancellationToken::new();
    let lose_patience = async {
        end.await;
        give_up.cancel();
        std::future::pending().await
    };
    tokio::select! { done = work(&give_up) => done, never = lose_patience => never }
}

pub(super) fn out_of_time_or(reason: Omission) -> Omission {
    if deadline::has_passed() { Omission::OutOfTime } else { reason }
}

impl<'a> Caller<'a> {
    /// Connects without sending anything. On stdio this launches the server.
    pub async fn dial(self, profile: Profile, revision: Revision) -> Result<Session<'a>, Failure> {
        Ok(Session::new(self, Connection::dial_as(profile, self.dialer, revision).await?))
    }

    /// Opens a session on a new launch, if mcpbench launches the server. In a sandbox the launch
    /// also has a new layer.
    pub async fn fresh(self, scenario: ProbeSet, revision: Revision) -> Option<Session<'a>> {
        // A new port would need a new login.
        if self.authority.settings.grant != Some(Grant::AuthorizationCode) {
            self.stop_server().await;
        }
        let failed = &mut FailedOpenings::default();
        let mut session = self.open_at(&Profile::default(), revision, true, failed).await?;
        session.scenario = scenario.id();
        Some(session)
    }

    /// Opens a session at `wanted`, or else at the newest revision that the server speaks. It
    /// takes one launch where the server allows that.
    pub(crate) async fn find(
        self,
        profile: &Profile,
        wanted: Option<Revision>,
        failed: &mut FailedOpenings,
    ) -> Option<Session<'a>> {
        let first = match wanted {
            Some(wanted) => wanted,
            None if self.transport() == Transport::Stdio => {
                let mut session =
                    failed.note(self.dial(profile.clone(), Revision::NEWEST).await)?;
                let Err(next) = session.open_either_era().await else { return Some(session) };
                failed.record.append(session.finish().await);
                next?
            }
            None => match self.open_at(profile, Revision::NEWEST, false, failed).await {
                None if failed.dial_failure.is_none() => Revision::NEWEST_LEGACY,
                opened => return opened,
            },
        };
        let mut opened = self.open_at(profile, first, wanted.is_some(), failed).await;
        if opened.is_none() && self.falls_back_on_sse(&failed.record).await {
            failed.record.transcripts.clear();
            opened = self.open_at(profile, first, wanted.is_some(), failed).await;
        }
        // A server should offer a revision of its own, but some refuse all others.
        for older in Revision::ALL.into_iter().rev().filter(|it| *it < first) {
            let last = failed.record.transcripts.last().and_then(|it| it.opening());
            let was_refused = last.is_some_and(|x| x.error().is_some() && !x.was_turned_away());
            if opened.is_none() && wanted.is_none() && was_refused {
                opened = self.open_at(profile, older, false, failed).await;
            }
        }
        opened
    }

    /// Opens each era with `open`, on a connection of its own, since some servers lock onto the
    /// first era that they see. Once one has answered, the other gets only a short grace.
    pub(crate) async fn open_both_eras(
        self,
        legacy: Revision,
        open: impl AsyncFn(Revision, &CancellationToken) -> Option<Session<'a>>,
    ) -> Vec<Session<'a>> {
        let (answered, started) = (CancellationToken::new(), Instant::now());
        let end_of_grace = async {
            answered.cancelled().await;
            sleep(LEAST_GRACE.max(2 * started.elapsed())).await;
        };
        let (modern, legacy) = giving_up_at(end_of_grace, async |give_up| {
            let open = async |it| open(it, give_up).await.inspect(|_| answered.cancel());
            // Two launchers that install the same package at once can break each other.
            if self.dialer.endpoint.command.as_ref().is_some_and(|it| it.may_install()) {
                let legacy = open(legacy).await;
                (open(Revision::NEWEST).await, legacy)
            } else {
                join(open(Revision::NEWEST), open(legacy)).await
            }
        })
        .await;
        modern.into_iter().chain(legacy).collect()
    }

    /// Switches to HTTP+SSE if the server refused `initialize` as that transport's servers do,
    /// and opens that transport's stream.
    pub(crate) fn falls_back_on_sse(self, record: &Record) -> impl Future<Output = bool> + use<'a> {
        let was_refused = record.exchanges().any(|x| {
            x.method() == "initialize"
                && x.result().is_none()
                && matches!(x.status(), Some(400 | 404 | 405))
        });
        async move {
            if !was_refused || self.transport() == Transport::Sse {
                return false;
            }
            self.dialer.use_sse(true);
            // Such an endpoint is that transport's own fault, which the next connection then shows.
            let is_sse = matches!(
                self.dialer.connect().await,
                Ok(_) | Err(Failure::Network(NetworkError::ForeignEndpoint))
            );
            self.dialer.use_sse(is_sse);
            is_sse
        }
    }

    /// Unless `is_exact`, it also takes another revision that the server offers.
    async fn open_at(
        self,
        profile: &Profile,
        revision: Revision,
        is_exact: bool,
        failed: &mut FailedOpenings,
    ) -> Option<Session<'a>> {
        let mut session = failed.note(self.dial(profile.clone(), revision).await)?;
        if session.open(None).await.is_ok() {
            if !is_exact || session.revision == revision {
                return Some(session);
            }
            failed.record.revisions.push(session.revision);
        }
        failed.record.append(session.finish().await);
        None
    }
}

impl FailedOpenings {
    fn note<T>(&mut self, dialed: Result<T, Failure>) -> Option<T> {
        dialed.map_err(|failure| _ = self.dial_failure.get_or_insert(failure)).ok()
    }
}

impl<'a> Session<'a> {
    /// Sends the usual opening of the revision. `Err` is the one to which the server did not agree.
    pub async fn open(&mut self, give_up: Option<&CancellationToken>) -> Result<(), Box<Exchange>> {
        let opened = self.dialed().open_unless(give_up).await;
        self.note_opening();
        opened.map(drop)
    }

    /// Sends an opening that is itself a probe. A legacy one asks for `version`.
    pub async fn open_as(&mut self, probe: Probe, version: &str) -> bool {
        let connection = self.dialed();
        let is_open = match self.revision.is_modern() {
            true => {
                connection.send(Request::bare(probe, "server/discover")).await.result().is_some()
            }
            false => connection.initialize(probe, version, None).await.is_ok(),
        };
        connection.set_established(is_open);
        self.note_opening();
        is_open
    }

    /// Connects another client for the current scenario, which knows the same tools.
    pub async fn dial_beside(&self, profile: Profile) -> Option<Self> {
        let other = self.dial(profile, self.revision).await.ok()?;
        Some(Self { scenario: self.scenario, tools: self.tools.clone(), ..other })
    }

    /// Goes on as another client on a new connection, if the server takes one beside this.
    pub(crate) async fn reopen_as(&mut self, profile: &Profile) -> bool {
        let failed = &mut FailedOpenings::default();
        let Some(opened) = self.open_at(profile, self.revision, true, failed).await else {
            return false;
        };
        self.close(Shutdown::PROMPT).await;
        self.connection = opened.connection;
        true
    }

    /// Lets a modern session go straight to its requests.
    pub fn skip_opening(&self) {
        self.dialed().skip_opening();
    }

    /// Tries the newest revision and then `initialize` in one process, as the specification has a
    /// client do. `Err` is the revision to try in a new process, if that could help.
    async fn open_either_era(&mut self) -> Result<(), Option<Revision>> {
        let opened = giving_up_at(sleep(LEAST_GRACE), async |it| self.open(Some(it)).await).await;
        let Err(discovery) = opened else { return Ok(()) };
        if self.is_broken() {
            return Err(Some(Revision::NEWEST_LEGACY));
        }
        self.dialed().set_revision(Revision::NEWEST_LEGACY);
        let opened = self.open(None).await;
        let discovery = self.dialed().refresh(*discovery);
        let claimed = json::items(&discovery.result().unwrap_or_default()["supportedVersions"]);
        let was_only_slow = claimed.iter().any(|it| it == Revision::NEWEST.as_str());
        match opened {
            // It has kept to the era of the first request, so this process will do.
            Err(opening) if was_only_slow && opening.error().is_some() => {
                self.dialed().set_revision(Revision::NEWEST);
                self.open(None).await.or(Err(Some(Revision::NEWEST)))
            }
            _ if was_only_slow => Err(Some(Revision::NEWEST)),
            Ok(()) => Ok(()),
            Err(opening) if opening.is_silent() => Err(None),
            Err(_) => Err(Some(Revision::NEWEST_LEGACY)),
        }
    }

    /// Hands the process of a sound and idle connection to a new session, which is not yet open.
    pub(crate) async fn start_over(
        &mut self,
        profile: Profile,
        revision: Revision,
    ) -> Option<Self> {
        let connection =
            self.connection.as_mut().filter(|it| !it.is_broken() && !it.owes_a_reply())?;
        self.record.transcripts.push(connection.start_over(profile, revision).await?);
        Some(Self::new(self.caller, self.connection.take()?))
    }

    /// Gives the connection. A session that reconnects first replaces a broken one.
    pub(super) async fn connect(&mut self) -> Result<&Connection, Omission> {
        if self.reconnects && deadline::has_passed() {
            return Err(Omission::OutOfTime);
        }
        if let Some(broken) =
            self.connection.as_ref().filter(|it| self.reconnects && it.is_broken())
        {
            let (profile, mut failed) = (broken.profile().clone(), FailedOpenings::default());
            self.close(Shutdown::PROMPT).await;
            if self.record.transcripts.len() <= RELAUNCHES {
                let opened =
                    Box::pin(self.open_at(&profile, self.revision, true, &mut failed)).await;
                self.connection = opened.and_then(|session| session.connection);
                self.record.transcripts.extend(failed.record.transcripts);
            }
        }
        let connection =
            self.connection.as_ref().ok_or_else(|| out_of_time_or(Omission::ServerLost))?;
        connection.set_scenario(self.scenario);
        Ok(connection)
    }

    /// The connection of a session that is being opened.
    fn dialed(&self) -> &Connection {
        let connection = self.connection.as_ref().expect("a session is opened before it is used");
        connection.set_scenario(self.scenario);
        connection
    }

    fn note_opening(&mut self) {
        (self.revision, self.opening) = (self.dialed().revision(), self.dialed().opening());
        self.barrier_method =
            if self.revision.is_modern() { "server/discover" } else { "tools/list" };
    }
}
