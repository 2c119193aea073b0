//! The baseline's tests that this run did not run. Without them, a pass would rest on less.

use std::collections::HashSet;

use crate::model::{Outcome, Regression, RegressionKind, TargetDiff, TargetReport};
use crate::text;

pub(crate) fn compare(
    old: &TargetReport,
    new: &TargetReport,
    diff: &mut TargetDiff,
) -> Option<Regression> {
    let (before, after) = (run_by(old), run_by(new));
    let [known, ran] =
        [&before, &after].map(|names| HashSet::<&str>::from_iter(names.iter().copied()));
    let missing = Vec::from_iter(before.iter().filter(|name| !ran.contains(*name)));
    let is_skipped =
        new.tests.iter().any(|it| known.contains(&*it.name) && !ran.contains(&*it.name));
    let names = Vec::from_iter(missing.iter().map(|name| format!("\"{}\"", text::clip(name, 60))));
    let names = text::some_of(&names, 4);
    if missing.is_empty() {
        return None;
    }
    if !is_skipped && after.iter().filter(|name| !known.contains(*name)).count() >= missing.len() {
        diff.not_compared
            .push(format!("The baseline's tests {names}, which others have replaced."));
        return None;
    }
    let remedy = match after.is_empty() {
        true => "A run has tests only if it reads their file, as with --config",
        false => "If that is meant, save a new baseline or give --allow-breaking",
    };
    let all = text::count(before.len(), "test");
    let message =
        format!("{} of the baseline's {all} did not run: {names}. {remedy}", missing.len());
    Some(Regression { kind: RegressionKind::TestsNotRun, key: "tests".into(), message })
}

fn run_by(target: &TargetReport) -> Vec<&str> {
    target.tests.iter().filter(|it| it.outcome != Outcome::Skip).map(|it| &*it.name).collect()
}
