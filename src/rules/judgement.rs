//! A rule's outcome, gathered over the parts of one record or over several records.

use std::fmt::Display;
use std::sync::Arc;

use indexmap::map::Entry;

use super::judge::Seen;
use super::{Criteria, Draft, Group, Judge, Measurements, Rule};
use crate::limits::Limit;
use crate::model::{CallPolicy, Level, Outcome, RuleResult};
use crate::protocol::Revision;
use crate::record::{Decision, Exchange, Failure, Omission, ProbeSet, Record, Ruling, Sent};
use crate::secrets;

const NO_PROBES: &str = "it needs probes, and the trace does not say which requests were probes";

const NOT_IN_A_SESSION: &str = "it needs the probes of `mcpbench run`";

const ONLY_MESSAGES: &str = "the trace does not show exits, time-outs or redirects";

pub(crate) struct Judgement {
    pub rule: &'static Rule,
    pub rulings: Vec<Ruling>,
    seen: Seen,
    /// It is false if the rule does not concern this server or this run, so that it is not checked.
    applies: bool,
    may_pass: bool,
    /// Why the rule is skipped if its check neither judges anything nor gives a reason.
    idle: String,
}

/// An error that a second copy, a time-out or an earlier provocation could explain.
pub(crate) struct UnconfirmedFinding {
    pub key: String,
    /// The first request that shows it, if one does.
    pub origin: Option<Arc<Sent>>,
    pub revisions: Vec<Revision>,
    /// Another revision at which the exchanges must be made, for comparison.
    pub contrast: Option<Revision>,
}

/// Judges a record that holds all its replies by one rule, and confirms nothing.
pub fn judge(
    rule: &'static Rule,
    criteria: Criteria,
    record: &Record,
    measured: Measurements,
) -> RuleResult {
    let mut judgement = Judgement::new(rule, criteria, record, measured);
    judgement.examine(criteria, record, measured);
    judgement.result()
}

impl Judgement {
    pub(crate) fn new(
        rule: &'static Rule,
        criteria: Criteria,
        record: &Record,
        measured: Measurements,
    ) -> Self {
        let (group, needs) = (Group::of(rule), rule.needs.sets());
        let excuse = match (group.excludes)(record.transport) {
            None if !rule.is_asked_for(criteria) => Some(rule.idle),
            None if record.is_watched && !rule.is_passive() => Some(NOT_IN_A_SESSION),
            None if record.is_unlabelled && !rule.is_passive() => Some(NO_PROBES),
            None if record.is_unlabelled && !record.is_watched && rule.needs_whole_trace => {
                Some(ONLY_MESSAGES)
            }
            excuse => excuse,
        };
        let mut spoken = measured.revisions.iter().filter_map(|it| it.parse().ok());
        let needs_calls = !needs.is_empty() && needs.iter().all(|it| it.makes_calls());
        let idle = if !measured.is_measured {
            "the target could not be measured".into()
        } else if !spoken.any(|it| rule.revisions.contains(&it)) {
            "it concerns revisions that the server does not speak".into()
        } else if needs_calls && criteria.calls == CallPolicy::None {
            Omission::CallsAreOff.to_string()
        } else {
            rule.idle.into()
        };
        let seen = Seen { skipped: excuse.map(Into::into), ..Seen::default() };
        let may_pass = measured.is_measured || group.judges_refusals;
        Self { rule, rulings: Vec::new(), seen, applies: excuse.is_none(), may_pass, idle }
    }

    pub(crate) fn examine(&mut self, criteria: Criteria, record: &Record, measured: Measurements) {
        if !self.applies {
            return;
        }
        let rule = self.rule;
        let mut judge = Judge { criteria, record, measured, rule, seen: &mut self.seen };
        (rule.check)(&mut judge);
        let found = judge.seen.drafts.len();
        judge.seen.drafts.retain(|_, it| rule.reads_rate_limits || !it.rests_on_a_rate_limit());
        if judge.seen.drafts.len() < found {
            judge.skip(Omission::RateLimited);
        }
        let is_needed = |set: &str| rule.needs.sets().iter().any(|it| it.id() == set);
        if record.unfinished.iter().any(|id| id == ProbeSet::Lists.id() || is_needed(id)) {
            judge.skip(Limit::Time);
        }
        for (_, reason) in record.left_out.iter().filter(|(id, _)| is_needed(id)) {
            // A passive rule judges whatever calls were made, and the budget is the user's choice.
            if !(*reason == Omission::OverBudget && rule.is_passive() && judge.seen.exercised) {
                judge.skip(reason);
            }
        }
        let exchanges = judge.transcripts().flat_map(|transcript| &transcript.exchanges);
        let needed = Vec::from_iter(exchanges.filter(|x| is_needed(x.sent.scenario)));
        if let Some(reason) = needed.iter().find_map(|x| what_was_unread(x)) {
            judge.skip(reason);
        }
        if needed.iter().any(|x| x.is_rate_limited()) {
            self.idle = Omission::RateLimited.to_string();
        }
    }

    /// Keeps the rule from passing.
    pub(crate) fn skip(&mut self, reason: impl Display) {
        self.seen.skipped.get_or_insert(reason.to_string());
    }

    /// Adds what the same rule made of another record. A reason to skip the rule here still holds.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.seen.exercised |= other.outcome() == Outcome::Pass;
        for (key, draft) in other.seen.drafts {
            match self.seen.drafts.entry(key) {
                Entry::Occupied(mut known) => known.get_mut().absorb(draft),
                Entry::Vacant(place) => _ = place.insert(draft),
            }
        }
    }

    pub(crate) fn drafts(&mut self) -> impl Iterator<Item = &mut Draft> {
        self.seen.drafts.values_mut()
    }

    /// The finding with this key, which must exist.
    pub(crate) fn draft(&mut self, key: &str) -> &mut Draft {
        &mut self.seen.drafts[key]
    }

    pub(crate) fn unconfirmed(&self) -> Vec<UnconfirmedFinding> {
        let errors = self.errors().filter(|_| Group::of(self.rule).is_confirmed);
        errors.filter_map(|key| self.seen.drafts[key].unconfirmed(key)).collect()
    }

    /// Whether there is such a finding, and it is more than a note.
    pub(crate) fn is_serious(&self, key: &str) -> bool {
        self.seen.drafts.get(key).is_some_and(|it| it.level_under(self.rule) != Level::Note)
    }

    /// The keys of the findings that are errors.
    pub(crate) fn errors(&self) -> impl Iterator<Item = &str> {
        let drafts = self.seen.drafts.iter();
        let errors = drafts.filter(|(_, it)| it.level_under(self.rule) == Level::Error);
        errors.map(|(key, _)| &**key)
    }

    /// The key of each finding that a request shows, with the first such request.
    pub(crate) fn origins(&self) -> Vec<(String, Arc<Sent>)> {
        let drafts = self.seen.drafts.iter();
        drafts.filter_map(|(key, it)| Some((key.clone(), it.origin.clone()?))).collect()
    }

    /// A rule whose last finding is withdrawn is skipped.
    pub(crate) fn decide(&mut self, key: &str, decision: Decision) {
        let Some(draft) = self.seen.drafts.get_mut(key) else { return };
        match &decision {
            Decision::Softened(remark) => draft.at_most(Level::Warning).message += remark,
            Decision::Withdrawn(reason) => {
                self.seen.skipped = Some(reason.clone());
                self.seen.drafts.shift_remove(key);
            }
        }
        self.rulings.push(Ruling { rule: self.rule.id.into(), key: key.into(), decision });
    }

    pub(crate) fn outcome(&self) -> Outcome {
        match &self.seen {
            Seen { drafts, .. } if !drafts.is_empty() => Outcome::Fail,
            Seen { exercised: true, skipped: None, .. } if self.may_pass => Outcome::Pass,
            _ => Outcome::Skip,
        }
    }

    pub(crate) fn result(&self) -> RuleResult {
        let (rule, seen, outcome) = (self.rule, &self.seen, self.outcome());
        let levels = seen.drafts.values().map(|draft| draft.level_under(rule));
        let reason = || seen.skipped.as_ref().unwrap_or(&self.idle).clone();
        RuleResult {
            id: rule.id.into(),
            level: levels.min().unwrap_or(rule.level),
            level_reason: None,
            outcome,
            left_to: seen.left_to.filter(|_| outcome == Outcome::Skip),
            host_effects: seen.host_effects.clone(),
            reason: (outcome == Outcome::Skip).then(reason),
            findings: seen.drafts.iter().map(|(key, it)| it.clone().finish(key, rule)).collect(),
        }
    }
}

/// Says why some of what came for the request could not be judged, if that is so.
fn what_was_unread(exchange: &Exchange) -> Option<String> {
    let subject = || secrets::excerpt_of_identifier(exchange.subject(), 60);
    match &exchange.failure {
        _ if exchange.is_incomplete() => {
            Some(format!("what came for `{}` was too large to keep", subject()))
        }
        Some(Failure::Limit(Limit::Memory | Limit::Time)) => None,
        Some(Failure::Limit(limit)) => {
            Some(format!("what came for `{}` was not read: {limit}", subject()))
        }
        _ => None,
    }
}
