//! Pairs targets with their earlier selves, and turns what changed into regressions.

use super::{Policy, calls, exceptions, findings, offerings, own_tests, results, timing, tools};
use crate::model::*;
use crate::text::millis;

/// For each of `new`, its position in `old`. One target matches one, whatever they are called,
/// since the default name is the server's own and may change with it.
pub(crate) fn counterparts(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    match (old, new) {
        ([_], [_]) => vec![Some(0)],
        _ => offerings::positions(old.iter().copied(), new.iter().copied()),
    }
}

/// Sets the report's diff, and accepts the findings that `baseline` holds.
pub fn against_baseline(report: &mut Report, baseline: &Report, policies: &[Policy]) {
    let places = counterparts(&baseline.names(), &report.names());
    let mut diff = Diff::default();
    for (position, (new, place)) in report.targets.iter_mut().zip(&places).enumerate() {
        match place.map(|place| &baseline.targets[place]) {
            _ if !new.is_measured() => {}
            Some(old) if old.is_measured() => {
                diff.targets.push(compare(old, new, position, &policies[position], false));
            }
            _ => diff.only_in_new.push(new.name.clone()),
        }
    }
    let left_out = baseline.targets.iter().enumerate().filter(|(i, _)| !places.contains(&Some(*i)));
    diff.only_in_old = left_out.map(|(_, old)| old.name.clone()).collect();
    report.diff = Some(diff);
}

/// Compares the other targets with the one at `base`, which itself can then fail nothing.
pub(crate) fn against_target(report: &mut Report, base: usize, policies: &[Policy]) {
    let old = report.targets[base].clone();
    let mut diff = Diff { against: Some(old.name.clone()), ..Diff::default() };
    for (position, new) in report.targets.iter_mut().enumerate() {
        if position == base {
            findings::excuse_base(new);
        } else if old.is_measured() && new.is_measured() {
            diff.targets.push(compare(&old, new, position, &policies[position], true));
        }
    }
    report.diff = Some(diff);
}

fn compare(
    old: &TargetReport,
    new: &mut TargetReport,
    position: usize,
    policy: &Policy,
    took_turns: bool,
) -> TargetDiff {
    let policy = &policy.over(&exceptions::saved_limits(new));
    let mut diff = TargetDiff { target: position, name: new.name.clone(), ..TargetDiff::default() };
    let jitter = tools::compare(old, new, &mut diff);
    offerings::compare(old, new, &mut diff);
    calls::compare(old, new, &mut diff);
    let excesses = results::compare(old, new, policy, &mut diff);
    findings::compare(old, new, &mut diff);
    super::hosts::compare(old, new, &mut diff);
    if let Some((old, new)) = old.clean_env.zip(new.clean_env).filter(|(old, new)| old != new) {
        let side = if new && !old { "This run" } else { "The baseline" };
        diff.not_compared
            .push(format!("{side} alone had a clean environment, which may explain a difference."));
    }
    let tests = own_tests::compare(old, new, &mut diff);
    if policy.allow_breaking == Some(true) {
        diff.not_compared.extend(tests.map(|it| it.message + "."));
    } else {
        diff.regressions.extend(tests);
        let breaks = diff.changes.iter().filter(|change| !change.breaking.is_empty());
        diff.regressions.extend(breaks.map(|change| Regression {
            kind: RegressionKind::BreakingChange,
            key: format!("{} {}", change.kind.as_str(), change.name),
            message: change.break_in_words(),
        }));
    }
    diff.regressions.extend(excesses);
    let weights = old.tokens().zip(new.tokens());
    diff.tokens = weights.map(|(old, new)| TokenChange { old: old.tools, new: new.tools });
    if let Some(message) = excess_growth(diff.tokens, jitter, policy) {
        let kind = RegressionKind::TokenGrowth;
        diff.regressions.push(Regression { kind, key: "catalogue".into(), message });
    }
    let is_gated = policy.gate_timings.unwrap_or(took_turns);
    diff.cold_start = cold_start(old, new, policy.slowdown_threshold(), is_gated);
    if let Some(message) = slowdown(old, new, diff.cold_start, policy, is_gated) {
        let kind = RegressionKind::Slowdown;
        diff.regressions.push(Regression { kind, key: "cold start".into(), message });
    }
    diff
}

/// `jitter` is the part of the growth that a second launch of the same server could show.
fn excess_growth(tokens: Option<TokenChange>, jitter: i64, policy: &Policy) -> Option<String> {
    let allowance = policy.max_token_growth?;
    let Some(tokens) = tokens else {
        return Some("The catalogue was not weighed on both sides, so its growth cannot be shown to be within the allowance".into());
    };
    let growth = tokens.growth().min(tokens.growth().saturating_sub(jitter));
    (!allowance.permits(growth, tokens.old))
        .then(|| format!("The catalogue {}", results::grew_past(tokens, allowance)))
}

fn cold_start(
    old: &TargetReport,
    new: &TargetReport,
    threshold_percent: f64,
    gated: bool,
) -> Option<TimingChange> {
    let (old, new) = (old.cold_start.as_ref()?, new.cold_start.as_ref()?);
    let (verdict, p_value) = timing::verdict(&old.samples_ms, &new.samples_ms, threshold_percent);
    let (old_median_ms, new_median_ms) = (old.median_ms, new.median_ms);
    Some(TimingChange { old_median_ms, new_median_ms, threshold_percent, p_value, verdict, gated })
}

fn slowdown(
    old: &TargetReport,
    new: &TargetReport,
    timing: Option<TimingChange>,
    policy: &Policy,
    is_gated: bool,
) -> Option<String> {
    let unproven = |cause: &str| format!("The cold start cannot be shown to be no slower: {cause}");
    let is_demanded = policy.gate_timings == Some(true);
    let Some(timing) = timing else {
        let failure = new.not_measured.get("cold_start").filter(|_| new.command.is_some());
        return match failure {
            Some(cause) if is_gated && old.cold_start.is_some() => Some(unproven(cause)),
            _ => is_demanded.then(|| unproven("it was not timed on both sides")),
        };
    };
    match timing.verdict {
        TimingVerdict::Slower if timing.gated => Some(format!(
            "The cold start is {:.0}% slower, from {} to {}, past the threshold of {}%",
            timing.percent(),
            millis(timing.old_median_ms),
            millis(timing.new_median_ms),
            timing.threshold_percent
        )),
        TimingVerdict::TooFewSamples if is_demanded => {
            Some(unproven(&format!("each side needs {} launches", FEWEST_SAMPLES)))
        }
        _ => None,
    }
}
