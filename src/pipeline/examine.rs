//! Talks to one target, and keeps of the transcripts only what the report says of them.

use super::{Subject, describe};
use crate::advice;
use crate::auth::{self, Authority};
use crate::client::{Probe, Shutdown};
use crate::probe::{self, Cause, Evidence};
use crate::protocol::ListKind;
use crate::report::{Outcome, Status, TargetReport};
use crate::rules::{self, Rule};
use crate::target::{Selection, Target};
use crate::transport::trace::Trace;
use crate::transport::{Dialer, Surroundings, tree};

pub async fn examine(
    target: &Target,
    trace: &Trace,
    announce: fn(&str),
) -> Result<Subject, String> {
    let selected = rules::selected(target);
    let plan = rules::plan(target, &selected);
    let surroundings =
        Surroundings { trace: trace.for_target(&target.label()), ..Surroundings::default() };
    let authority = Authority::start(target, announce).await?;
    let dialer = Dialer::new(target.clone(), authority.surround(surroundings));
    let mut evidence = match &target.unusable {
        Some(cause) => Evidence {
            transport: dialer.transport(),
            cause: Some(Cause::plain(cause.clone())),
            ..Evidence::default()
        },
        None => probe::audit(&dialer, &plan).await,
    };
    auth::climb(&authority, &dialer, &rules::auth::rungs(&selected), &mut evidence).await;
    let lacks_credentials = auth::explain_refusal(&authority, &mut evidence).await;
    if let (Some((_, output)), Some(cause)) =
        (dialer.stop(Shutdown::POLITE.term_grace).await, &mut evidence.cause)
    {
        cause.stderr = output;
    }
    tree::sweep();
    trace.flush();

    let mut report = describe::target(target, &plan, &evidence);
    auth::describe(&evidence, &mut report);
    if lacks_credentials && evidence.auth.is_some() && is_only_auth(target, &selected) {
        let cause = report.cause.take().unwrap_or_default();
        report.leave_blank("catalogue", cause);
        (report.status, report.stderr) = (Status::Measured, None);
    }
    advice::assess(target, &evidence, &mut report);
    for rule in selected.iter().filter(|rule| !rule.needs.contains(&Probe::ColdStart)) {
        let result = rules::judge(rule, target, &evidence, &report);
        report.rules.push(result);
    }
    if plan.wants(Probe::Weights) {
        explain_missing_weight(target, &evidence, &mut report);
    }
    let revision = evidence.revision.filter(|_| report.is_measured());
    let has_tools =
        evidence.listing(ListKind::Tools).is_some_and(|tools| tools.pages[0].result().is_some());
    Ok(Subject { dialer, plan, rules: selected, report, revision, has_tools })
}

/// A catalogue that cannot be listed fails a run that was to weigh it, even under `--only tokens`.
fn explain_missing_weight(target: &Target, evidence: &Evidence, report: &mut TargetReport) {
    const CAUSES: [&str; 4] =
        ["catalogue/pagination", "lifecycle/declared-capability", "rpc/unanswered", "rpc/crash"];
    if report.catalogue.as_ref().is_none_or(|catalogue| catalogue.unfinished.is_none()) {
        return;
    }
    let is_open = |id: &&str| report.rule(id).is_none() && !target.settings.selection.skips(id);
    let causes = CAUSES.into_iter().filter(is_open).filter_map(rules::find);
    let mut results: Vec<_> =
        causes.map(|rule| rules::judge(rule, target, evidence, report)).collect();
    results.retain(|result| result.outcome == Outcome::Fail);
    report.rules.extend(results);
}

/// Whether all the selected work can be done on a server that answers only 401.
fn is_only_auth(target: &Target, selected: &[&Rule]) -> bool {
    let measures = Selection::MEASUREMENTS.iter().any(|it| target.settings.selection.includes(it));
    !measures && target.script.is_empty() && selected.iter().all(|rule| rule.group() == "auth")
}
