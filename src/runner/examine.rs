//! Talks to one target, and keeps of the transcripts only what the report says of them.

use super::cause::{self, Cause};
use super::suite::{Extras, Snapshots};
use super::verdicts::{Confirmer, Verdicts};
use super::{Access, Plan, Subject, audit, describe, describe_auth, suite};
use crate::auth::SetupError;
use crate::caller::{Caller, Calls};
use crate::client::Shutdown;
use crate::deadline;
use crate::model::{CallOutcome, Size, Status, TargetReport};
use crate::protocol::ListKind;
use crate::record::Record;
use crate::rules::{self, Group, Rule, Selection};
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
    dialer.use_sse(false);
    let calls = Calls { test_steps: tested.standalone_steps(target), ..target.calls.clone() };
    let caller = Caller::new(&dialer, &authority, &calls, &ledger);
    let (mut record, mut cause) = match &target.unusable {
        Some(cause) => (
            Record { transport: dialer.transport(), ..Record::default() },
            Some(Cause::plain(cause.clone())),
        ),
        None => {
            let (record, dial_failure) = audit(caller, &plan).await;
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
    cause.iter_mut().for_each(|cause| super::describe_sandbox::advise(&target.endpoint, cause));
    tree::sweep();

    let mut report = describe_in_parts(target, &plan, &mut record, cause);
    describe_auth::describe(&record, &mut report);
    let of_tests = tested.add_to(&mut report);
    if lacks_credentials && record.auth.is_some() && is_only_auth(target, &selected) {
        let cause = report.cause.take().unwrap_or_default();
        report.leave_blank("catalogue", cause);
        (report.status, report.stderr) = (Status::Measured, None);
    }
    let savings = rules::savings::measure(&target.selection, &mut record, (&report).into());
    // A count that was cut short would look like a smaller saving.
    report.savings = savings.filter(|_| deadline::check_own_work().is_ok());
    let (criteria, measured) = (target.criteria(), (&report).into());
    let due = selected.iter().copied().filter(|rule| !rule.awaits_timing());
    let mut verdicts = Verdicts::of(due, criteria, &mut record, measured);
    let confirmer = Confirmer { caller, plan: &plan, criteria, record: &record, measured };
    let withdrawn = confirmer.confirm(&mut verdicts).await;
    record.rulings = verdicts.rulings();
    // A catalogue that cannot be listed fails a run that was to weigh it, even under `--only tokens`.
    if plan.weighs && measured.catalogue.is_some_and(|it| it.unfinished.is_some()) {
        let is_left_out = |id| !target.selection.includes(id) && !target.selection.skips(id);
        let causes =
            rules::all().iter().filter(|it| it.explains_missing_list && is_left_out(it.id));
        verdicts
            .absorb(Verdicts::of(causes.copied(), criteria, &mut record, measured).only_failures());
    }
    verdicts.complete_commands(target, &record);
    verdicts.absorb(of_tests);
    report.warnings.extend(withdrawn);
    report.cut_short = deadline::has_passed();
    tree::sweep();
    trace.flush();
    let revision = record.revision.filter(|_| report.is_measured());
    let has_tools =
        record.listing(ListKind::Tools).is_some_and(|tools| tools.pages[0].result().is_some());
    Ok(Subject {
        target: target.clone(),
        dialer,
        plan,
        rules: selected,
        report,
        verdicts,
        revision,
        has_tools,
        crash: None,
    })
}

/// Each part of the record tells of the calls whose replies it holds.
fn describe_in_parts(
    target: &Target,
    plan: &Plan,
    record: &mut Record,
    mut cause: Option<Cause>,
) -> TargetReport {
    fn complete<T>(whole: &mut [T], part: Vec<T>, is_sized: fn(&T) -> bool) {
        whole
            .iter_mut()
            .zip(part)
            .filter(|(_, it)| is_sized(it))
            .for_each(|(known, it)| *known = it);
    }
    let mut whole: Option<TargetReport> = None;
    record.in_parts(|part| {
        let part = describe::target(target, plan, part, cause.take());
        let Some(whole) = &mut whole else { return whole = Some(part) };
        complete(&mut whole.calls, part.calls, |it| it.outcome != CallOutcome::Unanswered);
        complete(&mut whole.resources, part.resources, |it| it.size != Size::default());
        complete(&mut whole.prompts, part.prompts, |it| it.size != Size::default());
    });
    whole.unwrap_or_default()
}

/// Whether all the selected work can be done on a server that answers only 401.
fn is_only_auth(target: &Target, selected: &[&Rule]) -> bool {
    let measures = Selection::MEASUREMENTS.iter().any(|it| target.selection.includes(it));
    !measures
        && target.calls.script.is_empty()
        && target.tests.is_empty()
        && selected.iter().all(|rule| Group::of(rule).judges_refusals)
}
