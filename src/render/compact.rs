//! Only what a program or a coding agent needs to act on a run.

use serde::Serialize;
use serde_with::skip_serializing_none;

use super::sections::{self, Detail, calls, findings, notes};
use crate::model::{Level, Regression, Report, TargetReport, TestResult};

#[derive(Serialize)]
struct Compact<'a> {
    /// `passed`, `failed` or `incomplete`.
    verdict: String,
    summary: String,
    targets: Vec<Target<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Target<'a> {
    name: &'a str,
    /// Why it could not be measured.
    cause: Option<&'a str>,
    stderr: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failed_tests: Vec<&'a TestResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    regressions: Vec<&'a Regression>,
    findings: Vec<Finding<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    level: Level,
    key: &'a str,
    message: String,
    fix: Option<&'a str>,
    /// A line for a POSIX shell.
    reproduce: Option<String>,
}

pub(super) fn render(report: &Report, detail: Detail) -> String {
    let (verdict, summary) = sections::verdict::of(report);
    let target = |position| target(report, position, detail);
    let targets = sections::verdict::gated(report).into_iter().map(target).collect();
    super::json::in_lines(&Compact { verdict: verdict.as_str().to_lowercase(), summary, targets })
}

fn target(report: &Report, position: usize, detail: Detail) -> Target<'_> {
    let target = &report.targets[position];
    Target {
        name: &target.name,
        cause: target.cause.as_deref(),
        stderr: target.stderr.as_deref(),
        failed_tests: target.failed_tests().collect(),
        regressions: report.regressions_of(position).collect(),
        findings: actionable(target, detail),
        warnings: &target.warnings,
    }
}

/// The findings that the text shows, and also those of the calls that failed.
fn actionable(target: &TargetReport, detail: Detail) -> Vec<Finding<'_>> {
    let shown = findings::sorted(target).into_iter().filter(|(rule, finding)| {
        finding.counts()
            && (rule.id == calls::TOOL_FAILED || notes::is_shown(target, rule, finding, detail))
    });
    let compact = shown.map(|(rule, finding)| Finding {
        rule: &rule.id,
        level: rule.level,
        key: &finding.key,
        message: findings::statement(finding),
        fix: finding.fix.as_deref(),
        reproduce: findings::reproduce(finding),
    });
    compact.collect()
}
