//! Which pictures a report has, and where they stand among its words.

use super::dots::Dots;
use super::parts::{Part, Section, Tile};
use super::stacks;
use crate::model::{Level, Report, TargetReport};
use crate::render::sections::{NOT_CHECKED, calls, findings, own_tests};
use crate::text::{millis, thousands};

/// Headings of the document. Where it lacks one, the pictures get a section of that name.
const START_UP: &str = "Start-up";
const TOKENS: &str = "Tokens";
const AFTER_PICTURES: [&str; 6] =
    ["Behaviour", "OAuth ladder", "Hosts", "Savings", "Method", NOT_CHECKED];

pub(crate) fn add(sections: &mut Vec<Section>, report: &Report) {
    let targets = &report.targets[..];
    let changes_only = report.diff.as_ref().is_some_and(|diff| diff.changes_only);
    if changes_only || targets.iter().all(own_tests::has_only_tests) {
        return;
    }
    if let ([target], None, Some(title)) = (targets, &report.diff, sections.first_mut()) {
        title.parts.insert(0, Part::Tiles(tiles(target)));
    }
    let tokens = [stacks::by_key(targets), stacks::by_tool(targets)];
    place(sections, TOKENS, tokens.map(|stacks| stacks.map(Part::Stacks)));
    let split = stacks::cold_start(targets);
    place(sections, START_UP, [Dots::of(targets).map(Part::Dots), split.map(Part::Stacks)]);
}

fn place(
    sections: &mut Vec<Section>,
    heading: &str,
    pictures: impl IntoIterator<Item = Option<Part>>,
) {
    let parts: Vec<_> = pictures.into_iter().flatten().collect();
    if parts.is_empty() {
        return;
    }
    let find = |headings: &[&str]| {
        sections.iter().position(|it| !it.is_title && headings.contains(&&*it.heading))
    };
    match (find(&[heading]), find(&AFTER_PICTURES).unwrap_or(sections.len())) {
        (Some(own), _) => drop(sections[own].parts.splice(..0, parts)),
        (None, next) => {
            sections.insert(next, Section { heading: heading.into(), parts, ..Section::default() });
        }
    }
}

fn tiles(target: &TargetReport) -> Vec<Tile> {
    let measure = |figure, caption| Tile { figure, caption, class: "" };
    let tokens = target.tokens().map(|it| measure(thousands(it.tools), "Catalogue tokens"));
    let cold_start =
        target.cold_start.as_ref().map(|it| measure(millis(it.median_ms), "Cold start"));
    let tally = |level: Level, caption| {
        let number = findings::count_at(target, level);
        let class = if number > 0 { level.as_str() } else { "" };
        target.was_judged().then(|| Tile { figure: thousands(number as u64), caption, class })
    };
    let counts = [tally(Level::Error, "Errors"), tally(Level::Warning, "Warnings")];
    let exercised = calls::counts(target).map(|it| Tile {
        figure: format!("{} of {}", thousands(it.succeeded), thousands(it.tools)),
        caption: "Tools shown to work",
        class: if it.succeeded == 0 { "warning" } else { "" },
    });
    [tokens, cold_start, exercised].into_iter().chain(counts).flatten().collect()
}
