//! Confirms each finding that mcpbench itself could have caused, by making its exchanges again:
//! alone, on a new connection, with more patience and no earlier provocation.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Verdicts;
use crate::caller::{Caller, Calls};
use crate::deadline;
use crate::model::CallPolicy;
use crate::protocol::Revision;
use crate::record::{Decision, Exchange, Omission, ProbeSet, Record, Sent, Transcript};
use crate::rules::{Criteria, Judgement, Measurements, Rule, UnconfirmedFinding};
use crate::runner::Plan;
use crate::runner::audit::{self, Repetition};
use crate::scenario::Run;

const NOT_AGAIN: &str = "did not happen again on a connection of its own";
const NO_TIME: &str = "--max-time ran out before what was seen could be confirmed";

pub(crate) struct Confirmer<'a> {
    pub caller: Caller<'a>,
    pub plan: &'a Plan,
    pub criteria: Criteria<'a>,
    pub record: &'a Record,
    pub measured: Measurements<'a>,
}

/// Each finding comes with the place of its rule among the verdicts.
type Unconfirmed = Vec<(usize, UnconfirmedFinding)>;

impl Confirmer<'_> {
    /// Gives a line for the report's warnings on each finding that is taken back. Leaves no
    /// server running.
    pub(crate) async fn confirm(&self, Verdicts(judgements): &mut Verdicts) -> Vec<String> {
        Box::pin(self.shrink_all(judgements)).await;
        // A provocation that shows one error must not explain another, so each is repeated apart.
        let mut by_provoker = IndexMap::<_, Unconfirmed>::new();
        for (place, judgement) in judgements.iter().enumerate() {
            for finding in judgement.unconfirmed().into_iter().filter(|_| self.measured.is_measured)
            {
                let provocation = finding.origin.as_ref().filter(|it| it.request.probe.provokes());
                let provoker = provocation.map_or("", |it| it.scenario);
                by_provoker.entry(provoker).or_default().push((place, finding));
            }
        }
        let mut warnings = Vec::new();
        for (provoker, findings) in by_provoker {
            let rules = Vec::from_iter(findings.iter().map(|(place, _)| judgements[*place].rule));
            let mut repeated = self.repeat(provoker, &findings, &rules).await;
            for (place, finding) in &findings {
                let first = &mut judgements[*place];
                let again = self.judge_again(first.rule, &mut repeated);
                // The same fault may have another key, as a crash has at another request.
                let recurs = |key: &str| key == finding.key || first.errors().all(|it| it != key);
                if again.errors().any(recurs) {
                    continue;
                }
                if deadline::has_passed() {
                    first.decide(&finding.key, Decision::Withdrawn(NO_TIME.into()));
                } else if repeated
                    .exchanges()
                    .chain(self.record.exchanges())
                    .any(|x| x.is_rate_limited() && !x.is_call())
                {
                    first.decide(
                        &finding.key,
                        Decision::Withdrawn(Omission::RateLimited.to_string()),
                    );
                } else if was_repeated(finding, self.record, &repeated) {
                    warnings.extend(overrule(first, &finding.key));
                }
            }
        }
        warnings
    }

    pub(super) fn judge_again(&self, rule: &'static Rule, record: &mut Record) -> Judgement {
        Verdicts::of([rule], self.criteria, record, self.measured).0.remove(0)
    }

    async fn repeat(
        &self,
        provoker: &'static str,
        findings: &Unconfirmed,
        rules: &[&Rule],
    ) -> Record {
        let record = self.record;
        let origins = || findings.iter().filter_map(|(_, finding)| finding.origin.as_ref());
        let mut ids = vec![ProbeSet::Ping.id(), ProbeSet::Lists.id()];
        ids.extend(rules.iter().flat_map(|rule| rule.needs.sets()).map(|it| it.id()));
        ids.extend(origins().map(|origin| origin.scenario));
        let connections = origins().filter_map(|origin| conversation_of(origin, record));
        ids.extend(connections.filter_map(|it| Some(it.exchanges.first()?.sent.scenario)));
        let mut plan = self.plan.clone();
        plan.scenarios.retain(|it| ids.contains(&it.id()) && !matches!(it.run, Run::Last(_)));

        let leads =
            [true, false].map(|era| record.revisions.iter().rfind(|it| it.is_modern() == era));
        let leads: Vec<_> = leads.into_iter().flatten().copied().chain(record.revision).collect();
        let seen_at = |(_, finding): &(usize, UnconfirmedFinding)| -> Vec<Revision> {
            match finding.origin.as_ref().and_then(|origin| conversation_of(origin, record)) {
                Some(transcript) => {
                    finding.contrast.into_iter().chain([transcript.revision]).collect()
                }
                None => [&finding.revisions[..], &leads].concat(),
            }
        };
        let seen_at: Vec<_> = findings.iter().flat_map(seen_at).collect();
        let is_needed = |it: &Revision| leads.contains(it) || seen_at.contains(it);
        let revisions = Revision::ALL.into_iter().rev().filter(is_needed).collect();

        // No call that could change the server's data is made a second time.
        let calls =
            Calls { policy: CallPolicy::ReadOnly, script: Vec::new(), ..self.caller.calls.clone() };
        let caller = self.caller.with(&calls);
        let repetition = Repetition { revisions, seen_at, provoker };
        let repeated = deadline::limit(Box::pin(audit::repeat(caller, &plan, &repetition))).await;
        caller.stop_server().await;
        repeated.unwrap_or_default()
    }
}

/// Gives a line for the report's warnings, if the finding is taken back.
fn overrule(judgement: &mut Judgement, key: &str) -> Option<String> {
    let id = judgement.rule.id;
    if judgement.rule.is_never_withdrawn {
        judgement.decide(key, Decision::Softened(format!("; it {NOT_AGAIN}")));
        return None;
    }
    let message = judgement.draft(key).message.clone();
    judgement.decide(key, Decision::Withdrawn(format!("what was seen once {NOT_AGAIN}")));
    Some(format!("Not counted, as it {NOT_AGAIN}: {message} ({id})."))
}

fn conversation_of<'a>(origin: &Arc<Sent>, record: &'a Record) -> Option<&'a Transcript> {
    record.transcripts.iter().find(|it| it.exchanges.iter().any(|x| Arc::ptr_eq(&x.sent, origin)))
}

/// Whether the request, and the calls that could be its cause, were made again. If not, the error stands.
fn was_repeated(finding: &UnconfirmedFinding, first: &Record, repeated: &Record) -> bool {
    fn identity(x: &Exchange) -> impl std::hash::Hash + Eq {
        (x.probe(), x.method(), x.subject())
    }
    let made: HashSet<_> = repeated.exchanges().map(identity).collect();
    let is_call = |x: &&Exchange| x.is_ordinary_call();
    let origin =
        finding.origin.as_ref().and_then(|origin| Some((origin, conversation_of(origin, first)?)));
    let owed: Vec<_> = match origin {
        Some((origin, transcript)) => {
            let last = transcript.exchanges.iter().find(|x| Arc::ptr_eq(&x.sent, origin));
            let before = transcript.exchanges.iter().take_while(|x| !Arc::ptr_eq(&x.sent, origin));
            // A process may die of a call a moment after it has answered it.
            let depends = last.is_some_and(|x| x.has_exited() && !x.follows_provocation);
            before
                .filter(|x| depends && is_call(x))
                .chain(last.filter(|x| !x.provoked || x.probe().provokes()))
                .collect()
        }
        None => first.exchanges().filter(is_call).collect(),
    };
    !repeated.revisions.is_empty() && owed.into_iter().all(|x| made.contains(&identity(x)))
}
