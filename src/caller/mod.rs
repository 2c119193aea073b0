//! The one way to a server for scenarios, tests and commands.
//!
//! ```text
//! Caller ── dial, find ──→ Session ── admit: consent, budget ──→ Connection
//! ```
//!
//! The dialer and the connection are private to this module. Its users hold only a
//! [`Session`], which shows every request to the consent check before it sends it.

mod answered;
mod budget;
mod call;
mod consent;
pub(crate) mod expect;
mod make_step;
mod open;
pub(crate) mod query;
mod repeater;
mod requests;
mod session;
mod settings;
mod spare;
pub(crate) mod step;
pub(crate) mod step_backend;
#[cfg(test)]
mod tests;
mod tool_filter;
mod unanswered;

use std::time::Duration;

use url::Url;

use crate::auth::Authority;
use crate::backend::Backend;
use crate::model::CallPolicy;
use crate::protocol::Transport;
use crate::record::Failure;
use crate::sandbox::Sandbox;
use crate::transport::{Command, Dialer, Link};
pub(crate) use answered::{AnsweredCall, wanted_a_capability};
pub(crate) use budget::Share;
pub(crate) use call::{Action, Call};
pub use consent::Ledger;
pub(crate) use consent::{NO_SUCH_NAME, veto};
pub(crate) use make_step::StepNotMade;
pub(crate) use open::{FailedOpenings, LEAST_GRACE, giving_up_at};
pub(crate) use repeater::{NotOpened, Repeater, RepeaterSource};
pub(crate) use session::Session;
pub(crate) use settings::CallSettings;
pub use settings::Calls;
pub(crate) use step::Step;
pub(crate) use tool_filter::ToolFilter;

/// Opens sessions with one target. A copy can have less consent than its original, never more.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub calls: &'a Calls,
    pub authority: &'a Authority,
    policy: CallPolicy,
    dialer: &'a Dialer,
    ledger: &'a Ledger,
}

impl<'a> Caller<'a> {
    pub fn new(
        dialer: &'a Dialer,
        authority: &'a Authority,
        calls: &'a Calls,
        ledger: &'a Ledger,
    ) -> Self {
        Self { calls, authority, policy: calls.policy, dialer, ledger }
    }

    /// The same caller with other settings, and the stricter of the two policies.
    pub fn with(self, calls: &'a Calls) -> Self {
        Self { calls, ..self.at_most(calls.policy) }
    }

    pub fn at_most(self, policy: CallPolicy) -> Self {
        let is_stricter = policy == CallPolicy::None || self.policy == CallPolicy::All;
        Self { policy: if is_stricter { policy } else { self.policy }, ..self }
    }

    pub fn may_call(&self) -> bool {
        self.policy != CallPolicy::None
    }

    pub fn transport(&self) -> Transport {
        self.dialer.transport()
    }

    /// How long a request may take, unless it is a call.
    pub fn timeout(&self) -> Duration {
        self.dialer.endpoint.timeout
    }

    /// Whether mcpbench launches the server, so that nobody else uses it.
    pub fn launches_server(&self) -> bool {
        self.dialer.endpoint.command.is_some()
    }

    pub(crate) fn command(&self) -> Option<&'a Command> {
        self.dialer.endpoint.command.as_ref()
    }

    /// A way to launch a variation of the server's command, for [`Self::through`].
    pub(crate) fn dialer_for(&self, command: Command) -> Dialer {
        self.dialer.with_command(command)
    }

    /// The same consent and budget, for another launch of the same server.
    pub(crate) fn through(self, dialer: &'a Dialer) -> Self {
        Self { dialer, ..self }
    }

    /// `None` also for a sandbox that records, since its calls reach the real backend.
    pub fn sandbox(&self) -> Option<&'a Sandbox> {
        self.dialer.endpoint.sandbox().filter(|_| self.calls.is_sandboxed)
    }

    pub fn backend(&self) -> Option<&'a Backend> {
        self.dialer.endpoint.backend.as_ref()
    }

    /// Where the HTTP server listens. This launches it if necessary.
    pub async fn url(&self) -> Result<Url, Failure> {
        self.dialer.url().await
    }

    pub async fn sends_token(&self) -> bool {
        let link = self.dialer.connect().await;
        matches!(link, Ok(Link::Http(link, _)) if link.authorization().is_some())
    }

    /// Kills a launched HTTP server, and gives the end of its output.
    pub async fn stop_server(&self) -> Option<String> {
        self.stop_server_after(Duration::ZERO).await
    }

    /// Like [`Self::stop_server`], but first gives the server `grace` to obey SIGTERM.
    pub(crate) async fn stop_server_after(&self, grace: Duration) -> Option<String> {
        Some(self.dialer.stop(grace).await?.1)
    }
}
