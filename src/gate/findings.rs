//! Which findings are new, which were known, and which have been shown to be fixed.

use std::collections::HashSet;

use crate::model::*;
use crate::{rules, text};

const IN_THE_BASELINE: &str = "the baseline holds it";
const RULE_IS_NEW: &str = "the baseline never knew this rule";
const IS_THE_BASELINE: &str = "this target is the baseline";
/// The key under which a rule gathers the findings past its limit.
const OVERFLOW: &str = "more";

/// Undoes an earlier comparison, so that a saved report can be held against another baseline.
pub(crate) fn forget_baseline(report: &mut Report) {
    report.diff = None;
    for finding in report.targets.iter_mut().flat_map(findings_of) {
        finding
            .accepted
            .take_if(|reason| [IN_THE_BASELINE, RULE_IS_NEW, IS_THE_BASELINE].contains(&&**reason));
    }
}

pub(crate) fn excuse_base(target: &mut TargetReport) {
    for finding in findings_of(target) {
        finding.accepted.get_or_insert(IS_THE_BASELINE.into());
    }
}

fn findings_of(target: &mut TargetReport) -> impl Iterator<Item = &mut Finding> {
    target.rules.iter_mut().flat_map(|rule| &mut rule.findings)
}

pub(crate) fn compare(old: &TargetReport, new: &mut TargetReport, diff: &mut TargetDiff) {
    find_fixed(old, new, diff);
    for rule in &mut new.rules {
        let known = old.rule(&rule.id);
        // A budget is the user's own demand on this run, not a rule that a release brought.
        let is_asked = rules::find(&rule.id).is_some_and(|rule| rule.asked.is_some());
        for finding in rule.findings.iter_mut().filter(|finding| finding.counts()) {
            match known.map_or(Some(Vec::new()), |known| missing_from(finding, known)) {
                _ if known.is_none() && !is_asked => finding.accepted = Some(RULE_IS_NEW.into()),
                Some(subjects) => diff.new_findings.push(change(&rule.id, finding, subjects)),
                None => finding.accepted = Some(IN_THE_BASELINE.into()),
            }
        }
    }
}

/// The subjects of `finding` that `other` lacks. It is `None` if `other` has the whole finding, and
/// empty if it has none of it.
fn missing_from(finding: &Finding, other: &RuleResult) -> Option<Vec<String>> {
    // Which findings overflow depends on their order, so the overflow may hold any of them.
    let is_match = |it: &&Finding| {
        it.key == finding.key
            || it.key == OVERFLOW
            || finding.key == OVERFLOW && has_overflow(other)
    };
    let matches: Vec<_> = other.findings.iter().filter(is_match).collect();
    if matches.is_empty() {
        return Some(Vec::new());
    }
    let held: HashSet<_> = matches.iter().flat_map(|it| &it.subjects).collect();
    let lacking: Vec<_> =
        finding.subjects.iter().filter(|it| !held.contains(it)).cloned().collect();
    let names_none = matches.iter().any(|it| it.key == finding.key && it.subjects.is_empty());
    (!lacking.is_empty() && !names_none).then_some(lacking)
}

fn has_overflow(rule: &RuleResult) -> bool {
    rule.findings.iter().any(|finding| finding.key == OVERFLOW)
}

fn change(rule: &str, finding: &Finding, subjects: Vec<String>) -> FindingChange {
    let (key, message) = (finding.key.clone(), finding.message.clone());
    FindingChange { rule: rule.into(), key, message, subjects }
}

fn find_fixed(old: &TargetReport, new: &TargetReport, diff: &mut TargetDiff) {
    let (unasked, removed) = (no_longer_asked(old, new), removed(diff));
    let fewer_calls =
        old.call_policy.zip(new.call_policy).is_some_and(|(old, new)| (new as u8) < (old as u8));
    let lists_less = new.whole_catalogue().is_none() && !old.tools().is_empty();
    let mut unchecked = Vec::new();
    for (rule, finding) in old.findings() {
        let result = new.rule(&rule.id);
        let Some(gone) = result.map_or(Some(Vec::new()), |result| missing_from(finding, result))
        else {
            continue;
        };
        let needs_calls = rules::find(&rule.id)
            .is_none_or(|rule| rule.needs.sets().iter().any(|it| it.makes_calls()));
        let left = if gone.is_empty() { &finding.subjects } else { &gone };
        let missed_a_call =
            fewer_calls || lists_less || left.iter().any(|it| unasked.contains(&**it));
        let missed_the_revision = new.revisions_incomplete
            && !finding.revisions.is_empty()
            && !finding.revisions.iter().any(|it| new.revisions.contains(it));
        let was_missed = result.is_none_or(|result| result.outcome == Outcome::Skip)
            || (needs_calls && missed_a_call)
            || (lists_less && !finding.subjects.is_empty())
            || left.iter().any(|it| removed.contains(it))
            || missed_the_revision;
        match was_missed {
            true => unchecked.push(format!("`{}`", rule.id)),
            false => diff.fixed_findings.push(change(&rule.id, finding, gone)),
        }
    }
    unchecked.dedup();
    if !unchecked.is_empty() {
        let rules = text::some_of(&unchecked, 4);
        diff.not_compared.push(format!("Old findings of {rules}, which were not checked again."));
    }
}

fn removed(diff: &TargetDiff) -> HashSet<String> {
    let is_subject = |it: &&Change| !matches!(it.kind, Offering::Capability | Offering::Revision);
    let changes = diff.changes.iter().filter(|it| it.change == Movement::Removed);
    changes.filter(is_subject).map(|it| it.name.clone()).collect()
}

/// What the new run did not exercise as the old one did: it has no answer, or no success where it
/// had one.
fn no_longer_asked<'a>(old: &'a TargetReport, new: &'a TargetReport) -> HashSet<&'a str> {
    let answered = |target: &'a TargetReport| -> HashSet<_> {
        let calls = target.calls.iter().filter(|call| call.outcome != CallOutcome::Unanswered);
        calls.map(|call| (&*call.tool, call.arguments)).collect()
    };
    let succeeded = |target: &'a TargetReport| -> HashSet<_> {
        target.attempts().filter(Attempt::succeeded).map(|it| (it.name, it.arguments)).collect()
    };
    let is_silent = |it: Option<Attempt>| it.is_none_or(|it| it.outcome == CallOutcome::Unanswered);
    let reads = new.resources.iter().filter(|it| is_silent(it.attempt())).map(|it| &*it.uri);
    let prompts = new.prompts.iter().filter(|it| is_silent(it.attempt())).map(|it| &*it.name);
    let unanswered = (&answered(old) - &answered(new)).into_iter().map(|it| it.0);
    let unsuccessful = (&succeeded(old) - &succeeded(new)).into_iter().map(|it| it.0);
    // A tool that the policy leaves out may still be called by name.
    let called: HashSet<_> = answered(new).into_iter().map(|it| it.0).collect();
    let not_called = new.not_called.iter().map(|it| &*it.name).filter(|it| !called.contains(it));
    unanswered.chain(unsuccessful).chain(reads).chain(prompts).chain(not_called).collect()
}
