//! The findings behind a line of the document, so that a note can open to its evidence too.

use std::collections::HashMap;

use crate::model::{Finding, Report, RuleResult};
use crate::render::sections::findings::{in_one_line, opening, sorted};

/// Bounds the work on a line that a server filled with colons.
const MOST_COLONS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct TargetFinding<'a> {
    pub target: &'a str,
    pub rule: &'a RuleResult,
    pub finding: &'a Finding,
}

#[derive(Default)]
pub(crate) struct Index<'a> {
    by_line: HashMap<String, Vec<TargetFinding<'a>>>,
    /// A comparison gives each rule one line: this opening, then the targets.
    by_opening: HashMap<String, Vec<TargetFinding<'a>>>,
}

impl<'a> Index<'a> {
    pub(crate) fn of(report: &'a Report) -> Self {
        let mut index = Self::default();
        for target in &report.targets {
            for (rule, finding) in sorted(target) {
                let seen = TargetFinding { target: &target.name, rule, finding };
                index.by_line.entry(in_one_line(rule, finding)).or_default().push(seen);
                if report.targets.len() > 1 {
                    index.by_opening.entry(opening(rule, finding)).or_default().push(seen);
                }
            }
        }
        index
    }

    /// The findings that `line` sums up.
    pub(crate) fn of_line(&self, line: &str) -> Option<&[TargetFinding<'a>]> {
        self.by_line.get(line).map(Vec::as_slice)
    }

    /// The findings behind a comparison's line, and its words for their targets.
    pub(crate) fn of_compared_line<'l>(
        &self,
        line: &'l str,
    ) -> Option<(&[TargetFinding<'a>], &'l str)> {
        let ends = line.match_indices(": ").map(|(at, colon)| at + colon.len());
        ends.take(MOST_COLONS)
            .find_map(|end| Some((self.by_opening.get(&line[..end])?.as_slice(), &line[end..])))
    }
}
