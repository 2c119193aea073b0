//! Confirms each finding that mcpbench itself could have caused, by making its requests again.
//!
//! ```text
//!             ┌─ a generated call showed it → replay that call, and shrink it ─┐
//! a finding ──┤                                                                ├→ Repeated → decide
//!             └─ another request showed it ──→ run its scenarios alone ────────┘
//! ```
//!
//! For the gate it also tells a request that hangs from a slow one; see `hangs`.

use indexmap::IndexMap;

use super::Verdicts;
use crate::caller::Caller;
use crate::record::{Decision, Omission, Record};
use crate::rules::{Criteria, Judgement, Measurements, Rule};
use crate::runner::Plan;

const NOT_AGAIN: &str = "did not happen again on a connection of its own";
const NO_TIME: &str = "--max-time ran out before what was seen could be confirmed";
/// Shrinking one call may take a dozen launches.
const MOST_SHRUNK: usize = 12;

pub(crate) struct Confirmer<'a> {
    pub caller: Caller<'a>,
    pub plan: &'a Plan,
    pub criteria: Criteria<'a>,
    pub record: &'a Record,
    pub measured: Measurements<'a>,
}

/// What came of making a finding's requests again.
pub(super) enum Repeated {
    /// The finding happened again, or it counts although it could not be tried.
    Stands,
    NotAgain,
    /// The finding does not count without a second try, and this has prevented one.
    Prevented(Omission),
}

impl Confirmer<'_> {
    /// Gives a line for the report's warnings on each finding that is taken back. Leaves no
    /// server running.
    pub(crate) async fn confirm(&self, Verdicts(judgements): &mut Verdicts) -> Vec<String> {
        let (mut warnings, mut room) = (Vec::new(), MOST_SHRUNK);
        // A provocation that shows one error must not explain another, so each is repeated apart.
        let mut by_provoker = IndexMap::<_, Vec<_>>::new();
        for (place, judgement) in judgements.iter_mut().enumerate() {
            for (key, origin) in judgement.origins() {
                let Some(call) = self.generated_call(&origin) else { continue };
                let repeated = Box::pin(self.replay_call(judgement, &key, call, &mut room)).await;
                warnings.extend(decide(judgement, &key, repeated));
            }
            let findings = judgement.unconfirmed().into_iter();
            for finding in findings.filter(|_| self.measured.is_measured) {
                let provocation = finding.origin.as_ref().filter(|it| it.request.probe.provokes());
                let provoker = provocation.map_or("", |it| it.scenario);
                by_provoker.entry(provoker).or_default().push((place, finding));
            }
        }
        if room < MOST_SHRUNK {
            self.caller.stop_server().await;
        }
        for (provoker, findings) in by_provoker {
            let rules = Vec::from_iter(findings.iter().map(|(place, _)| judgements[*place].rule));
            let mut record = self.run_scenarios(provoker, &findings, &rules).await;
            for (place, finding) in &findings {
                let repeated = self.compare(&judgements[*place], finding, &mut record);
                warnings.extend(decide(&mut judgements[*place], &finding.key, repeated));
            }
        }
        warnings
    }

    pub(super) fn judge_again(&self, rule: &'static Rule, record: &mut Record) -> Judgement {
        Verdicts::of([rule], self.criteria, record, self.measured).0.remove(0)
    }
}

/// Gives a line for the report's warnings, if the finding is taken back after a second try.
fn decide(judgement: &mut Judgement, key: &str, repeated: Repeated) -> Option<String> {
    let mut warning = None;
    let decision = match repeated {
        Repeated::Stands => return None,
        Repeated::Prevented(Omission::OutOfTime) => Decision::Withdrawn(NO_TIME.into()),
        Repeated::Prevented(reason) => Decision::Withdrawn(reason.to_string()),
        Repeated::NotAgain if judgement.rule.is_never_withdrawn => {
            Decision::Softened(format!("; it {NOT_AGAIN}"))
        }
        Repeated::NotAgain => {
            let (id, message) = (judgement.rule.id, &judgement.draft(key).message);
            warning = Some(format!("Not counted, as it {NOT_AGAIN}: {message} ({id})."));
            Decision::Withdrawn(format!("what was seen once {NOT_AGAIN}"))
        }
    };
    judgement.decide(key, decision);
    warning
}
