//! What changed, short enough for a comment on a pull request.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{
    Detail, calls, counted, findings, headline, label, names, notes, own_tests, rewordings, signed,
    verdict,
};
use crate::model::*;
use crate::render::document::{BLANK, Block, Document, Table};
use crate::text::{self, millis, thousands};

const MOST_LINES: usize = 15;
const MOST_IN_FULL: usize = 5;

/// What changed in the target at this position.
pub(crate) fn of(report: &Report, position: usize) -> Option<&TargetDiff> {
    report.diff.as_ref()?.targets.iter().find(|changes| changes.target == position)
}

/// Whether this section shows the target's failed tests and findings, so that no other does.
pub(crate) fn tells_of(report: &Report, position: usize) -> bool {
    let is_new = |diff: &Diff| diff.only_in_new.contains(&report.targets[position].name);
    of(report, position).is_some() || report.diff.as_ref().is_some_and(is_new)
}

/// Splits a target's failed calls into those that worked before and the others.
fn failures(report: &Report, position: usize) -> (Vec<Attempt<'_>>, Vec<Attempt<'_>>) {
    let changes = of(report, position).into_iter().flat_map(|diff| &diff.changes);
    let broken: HashSet<_> =
        changes.filter(|it| it.now_fails).map(|it| (it.kind, &*it.name)).collect();
    let is_told = |it: &Attempt| broken.contains(&(it.kind, it.name));
    calls::failures(&report.targets[position]).into_iter().partition(is_told)
}

pub(crate) fn untold_failures(report: &Report, position: usize) -> Vec<Attempt<'_>> {
    failures(report, position).1
}

/// Adds what changed. The verdict is already in the document.
pub(crate) fn add(document: &mut Document, report: &Report, diff: &Diff, detail: Detail) {
    let gated = verdict::gated(report);
    for &position in &gated {
        let target = &report.targets[position];
        if !tells_of(report, position) && target.is_measured() {
            continue;
        }
        if gated.len() > 1 {
            let (verdict, summary) = verdict::of_target(report, position);
            document.push(Block::Verdict(verdict, summary));
        }
        match of(report, position) {
            _ if !target.is_measured() => headline::add_cause(document, target, "Cause"),
            Some(changes) => add_changes(document, report, changes, detail),
            None => {
                let name = label(&target.name);
                document.paragraph(format!(
                    "`{name}` is not in the baseline, so all its findings count."
                ));
                add_problems(document, target, &[], detail);
                notes::add(document, target, detail, Finding::counts);
            }
        }
        if diff.changes_only && target.is_measured() {
            let accepted = findings::count_accepted(target);
            let known = (accepted > 0)
                .then(|| format!("Known or accepted: {}.", text::count(accepted, "finding")));
            let lines = known.into_iter().chain(target.warnings.iter().take(MOST_LINES).cloned());
            document.blocks.extend(lines.map(Block::Footer));
        }
    }
    if !diff.only_in_old.is_empty() {
        let names = names(&diff.only_in_old, 5);
        document
            .push(Block::Footer(format!("In the baseline, but not measured this time: {names}.")));
    }
}

/// Words the problems and then the other changes: "1 breaking change", "+120 tokens".
pub(crate) fn outline(
    diff: &TargetDiff,
    target: &TargetReport,
    problems: &[Problem],
) -> Vec<String> {
    let mut parts = verdict::in_words(problems, true, target.tests.len());
    parts.extend(other_changes(diff, target));
    if parts.is_empty() {
        let is_whole = diff.not_compared.is_empty();
        parts.push(
            if is_whole { "no changes" } else { "no changes in what could be compared" }.into(),
        );
    }
    parts
}

fn other_changes(diff: &TargetDiff, target: &TargetReport) -> Vec<String> {
    let breaks = diff.breaking_changes().count();
    let are_allowed = !diff.has_regression(RegressionKind::BreakingChange);
    let counts = [
        (if are_allowed { breaks } else { 0 }, "allowed breaking change"),
        (diff.changes.len() - breaks, if breaks == 0 { "change" } else { "other change" }),
        (diff.new_hosts.len(), "new host"),
        (findings::count_at(target, Level::Note), "new note"),
        (diff.fixed_findings.len(), "fixed finding"),
    ];
    let mut parts = Vec::from_iter(counted(counts));
    if let Some(growth) = diff.tokens.map(TokenChange::growth).filter(|growth| *growth != 0) {
        parts.push(signed_tokens(growth));
    }
    for (sign, noun) in [(1, "heavier result"), (-1, "lighter result")] {
        let growths = diff.results.iter().map(|it| it.tokens.growth());
        let growths = Vec::from_iter(growths.filter(|growth| growth.signum() == sign));
        if let Some(sum) = growths.iter().copied().reduce(i64::saturating_add) {
            parts.push(format!("{} ({})", text::count(growths.len(), noun), signed_tokens(sum)));
        }
    }
    if diff.cold_start.is_some_and(|it| it.gated && it.verdict == TimingVerdict::Faster) {
        parts.push("faster".into());
    }
    parts
}

fn signed_tokens(growth: i64) -> String {
    let sign = if growth > 0 { '+' } else { '-' };
    format!("{sign}{}", text::count(growth.unsigned_abs() as usize, "token"))
}

fn add_changes(document: &mut Document, report: &Report, diff: &TargetDiff, detail: Detail) {
    let target = &report.targets[diff.target];
    document.section("Regressions", |document| {
        document.list(short(diff.regressions.iter().map(|it| format!("{}.", it.message)), detail));
    });
    if !diff.has_regression(RegressionKind::BreakingChange) {
        let breaks = diff.breaking_changes().map(|it| format!("{}.", it.break_in_words()));
        document.section("Breaking, and allowed", |it| it.list(short(breaks, detail)));
    }
    // The line above has the error, so only a log adds to it.
    let mut logged = failures(report, diff.target).0;
    logged.retain(|attempt| attempt.stderr.is_some());
    calls::add_failures(document, &logged, "", detail);
    add_problems(document, target, &diff.new_findings, detail);
    document.section("What changed", |document| {
        document.table(table(&diff.changes, detail));
        document.table(results(&diff.results, detail));
        let figures = diff.tokens.map(tokens).into_iter().chain(diff.cold_start.map(cold_start));
        let exercised = calls::exercised(target).map(|said| format!("This run {said}."));
        // In a terminal, the figures that follow say it.
        let is_alone = report.diff.as_ref().is_some_and(|diff| diff.changes_only);
        let exercised = exercised.filter(|_| is_alone || detail == Detail::Folded);
        let tests = own_tests::summary(target);
        document.list(figures.chain(exercised).chain(tests));
    });
    document.section("New hosts that the server contacts", |document| {
        let Some(contacts) = &target.backend else { return };
        let lines =
            diff.new_hosts.iter().map(|host| super::backend::about_host(contacts, host, detail));
        document.list(short(lines, detail));
    });
    document.section("What the model will be told", |document| {
        rewordings::add(document, &diff.changes, detail)
    });
    document.section("New notes", |document| notes::add(document, target, detail, Finding::counts));
    document.section("Fixed", |document| {
        let line = |it: &FindingChange| match &*it.subjects {
            [] => format!("`{}`: {}.", it.rule, it.message.trim_end_matches('.')),
            subjects => format!("`{}`, on {}.", it.rule, names(subjects, 4)),
        };
        document.list(short(diff.fixed_findings.iter().map(line), detail));
    });
    document.section("Not compared", |document| {
        document.list(short(diff.not_compared.iter().cloned(), detail))
    });
}

fn add_problems(
    document: &mut Document,
    target: &TargetReport,
    new: &[FindingChange],
    detail: Detail,
) {
    document.section("Failed tests", |document| {
        own_tests::add_failures(document, target, false, detail)
    });
    let serious = findings::serious(target);
    let spread = |rule: &RuleResult, finding: &Finding| {
        let it = new.iter().find(|it| it.rule == rule.id && it.key == finding.key)?;
        (!it.subjects.is_empty()).then(|| format!("New on {}.", names(&it.subjects, 4)))
    };
    let (in_full, rest) = serious.split_at(serious.len().min(detail.most(MOST_IN_FULL)));
    document.section("New findings", |document| {
        for (rule, finding) in in_full {
            findings::add_in_full(document, rule, finding, &rule.id);
            document.paragraphs(spread(rule, finding));
        }
        document.list(short(rest.iter().map(|it| findings::in_one_line(it.0, it.1)), detail));
    });
}

fn table(changes: &[Change], detail: Detail) -> Table {
    let most = detail.most(MOST_LINES);
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(|it| (it.breaking.is_empty(), Reverse(it.tokens.map(i64::unsigned_abs))));
    let has_details = changes.iter().take(most).any(|change| !details(change).is_empty());
    let header = ["Change", "Name", "Tokens"].into_iter().chain(has_details.then_some("Detail"));
    let mut table = Table::new(header);
    for change in changes.iter().take(most) {
        table.row([
            format!("{} {}", change.kind.as_str(), change.change.as_str()),
            label(&change.name),
            change.tokens.map_or_else(|| BLANK.into(), plus),
            details(change),
        ]);
    }
    if changes.len() > most {
        table.row([more_with_verbose(changes.len() - most)]);
    }
    table
}

fn results(changes: &[ResultChange], detail: Detail) -> Table {
    let (shown, rest) = changes.split_at(changes.len().min(detail.most(MOST_LINES)));
    let mut table = Table::new(["Result of", "Tokens before", "Now", "Growth"]);
    for ResultChange { tool, by_test, tokens } in shown {
        let name = label(tool) + if *by_test { " (in a test)" } else { "" };
        table.row([name, thousands(tokens.old), thousands(tokens.new), plus(tokens.growth())]);
    }
    if !rest.is_empty() {
        table.row([more_with_verbose(rest.len())]);
    }
    table
}

fn details(change: &Change) -> String {
    let failure = change.now_fails.then_some("now fails");
    let all: Vec<_> =
        failure.into_iter().chain(change.details.iter().map(String::as_str)).collect();
    text::some_of(&all, 3)
}

fn tokens(change: TokenChange) -> String {
    let (old, new) = (thousands(change.old), thousands(change.new));
    match change.growth() {
        0 => format!("Catalogue: {new} tokens, as before."),
        _ if change.old == 0 => format!("Catalogue: {old} → {new} tokens."),
        growth => {
            let percent = 100.0 * growth as f64 / change.old as f64;
            format!("Catalogue: {old} → {new} tokens ({percent:+.1}%).")
        }
    }
}

fn cold_start(timing: TimingChange) -> String {
    let verdict = match timing.verdict {
        _ if !timing.gated => "not gated".into(),
        TimingVerdict::Slower => "significantly slower".into(),
        TimingVerdict::Faster => "significantly faster".into(),
        TimingVerdict::WithinThreshold => format!("within {}%", timing.threshold_percent),
        TimingVerdict::NotSignificant => "which noise could explain".into(),
        TimingVerdict::TooFewSamples => format!("not judged on under {FEWEST_SAMPLES} launches"),
    };
    let (old, new) = (millis(timing.old_median_ms), millis(timing.new_median_ms));
    format!("Cold start: {old} → {new} ({:+.1}%, {verdict}).", timing.percent())
}

fn plus(number: i64) -> String {
    format!("{}{}", if number > 0 { "+" } else { "" }, signed(number.into()))
}

fn short(mut lines: impl Iterator<Item = String>, detail: Detail) -> Vec<String> {
    let mut shown: Vec<_> = lines.by_ref().take(detail.most(MOST_LINES)).collect();
    let more = lines.count();
    shown.extend((more > 0).then(|| more_with_verbose(more)));
    shown
}

fn more_with_verbose(number: usize) -> String {
    format!("({} more, with --verbose)", thousands(number as u64))
}
