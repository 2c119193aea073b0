//! Applies changed levels and accepted findings, and reports the exceptions that no longer apply.

use super::{Acceptance, Allowance, LevelChange, Percent, Policy};
use crate::model::{ChangeLimits, FailOn, Finding, Outcome, RuleResult, TargetReport};
use crate::{rules, secrets};

/// Each target is judged by the policy at its own position.
pub(crate) fn apply_policies(targets: &mut [TargetReport], policies: &[Policy]) {
    for (target, policy) in targets.iter_mut().zip(policies) {
        let in_force = policy.over(&saved_limits(target));
        target.fail_on = Some(in_force.fail_on.unwrap_or_default());
        target.change_limits = Some(limits(&in_force)).filter(|it| *it != ChangeLimits::default());
        target.rules.iter_mut().for_each(|rule| apply_exceptions(rule, policy));
    }
    for (position, policy) in policies.iter().enumerate() {
        // An exception that targets share is needed while any one of them needs it.
        let results = |id: &str, shares: &dyn Fn(&Policy) -> bool| -> Vec<&RuleResult> {
            let sharing = targets.iter().zip(policies).filter(|(_, policy)| shares(policy));
            sharing.filter_map(|(target, _)| target.rule(id)).collect()
        };
        let accepted = policy.accept.iter().filter_map(|it| {
            unneeded_acceptance(it, &results(&it.rule, &|other| other.accept.contains(it)))
        });
        let changed = policy.level.iter().filter_map(|it| {
            unneeded_level(it, &results(&it.rule, &|other| other.level.contains(it)))
        });
        for warning in accepted.chain(changed).collect::<Vec<_>>() {
            let warning = secrets::redact_identifier(&warning).into_owned();
            if !targets.iter().any(|target| target.warnings.contains(&warning)) {
                targets[position].warnings.push(warning);
            }
        }
    }
}

/// The settings that made the run of `target` stricter, so that `diff` agrees with that run. Those that
/// made it laxer are left out: a report is often saved under `--fail-on never` to be gated later.
pub(crate) fn saved_limits(target: &TargetReport) -> Policy {
    let limits = target.change_limits.clone().unwrap_or_default();
    Policy {
        fail_on: target.fail_on.filter(|level| *level == FailOn::Warning),
        max_token_growth: limits.max_token_growth.and_then(|text| text.parse().ok()),
        max_result_growth: limits.max_result_growth.and_then(|text| text.parse().ok()),
        max_slowdown: limits.max_slowdown_percent.map(Percent),
        gate_timings: limits.max_slowdown_percent.map(|_| true),
        ..Policy::default()
    }
}

fn limits(policy: &Policy) -> ChangeLimits {
    let as_flag = |allowance| match allowance {
        Allowance::Count(most) => most.to_string(),
        Allowance::Share(_) => allowance.to_string(),
    };
    ChangeLimits {
        max_token_growth: policy.max_token_growth.map(as_flag),
        max_result_growth: policy.max_result_growth.map(as_flag),
        max_slowdown_percent: (policy.gate_timings == Some(true))
            .then(|| policy.slowdown_threshold()),
    }
}

pub(crate) fn apply_exceptions(rule: &mut RuleResult, policy: &Policy) {
    if let Some(change) = policy.level.iter().rfind(|change| change.rule == rule.id) {
        rule.level = change.level;
        rule.level_reason = Some(secrets::redact_identifier(&change.reason).into_owned());
    }
    for finding in &mut rule.findings {
        let mut acceptances = policy.accept.iter().filter(|it| it.rule == rule.id);
        if let Some(acceptance) = acceptances.find(|it| covers(it, finding)) {
            finding.accepted = Some(secrets::redact_identifier(&acceptance.reason).into_owned());
        }
    }
}

fn has_key(acceptance: &Acceptance, finding: &Finding) -> bool {
    acceptance.key.as_ref().is_none_or(|key| *key == finding.key)
}

fn covers(acceptance: &Acceptance, finding: &Finding) -> bool {
    let lists_all = |listed: &Vec<String>| {
        !finding.subjects.is_empty() && finding.subjects.iter().all(|it| listed.contains(it))
    };
    has_key(acceptance, finding) && acceptance.subjects.as_ref().is_none_or(lists_all)
}

/// A rule that was skipped or not selected shows nothing about its exception.
fn was_judged(results: &[&RuleResult]) -> bool {
    !results.is_empty() && results.iter().all(|rule| rule.outcome != Outcome::Skip)
}

fn unneeded_acceptance(acceptance: &Acceptance, results: &[&RuleResult]) -> Option<String> {
    let is_on_a_subject = |finding: &Finding| {
        let listed = acceptance.subjects.as_ref();
        listed.is_none_or(|listed| finding.subjects.iter().any(|it| listed.contains(it)))
    };
    let mut findings = results.iter().flat_map(|rule| &rule.findings);
    let is_needed =
        findings.any(|finding| has_key(acceptance, finding) && is_on_a_subject(finding));
    let key = acceptance.key.as_ref().map(|key| format!("={key}")).unwrap_or_default();
    (was_judged(results) && !is_needed).then(|| {
        format!(
            "The exception that accepts `{}{key}` no longer applies: no finding matches it.",
            acceptance.rule
        )
    })
}

fn unneeded_level(change: &LevelChange, results: &[&RuleResult]) -> Option<String> {
    let own = rules::find(&change.rule)?.level;
    let is_lowered = change.level > own;
    let passes = was_judged(results) && results.iter().all(|rule| rule.findings.is_empty());
    // A `host/` rule's own level depends on the hosts that are chosen.
    let cause = match change.level == own && !change.rule.starts_with("host/") {
        true => "that is the rule's own level",
        false if is_lowered && passes => "the rule passes",
        false => return None,
    };
    Some(format!(
        "The exception that sets `{}` to {} no longer applies: {cause}.",
        change.rule,
        change.level.as_str()
    ))
}
