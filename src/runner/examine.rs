//! Talks to one target, and keeps of the transcripts only what the report says of them.

use super::cause::{self, Cause};
use super::suite::{Extras, Snapshots};
use super::verdicts::{Confirmer, Verdicts, note_configured};
use super::{Access, Plan, Subject, audit, describe, from_trace, suite};
use crate::auth::SetupError;
use crate::caller::{Caller, Calls};
use crate::client::Shutdown;
use crate::deadline;
use crate::limits::Limit;
use crate::model::TargetReport;
use crate::protocol::ListKind;
use crate::record::auth::Rung;
use crate::record::{Failure, LaunchError, Record};
use crate::rules::publish::reads_only_files;
use crate::rules::{self, Rule};
use crate::runner::Target;
use crate::transport::trace::Trace;
use crate::transport::tree;

pub async fn examine(
    target: &Target,
    trace: &Trace,
    announce: fn(&str),
) -> Result<Subject, SetupError> {
    let selected = rules::selected(target.criteria());
    let plan = Plan::new(target, &selected);
    let access = Access::start(target, trace, announce).await?;
    // They come first, to find the server as `mcpbench test` does.
    let extras = Extras {
        weighs: plan.weighs,
        awaits_exit: target.selection.includes("stdio/dirty-stdout"),
    };
    let tested = suite::run(&access, target, &mut Snapshots::default(), extras, None).await;
    let Access { authority, dialer, ledger } = access;
    let trace = &dialer.surroundings.trace;
    from_trace::note_start(trace);
    dialer.use_sse(false);
    let calls = Calls { test_steps: tested.standalone_steps(target), ..target.calls.clone() };
    let caller = Caller::new(&dialer, &authority, &calls, &ledger);
    let mut setbacks = Vec::new();
    let (mut record, mut cause) = match &target.unusable {
        Some(cause) => (
            Record { transport: dialer.transport(), ..Record::default() },
            Some(Cause::plain(cause.clone())),
        ),
        None => {
            let (mut record, dial_failure) = audit(caller, &plan).await;
            record.never_listened =
                matches!(dial_failure, Some(Failure::Launch(LaunchError::NotListening { .. })));
            let lost = dial_failure.as_ref().filter(|it| **it != Limit::Time.into());
            setbacks.extend(lost.map(|it| format!("One connection could not be made: {it}.")));
            let cause = cause::find(&record, target.connect.revision, dial_failure);
            (record, cause)
        }
    };
    let lacks_credentials = cause::explain_refusal(&authority, &record, &mut cause).await;
    if let (Some((_, output)), Some(cause)) =
        (dialer.stop(Shutdown::POLITE.term_grace).await, &mut cause)
    {
        cause.stderr = output;
    }
    if let Some(cause) = &mut cause {
        cause.explain_start(&target.endpoint);
        let is_shut_out = lacks_credentials && record.auth.is_some();
        cause.is_expected = (is_shut_out && target.selects_only(is_about_refusals))
            || (target.unusable.is_some() && target.checks_only_files());
    }
    tree::sweep();

    let mut report = describe::audit(target, &plan, &mut record, cause.as_ref());
    let of_tests = tested.add_to(&mut report);
    note_configured(target, &mut record);
    if report.is_measured() {
        report.warnings.extend(setbacks);
    }
    let mut verdicts = judge(target, &mut record, &mut report);
    let (criteria, measured) = (target.criteria(), (&report).into());
    let confirmer = Confirmer { caller, plan: &plan, criteria, record: &record, measured };
    let hangs = match target.must_answer.as_ref().filter(|_| report.is_measured()) {
        Some(must_answer) => confirmer.confirm_hangs(must_answer).await,
        None => Vec::new(),
    };
    let withdrawn = confirmer.confirm(&mut verdicts).await;
    report.hangs = hangs;
    record.rulings = verdicts.rulings();
    complete(&mut verdicts, target, &plan, &mut record, &report);
    verdicts.absorb(of_tests);
    report.warnings.extend(withdrawn);
    report.cut_short = deadline::has_passed();
    tree::sweep();
    from_trace::note_end(trace, target, &record, cause, &report, &verdicts);
    trace.flush();
    let revision = record.revision.filter(|_| report.is_measured());
    let has_tools =
        record.listing(ListKind::Tools).is_some_and(|tools| tools.pages[0].result().is_some());
    Ok(Subject {
        target: target.clone(),
        dialer,
        authority,
        plan,
        report,
        verdicts,
        revision,
        has_tools,
        crash: None,
    })
}

/// Adds the savings to the report, and judges the record by each rule that needs no timing.
pub(super) fn judge(target: &Target, record: &mut Record, report: &mut TargetReport) -> Verdicts {
    let savings = rules::savings::measure(&target.selection, record, (&*report).into());
    // A count that was cut short would look like a smaller saving.
    report.savings = savings.filter(|_| deadline::check_own_work().is_ok());
    let due = rules::selected(target.criteria()).into_iter().filter(|rule| !rule.awaits_timing());
    Verdicts::of(due, target.criteria(), record, (&*report).into())
}

/// Does what is left once the findings are confirmed.
pub(super) fn complete(
    verdicts: &mut Verdicts,
    target: &Target,
    plan: &Plan,
    record: &mut Record,
    report: &TargetReport,
) {
    // A catalogue that cannot be listed fails a run that was to weigh it, even under `--only tokens`.
    if plan.weighs && report.catalogue.as_ref().is_some_and(|it| it.unfinished.is_some()) {
        let is_left_out = |id| !target.selection.includes(id) && !target.selection.skips(id);
        let causes =
            rules::all().iter().filter(|it| it.explains_missing_list && is_left_out(it.id));
        let causes = Verdicts::of(causes.copied(), target.criteria(), record, report.into());
        verdicts.absorb(causes.only_failures());
    }
    verdicts.complete_commands(target, record);
}

/// Whether the rule can be judged on a server that answers only 401.
fn is_about_refusals(rule: &Rule) -> bool {
    rule.group() == "auth" || rule.rungs.contains(&Rung::NoToken) || reads_only_files(rule)
}
