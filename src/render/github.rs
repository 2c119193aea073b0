//! Annotations and the job summary for GitHub Actions.

use super::Format;
use super::sections::findings::{serious, statement};
use super::sections::{calls, own_tests};
use crate::model::{Level, Report};
use crate::text::{inert_in_logs, printable};

/// The runner shows no more of one level for a step.
const MOST_ANNOTATIONS: usize = 10;
const MOST_LINES: usize = 30;
/// The runner drops a summary of more than 1 MiB, and a step may run mcpbench more than once.
const MOST_SUMMARY_BYTES: usize = 256 * 1024;

/// Workflow commands, one a line.
pub(crate) fn annotations(report: &Report) -> String {
    let mut notices = Vec::new();
    for (position, target) in report.targets.iter().enumerate() {
        let mut add = |level, title: &str, message: String| {
            notices.push((level, format!("{title} ({})", target.name), message));
        };
        if let Some(cause) = &target.cause {
            add(Level::Error, "Could not be measured", data(cause));
        }
        for test in target.failed_tests().filter(|_| !report.is_base(position)) {
            let lines = own_tests::in_plain_lines(test);
            let lines: Vec<_> = lines.iter().take(MOST_LINES).map(|line| data(line)).collect();
            add(Level::Error, &format!("Failed test: {}", test.name), lines.join("%0A"));
        }
        for regression in report.regressions_of(position) {
            add(Level::Error, regression.kind.id(), data(&regression.message));
        }
        for (rule, finding) in serious(target) {
            let fix = finding.fix.as_ref().map(|fix| format!(" Fix: {fix}")).unwrap_or_default();
            add(rule.level, &rule.id, data(&(statement(finding) + &fix)));
        }
        let none_worked = calls::working(&[target]).filter(|_| calls::has_no_working_tool(target));
        for warning in target.warnings.iter().chain(&none_worked) {
            add(Level::Warning, "mcpbench", data(warning));
        }
    }
    let at = |level| notices.iter().filter(move |notice| notice.0 == level).take(MOST_ANNOTATIONS);
    let command = |(level, title, message): &(Level, String, String)| {
        let title = data(title).replace(':', "%3A").replace(',', "%2C");
        format!("::{} title={title}::{message}\n", level.as_str())
    };
    at(Level::Error).chain(at(Level::Warning)).map(command).collect()
}

fn data(text: &str) -> String {
    inert_in_logs(&printable(text)).replace('%', "%25")
}

pub(crate) fn summary(report: &Report) -> String {
    let mut markdown = super::render(report, Format::Markdown);
    if markdown.len() > MOST_SUMMARY_BYTES {
        // No block has an empty line within it that would leave a server's text outside its fence.
        let kept = &markdown[..markdown.floor_char_boundary(MOST_SUMMARY_BYTES)];
        markdown.truncate(kept.rfind("\n\n").unwrap_or(0));
        markdown += "\n\nThe rest is too long for a job summary.\n";
    }
    markdown + "\n"
}
