//! The findings and failed calls of several servers. A cause that they share is shown once.

use indexmap::IndexMap;

use super::super::{Detail, calls, diff, findings, grouped, label};
use super::names;
use crate::model::{Finding, Report, RuleResult, TargetReport};
use crate::render::document::Document;

/// The errors and warnings of `some` of the targets.
pub(crate) fn add_serious(
    document: &mut Document,
    some: &[&TargetReport],
    targets: &[TargetReport],
) {
    let all = some.iter().flat_map(|target| target.findings().map(move |it| (*target, it)));
    let serious = all.filter(|(_, (rule, finding))| findings::is_serious(rule, finding));
    let mut alike = grouped(
        serious.map(|it @ (_, (rule, finding))| ((rule.level, &rule.id, &finding.key), it)),
    );
    alike.sort_by_cached_key(|(level, ..), _| *level);
    for seen in alike.values() {
        let (first, (rule, finding)) = seen[0];
        let mut on = names(&Vec::from_iter(seen.iter().map(|(target, _)| *target)), targets);
        if seen.len() > 1 {
            on += &format!("; as seen on {}", names(&[first], targets));
        }
        findings::add_in_full(document, rule, finding, &format!("{} ({on})", rule.id));
    }
}

/// Notes and accepted findings: a line for each rule, with the targets that it is about.
pub(crate) fn add_minor(
    document: &mut Document,
    targets: &[TargetReport],
    detail: Detail,
    keep: impl Fn(&TargetReport, &RuleResult, &Finding) -> bool,
) {
    let mut minor = IndexMap::new();
    for target in targets {
        for (rule, finding) in findings::sorted(target) {
            if !findings::is_serious(rule, finding) && keep(target, rule, finding) {
                let key = (rule.level, &rule.id, &finding.accepted);
                let (_, _, group): &mut (_, _, Vec<&TargetReport>) =
                    minor.entry(key).or_insert((rule, finding, Vec::new()));
                group.extend(
                    group.last().is_none_or(|it| !std::ptr::eq(*it, target)).then_some(target),
                );
            }
        }
    }
    let lines = minor.values().map(|(rule, first, group)| {
        let line = findings::opening(rule, first) + &names(group, targets);
        // On a page, the line opens to each target's own words.
        match (detail, &group[..]) {
            (Detail::Page, _) => line,
            (_, [_]) => format!("{line}. {}", findings::statement(first)),
            _ => format!("{line}. In {}: {}", label(&group[0].name), findings::statement(first)),
        }
    });
    document.list(lines);
}

/// Shows a failed call in full if it has a log, and otherwise only names it.
pub(crate) fn add_failed_calls(document: &mut Document, report: &Report, detail: Detail) {
    let mut unlogged: IndexMap<String, Vec<&TargetReport>> = IndexMap::new();
    for (position, target) in report.targets.iter().enumerate() {
        let failures = diff::untold_failures(report, position).into_iter();
        let (in_full, others): (Vec<_>, Vec<_>) =
            failures.partition(|it| it.stderr.is_some() || detail == Detail::Verbose);
        calls::add_failures(document, &in_full, &format!(" ({})", label(&target.name)), detail);
        if !others.is_empty() {
            let failed: Vec<_> = others.iter().map(|it| it.name).collect();
            unlogged.entry(super::super::names(&failed, detail.most(20))).or_default().push(target);
        }
    }
    let lines = unlogged
        .iter()
        .map(|(failed, group)| format!("{}: {failed}.", names(group, &report.targets)));
    document.list(lines);
}
