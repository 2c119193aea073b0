//! What a report says, and in what order: the verdict, what changed, the headline figures, what
//! went wrong, notes, and then the tables.

pub(crate) mod advice;
pub(crate) mod backend;
pub(crate) mod calls;
mod checklist;
mod comparison;
mod diff;
pub(crate) mod findings;
mod headline;
pub(crate) mod ladder;
mod load;
pub(crate) mod notes;
mod omissions;
pub(crate) mod own_tests;
mod rewordings;
mod sandbox;
mod session;
pub(crate) mod startup;
pub(crate) mod verdict;
pub(crate) mod weights;

use std::hash::Hash;

use indexmap::IndexMap;

use super::document::{BLANK, Block, Document};
use crate::model::{Outcome, Report, TargetReport};
use crate::text;

const SDK_NOTES: &str = "Notes on what the SDK does";
pub(crate) const NOT_CHECKED: &str = "Not checked";

/// How much a document says. Each level says more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The report fits one screen of a terminal.
    Brief,
    /// Adds every table, for a format that can fold them.
    Folded,
    /// The report also has the notes that come from an SDK.
    Page,
    Verbose,
}

impl Detail {
    /// How many items of a list are shown, where a short report shows `few`.
    fn most(self, few: usize) -> usize {
        match self {
            Self::Brief | Self::Folded => few,
            Self::Page => 10 * few,
            Self::Verbose => usize::MAX,
        }
    }
}

pub fn document(report: &Report, detail: Detail) -> Document {
    let mut document = Document::default();
    let (verdict, summary) = verdict::of(report);
    document.push(Block::Verdict(verdict, summary));
    let targets = &report.targets[..];
    let add_all = |document: &mut Document| {
        match targets {
            [target] => one_target(document, target, report, detail),
            _ => comparison::add(document, report, detail),
        }
        checklist::add(document, targets);
        add_footer(document, targets, detail);
    };
    match &report.diff {
        None if !targets.is_empty() && targets.iter().all(own_tests::has_only_tests) => {
            only_tests(&mut document, targets, detail);
        }
        None => add_all(&mut document),
        Some(changes) => {
            diff::add(&mut document, report, changes, detail);
            if !changes.changes_only && targets.iter().any(TargetReport::is_measured) {
                document.fold("The rest of the report", |it| it.section("Figures", add_all));
            }
        }
    }
    document
}

fn only_tests(document: &mut Document, targets: &[TargetReport], detail: Detail) {
    for target in targets {
        if targets.len() > 1 {
            document.heading(label(&target.name));
        }
        if !target.is_measured() {
            headline::add_cause(document, target, "Cause");
        }
        document.fold("Each test", |document| own_tests::add_list(document, target));
        own_tests::add_failures(document, target, false, detail);
        findings::add_serious(document, target);
        notes::add(document, target, detail, |_| true);
        if detail > Detail::Brief {
            sandbox::add_writes(document, target, detail);
            backend::add(document, target, detail);
        }
        document.list(target.warnings.clone());
        document.blocks.extend(own_tests::summary(target).map(Block::Footer));
    }
}

fn one_target(document: &mut Document, target: &TargetReport, report: &Report, detail: Detail) {
    let targets = std::slice::from_ref(target);
    let is_told = diff::tells_of(report, 0);
    let has_tables = detail > Detail::Brief || (is_narrow(target) && !is_told);
    headline::add(document, target, has_tables);
    load::add(document, targets);
    if !is_told {
        problems(document, detail, |document| {
            own_tests::add_failures(document, target, false, detail);
            findings::add_serious(document, target);
        });
    }
    if target.ladder.iter().any(|rung| rung.outcome == Some(Outcome::Fail)) && !has_tables {
        ladder::add(document, targets);
    }
    document.section("Calls that failed", |document| {
        let failed = diff::untold_failures(report, 0);
        calls::add_failures(document, &failed, "", detail);
        calls::add_tests_to_fill_in(document, target, &failed, detail);
    });
    session::add(document, target, detail);
    sandbox::add_writes(document, target, detail);
    backend::add(document, target, detail);
    let has_accepted = findings::count_accepted(target) > 0;
    let heading = if has_accepted { "Notes and accepted findings" } else { "Notes" };
    document.section(heading, |document| {
        notes::add(document, target, detail, |it| !is_told || !it.counts())
    });
    if !has_tables {
        if !is_told {
            weights::add_heaviest(document, target);
        }
        return advice::add_together(document, report);
    }
    let add_tables = |document: &mut Document| {
        document.section("Tests", |document| own_tests::add_list(document, target));
        weights::add(document, target);
        startup::add(document, targets);
        ladder::add(document, targets);
        advice::add(document, report, detail);
        if detail == Detail::Page {
            document.section(SDK_NOTES, |document| notes::add_from_the_sdk(document, target));
        }
        document.section(NOT_CHECKED, |document| document.list(omissions::lines(target, detail)));
    };
    match is_told || is_narrow(target) {
        true => add_tables(document),
        false => document.fold("Tokens, start-up, hosts and savings", add_tables),
    }
}

/// A brief report leaves out the section's heading, since each error has a heading of its own.
fn problems(document: &mut Document, detail: Detail, fill: impl FnOnce(&mut Document)) {
    if detail == Detail::Brief { fill(document) } else { document.section("What to fix", fill) }
}

/// Whether `--only` asked for one thing, whose tables are then the point of the report.
fn is_narrow(target: &TargetReport) -> bool {
    let mut groups = target.rules.iter().map(|rule| rule.id.split('/').next());
    groups.next().is_none_or(|first| groups.all(|group| group == first))
}

fn add_footer(document: &mut Document, targets: &[TargetReport], detail: Detail) {
    if detail >= Detail::Page || !targets.iter().any(TargetReport::is_measured) {
        return;
    }
    let mut parts = notes::left_out(targets, detail);
    if detail == Detail::Brief && !targets.iter().all(is_narrow) {
        parts.push("tables".into());
    }
    let has_skips = targets.iter().flat_map(|it| &it.rules).any(|it| it.outcome == Outcome::Skip);
    parts.extend(has_skips.then(|| "skipped checks".into()));
    let said = match &parts[..] {
        [] => return,
        [one] => one.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    };
    document.push(Block::Footer(format!("`--verbose` adds {said}.")));
}

/// A count for a cell.
pub(crate) fn figure(number: Option<impl Into<u64>>) -> String {
    number.map_or_else(|| BLANK.into(), text::thousands)
}

/// A time for a cell.
fn time(ms: Option<f64>) -> String {
    ms.map_or_else(|| BLANK.into(), text::millis)
}

pub(crate) fn signed(number: i128) -> String {
    let sign = if number < 0 { "-" } else { "" };
    format!("{sign}{}", text::thousands(number.unsigned_abs() as u64))
}

fn outcome_cell(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Pass => "pass",
        Outcome::Fail => "FAIL",
        Outcome::Skip => "skip",
    }
}

/// The parts with `separator` between them, or `None` if there are no parts.
fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> Option<String> {
    parts.into_iter().reduce(|all, part| all + separator + &part)
}

/// The values of each key, with the keys in the order in which they first come.
pub(super) fn grouped<K: Hash + Eq, V>(
    pairs: impl IntoIterator<Item = (K, V)>,
) -> IndexMap<K, Vec<V>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// The first `most` names as code, and how many more there are.
pub(super) fn names(names: &[impl AsRef<str>], most: usize) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{}`", label(name.as_ref()))).collect();
    text::some_of(&quoted, most)
}

/// Like [`names`], but as plain text.
pub(super) fn labels(names: impl IntoIterator<Item: AsRef<str>>, most: usize) -> String {
    text::some_of(&Vec::from_iter(names.into_iter().map(|name| label(name.as_ref()))), most)
}

/// Words each count, such as "2 resources", and leaves out those of 0.
fn counted<'a>(counts: impl IntoIterator<Item = (usize, &'a str)>) -> impl Iterator<Item = String> {
    counts.into_iter().filter(|it| it.0 > 0).map(|(number, noun)| text::count(number, noun))
}

/// The first `most` lines, and then a line that counts the others.
fn first_lines(lines: impl IntoIterator<Item = String>, most: usize) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut shown = Vec::from_iter(lines.by_ref().take(most));
    let rest = lines.count();
    shown.extend((rest > 0).then(|| format!("And {rest} more.")));
    shown
}

/// A server's name for something, short enough for a cell.
pub(crate) fn label(name: &str) -> String {
    text::clip(name, 60).into_owned()
}
