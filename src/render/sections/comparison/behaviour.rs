//! Revisions, HTTP, and what a failing tool says.

use indexmap::IndexSet;

use super::super::calls::TOOL_FAILED;
use super::super::label;
use super::Grid;
use crate::model::TargetReport;
use crate::protocol::Revision;
use crate::render::document::{Document, Table};

const MOST_FAILING_TOOLS: usize = 5;

pub(crate) fn add(document: &mut Document, targets: &[TargetReport]) {
    let mut revisions = Grid::new(targets);
    for revision in Revision::ALL.map(Revision::as_str) {
        revisions.row(revision, |target| {
            let speaks = target.revisions.iter().any(|it| it == revision);
            target.tried_every_revision().then(|| if speaks { "yes" } else { "no" }.into())
        });
    }
    revisions.add_to(document, "Speaks");

    let mut http = Grid::new(targets);
    let answers = targets.iter().flat_map(|target| &target.http);
    for probe in IndexSet::<_>::from_iter(answers.map(|answer| &answer.probe)) {
        http.row(probe, |target| {
            let answer = target.http.iter().find(|answer| answer.probe == *probe)?;
            let code = answer.code.map(|code| format!(", {code}")).unwrap_or_default();
            Some(format!("{}{code}", answer.status))
        });
    }
    http.add_to(document, "HTTP status and error for");
    document.table(failures(targets));
}

/// Lists only tools that several servers have, since only those can be compared.
fn failures(targets: &[TargetReport]) -> Table {
    let said = |target: &'_ TargetReport, tool: &str| {
        target.rule(TOOL_FAILED)?.findings.iter().find(|it| it.key == tool)?.reply.clone()
    };
    let was_called = |target: &&TargetReport, tool: &str| {
        target.calls.iter().any(|call| call.tool == tool && call.arguments.should_work())
    };
    let notes = targets.iter().filter_map(|it| it.rule(TOOL_FAILED)).flat_map(|it| &it.findings);
    let failing: IndexSet<_> = notes.map(|it| &it.key).collect();
    let shared = failing
        .into_iter()
        .filter(|tool| targets.iter().filter(|target| was_called(target, tool)).count() > 1);
    let mut table = Table::new(["Failing tool", "Server", "What the model reads"]);
    for tool in shared.take(MOST_FAILING_TOOLS) {
        for (target, words) in
            targets.iter().filter_map(|target| Some((target, said(target, tool)?)))
        {
            table.row([label(tool), label(&target.name), words]);
        }
    }
    table
}
