//! What the same call returns now: its weight, and the shape of its JSON.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::offerings::Places;
use super::shapes::Comparison;
use super::{Allowance, Policy};
use crate::model::*;
use crate::protocol::json;
use crate::text::{self, thousands};

/// The successful calls of each tool, by the digest of how they were made.
type Results<'a> = IndexMap<(&'a str, &'a str), Vec<&'a Call>>;

fn results(target: &TargetReport) -> Results<'_> {
    let mut results = Results::new();
    for call in target.calls.iter().filter(|it| it.attempt().is_some_and(|it| it.succeeded())) {
        if let Some(digest) = &call.arguments_digest {
            results.entry((&call.tool, digest)).or_default().push(call);
        }
    }
    results
}

/// Gives the regressions of `--max-result-growth`.
pub(super) fn compare(
    old: &TargetReport,
    new: &TargetReport,
    policy: &Policy,
    diff: &mut TargetDiff,
) -> Vec<Regression> {
    let (before, after) = (results(old), results(new));
    let pairs = before.iter().filter_map(|(key, old)| Some((key.0, [&old[..], after.get(key)?])));
    let pairs = Vec::from_iter(pairs);
    compare_shapes([old, new], &pairs, diff);
    let heaviest = |calls: &[&Call]| calls.iter().filter_map(|call| call.size.tokens).max();
    let weighed = pairs.iter().filter_map(|(tool, [old, new])| {
        let tokens = TokenChange { old: heaviest(old)?, new: heaviest(new)? };
        Some(ResultChange {
            tool: (*tool).into(),
            by_test: new.iter().all(|it| it.by_test),
            tokens,
        })
    });
    diff.results = weighed.collect();
    let has_weighed = !diff.results.is_empty();
    diff.results.retain(|it| it.tokens.growth() != 0);
    diff.results.sort_by_key(|it| std::cmp::Reverse(it.tokens.growth()));

    let Some(allowance) = policy.max_result_growth else { return Vec::new() };
    let regression = |key: &str, message| Regression {
        kind: RegressionKind::ResultGrowth,
        key: key.into(),
        message,
    };
    if !has_weighed {
        let message = "No call gave a result that was weighed on both sides, so no growth can be shown to be within the allowance";
        return vec![regression("results", message.into())];
    }
    let mut seen = HashSet::new();
    let excesses = diff.results.iter().filter(|it| {
        !allowance.permits(it.tokens.growth(), it.tokens.old) && seen.insert(&it.tool)
    });
    let excesses = excesses.map(|ResultChange { tool, tokens, .. }| {
        let (name, growth) = (text::clip(tool, 60), grew_past(*tokens, allowance));
        regression(tool, format!("The result of `{name}` {growth}"))
    });
    excesses.collect()
}

pub(super) fn grew_past(tokens: TokenChange, allowance: Allowance) -> String {
    let (old, new) = (thousands(tokens.old), thousands(tokens.new));
    let growth = text::count(tokens.growth() as usize, "token");
    format!("grew by {growth}, from {old} to {new}, past the allowance of {allowance}")
}

fn compare_shapes(
    sides: [&TargetReport; 2],
    pairs: &[(&str, [&[&Call]; 2])],
    diff: &mut TargetDiff,
) {
    // An output schema says more than any one result, and is compared as a part of the definition.
    let has_schema =
        |tool: &&Tool| json::members(tool.definition.get()).contains_key("outputSchema");
    let tools = sides.iter().flat_map(|side| side.tools());
    let with_schema: HashSet<_> = tools.filter(has_schema).map(|tool| &*tool.name).collect();
    let all = sides.iter().flat_map(|side| &side.calls).flat_map(|call| &call.shape);
    let comparison = Comparison::among(all);
    let (mut places, mut lacks_shapes) = (Places::of(diff), false);
    for (tool, calls) in pairs.iter().filter(|(tool, _)| !with_schema.contains(tool)) {
        let [old, new] =
            calls.map(|calls| calls.iter().flat_map(|it| it.shape.clone()).reduce(Shape::merge));
        let Some(new) = new else { continue };
        let Some(old) = old else {
            lacks_shapes |= new != Shape::TEXT;
            continue;
        };
        let chars = calls[1].iter().filter_map(|call| call.size.chars).min().unwrap_or(0);
        let found = comparison.differences(tool, &old, &new, chars);
        for (is_breaking, words) in found {
            let change = places.change(diff, Offering::Tool, tool);
            let list = if is_breaking { &mut change.breaking } else { &mut change.details };
            if !list.contains(&words) {
                list.push(words);
            }
        }
    }
    if lacks_shapes {
        let words = "The shapes of results, which the baseline lacks. Save it again to gate them.";
        diff.not_compared.push(words.into());
    }
}
