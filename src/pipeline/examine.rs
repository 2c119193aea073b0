//! Talks to one target, and keeps of the transcripts only what the report says of them.

use super::{Subject, describe};
use crate::advice;
use crate::client::{Probe, Shutdown};
use crate::probe::{self, Cause, Evidence};
use crate::protocol::ListKind;
use crate::rules;
use crate::target::Target;
use crate::transport::trace::Trace;
use crate::transport::{Dialer, Surroundings, tree};

pub async fn examine(
    target: &Target,
    trace: &Trace,
    _announce: fn(&str),
) -> Result<Subject, String> {
    let selected = rules::selected(target);
    let plan = rules::plan(target, &selected);
    let surroundings =
        Surroundings { trace: trace.for_target(&target.label()), ..Surroundings::default() };
    let dialer = Dialer::new(target.clone(), surroundings);
    let mut evidence = match &target.unusable {
        Some(cause) => Evidence {
            transport: dialer.transport(),
            cause: Some(Cause::plain(cause.clone())),
            ..Evidence::default()
        },
        None => probe::audit(&dialer, &plan).await,
    };
    if let (Some((_, output)), Some(cause)) =
        (dialer.stop(Shutdown::POLITE.term_grace).await, &mut evidence.cause)
    {
        cause.stderr = output;
    }
    tree::sweep();
    trace.flush();

    let mut report = describe::target(target, &plan, &evidence);
    advice::assess(target, &evidence, &mut report);
    for rule in selected.iter().filter(|rule| !rule.needs.contains(&Probe::ColdStart)) {
        let result = rules::judge(rule, target, &evidence, &report);
        report.rules.push(result);
    }
    let revision = evidence.revision.filter(|_| report.is_measured());
    let has_tools =
        evidence.listing(ListKind::Tools).is_some_and(|tools| tools.pages[0].result().is_some());
    Ok(Subject { dialer, plan, rules: selected, report, revision, has_tools })
}
