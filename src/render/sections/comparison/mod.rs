//! Several servers side by side.

mod behaviour;
mod catalogues;
mod figures;
mod verdicts;

use super::{
    Detail, NOT_CHECKED, SDK_NOTES, advice, calls, diff, grouped, headline, label, labels, ladder,
    load, notes, omissions, own_tests, startup,
};
use crate::model::{Report, TargetReport};
use crate::render::document::{BLANK, Document, Table};

/// With more servers than this, they become the rows.
const MOST_COLUMNS: usize = 4;
const MOST_TRANSPOSED_COLUMNS: usize = 6;

pub(crate) fn add(document: &mut Document, report: &Report, detail: Detail) {
    let targets = &report.targets[..];
    figures::add(document, targets);
    for target in targets.iter().filter(|target| !target.is_measured() && report.diff.is_none()) {
        let opening = format!("`{}` could not be measured", label(&target.name));
        headline::add_cause(document, target, &opening);
    }
    let exercised = |target: &TargetReport| calls::exercised(target).map(|it| it + ".");
    document.list([by_text(targets, exercised), by_text(targets, headline::cautions)].concat());
    load::add(document, targets);
    let is_told = |position| diff::tells_of(report, position);
    let untold: Vec<_> =
        (0..targets.len()).filter(|at| !is_told(*at)).map(|at| &targets[at]).collect();
    super::problems(document, detail, |document| {
        untold.iter().for_each(|target| own_tests::add_failures(document, target, true, detail));
        verdicts::add_serious(document, &untold, targets);
    });
    document.section("Calls that failed", |document| {
        verdicts::add_failed_calls(document, report, detail)
    });
    document.section("Notes", |document| {
        verdicts::add_minor(document, targets, detail, |target, rule, finding| {
            notes::is_shown(target, rule, finding, detail)
        })
    });
    let add_tables = |document: &mut Document| {
        document.section("Tokens", |document| catalogues::add(document, targets));
        startup::add(document, targets);
        document.section("Behaviour", |document| behaviour::add(document, targets));
        ladder::add(document, targets);
        advice::add(document, report, detail);
        if detail == Detail::Page {
            document.section(SDK_NOTES, |document| {
                verdicts::add_minor(document, targets, detail, notes::is_from_the_sdk)
            });
        }
        if detail > Detail::Brief {
            document.section("Method", |document| figures::add_method(document, targets));
            document.section(NOT_CHECKED, |document| {
                document.list(by_text(targets, |target| omissions::lines(target, detail)))
            });
        }
    };
    match report.diff {
        None => document.fold("Tokens, start-up, behaviour, hosts and savings", add_tables),
        Some(_) if detail > Detail::Brief => add_tables(document),
        Some(_) => {}
    }
}

/// A table in which each row has one cell for each target.
struct Grid<'a> {
    targets: &'a [TargetReport],
    rows: Vec<Vec<String>>,
}

impl<'a> Grid<'a> {
    fn new(targets: &'a [TargetReport]) -> Self {
        Self { targets, rows: Vec::new() }
    }

    /// A row in which every cell is blank is left out.
    fn cells(&mut self, name: impl Into<String>, cells: Vec<Option<String>>) {
        if cells.iter().any(Option::is_some) {
            let cells = cells.into_iter().map(|cell| cell.unwrap_or_else(|| BLANK.into()));
            self.rows.push([name.into()].into_iter().chain(cells).collect());
        }
    }

    fn row(&mut self, name: impl Into<String>, cell: impl Fn(&'a TargetReport) -> Option<String>) {
        self.cells(name, self.targets.iter().map(cell).collect());
    }

    /// Each server is a column. If there are many, each is a row, in as many tables as it takes.
    fn add_to(self, document: &mut Document, corner: &str) {
        let is_transposed = self.targets.len() > MOST_COLUMNS;
        let names = self.targets.iter().map(|target| label(&target.name));
        let corner = if is_transposed { "Server" } else { corner };
        let header = Vec::from_iter([corner.to_owned()].into_iter().chain(names));
        let most = if is_transposed { MOST_TRANSPOSED_COLUMNS } else { usize::MAX };
        for rows in self.rows.chunks(most) {
            let mut table = Table { header: header.clone(), rows: rows.to_vec() };
            if is_transposed {
                table = table.transposed();
                table.rows.retain(|row| row[1..].iter().any(|cell| cell != BLANK));
            }
            document.table(table);
        }
    }
}

/// Gives each distinct line once, after the names of the targets that have it.
fn by_text<L>(targets: &[TargetReport], lines: impl Fn(&TargetReport) -> L) -> Vec<String>
where
    L: IntoIterator<Item = String>,
{
    let groups =
        grouped(targets.iter().flat_map(|it| lines(it).into_iter().map(move |line| (line, it))));
    groups.iter().map(|(line, group)| format!("{}: {line}", names(group, targets))).collect()
}

fn names(some: &[&TargetReport], all: &[TargetReport]) -> String {
    let measured = all.iter().filter(|target| target.is_measured()).count();
    match some.len() {
        count if count == all.len() => "All".into(),
        count
            if count == measured && count > 2 && some.iter().all(|target| target.is_measured()) =>
        {
            "All that were measured".into()
        }
        _ => labels(some.iter().map(|target| &target.name), 12),
    }
}
