//! A rule's outcome, gathered over the parts of a record.

use std::sync::Arc;

use super::judge::Seen;
use super::{Criteria, Judge, Rule};
use crate::limits::Limit;
use crate::model::{CallPolicy, Level, Outcome, RuleResult, TargetReport};
use crate::protocol::{Revision, Transport};
use crate::record::ProbeSet::Lists;
use crate::record::{Exchange, Omission, Record, Sent};
use crate::{deadline, secrets};

/// The groups whose findings depend on how a conversation went, not only on what a reply holds.
const ABOUT_CONDUCT: [&str; 9] =
    ["stdio", "rpc", "lifecycle", "catalogue", "result", "input", "task", "app", "http"];

pub(crate) struct Judgement {
    pub rule: &'static Rule,
    seen: Seen,
}

/// An error that a second copy, a time-out or an earlier provocation could explain.
pub(crate) struct Doubt {
    pub key: String,
    /// The first request that shows it, if one does.
    pub origin: Option<Arc<Sent>>,
    pub revisions: Vec<Revision>,
    /// Another revision at which the exchanges must be made, for comparison.
    pub contrast: Option<Revision>,
}

pub fn judge(
    rule: &'static Rule,
    criteria: Criteria,
    record: &Record,
    report: &TargetReport,
) -> RuleResult {
    let mut judgement = Judgement::new(rule);
    judgement.examine(criteria, record, report);
    judgement.finish(criteria, report)
}

impl Judgement {
    pub(crate) fn new(rule: &'static Rule) -> Self {
        Self { rule, seen: Seen::default() }
    }

    pub(crate) fn examine(&mut self, criteria: Criteria, record: &Record, report: &TargetReport) {
        let rule = self.rule;
        let mut judge = Judge::new(rule, criteria, record, report, &mut self.seen);
        match rule.group() {
            "stdio" if report.transport != Transport::Stdio => {
                judge.skip("the server is not on stdio")
            }
            "http" | "auth" if report.transport == Transport::Stdio => {
                judge.skip("the server is not on HTTP")
            }
            _ if rule.asked.is_some_and(|asked| !asked(criteria)) => judge.skip(rule.idle),
            _ if deadline::check_own_work().is_err() => judge.skip(Limit::Time),
            _ => (rule.check)(&mut judge),
        }
        let is_needed = |scenario: &str| rule.needs.iter().any(|it| it.id() == scenario);
        if record.unfinished.iter().any(|id| id == Lists.id() || is_needed(id)) {
            judge.skip(Limit::Time);
        }
        let mut exchanges = judge.transcripts().flat_map(|transcript| &transcript.exchanges);
        let is_lost = |x: &&Exchange| x.is_incomplete() && is_needed(x.sent.scenario);
        if let Some(exchange) = exchanges.find(is_lost) {
            let subject = secrets::excerpt_of_identifier(exchange.subject(), 60);
            judge.skip(format!("what came for `{subject}` was too large to keep"));
        }
    }

    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let errors = self.errors().filter(|_| ABOUT_CONDUCT.contains(&self.rule.group()));
        let doubt = |key: &str| self.seen.drafts[key].doubt(key);
        errors.filter_map(doubt).collect()
    }

    /// Whether there is such a finding, and it is more than a note.
    pub(crate) fn is_serious(&self, key: &str) -> bool {
        self.seen.drafts.get(key).is_some_and(|it| it.level_under(self.rule) != Level::Note)
    }

    /// Takes the evidence for a finding from `other`, which has confirmed it.
    pub(crate) fn adopt(&mut self, key: &str, mut other: Self, remark: &str) {
        let both = self.seen.drafts.get_mut(key).zip(other.seen.drafts.swap_remove(key));
        if let Some((draft, better)) = both {
            draft.adopt(better, remark);
        }
    }

    /// `words` lack the way to the server. A finding with a command of its own needs no confirming.
    pub(crate) fn reproduce_by(&mut self, key: &str, words: Vec<String>) {
        if let Some(draft) = self.seen.drafts.get_mut(key) {
            draft.certain().reproduce = Some(words);
        }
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

    /// Takes back a finding, and gives its message. Without another finding the rule is skipped.
    pub(crate) fn withdraw(&mut self, key: &str, reason: &str) -> Option<String> {
        self.seen.skipped = Some(reason.into());
        Some(self.seen.drafts.shift_remove(key)?.message)
    }

    /// Makes a finding a warning, and adds `remark` to its message.
    pub(crate) fn soften(&mut self, key: &str, remark: &str) {
        if let Some(draft) = self.seen.drafts.get_mut(key) {
            draft.at_most(Level::Warning).message += remark;
        }
    }

    pub(crate) fn finish(self, criteria: Criteria, report: &TargetReport) -> RuleResult {
        let (rule, seen) = (self.rule, &self.seen);
        // Only OAuth can be judged whole on a server that could not be measured.
        let may_pass = report.is_measured() || rule.group() == "auth";
        let outcome =
            match (seen.drafts.is_empty(), seen.exercised && seen.skipped.is_none() && may_pass) {
                (false, _) => Outcome::Fail,
                (true, true) => Outcome::Pass,
                (true, false) => Outcome::Skip,
            };
        let levels = seen.drafts.values().map(|draft| draft.level_under(rule));
        RuleResult {
            id: rule.id.into(),
            level: levels.min().unwrap_or(rule.level),
            level_reason: None,
            outcome,
            left_to: seen.left_to.filter(|_| outcome == Outcome::Skip),
            reason: (outcome == Outcome::Skip).then(|| self.reason_to_skip(criteria, report)),
            findings: self.seen.drafts.into_iter().map(|(key, it)| it.finish(key, rule)).collect(),
        }
    }

    fn reason_to_skip(&self, criteria: Criteria, report: &TargetReport) -> String {
        let (rule, spoken) = (self.rule, &report.revisions);
        let is_spoken =
            spoken.iter().filter_map(|it| it.parse().ok()).any(|it| rule.revisions.contains(&it));
        let needs_calls = !rule.needs.is_empty() && rule.needs.iter().all(|it| it.makes_calls());
        match &self.seen.skipped {
            Some(reason) => reason.clone(),
            None if !report.is_measured() => "the target could not be measured".into(),
            None if !is_spoken => "it concerns revisions that the server does not speak".into(),
            None if needs_calls && criteria.calls.policy == CallPolicy::None => {
                Omission::CallsAreOff.to_string()
            }
            None => rule.idle.into(),
        }
    }
}
