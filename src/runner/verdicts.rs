//! Judges the record, and confirms each error that mcpbench itself could have caused by making
//! its exchanges again: alone, on a new connection, with more patience and no earlier provocation.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Plan;
use super::audit::{self, Repetition};
use super::shrink::Shrinker;
use crate::caller::{Caller, Calls};
use crate::deadline;
use crate::model::{CallPolicy, RuleResult, TargetReport};
use crate::protocol::Revision;
use crate::record::{Exchange, Kind, ProbeSet, Record, Sent, Transcript};
use crate::rules::{Criteria, Doubt, Judgement, Rule};
use crate::scenario::{Run, Scenario};

const NOT_CONFIRMED: &str = "what was seen once did not happen again on a connection of its own";
const NO_TIME: &str = "--max-time ran out before what was seen could be confirmed";

pub(crate) struct Verdicts<'a> {
    pub caller: Caller<'a>,
    pub plan: &'a Plan,
    pub criteria: Criteria<'a>,
}

/// Doubts with the place of their rule.
type Doubts = Vec<(usize, Doubt)>;

impl Verdicts<'_> {
    /// Adds to the report's warnings what was not confirmed. Leaves no server running.
    pub(crate) async fn reach(
        &self,
        rules: &[&'static Rule],
        record: &mut Record,
        report: &mut TargetReport,
    ) -> Vec<RuleResult> {
        let mut judgements = self.judge(rules, record, report);
        let shrinker = Shrinker { caller: self.caller, criteria: self.criteria, record, report };
        Box::pin(shrinker.shrink_all(&mut judgements)).await;
        // A provocation that shows one error must not explain another, so each is repeated apart.
        let mut by_provoker = IndexMap::<_, Doubts>::new();
        for (place, judgement) in judgements.iter().enumerate().filter(|_| report.is_measured()) {
            for doubt in judgement.doubts() {
                let provocation = doubt.origin.as_ref().filter(|it| it.request.probe.provokes());
                let provoker = provocation.map_or("", |it| it.scenario);
                by_provoker.entry(provoker).or_default().push((place, doubt));
            }
        }
        for (provoker, doubts) in by_provoker {
            let doubted: Vec<_> = doubts.iter().map(|(place, _)| rules[*place]).collect();
            let mut repeated = self.repeat(provoker, &doubts, &doubted, record).await;
            let again = self.judge(&doubted, &mut repeated, report);
            for ((place, doubt), again) in doubts.iter().zip(again) {
                let first = &mut judgements[*place];
                // The same fault may have another key, as a crash has at another request.
                let recurs = |key: &str| key == doubt.key || first.errors().all(|it| it != key);
                if again.errors().any(recurs) {
                    continue;
                }
                if deadline::has_passed() {
                    first.withdraw(&doubt.key, NO_TIME);
                } else if was_repeated(doubt, record, &repeated) {
                    report.warnings.extend(overrule(first, &doubt.key));
                }
            }
        }
        judgements.into_iter().map(|it| it.finish(self.criteria, report)).collect()
    }

    fn judge(
        &self,
        rules: &[&'static Rule],
        record: &mut Record,
        report: &TargetReport,
    ) -> Vec<Judgement> {
        let mut judgements: Vec<_> = rules.iter().copied().map(Judgement::new).collect();
        record.in_parts(|part| {
            judgements.iter_mut().for_each(|it| it.examine(self.criteria, part, report));
        });
        judgements
    }

    async fn repeat(
        &self,
        provoker: &'static str,
        doubts: &Doubts,
        rules: &[&Rule],
        record: &Record,
    ) -> Record {
        let origins = || doubts.iter().filter_map(|(_, doubt)| doubt.origin.as_ref());
        let mut ids = vec![ProbeSet::Ping.id(), ProbeSet::Lists.id()];
        ids.extend(rules.iter().flat_map(|rule| rule.needs).map(|it| it.id()));
        ids.extend(origins().map(|origin| origin.scenario));
        let connections = origins().filter_map(|origin| conversation_of(origin, record));
        ids.extend(connections.filter_map(|it| Some(it.exchanges.first()?.sent.scenario)));
        let mut plan = self.plan.clone();
        plan.scenarios
            .retain(|it: &&Scenario| ids.contains(&it.id()) && !matches!(it.run, Run::Last(_)));

        let leads =
            [true, false].map(|era| record.revisions.iter().rfind(|it| it.is_modern() == era));
        let leads: Vec<_> = leads.into_iter().flatten().copied().chain(record.revision).collect();
        let seen_at = |(_, doubt): &(usize, Doubt)| -> Vec<Revision> {
            match doubt.origin.as_ref().and_then(|origin| conversation_of(origin, record)) {
                Some(transcript) => {
                    doubt.contrast.into_iter().chain([transcript.revision]).collect()
                }
                None => [&doubt.revisions[..], &leads].concat(),
            }
        };
        let seen_at: Vec<_> = doubts.iter().flat_map(seen_at).collect();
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
    if id == "rpc/crash" {
        judgement.soften(key, "; it did not happen again on a connection of its own");
        return None;
    }
    let message = judgement.withdraw(key, NOT_CONFIRMED)?;
    Some(format!(
        "Not counted, as it did not happen again on a connection of its own: {message} ({id})."
    ))
}

fn conversation_of<'a>(origin: &Arc<Sent>, record: &'a Record) -> Option<&'a Transcript> {
    record.transcripts.iter().find(|it| it.exchanges.iter().any(|x| Arc::ptr_eq(&x.sent, origin)))
}

/// Whether the request, and the calls that could be its cause, were made again. If not, the error stands.
fn was_repeated(doubt: &Doubt, first: &Record, repeated: &Record) -> bool {
    fn identity(x: &Exchange) -> impl std::hash::Hash + Eq {
        (x.probe(), x.method(), x.subject())
    }
    let made: HashSet<_> = repeated.exchanges().map(identity).collect();
    let is_call = |x: &&Exchange| x.probe().kind == Kind::Call;
    let origin =
        doubt.origin.as_ref().and_then(|origin| Some((origin, conversation_of(origin, first)?)));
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
