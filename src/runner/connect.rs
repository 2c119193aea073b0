//! Reaches a server for one conversation, with one launch where the server allows it.

use std::sync::Arc;

use super::Target;
use super::cause::{self, Cause};
use crate::auth::{Announce, Authority, SetupError};
use crate::backend::StandIn;
use crate::caller::{Caller, FailedOpenings, Ledger, Session};
use crate::client::{Profile, Shutdown};
use crate::deadline;
use crate::protocol::{Revision, Transport};
use crate::record::{Probe, Request};
use crate::transport::trace::Trace;
use crate::transport::{Dialer, Surroundings};

const LISTEN: Probe = Probe::other("listen-for-questions");

/// The way to one target: its listeners, its tokens, its launches and the count of its calls.
pub(crate) struct Access {
    pub authority: Arc<Authority>,
    pub dialer: Dialer,
    pub ledger: Ledger,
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
        let mut surroundings = authority.surround(surroundings);
        surroundings.upstream = fixed_stand_in(target, &surroundings).await?;
        let dialer = Dialer::new(target.endpoint.clone(), surroundings);
        let ledger = Ledger::default();
        let steps = target.tests.iter().flat_map(|test| &test.steps).chain(&target.calls.script);
        steps.for_each(|step| ledger.allow(&step.call));
        Ok(Self { authority, dialer, ledger })
    }

    /// Opens a session at `wanted`, or else at the newest revision that the server speaks.
    pub(crate) async fn connect<'a>(
        &'a self,
        target: &'a Target,
        profile: &Profile,
        wanted: Option<Revision>,
    ) -> Result<Session<'a>, Cause> {
        self.connect_through(&self.dialer, target, profile, wanted).await
    }

    /// Like [`Self::connect`], where `dialer` may have a launch of its own.
    pub(crate) async fn connect_through<'a>(
        &'a self,
        dialer: &'a Dialer,
        target: &'a Target,
        profile: &Profile,
        wanted: Option<Revision>,
    ) -> Result<Session<'a>, Cause> {
        let caller = Caller::new(dialer, &self.authority, &target.calls, &self.ledger);
        let mut failed = FailedOpenings::default();
        if let Some(mut session) = caller.find(profile, wanted, &mut failed).await {
            listen_for_questions(&mut session, profile).await;
            return Ok(session);
        }
        let mut cause = cause::find(&failed.record, wanted, failed.dial_failure);
        cause::explain_refusal(&self.authority, &failed.record, &mut cause).await;
        let mut cause = cause.unwrap_or_else(|| Cause::plain("no connection could be made".into()));
        let stopped = dialer.stop(Shutdown::PROMPT.term_grace).await;
        cause.stderr = stopped.map_or(cause.stderr, |(_, output)| output);
        cause.explain_start(&dialer.endpoint);
        Err(cause)
    }

    /// Stops a launched HTTP server.
    pub(crate) async fn stop(&self) {
        self.dialer.stop(Shutdown::PROMPT.term_grace).await;
    }
}

/// The stand-in at `--upstream-address`.
async fn fixed_stand_in(
    target: &Target,
    surroundings: &Surroundings,
) -> Result<Option<StandIn>, SetupError> {
    let (Some(address), Some(backend)) = (target.auth.upstream_address, &target.endpoint.backend)
    else {
        return Ok(None);
    };
    if !address.ip().is_loopback() {
        return Err(SetupError::NotLoopback(address));
    }
    let listening = StandIn::listen(backend, Some(address), surroundings.listeners.clone()).await;
    listening.map(Some).map_err(|error| SetupError::Listen(address, error.to_string()))
}

/// Opens the GET stream, on which a legacy server may ask for what the client has declared.
pub(super) async fn listen_for_questions(session: &mut Session<'_>, profile: &Profile) {
    let may_be_asked = !profile.capabilities.is_empty() && !session.revision.is_modern();
    if may_be_asked && session.transport() == Transport::StreamableHttp {
        session.listen(Request::http(LISTEN, http::Method::GET)).await;
    }
}
