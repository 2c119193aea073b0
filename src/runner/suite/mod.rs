//! Runs the user's own tests, each on a new connection, and has the rules judge what passed.

mod failure;
mod snapshot;
mod steps;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

pub(crate) use self::snapshot::Snapshots;
use self::steps::Steps;
use super::connect::listen_for_questions;
use super::verdicts::Verdicts;
use super::{Access, Cause, Target, describe, describe_sandbox};
use crate::caller::{Caller, Session, Step};
use crate::client::{Profile, Shutdown};
use crate::limits::Limit;
use crate::model::{Call, Exercised, Outcome, TargetReport, TestFailure, TestResult};
use crate::progress::Progress;
use crate::protocol::Revision;
use crate::record::{Failure, NoMessage};
use crate::scenario::test_case::{Scripted, TestCase};
use crate::transport::{Dialer, scratch};
use crate::{deadline, secrets, text};

/// What came of one target's tests.
#[derive(Default)]
pub(crate) struct Tested {
    results: Vec<TestResult>,
    calls: Vec<Call>,
    verdicts: Verdicts,
    warnings: Vec<String>,
    greeting: Value,
    revision: Option<Revision>,
    /// The names of the tools that any test was offered.
    listed: HashSet<String>,
    /// Why the server could not be reached at all.
    cause: Option<Cause>,
}

/// What an audit wants of the tests. `mcpbench test` saves the time for it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras {
    /// Whether to count the tokens of every result.
    pub weighs: bool,
    /// Whether to let a stdio server exit by itself, which brings out what its handlers printed.
    pub awaits_exit: bool,
}

struct Suite<'a> {
    access: &'a Access,
    target: &'a Target,
    snapshots: &'a mut Snapshots,
    extras: Extras,
    tested: Tested,
}

enum NotOpened {
    /// The server answered the opening itself with this HTTP status.
    Refused(u16),
    Failed(Cause),
}

/// Why `test` cannot be run on `target`.
pub(crate) fn reason_to_skip(test: &TestCase, target: &Target) -> Option<&'static str> {
    let has_status = test.steps.iter().any(|it| it.expect.status.is_some());
    if test.scopes.is_some() && !target.auth.is_builtin() {
        Some("`scopes` needs --issuer builtin")
    } else if has_status && target.endpoint.url.is_none() {
        Some("`expect.status` needs a server on HTTP")
    } else {
        None
    }
}

pub(crate) async fn run(
    access: &Access,
    target: &Target,
    snapshots: &mut Snapshots,
    extras: Extras,
    progress: Option<&dyn Progress>,
) -> Tested {
    let mut suite = Suite { access, target, snapshots, extras, tested: Tested::default() };
    suite.tested.cause = target.unusable.clone().map(Cause::plain);
    for test in &target.tests {
        let result = suite.run(test).await;
        suite.tested.results.push(result);
        progress.iter().for_each(|progress| progress.step());
    }
    suite.tested
}

impl<'a> Suite<'a> {
    async fn run(&mut self, test: &TestCase) -> TestResult {
        let result = |outcome| TestResult {
            name: test.name.clone(),
            outcome,
            ms: None,
            reason: None,
            failure: None,
        };
        let skipped =
            |reason: &str| TestResult { reason: Some(reason.into()), ..result(Outcome::Skip) };
        if let Some(reason) = reason_to_skip(test, self.target) {
            return skipped(reason);
        }
        let started = Instant::now();
        let is_possible = self.tested.cause.is_none() && !deadline::has_passed();
        let failure = if is_possible { self.make(test).await.err() } else { None };
        match failure {
            _ if self.tested.cause.is_some() => skipped(UNREACHED),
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

    async fn make(&mut self, test: &TestCase) -> Result<(), Box<TestFailure>> {
        let (access, target) = (self.access, self.target);
        let answers = Arc::new(Scripted::new(test, access.dialer.scratch.clone()));
        let profile =
            Profile { capabilities: test.capabilities(), responder: Some(answers.clone()) };
        let mut with_scopes = None;
        let done = match self.open(test, &profile, &mut with_scopes).await {
            Ok(session) => self.converse(test, session, &answers).await,
            Err(NotOpened::Refused(status)) => failure::of_refused_opening(test, status),
            Err(NotOpened::Failed(cause)) => Err(failure::before_the_first_step(&cause).into()),
        };
        // Each test has a folder and a layer of its own, as it has over stdio.
        if target.endpoint.mentions(scratch::PLACEHOLDER) || target.endpoint.sandbox().is_some() {
            access.stop().await;
        }
        done
    }

    async fn converse(
        &mut self,
        test: &TestCase,
        mut session: Session<'_>,
        answers: &Scripted,
    ) -> Result<(), Box<TestFailure>> {
        let target = self.target;
        let mut steps = Steps::new(&mut session, test, answers, self).await;
        let done = steps.make_all(self).await;
        let Steps { ends, pending, .. } = steps;
        session.shutdown =
            if self.extras.awaits_exit { Shutdown::POLITE } else { Shutdown::PROMPT };
        let mut record = session.finish_alone().await;
        // A server that ignores the end of its input is waited for only once.
        let mut endings = record.transcripts.iter().flat_map(|it| &it.ending);
        self.extras.awaits_exit &= endings.all(|it| it.exit_after.is_some());
        let mut verdicts = Verdicts::of_conversation(target, &mut record);
        let command = ["mcpbench", "test", &format!("--filter={}", test.name)].map(String::from);
        verdicts.reproduce_by(&command, target);
        let breaches = verdicts.breaches(target);
        self.tested.verdicts.absorb(verdicts);
        done?;
        failure::of_breaches(test, &breaches, &record, &ends)?;
        self.snapshots.keep(pending);
        Ok(())
    }

    /// `with_scopes` holds the dialer of a test that has a token of its own.
    async fn open<'s>(
        &mut self,
        test: &TestCase,
        profile: &Profile,
        with_scopes: &'s mut Option<Dialer>,
    ) -> Result<Session<'s>, NotOpened>
    where
        'a: 's,
    {
        let Some(scopes) = &test.scopes else {
            let opened = self.connect(profile).await;
            if opened.is_err() && self.tested.revision.is_none() {
                match &opened {
                    Err(cause) if profile.capabilities.is_empty() => {
                        self.tested.cause = Some(cause.clone())
                    }
                    _ => _ = self.find_revision().await,
                }
            }
            return opened.map_err(NotOpened::Failed);
        };
        let plain = |text: String| NotOpened::Failed(Cause::plain(text));
        let revision = self.find_revision().await.map_err(NotOpened::Failed)?;
        let Access { authority, dialer, ledger } = self.access;
        let url = dialer.url().await.map_err(|failure| plain(failure.to_string()))?;
        let token = authority.limited_to(scopes, &url).await.map_err(|it| plain(it.to_string()))?;
        let dialer = with_scopes.insert(dialer.with_credentials(token));
        let caller = Caller::new(dialer, authority, &self.target.calls, ledger);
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

    /// The first connection finds the revision, and the others ask for it at once.
    async fn connect(&mut self, profile: &Profile) -> Result<Session<'a>, Cause> {
        let wanted = self.tested.revision.or(self.target.connect.revision);
        let session = self.access.connect(self.target, profile, wanted).await?;
        if self.tested.revision.replace(session.revision).is_none() {
            self.tested.greeting = session.greeting().clone();
        }
        Ok(session)
    }

    /// As the plain client, with the usual token. A server that refuses that cannot be reached.
    async fn find_revision(&mut self) -> Result<Revision, Cause> {
        if let Some(revision) = self.tested.revision {
            return Ok(revision);
        }
        let session = self.connect(&Profile::default()).await;
        let session = session.inspect_err(|cause| self.tested.cause = Some(cause.clone()))?;
        let revision = session.revision;
        session.finish().await;
        Ok(revision)
    }
}

const UNREACHED: &str = "the server could not be reached";

impl Tested {
    /// Those of the tests that have passed, each call once.
    pub(crate) fn standalone_steps(&self, target: &Target) -> Vec<Step> {
        let tests = target.tests.iter().zip(&self.results);
        let passed = tests.filter(|(_, result)| result.outcome == Outcome::Pass);
        let mut seen = HashSet::new();
        let steps = passed.filter_map(|(test, _)| test.standalone_step());
        steps.filter(|it| seen.insert((&it.call.name, &it.call.arguments))).cloned().collect()
    }

    /// The report of `mcpbench test`.
    pub(crate) fn into_report(self, target: &Target, access: &Access) -> TargetReport {
        let mut report = describe::heading(target, &self.greeting, access.dialer.transport());
        self.cause.iter().for_each(|cause| describe::add_cause(&mut report, target, cause));
        let revision = self.revision.map(|it| it.to_string());
        let listed = self.listed.iter().map(String::as_str).collect();
        TargetReport {
            revisions: Vec::from_iter(revision.clone()),
            revisions_incomplete: true,
            revision,
            exercised: self.revision.map(|_| Exercised {
                calls: Some(access.dialer.calls_sent()),
                ..Exercised::count(&listed, &self.calls, &[])
            }),
            sandbox: describe_sandbox::writes(&target.endpoint),
            cut_short: deadline::has_passed(),
            tests: self.results,
            calls: self.calls,
            rules: self.verdicts.results(),
            warnings: self.warnings,
            ..report
        }
    }

    /// Adds the tests and their calls to an audit's report, and gives what the rules made of them.
    pub(crate) fn add_to(mut self, report: &mut TargetReport) -> Verdicts {
        // The audit did reach the server, so these tests must not look as if they had no part in the verdict.
        if let Some(cause) = self.cause.as_ref().filter(|_| report.is_measured()) {
            for test in self.results.iter_mut().filter(|it| it.reason.as_deref() == Some(UNREACHED))
            {
                (test.outcome, test.reason) = (Outcome::Fail, None);
                test.failure = Some(failure::before_the_first_step(cause));
            }
        }
        let called: HashSet<_> = self.calls.iter().map(|call| &call.tool).collect();
        report.not_called.retain(|it| it.method != "tools/call" || !called.contains(&it.name));
        report.tests = self.results;
        report.calls.extend(self.calls);
        report.warnings.extend(self.warnings);
        self.verdicts
    }

    fn warn(&mut self, test: &TestCase, number: usize, what: &str) {
        let warning = format!("Step {number} of the test \"{}\" {what}.", test.name);
        self.warnings.push(secrets::redact(&warning).into_owned());
    }
}
