//! The first line of a report: whether the run passed, and why.

use super::{calls, diff, label, labels, own_tests};
use crate::model::{FailOn, Level, Outcome, Problem, RegressionKind, Report, TargetReport};
use crate::render::document::Verdict;
use crate::text;

const NOTHING_FOUND: &str = "no errors or warnings";

/// The verdict on the whole report, and the words that follow it.
pub(crate) fn of(report: &Report) -> (Verdict, String) {
    match gated(report)[..] {
        [position] => of_target(report, position),
        ref positions => of_several(report, positions),
    }
}

/// The positions of the targets that the verdict is about.
pub(crate) fn gated(report: &Report) -> Vec<usize> {
    let is_gated = |at: &usize| !report.is_base(*at) || unmeasured(&report.targets[*at]).is_some();
    (0..report.targets.len()).filter(is_gated).collect()
}

fn unmeasured(target: &TargetReport) -> Option<&'static str> {
    match target.load.as_ref().and_then(|load| load.ended_early.as_ref()) {
        _ if !target.is_measured() => Some("could not be measured"),
        _ if target.not_measured.contains_key("trace") => Some("was judged only in part"),
        _ if target.cut_short => Some("was not finished: --max-time ran out"),
        cause => cause.map(|_| "did not last the load"),
    }
}

pub(crate) fn of_target(report: &Report, position: usize) -> (Verdict, String) {
    let (target, changes) = (&report.targets[position], diff::of(report, position));
    let name = label(&target.name);
    if let Some(what) = unmeasured(target) {
        return (Verdict::Incomplete, format!("{name} {what}"));
    }
    let version = target.server.as_ref().and_then(|server| server.version.as_ref());
    let subject = match report.diff.as_ref().filter(|_| changes.is_some()) {
        Some(diff) => match &diff.against {
            Some(base) => format!("{name} against {}", label(base)),
            None if diff.changes_only => name,
            None => format!("{name} against the baseline"),
        },
        None => version.map_or_else(|| name.clone(), |it| format!("{name} {}", label(it))),
    };
    let failures = report.failures(position);
    if !failures.is_empty() {
        let causes = in_words(&failures, changes.is_some(), target.tests.len()).join(", ");
        return (Verdict::Failed, with_count(&subject, &causes, &[target]));
    }
    let problems = serious(report.problems(position));
    let mut said = match changes {
        Some(changes) => diff::outline(changes, target, &problems),
        None => in_words(&problems, false, target.tests.len()),
    };
    said.extend(tests_passed(&[target]));
    if said.is_empty() {
        said.push(nothing_found(&[target]));
    }
    let said = said.join(", ") + unenforced(&problems, &[target]);
    (Verdict::Passed, with_evidence(&subject, &said, &[target]))
}

fn with_count(subject: &str, said: &str, targets: &[&TargetReport]) -> String {
    let working = calls::working(targets).map(|it| format!("; {it}")).unwrap_or_default();
    format!("{subject}: {said}{working}")
}

/// A pass says what it rests on. The count goes first where the line would wrap before it.
fn with_evidence(subject: &str, said: &str, targets: &[&TargetReport]) -> String {
    const ROOM: usize = 80 - "PASSED ".len();
    let Some(working) = calls::working(targets) else { return format!("{subject}: {said}") };
    let line = with_count(subject, said, targets);
    match said {
        _ if targets.iter().any(|it| calls::has_no_working_tool(it)) => {
            let rest =
                if said.starts_with(NOTHING_FOUND) { String::new() } else { format!("; {said}") };
            format!("{subject}: {working}{rest}")
        }
        NOTHING_FOUND if working == calls::NONE_CALLED => {
            format!("{subject}: {said}, but {working}")
        }
        _ if line.chars().count() > ROOM => format!("{subject}: {working}; {said}"),
        _ => line,
    }
}

fn of_several(report: &Report, positions: &[usize]) -> (Verdict, String) {
    let are_tests = report.targets.iter().all(own_tests::has_only_tests);
    let noun = if are_tests { "Tests" } else { "Comparison" };
    let subject = format!("{noun} of {} servers", report.targets.len());
    let names = |keep: &dyn Fn(usize) -> bool| {
        labels(positions.iter().filter(|at| keep(**at)).map(|at| &report.targets[*at].name), 3)
    };
    let targets: Vec<_> = positions.iter().map(|at| &report.targets[*at]).collect();
    let tests = targets.iter().map(|target| target.tests.len()).sum();
    let failures: Vec<_> = positions.iter().flat_map(|at| report.failures(*at)).collect();
    let problems = serious(positions.iter().flat_map(|at| report.problems(*at)).collect());
    if targets.iter().any(|target| unmeasured(target).is_some()) {
        let missing = names(&|at| unmeasured(&report.targets[at]).is_some());
        return (Verdict::Incomplete, format!("{subject}: {missing} could not be measured"));
    }
    if !failures.is_empty() {
        let failing = names(&|at| !report.failures(at).is_empty());
        let said = format!("{} in {failing}", in_words(&failures, false, tests).join(", "));
        return (Verdict::Failed, with_count(&subject, &said, &targets));
    }
    let said = match problems.is_empty() {
        true => tests_passed(&targets).unwrap_or_else(|| nothing_found(&targets)),
        false => in_words(&problems, false, tests).join(", ") + unenforced(&problems, &targets),
    };
    (Verdict::Passed, with_evidence(&subject, &said, &targets))
}

/// "3 tests passed, 1 skipped", if there are tests and none failed.
fn tests_passed(targets: &[&TargetReport]) -> Option<String> {
    let with = |outcome| {
        targets.iter().flat_map(|it| &it.tests).filter(|it| it.outcome == outcome).count()
    };
    let passed = format!("{} passed", text::count(with(Outcome::Pass), "test"));
    match (with(Outcome::Pass), with(Outcome::Fail), with(Outcome::Skip)) {
        (0, _, 0) | (_, 1.., _) => None,
        (_, _, 0) => Some(passed),
        (_, _, skipped) => Some(format!("{passed}, {skipped} skipped")),
    }
}

fn serious(problems: Vec<Problem>) -> Vec<Problem> {
    problems.into_iter().filter(|problem| problem.level() != Level::Note).collect()
}

fn unenforced(problems: &[Problem], targets: &[&TargetReport]) -> &'static str {
    let never_fails = targets.iter().any(|target| target.fail_on == Some(FailOn::Never));
    match never_fails && problems.iter().any(|problem| problem.level() == Level::Error) {
        true => ", under --fail-on never",
        false => "",
    }
}

fn nothing_found(targets: &[&TargetReport]) -> String {
    let mut findings = targets.iter().flat_map(|target| target.findings());
    if targets.iter().any(|target| target.load.is_some()) {
        "no request failed under load"
    } else if !targets.iter().any(|target| target.was_judged()) {
        "measured, with no rule checked"
    } else if findings.any(|(rule, _)| rule.level != Level::Note) {
        "no errors or warnings but accepted ones"
    } else {
        NOTHING_FOUND
    }
    .into()
}

/// "1 of 4 tests failed", "2 breaking changes", "1 new error": one for each kind that is there.
pub(crate) fn in_words(problems: &[Problem], are_new: bool, tests: usize) -> Vec<String> {
    use RegressionKind::*;
    let regressions = [TestsNotRun, BreakingChange, TokenGrowth, ResultGrowth, Slowdown];
    let kinds = [Problem::FailedTest, Problem::FailedUnderLoad].into_iter();
    let kinds = kinds.chain(regressions.map(Problem::Regression));
    let kinds = kinds.chain(Level::ALL.map(Problem::Finding));
    let words = |kind: Problem| {
        let number = problems.iter().filter(|it| **it == kind).count();
        (number > 0).then(|| match kind {
            Problem::FailedTest => format!("{number} of {} failed", text::count(tests, "test")),
            Problem::FailedUnderLoad => "errors under load".into(),
            Problem::Regression(BreakingChange) => text::count(number, "breaking change"),
            Problem::Regression(TestsNotRun) => "the baseline's tests did not run".into(),
            Problem::Regression(TokenGrowth) => "token growth not within its limit".into(),
            Problem::Regression(ResultGrowth) => "result growth not within its limit".into(),
            Problem::Regression(Slowdown) => "cold start not within its limit".into(),
            Problem::Finding(level) if are_new => {
                text::count(number, &format!("new {}", level.as_str()))
            }
            Problem::Finding(level) => text::count(number, level.as_str()),
        })
    };
    kinds.filter_map(words).collect()
}
