//! The user's own tests, as a test runner shows them.

use std::collections::HashSet;

use super::calls::add_stderr;
use super::{Detail, joined, label, outcome_cell};
use crate::model::{Outcome, TargetReport, TestFailure, TestResult};
use crate::render::document::{Block, Document, Table};
use crate::text::{self, millis};

/// Whether `mcpbench test` wrote the report, which then holds only tests and the rules that failed.
pub(crate) fn has_only_tests(target: &TargetReport) -> bool {
    !target.tests.is_empty() && target.catalogue.is_none() && target.ladder.is_empty()
}

/// "3 passed, 1 failed".
pub(crate) fn tally(target: &TargetReport) -> Option<String> {
    let kinds = [(Outcome::Pass, "passed"), (Outcome::Fail, "failed"), (Outcome::Skip, "skipped")];
    let counts = kinds.into_iter().filter_map(|(outcome, word)| {
        let number = target.tests.iter().filter(|test| test.outcome == outcome).count();
        (number > 0).then(|| format!("{} {word}", text::thousands(number as u64)))
    });
    joined(counts, ", ")
}

pub(crate) fn summary(target: &TargetReport) -> Option<String> {
    let ms = target.tests.iter().filter_map(|test| test.ms).reduce(|all, one| all + one);
    let time = ms.map(|ms| format!(" in {}", millis(ms))).unwrap_or_default();
    let by_tests = target.calls.iter().filter(|call| call.by_test).map(|call| &*call.tool);
    let listed: HashSet<_> = target.tools().iter().map(|tool| &*tool.name).collect();
    let by_tests = HashSet::<_>::from_iter(by_tests.filter(|name| listed.contains(name)));
    let called = target.exercised.filter(|it| it.tools > 0).and_then(|it| {
        // An early report of an audit does not say which calls were the tests'.
        let by_tests = Some(by_tests.len() as u64).filter(|number| *number > 0);
        let called = if has_only_tests(target) { it.called } else { by_tests? };
        let tools = text::count(it.tools as usize, "tool");
        Some(format!(" They called {} of {tools}.", text::thousands(called)))
    });
    let tests = text::count(target.tests.len(), "test");
    Some(format!("{tests}: {}{time}.{}", tally(target)?, called.unwrap_or_default()))
}

pub(crate) fn add_list(document: &mut Document, target: &TargetReport) {
    let mut table = Table::new(["Result", "Test", "Time"]);
    for test in &target.tests {
        let reason = test.reason.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        let time = test.ms.map(millis).unwrap_or_default();
        table.row([outcome_cell(test.outcome).into(), format!("{}{reason}", test.name), time]);
    }
    document.table(table);
}

/// `among_several` names the target beside each test.
pub(crate) fn add_failures(
    document: &mut Document,
    target: &TargetReport,
    among_several: bool,
    detail: Detail,
) {
    let on = if among_several { format!(" ({})", label(&target.name)) } else { String::new() };
    for test in target.failed_tests() {
        document.push(Block::Failure("failed test", format!("{}{on}", test.name)));
        document.paragraph(statement(test));
        let Some(failure) = &test.failure else { continue };
        document.code(values(failure));
        let diff = failure.diff.as_ref().map(|diff| diff.lines().map(Into::into).collect());
        document.blocks.extend(diff.map(Block::Diff));
        add_stderr(document, failure.stderr.as_deref(), detail);
    }
}

/// "Step 2, `close_ticket`: the status differs."
pub(crate) fn statement(test: &TestResult) -> String {
    match &test.failure {
        None => "No cause was recorded.".into(),
        Some(TestFailure { step: 0, message, .. }) => format!("Before its first step: {message}"),
        Some(it) => format!("Step {}, `{}`: {}", it.step, label(&it.call), it.message),
    }
}

fn values(failure: &TestFailure) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, value) in [("expected:", &failure.expected), ("actual:", &failure.actual)] {
        for (place, line) in value.iter().flat_map(|text| text.split('\n')).enumerate() {
            lines.push(format!("{:<9} {line}", if place == 0 { name } else { "" }));
        }
    }
    lines
}

/// All that is known of a failure, for formats without layout.
pub(crate) fn in_plain_lines(test: &TestResult) -> Vec<String> {
    let mut lines = vec![statement(test)];
    if let Some(failure) = &test.failure {
        lines.extend(values(failure));
        lines.extend(failure.diff.iter().flat_map(|diff| diff.lines()).map(Into::into));
        lines.extend(
            failure.stderr.iter().flat_map(|it| it.lines()).map(|it| format!("stderr: {it}")),
        );
    }
    lines
}
