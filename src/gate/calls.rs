//! Calls, reads and prompts that succeeded before and now fail, or the reverse.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::offerings::{Pair, Places, pairs};
use crate::guess::{Confidence, cause};
use crate::model::*;
use crate::scenario::arguments;
use crate::text;

enum Verdict<'a> {
    Broke(Attempt<'a>),
    Fixed,
    /// It succeeded before, and nothing shows whether it still does.
    Unknown(NotCompared),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
enum NotCompared {
    #[error("this run has no result to compare")]
    NotRepeated,
    #[error("the arguments differ")]
    OtherArguments,
    #[error("the reply came too late, was cut short or asked for input")]
    NoAnswer,
    #[error("this run met a rate limit")]
    RateLimit,
    #[error("the result reads as an error, and the baseline is too old to tell if it did before")]
    OldBaseline,
}

type Verdicts<'a> = Vec<(Offering, &'a str, Verdict<'a>)>;

pub(crate) fn compare(old: &TargetReport, new: &TargetReport, diff: &mut TargetDiff) {
    let mut places = Places::of(diff);
    let mut not_compared: IndexMap<NotCompared, IndexSet<String>> = IndexMap::new();
    for (kind, name, verdict) in
        [tools(old, new), reads(old, new), prompts(old, new)].into_iter().flatten()
    {
        let (is_break, words) = match verdict {
            Verdict::Unknown(NotCompared::NoAnswer)
                if let Some(wait) = hang(old, new, kind, name) =>
            {
                (true, format!("worked before, and now hangs: no reply in {wait}, even alone"))
            }
            Verdict::Broke(attempt) => (true, now_fails(&attempt)),
            Verdict::Fixed => (false, "now works".into()),
            Verdict::Unknown(reason) => {
                let name = format!("`{}`", text::clip(name, 60));
                not_compared.entry(reason).or_default().insert(name);
                continue;
            }
        };
        let change = places.change(diff, kind, name);
        if is_break && !change.now_fails {
            change.now_fails = true;
            change.breaking.insert(0, words);
        } else if !is_break && !change.details.contains(&words) {
            change.details.push(words);
        }
    }
    for (reason, names) in not_compared {
        let names = text::some_of(&Vec::from_iter(names), 4);
        diff.not_compared.push(format!("The earlier success of {names}: {reason}."));
    }
}

/// How long `name` was waited for, if that is far longer than it took before.
fn hang(old: &TargetReport, new: &TargetReport, kind: Offering, name: &str) -> Option<String> {
    let hang = new.hangs.iter().find(|it| it.kind == kind && it.name == name)?;
    let mut before = old.calls.iter().filter(|call| call.tool == name).filter_map(|call| call.ms);
    before.all(|ms| 3.0 * ms <= hang.ms).then(|| text::millis(hang.ms))
}

fn is_rate_limited(attempt: &Attempt) -> bool {
    attempt.error.and_then(cause::rate_limit) == Some(Confidence::High)
}

fn now_fails(attempt: &Attempt) -> String {
    let said = attempt.error.map(|error| format!(" ({})", text::first_sentences(error, 200)));
    format!(
        "worked before, and now gets {}{}",
        attempt.outcome_in_words(),
        said.unwrap_or_default()
    )
}

/// Compares the repetitions of one request. A test may repeat a call and expect it to fail once,
/// so where some still succeed, only a change in equal numbers of them counts.
fn verdict<'a>(old: &[Attempt], new: &[Attempt<'a>], warnings: &[String]) -> Option<Verdict<'a>> {
    // A warning quotes the cause where one of mcpbench's limits or a busy server ended a request.
    let is_cut_short = |it: &Attempt| {
        let cause = it.error.filter(|_| it.outcome == CallOutcome::Unanswered);
        cause.is_some_and(|cause| warnings.iter().any(|warning| warning.contains(cause)))
    };
    let successes = |side: &[Attempt]| side.iter().filter(|it| it.succeeded()).count();
    let failed_before = old.iter().filter(|it| it.failed() && !is_rate_limited(it)).count();
    let is_failure = |it: &&Attempt| it.failed() && !is_cut_short(it) && !is_rate_limited(it);
    let failures: Vec<_> = new.iter().filter(is_failure).collect();
    // A tool that hides the failure of its backend still gives a result.
    if old.iter().all(Attempt::worked)
        && let Some(unmatched) = new.iter().find(|it| it.succeeded() && it.is_unmatched())
    {
        return (!old.is_empty()).then_some(Verdict::Broke(*unmatched));
    }
    match (successes(old), successes(new), failures.last()) {
        (0, after, _) => (after > 0 && failed_before > 0).then_some(Verdict::Fixed),
        (_, 0, Some(failure)) if failures.len() == new.len() || failed_before == 0 => {
            Some(Verdict::Broke(**failure))
        }
        (_, 0, _) if new.is_empty() => Some(Verdict::Unknown(NotCompared::NotRepeated)),
        (_, 0, _) if new.iter().any(is_rate_limited) => {
            Some(Verdict::Unknown(NotCompared::RateLimit))
        }
        (_, 0, _) => Some(Verdict::Unknown(NotCompared::NoAnswer)),
        (before, after, Some(failure))
            if old.len() == new.len() && after < before && failures.len() > failed_before =>
        {
            Some(Verdict::Broke(**failure))
        }
        _ => None,
    }
}

fn calls_by_tool(target: &TargetReport) -> IndexMap<&str, Vec<&Call>> {
    let mut calls: IndexMap<_, Vec<_>> = IndexMap::new();
    for call in target.calls.iter().filter(|call| call.attempt().is_some()) {
        calls.entry(&*call.tool).or_default().push(call);
    }
    calls
}

fn tools<'a>(old: &'a TargetReport, new: &'a TargetReport) -> Verdicts<'a> {
    let [old_tools, new_tools]: [HashMap<_, _>; 2] =
        [old, new].map(|it| it.tools().iter().map(|tool| (&*tool.name, tool)).collect());
    let (later, mut verdicts) = (calls_by_tool(new), Vec::new());
    for (name, before) in calls_by_tool(old) {
        let after = later.get(name).map_or(&[][..], Vec::as_slice);
        let definitions = old_tools.get(name).zip(new_tools.get(name));
        // A tool that is removed is reported as that.
        if old_tools.contains_key(name) && !new_tools.contains_key(name) {
            continue;
        }
        let has_digests = before.iter().chain(after).all(|call| call.arguments_digest.is_some());
        let mut groups: IndexMap<_, [Vec<Attempt>; 2]> = IndexMap::new();
        for (side, calls) in [&before[..], after].into_iter().enumerate() {
            for &call in calls {
                let digest = call.arguments_digest.as_ref().filter(|_| has_digests);
                let key = (digest, (!has_digests).then_some(call.arguments));
                groups.entry(key).or_default()[side].extend(call.attempt());
            }
        }
        let is_old_baseline = old.exercised.is_none() && before[0].arguments_digest.is_none();
        for ((_, kind), [earlier, now]) in groups {
            let is_same_call = || match kind {
                None => true,
                Some(Arguments::Plain) => definitions
                    .is_none_or(|(old, new)| plain_arguments(old) == plain_arguments(new)),
                Some(_) => earlier.len() == now.len(),
            };
            let found = match verdict(&earlier, &now, &new.warnings) {
                Some(Verdict::Unknown(NotCompared::NotRepeated))
                    if has_digests && !after.is_empty() =>
                {
                    Some(Verdict::Unknown(NotCompared::OtherArguments))
                }
                Some(Verdict::Broke(_)) if !is_same_call() => {
                    Some(Verdict::Unknown(NotCompared::OtherArguments))
                }
                Some(Verdict::Broke(it)) if it.reads_as_failure && is_old_baseline => {
                    Some(Verdict::Unknown(NotCompared::OldBaseline))
                }
                Some(Verdict::Fixed) if !is_same_call() => None,
                found => found,
            };
            verdicts.extend(found.map(|found| (Offering::Tool, name, found)));
        }
    }
    verdicts
}

fn plain_arguments(tool: &Tool) -> Option<Value> {
    arguments::plain(&tool.parsed()["inputSchema"]).ok()
}

fn reads<'a>(old: &'a TargetReport, new: &'a TargetReport) -> Verdicts<'a> {
    let compare = |pair: Pair<'a, Resource>| {
        let Pair::Kept(before, after) = pair else { return None };
        let found =
            verdict(before.attempt().as_slice(), after.attempt().as_slice(), &new.warnings)?;
        Some((Offering::Resource, &*before.uri, found))
    };
    pairs(&old.resources, &new.resources, |it| &it.uri).into_iter().filter_map(compare).collect()
}

fn prompts<'a>(old: &'a TargetReport, new: &'a TargetReport) -> Verdicts<'a> {
    let compare = |pair: Pair<'a, Prompt>| {
        let Pair::Kept(before, after) = pair else { return None };
        let [sent_before, sent_now] =
            [before, after].map(|it| it.required_arguments.iter().collect::<HashSet<_>>());
        let found =
            verdict(before.attempt().as_slice(), after.attempt().as_slice(), &new.warnings)?;
        let found = match found {
            Verdict::Broke(_) if sent_before != sent_now => {
                Verdict::Unknown(NotCompared::OtherArguments)
            }
            found => found,
        };
        Some((Offering::Prompt, &*before.name, found))
    };
    pairs(&old.prompts, &new.prompts, |it| &it.name).into_iter().filter_map(compare).collect()
}
