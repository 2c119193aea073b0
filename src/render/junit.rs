//! JUnit XML: a suite for each target, and a test case for each test and each rule.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::sections::findings::{in_one_line, reproduce, statement};
use super::sections::{calls, own_tests};
use crate::model::{
    FailOn, Finding, Level, Outcome, RegressionKind, Report, RuleResult, TargetDiff, TargetReport,
    TestResult,
};
use crate::text::{inert_in_logs, printable};

pub(crate) fn render(report: &Report) -> String {
    let mut xml = quick_junit::Report::new("mcpbench");
    for (position, target) in report.targets.iter().enumerate() {
        let diffs = report.diff.iter().flat_map(|diff| &diff.targets);
        let working = calls::working(&[target]);
        let none_worked = working.as_ref().filter(|_| calls::has_no_working_tool(target));
        let cases = [reachable(target)]
            .into_iter()
            .chain(none_worked.map(|said| TestCase::new("a tool works", skipped(said))))
            .chain(target.tests.iter().map(|test| test_case(test, report.is_base(position))))
            .chain(diffs.filter(|diff| diff.target == position).flat_map(comparisons))
            .chain(target.rules.iter().map(|rule| rule_case(rule, target.fail_on)));
        let mut suite = TestSuite::new(line(&target.name));
        for mut case in cases {
            case.set_classname(line(&target.name));
            suite.add_test_case(case);
        }
        let tokens = target.tokens().map(|it| ("catalogue_tokens", it.tools.to_string()));
        let timing =
            target.cold_start.as_ref().map(|it| ("cold_start_ms", it.median_ms.to_string()));
        for (name, value) in tokens.iter().chain(&timing) {
            suite.add_property((*name, &**value));
        }
        if let Some(working) = working {
            suite.add_property(("tools", &*line(&working)));
            suite.set_system_out(line(&working));
        }
        if !target.warnings.is_empty() {
            suite.set_system_err(lines(&target.warnings));
        }
        xml.add_test_suite(suite);
    }
    xml.to_string().expect("writing to memory cannot fail")
}

fn line(text: &str) -> String {
    inert_in_logs(&printable(text))
}

fn lines(texts: &[impl AsRef<str>]) -> String {
    texts.iter().map(|text| line(text.as_ref())).collect::<Vec<_>>().join("\n")
}

fn failure(kind: NonSuccessKind, message: &str, description: String) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(line(message)).set_description(description);
    status
}

fn reachable(target: &TargetReport) -> TestCase {
    let cause = target.cause.as_deref().unwrap_or_default();
    let stderr = target.stderr.iter().flat_map(|text| text.lines());
    let told: Vec<_> = [cause].into_iter().chain(stderr).collect();
    let status = match target.is_measured() {
        true => TestCaseStatus::success(),
        false => failure(NonSuccessKind::Error, cause, lines(&told)),
    };
    TestCase::new("the target can be measured", status)
}

fn test_case(test: &TestResult, is_of_the_base: bool) -> TestCase {
    let status = match test.outcome {
        Outcome::Pass => TestCaseStatus::success(),
        Outcome::Skip => skipped(test.reason.as_deref().unwrap_or_default()),
        Outcome::Fail if is_of_the_base => skipped("it fails, but this target is the baseline"),
        Outcome::Fail => {
            let told = lines(&own_tests::in_plain_lines(test));
            failure(NonSuccessKind::Failure, &own_tests::statement(test), told)
        }
    };
    let mut case = TestCase::new(line(&test.name), status);
    case.time = test.ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
    case
}

fn comparisons(diff: &TargetDiff) -> Vec<TestCase> {
    use RegressionKind::*;
    let case = |kind: RegressionKind| {
        let of_kind = diff.regressions.iter().filter(|regression| regression.kind == kind);
        let messages: Vec<_> = of_kind.map(|regression| &regression.message).collect();
        let was_judged = match kind {
            BreakingChange => diff.has_compared_tools() && diff.breaking_changes().next().is_none(),
            TestsNotRun | ResultGrowth => false,
            TokenGrowth => diff.tokens.is_some(),
            Slowdown => diff.cold_start.is_some_and(|it| it.gated && it.p_value.is_some()),
        };
        let status = match messages.first() {
            Some(first) => failure(NonSuccessKind::Failure, first, lines(&messages)),
            None if was_judged => TestCaseStatus::success(),
            None => skipped("not gated in this run"),
        };
        TestCase::new(kind.id(), status)
    };
    let has_failed = |kind: &RegressionKind| diff.has_regression(*kind);
    let kinds = [BreakingChange, TokenGrowth, Slowdown].into_iter();
    kinds.chain([TestsNotRun, ResultGrowth].into_iter().filter(has_failed)).map(case).collect()
}

fn skipped(reason: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_message(line(reason));
    status
}

/// An error is a failure even under `--fail-on never`, which leaves the verdict to the XML's reader.
fn rule_case(rule: &RuleResult, fail_on: Option<FailOn>) -> TestCase {
    let is_failing = rule.level == Level::Error || fail_on.unwrap_or_default().includes(rule.level);
    let (failing, others): (Vec<_>, Vec<_>) =
        rule.findings.iter().partition(|finding| is_failing && finding.counts());
    let status = match failing.first() {
        Some(first) => {
            let told: Vec<_> = failing.iter().flat_map(|finding| in_full(finding)).collect();
            let mut status = failure(NonSuccessKind::Failure, &statement(first), lines(&told));
            status.set_type(rule.level.as_str());
            status
        }
        None if rule.outcome == Outcome::Skip => {
            skipped(rule.reason.as_deref().unwrap_or_default())
        }
        None => TestCaseStatus::success(),
    };
    let mut case = TestCase::new(line(&rule.id), status);
    if !others.is_empty() {
        let told: Vec<_> = others.iter().map(|finding| in_one_line(rule, finding)).collect();
        case.set_system_out(lines(&told));
    }
    case
}

fn in_full(finding: &Finding) -> Vec<String> {
    let command = reproduce(finding);
    let parts = [
        ("Sent", &finding.request),
        ("Received", &finding.reply),
        ("Fix", &finding.fix),
        ("Reproduce", &command),
        ("Reference", &finding.spec),
    ];
    let labelled = parts.into_iter().flat_map(|(label, text)| {
        text.iter().flat_map(|text| text.lines()).map(move |line| format!("{label}: {line}"))
    });
    [statement(finding)].into_iter().chain(labelled).collect()
}
