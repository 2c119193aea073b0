//! Reaches a server for one conversation, with one launch where the server allows it.

use std::sync::Arc;
use std::time::Duration;

use super::Target;
use super::cause::{self, Cause};
use crate::auth::{Announce, Authority, SetupError};
use crate::client::{Connection, Profile, Shutdown};
use crate::deadline;
use crate::protocol::{Revision, Transport};
use crate::record::{Failure, Probe, Record, Request};
use crate::transport::trace::Trace;
use crate::transport::{Dialer, Surroundings};

const LISTEN: Probe = Probe::other("listen-for-questions");
/// Some servers hold back the head of a stream until they have an event to send.
const STREAM_HEAD: Duration = Duration::from_secs(2);

/// The way to one target: its listeners, its tokens and its launches.
pub(crate) struct Access {
    pub authority: Arc<Authority>,
    pub dialer: Dialer,
}

/// The openings that have failed so far.
struct Tries<'a> {
    dialer: &'a Dialer,
    profile: &'a Profile,
    wanted: Option<Revision>,
    record: Record,
    dial_failure: Option<Failure>,
}

impl Access {
    pub(crate) async fn start(
        target: &Target,
        trace: &Trace,
        announce: Announce,
    ) -> Result<Self, SetupError> {
        deadline::start(target.max_time());
        let surroundings =
            Surroundings { trace: trace.for_target(&target.label()), ..Surroundings::default() };
        let authority = Authority::start(&target.auth, &target.endpoint, announce).await?;
        let dialer = Dialer::new(target.endpoint.clone(), authority.surround(surroundings));
        Ok(Self { authority, dialer })
    }

    /// An open connection at `wanted`, or else at the newest revision that the server speaks.
    pub(crate) async fn connect(
        &self,
        profile: &Profile,
        wanted: Option<Revision>,
    ) -> Result<Connection, Cause> {
        let (dialer, record) = (&self.dialer, Record::default());
        let mut tries = Tries { dialer, profile, wanted, record, dial_failure: None };
        if let Some(connection) = tries.run().await {
            self.listen(&connection).await;
            return Ok(connection);
        }
        let mut cause = cause::find(&tries.record, wanted, tries.dial_failure);
        cause::explain_refusal(&self.authority, &tries.record, &mut cause).await;
        let mut cause = cause.unwrap_or_else(|| Cause::plain("no connection could be made".into()));
        cause.stderr = self.stop().await.unwrap_or(cause.stderr);
        super::describe_sandbox::advise(&dialer.endpoint, &mut cause);
        Err(cause)
    }

    /// Opens the GET stream, on which a legacy server may ask for what the client has declared.
    pub(crate) async fn listen(&self, connection: &Connection) {
        let may_be_asked = !connection.profile().capabilities.is_empty();
        if may_be_asked
            && !connection.revision().is_modern()
            && self.dialer.transport() == Transport::StreamableHttp
        {
            let get = Request { stays_open: true, ..Request::http(LISTEN, http::Method::GET) };
            connection.send(get.within(STREAM_HEAD)).await;
        }
    }

    /// Stops a launched HTTP server, and gives the end of its output.
    pub(crate) async fn stop(&self) -> Option<String> {
        Some(self.dialer.stop(Shutdown::PROMPT.term_grace).await?.1)
    }
}

impl Tries<'_> {
    async fn run(&mut self) -> Option<Connection> {
        let first = match self.wanted {
            Some(wanted) => wanted,
            None if self.dialer.transport() == Transport::Stdio => {
                let connection = self.dial(Revision::NEWEST).await?;
                let Err(next) = connection.open_either_era().await else { return Some(connection) };
                self.discard(connection).await;
                next?
            }
            None => match self.open(Revision::NEWEST).await {
                Some(connection) => return Some(connection),
                None if self.dial_failure.is_some() => return None,
                None => Revision::NEWEST_LEGACY,
            },
        };
        let mut opened = self.open(first).await;
        if opened.is_none() && !first.is_modern() && self.turns_out_to_be_sse().await {
            opened = self.open(first).await;
        }
        // A server should offer a revision of its own, but some refuse all others.
        for older in Revision::ALL.into_iter().rev().filter(|it| *it < first) {
            let last = self.record.transcripts.last().and_then(|it| it.opening());
            let was_refused = last.is_some_and(|x| x.error().is_some() && !x.was_turned_away());
            if opened.is_none() && self.wanted.is_none() && was_refused {
                opened = self.open(older).await;
            }
        }
        opened
    }

    async fn dial(&mut self, revision: Revision) -> Option<Connection> {
        let dialed = Connection::dial_as(self.profile.clone(), self.dialer, revision).await;
        dialed.map_err(|failure| _ = self.dial_failure.get_or_insert(failure)).ok()
    }

    async fn open(&mut self, revision: Revision) -> Option<Connection> {
        let connection = self.dial(revision).await?;
        if connection.open().await.is_ok() {
            if self.wanted.is_none_or(|wanted| wanted == connection.revision()) {
                return Some(connection);
            }
            self.record.revisions.push(connection.revision());
        }
        self.discard(connection).await;
        None
    }

    async fn discard(&mut self, connection: Connection) {
        self.record.transcripts.push(connection.close(Shutdown::PROMPT).await);
    }

    async fn turns_out_to_be_sse(&mut self) -> bool {
        let is_sse = falls_back_on_sse(self.dialer, was_refused_as_by_sse(&self.record)).await;
        if is_sse {
            self.record.transcripts.clear();
        }
        is_sse
    }
}

/// Whether Streamable HTTP was refused as servers of HTTP+SSE do.
pub(super) fn was_refused_as_by_sse(record: &Record) -> bool {
    record.transcripts.iter().filter_map(|transcript| transcript.opening()).any(|x| {
        x.method() == "initialize"
            && x.result().is_none()
            && matches!(x.status(), Some(400 | 404 | 405))
    })
}

/// After such a refusal, sets the dialer to HTTP+SSE if the server opens that transport's stream.
pub(super) async fn falls_back_on_sse(dialer: &Dialer, was_refused: bool) -> bool {
    if !was_refused || dialer.transport() == Transport::Sse {
        return false;
    }
    dialer.use_sse(true);
    let is_sse = dialer.connect().await.is_ok();
    dialer.use_sse(is_sse);
    is_sse
}
