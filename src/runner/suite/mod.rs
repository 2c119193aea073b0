//! Runs the user's own tests, each on a new connection, and has the rules judge what passed.

mod backend;
mod failure;
mod lasting_part;
mod schedule;
mod snapshot;
mod steps;
mod trial;

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;

use serde_json::Value;

use self::snapshot::Pending;
pub(crate) use self::snapshot::Snapshots;
use super::verdicts::Verdicts;
use super::{Access, Cause, Target, describe, describe_sandbox};
use crate::caller::{Session, Step};
use crate::client::Profile;
use crate::model::{Call, Exercised, Outcome, TargetReport, TestResult};
use crate::progress::Progress;
use crate::protocol::Revision;
use crate::scenario::test_case::TestCase;
use crate::transport::Dialer;
use crate::{deadline, secrets};

/// What came of one test, or of all the tests of a target.
#[derive(Default)]
pub(crate) struct Tested {
    results: Vec<TestResult>,
    calls: Vec<Call>,
    verdicts: Verdicts,
    warnings: Vec<String>,
    /// The snapshots to write if the test has passed.
    snapshots: Pending,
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

/// What a target's tests share.
struct Suite<'a> {
    access: &'a Access,
    target: &'a Target,
    snapshots: &'a Snapshots,
    weighs: bool,
    awaits_exit: Cell<bool>,
    /// The revision and the greeting of the first connection, or why there can be none.
    reached: OnceCell<Result<(Revision, Value), Cause>>,
}

/// Why `test` cannot be run on `target`.
pub(crate) fn reason_to_skip(test: &TestCase, target: &Target) -> Option<&'static str> {
    let has_status = test.steps.iter().any(|it| it.expect.status.is_some());
    if test.scopes.is_some() && !target.auth.is_builtin() {
        Some("`scopes` needs --issuer builtin")
    } else if has_status && target.endpoint.url.is_none() {
        Some("`expect.status` needs a server on HTTP")
    } else if !test.env.is_empty() && target.endpoint.command.is_none() {
        Some("`env` needs a server that mcpbench launches")
    } else if test.needs_stand_in() && target.endpoint.backend.is_none() {
        Some("`backend` and `expect.requests` need a server that mcpbench launches")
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
    let Extras { weighs, awaits_exit } = extras;
    let unusable = target.unusable.clone().map(|cause| Err(Cause::plain(cause)));
    let reached = unusable.map_or_else(OnceCell::new, OnceCell::from);
    let suite =
        Suite { access, target, snapshots, weighs, awaits_exit: awaits_exit.into(), reached };
    let each = schedule::run_all(&suite, progress).await;
    let mut all = Tested::default();
    match suite.reached.into_inner() {
        Some(Ok((revision, greeting))) => (all.revision, all.greeting) = (Some(revision), greeting),
        Some(Err(cause)) => all.cause = Some(cause),
        None => {}
    }
    for one in each {
        all.results.extend(one.results);
        all.calls.extend(one.calls);
        all.verdicts.absorb(one.verdicts);
        all.warnings.extend(one.warnings);
        all.listed.extend(one.listed);
        snapshots.keep(one.snapshots);
    }
    all
}

impl<'a> Suite<'a> {
    fn revision(&self) -> Option<Revision> {
        Some(self.reached.get()?.as_ref().ok()?.0)
    }

    fn is_unreachable(&self) -> bool {
        self.reached.get().is_some_and(Result::is_err)
    }

    /// The first connection finds the revision, and the others ask for it at once.
    async fn connect(&self, dialer: &'a Dialer, profile: &Profile) -> Result<Session<'a>, Cause> {
        let wanted = self.revision().or(self.target.connect.revision);
        let session = self.access.connect_through(dialer, self.target, profile, wanted).await?;
        self.reached.get_or_init(|| Ok((session.revision, session.greeting().clone())));
        Ok(session)
    }
}

const UNREACHED: &str = "the server could not be reached";

impl Tested {
    /// Gives the steps of the tests that have passed, with each call once.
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
