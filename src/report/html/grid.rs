//! The OAuth ladder: a row for each rung, a column for each target.

use askama::Template;
use indexmap::IndexMap;

use crate::report::document::BLANK;
use crate::report::sections::label;
use crate::report::{Outcome, Rung, TargetReport};

#[derive(Template)]
#[template(path = "grid.html")]
pub struct Grid {
    targets: Vec<String>,
    rows: IndexMap<String, Row>,
}

struct Row {
    expected: String,
    cells: Vec<Cell>,
}

#[derive(Clone)]
struct Cell {
    status: String,
    class: &'static str,
    /// Tells the outcome without colour.
    mark: &'static str,
    detail: String,
}

impl Grid {
    pub fn of(targets: &[TargetReport]) -> Option<Self> {
        let climbed: Vec<_> = targets.iter().filter(|target| !target.ladder.is_empty()).collect();
        let mut rows = IndexMap::new();
        for (column, target) in climbed.iter().enumerate() {
            for rung in &target.ladder {
                let row = rows.entry(rung.rung.clone()).or_insert_with(|| Row {
                    expected: status(rung.expected),
                    cells: vec![Cell::of(&Rung::default()); climbed.len()],
                });
                row.cells[column] = Cell::of(rung);
            }
        }
        let targets = climbed.iter().map(|target| label(&target.name)).collect();
        (!rows.is_empty()).then_some(Self { targets, rows })
    }
}

impl Cell {
    fn of(rung: &Rung) -> Self {
        let (class, mark) = match rung.outcome {
            Some(Outcome::Pass) => ("pass", "✓ "),
            Some(Outcome::Fail) => ("fail", "✗ "),
            Some(Outcome::Skip) | None => ("skip", ""),
        };
        let detail = rung.reason.as_ref().or(rung.www_authenticate.as_ref());
        Self {
            status: status(rung.status),
            class,
            mark,
            detail: detail.cloned().unwrap_or_default(),
        }
    }
}

fn status(code: Option<u16>) -> String {
    code.map_or_else(|| BLANK.into(), |code| code.to_string())
}
