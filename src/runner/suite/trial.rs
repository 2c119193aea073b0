//! Makes one test: opens its connection, goes through its steps, and has the rules judge them.

use std::sync::Arc;
use std::time::Instant;

use super::steps::Steps;
use super::{Suite, Tested, UNREACHED, failure, reason_to_skip, schedule};
use crate::caller::{Caller, Session};
use crate::client::{Profile, Shutdown};
use crate::limits::Limit;
use crate::model::{Outcome, TestFailure, TestResult};
use crate::protocol::{Revision, Transport};
use crate::record::{Failure, NoMessage};
use crate::runner::Cause;
use crate::runner::connect::listen_for_questions;
use crate::runner::verdicts::Verdicts;
use crate::scenario::test_case::{Scripted, TestCase};
use crate::transport::Dialer;
use crate::{deadline, text};

pub(super) struct Trial<'a> {
    pub suite: &'a Suite<'a>,
    pub test: &'a TestCase,
    /// The test's own, if it has a launch to itself.
    pub dialer: &'a Dialer,
    pub tested: Tested,
}

enum NotOpened {
    /// The server answered the opening itself with this HTTP status.
    Refused(u16),
    Failed(Cause),
}

pub(super) async fn run(suite: &Suite<'_>, test: &TestCase) -> Tested {
    let shared = &suite.access.dialer;
    let command = schedule::own_command(suite.target, test);
    let mut own = command.map(|command| shared.with_command(command));
    if let Some(backend) = own.as_mut().and_then(|it| it.endpoint.backend.as_mut()) {
        backend.intercepts |= test.needs_stand_in();
    }
    if own.is_some() {
        // The server that other tests share may hold the port, or a lock on its files.
        suite.access.stop().await;
    }
    let dialer = own.as_ref().unwrap_or(shared);
    let mut trial = Trial { suite, test, dialer, tested: Tested::default() };
    let result = trial.result().await;
    if let Some(own) = &own {
        shared.use_sse(own.transport() == Transport::Sse);
        own.stop(Shutdown::PROMPT.term_grace).await;
    }
    Tested { results: vec![result], ..trial.tested }
}

impl<'a> Trial<'a> {
    async fn result(&mut self) -> TestResult {
        let (suite, test) = (self.suite, self.test);
        let result = |outcome| TestResult {
            name: test.name.clone(),
            outcome,
            ms: None,
            reason: None,
            failure: None,
        };
        let skipped =
            |reason: &str| TestResult { reason: Some(reason.into()), ..result(Outcome::Skip) };
        if let Some(reason) = reason_to_skip(test, suite.target) {
            return skipped(reason);
        }
        let started = Instant::now();
        let is_possible = !suite.is_unreachable() && !deadline::has_passed();
        let failure = if is_possible { self.make().await.err() } else { None };
        match failure {
            _ if suite.is_unreachable() => skipped(UNREACHED),
            None if is_possible => {
                TestResult { ms: Some(text::to_ms(started.elapsed())), ..result(Outcome::Pass) }
            }
            Some(failure) if !deadline::has_passed() => TestResult {
                ms: Some(text::to_ms(started.elapsed())),
                failure: Some(*failure),
                ..result(Outcome::Fail)
            },
            _ => skipped(&Limit::Time.to_string()),
        }
    }

    async fn make(&mut self) -> Result<(), Box<TestFailure>> {
        let test = self.test;
        let answers = Arc::new(Scripted::new(test, self.dialer.scratch.clone()));
        let profile =
            Profile { capabilities: test.capabilities(), responder: Some(answers.clone()) };
        let mut with_scopes = None;
        match self.open(&profile, &mut with_scopes).await {
            Ok(session) => self.converse(session, &answers).await,
            Err(NotOpened::Refused(status)) => failure::of_refused_opening(test, status),
            Err(NotOpened::Failed(cause)) => Err(failure::before_the_first_step(&cause).into()),
        }
    }

    async fn converse(
        &mut self,
        mut session: Session<'_>,
        answers: &Scripted,
    ) -> Result<(), Box<TestFailure>> {
        let (Suite { target, awaits_exit, .. }, test) = (self.suite, self.test);
        let stand_in = session.stand_in();
        stand_in.iter().for_each(|it| it.start_over(Some(&test.name)));
        let mut steps = Steps::new(&mut session, test, answers, self).await;
        let done = steps.make_all(self).await;
        let Steps { ends, pending, .. } = steps;
        stand_in.iter().for_each(|it| it.start_over(None));
        session.shutdown = if awaits_exit.get() { Shutdown::POLITE } else { Shutdown::PROMPT };
        let mut record = session.finish_alone().await;
        // A server that ignores the end of its input is waited for only once.
        let mut endings = record.transcripts.iter().flat_map(|it| &it.ending);
        awaits_exit.set(awaits_exit.get() && endings.all(|it| it.exit_after.is_some()));
        let mut verdicts = Verdicts::of_conversation(target, &mut record);
        let command = ["mcpbench", "test", &format!("--filter={}", test.name)].map(String::from);
        verdicts.reproduce_by(&command, target);
        let breaches = verdicts.breaches(target);
        self.tested.verdicts = verdicts;
        done?;
        failure::of_breaches(test, &breaches, &record, &ends)?;
        self.tested.snapshots = pending;
        Ok(())
    }

    /// `with_scopes` holds the dialer of a test that has a token of its own.
    async fn open<'s>(
        &self,
        profile: &Profile,
        with_scopes: &'s mut Option<Dialer>,
    ) -> Result<Session<'s>, NotOpened>
    where
        'a: 's,
    {
        let (suite, dialer) = (self.suite, self.dialer);
        let Some(scopes) = &self.test.scopes else {
            let opened = suite.connect(dialer, profile).await;
            let is_plain = profile.capabilities.is_empty() && !self.test.changes_the_launch();
            match &opened {
                Err(_) if suite.reached.get().is_some() => {}
                Err(cause) if is_plain => _ = suite.reached.set(Err(cause.clone())),
                Err(_) => _ = self.find_revision().await,
                Ok(_) => {}
            }
            return opened.map_err(NotOpened::Failed);
        };
        let plain = |text: String| NotOpened::Failed(Cause::plain(text));
        let revision = self.find_revision().await.map_err(NotOpened::Failed)?;
        let authority = &suite.access.authority;
        let url = dialer.url().await.map_err(|failure| plain(failure.to_string()))?;
        let token = authority.limited_to(scopes, &url).await.map_err(|it| plain(it.to_string()))?;
        let dialer = with_scopes.insert(dialer.with_credentials(token));
        let caller = Caller::new(dialer, authority, &suite.target.calls, &suite.access.ledger);
        let mut session =
            caller.dial(profile.clone(), revision).await.map_err(|failure| match failure {
                Failure::NoMessage(NoMessage::Denied(status)) => {
                    NotOpened::Refused(status.as_u16())
                }
                failure => plain(failure.to_string()),
            })?;
        match session.open(None).await {
            Ok(()) => {
                listen_for_questions(&mut session, profile).await;
                Ok(session)
            }
            Err(opening) => Err(match opening.head().filter(|head| head.is_denied()) {
                Some(head) => NotOpened::Refused(head.status.as_u16()),
                None => plain(opening.trouble()),
            }),
        }
    }

    /// Asks as the plain client, with the usual token and variables. A server that refuses that
    /// cannot be reached.
    async fn find_revision(&self) -> Result<Revision, Cause> {
        let suite = self.suite;
        if let Some(revision) = suite.revision() {
            return Ok(revision);
        }
        let has_variables = self.test.changes_the_launch();
        let dialer = if has_variables { &suite.access.dialer } else { self.dialer };
        let session = suite.connect(dialer, &Profile::default()).await;
        let session = session.inspect_err(|cause| _ = suite.reached.set(Err(cause.clone())))?;
        let revision = session.revision;
        session.finish().await;
        if has_variables {
            suite.access.stop().await;
        }
        Ok(revision)
    }
}
