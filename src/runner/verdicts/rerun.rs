//! Runs the scenarios that showed some findings again: alone, on new connections, with more
//! patience and no earlier provocation.

use std::collections::HashSet;
use std::sync::Arc;

use super::confirm::{Confirmer, Repeated};
use crate::caller::Calls;
use crate::deadline;
use crate::model::CallPolicy;
use crate::protocol::Revision;
use crate::record::{Exchange, Omission, ProbeSet, Record, Sent, Transcript};
use crate::rules::{Judgement, Rule, UnconfirmedFinding};
use crate::runner::audit::{self, Repetition};
use crate::scenario::Run;

impl Confirmer<'_> {
    pub(super) async fn run_scenarios(
        &self,
        provoker: &'static str,
        findings: &[(usize, UnconfirmedFinding)],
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

        let leads = [true, false].map(|is_modern| record.newest_of_era(is_modern));
        let leads: Vec<_> = leads.into_iter().flatten().chain(record.revision).collect();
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

    /// Says what the record of that run shows of `finding`, which is one of `first`.
    pub(super) fn compare(
        &self,
        first: &Judgement,
        finding: &UnconfirmedFinding,
        again: &mut Record,
    ) -> Repeated {
        // The same fault may have another key, as a crash has at another request.
        let recurs = |key: &str| key == finding.key || first.errors().all(|it| it != key);
        let is_limited = |x: &Exchange| x.is_rate_limited() && !x.is_call();
        if self.judge_again(first.rule, again).errors().any(recurs) {
            Repeated::Stands
        } else if deadline::has_passed() {
            Repeated::Prevented(Omission::OutOfTime)
        } else if again.exchanges().chain(self.record.exchanges()).any(is_limited) {
            Repeated::Prevented(Omission::RateLimited)
        } else if was_repeated(finding, self.record, again) {
            Repeated::NotAgain
        } else {
            Repeated::Stands
        }
    }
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
