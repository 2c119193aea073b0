//! From targets to a report: examine each in turn, time them all together, then finish the rules.

mod audit;
mod cause;
mod connect;
mod describe;
mod describe_auth;
mod describe_backend;
mod describe_calls;
mod describe_gains;
mod describe_sandbox;
mod describe_session;
mod examine;
pub(crate) mod from_session;
pub(crate) mod from_trace;
pub(crate) mod in_host;
pub(crate) mod inspect;
mod plan;
mod references;
pub(crate) mod sample;
pub(crate) mod suite;
mod target;
pub(crate) mod template;
#[cfg(test)]
mod tests;
mod timing;
mod verdicts;

use std::sync::Arc;

use crate::auth::{Authority, SetupError};
use crate::deadline;
use crate::measure::{machine, tokens};
use crate::model::{Report, TargetReport};
use crate::progress::Progress;
use crate::protocol::Revision;
use crate::record::{Crash, Record};
use crate::rules;
use crate::transport::Dialer;
use crate::transport::trace::Trace;

pub use audit::audit;
pub(crate) use cause::Cause;
pub(crate) use connect::Access;
pub(crate) use describe::server_info;
pub(crate) use describe_backend::nothing_arrived;
pub use examine::examine;
pub use plan::Plan;
pub(crate) use references::{Reference, References};
pub use target::Target;
pub(crate) use target::{AuditSettings, ConnectSettings, TestSettings};
use verdicts::Verdicts;

/// A target on its way through the run.
pub struct Subject {
    pub target: Target,
    pub dialer: Dialer,
    pub authority: Arc<Authority>,
    pub plan: Plan,
    pub report: TargetReport,
    pub(crate) verdicts: Verdicts,
    /// The revision at which to time; absent if the target could not be measured.
    pub revision: Option<Revision>,
    pub has_tools: bool,
    /// The exit at a timed launch, if there was one.
    pub crash: Option<Crash>,
}

/// `announce` tells the user what cannot wait for the report, such as where to log in.
/// `Err` is a mistake in the set-up, such as an address that is taken.
pub(crate) async fn run(
    targets: &[Target],
    trace: &Trace,
    progress: &dyn Progress,
    announce: fn(&str),
) -> Result<Report, SetupError> {
    deadline::start(targets.iter().filter_map(|target| target.max_time()).min());
    let weighs =
        targets.iter().any(|target| Plan::new(target, &rules::selected(target.criteria())).weighs);
    // Tests come before the audit, which otherwise chooses the moment.
    if weighs && targets.iter().any(|target| !target.tests.is_empty()) {
        tokens::preload();
    }
    let mut subjects = Vec::new();
    for target in targets {
        progress.begin(&format!("Examining {}", target.label()), None);
        let mut subject = examine(target, trace, announce).await?;
        // Now, since each timed launch may add files of its own.
        subject.report.sandbox = describe_sandbox::writes(&target.endpoint);
        subjects.push(subject);
    }
    if weighs && subjects.iter().any(|subject| subject.revision.is_some()) {
        tokens::wait_until_loaded();
    }
    timing::measure(&mut subjects, progress).await;
    Ok(Report::new(subjects.into_iter().map(finish).collect()))
}

/// Runs only the user's own tests.
pub(crate) async fn test(
    targets: &[Target],
    snapshots: &mut suite::Snapshots,
    trace: &Trace,
    progress: &dyn Progress,
    announce: fn(&str),
) -> Result<Report, SetupError> {
    deadline::start(targets.iter().filter_map(|target| target.max_time()).min());
    let mut steps = targets.iter().flat_map(|it| &it.tests).flat_map(|test| &test.steps);
    if steps.any(|step| step.expect.max_tokens.is_some()) {
        tokens::preload();
    }
    let mut reports = Vec::new();
    for target in targets {
        progress.begin(&format!("Testing {}", target.label()), Some(target.tests.len() as u64));
        let access = Access::start(target, trace, announce).await?;
        let tested =
            suite::run(&access, target, snapshots, suite::Extras::default(), Some(progress)).await;
        access.stop().await;
        trace.flush();
        let mut report = tested.into_report(target, &access);
        describe_backend::add(&mut report, &target.endpoint);
        reports.push(report.redacted());
    }
    Ok(Report::new(reports))
}

pub fn finish(subject: Subject) -> TargetReport {
    let Subject { target, dialer, mut report, verdicts, crash, .. } = subject;
    conclude(&target, verdicts, crash, &mut report);
    report.exercised.iter_mut().for_each(|it| it.calls = Some(dialer.calls_sent()));
    report.sandbox = report.sandbox.or_else(|| describe_sandbox::writes(&target.endpoint));
    describe_backend::add(&mut report, &target.endpoint);
    report.machine = Some(machine::describe());
    report.redacted()
}

/// Judges the timings, and puts the results of all rules in the report.
fn conclude(
    target: &Target,
    mut verdicts: Verdicts,
    crash: Option<Crash>,
    report: &mut TargetReport,
) {
    let selected = rules::selected(target.criteria());
    // A crash at a timed launch fails the run, even under `--only cold-start`.
    let on_crash =
        rules::find("rpc/crash").filter(|it| crash.is_some() && !target.selection.skips(it.id));
    let due = selected.iter().copied().filter(|rule| rule.awaits_timing()).chain(on_crash);
    let mut record = Record { crashes: Vec::from_iter(crash), ..Record::default() };
    verdicts.absorb(Verdicts::of(due, target.criteria(), &mut record, (&*report).into()));
    report.rules = verdicts.results();
    report.rules.sort_by_cached_key(|result| selected.iter().position(|rule| rule.id == result.id));
    rules::host::verdicts::conclude(target.hosts(), report);
    report.checklists = rules::publish::checklists(target.criteria(), report);
    report.exercised = report.count_exercised();
}
