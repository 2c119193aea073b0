//! The first table of one server's report.

use super::findings::tally;
use super::{
    advice, backend, calls, counted, joined, ladder, omissions, own_tests, sandbox, startup,
};
use crate::model::{ColdStart, Footprint, Latency, Outcome, TargetReport};
use crate::render::document::{Block, Document, Table};
use crate::text::{self, megabytes, millis, thousands};

/// In a report without tables, one line here sums up each table.
pub(crate) fn add(document: &mut Document, target: &TargetReport, has_tables: bool) {
    if !target.is_measured() {
        return add_cause(document, target, "Cause");
    }
    let mut table = Table::new(["Measure", "Result"]);
    table.fact("Protocol", protocol(target));
    table.fact("Offers", target.catalogue.as_ref().map(|_| offers(target)));
    table.fact("Exercised", calls::exercised(target));
    table.fact("Generated", calls::generated(target));
    table.fact("Sandbox", sandbox::in_one_line(target));
    table.fact("Backend", backend::in_one_line(target));
    table.fact("Tests", own_tests::tally(target));
    let weights = target.tokens().map(|it| [it.tools, it.model_facing].map(thousands));
    let weights = weights.map(|[all, seen]| format!("{all} tokens, {seen} model-facing"));
    table.fact("Catalogue", weights);
    let weighed = target.tokens().filter(|it| it.tools > 0);
    table.fact("Deferred", weighed.and_then(advice::deferred_in_one_line));
    if let Some(timing) = &target.cold_start {
        table.fact("Cold start", cold_start(timing, has_tables));
        table.fact("Of which", startup::in_one_line(timing).filter(|_| !has_tables));
    }
    let latency = target.latency.as_ref().filter(|_| has_tables || target.cold_start.is_none());
    table.fact("Latency", latency.map(warm_and_first));
    if let Some(footprint) = &target.footprint {
        let memory = footprint.resident_bytes.map(|it| format!("{} resident", megabytes(it)));
        table.fact("Footprint", joined(memory.into_iter().chain(installed(footprint)), "; "));
        table.fact("Exit", footprint.exit_ms.filter(|_| has_tables).map(millis));
    }
    table.fact("OAuth", ladder::in_one_line(&target.ladder));
    table.fact("Hosts", advice::hosts_in_one_line(&target.hosts));
    if !target.rules.is_empty() {
        let with = |outcome| target.rules.iter().filter(|rule| rule.outcome == outcome).count();
        let (all, skipped) = (target.rules.len(), with(Outcome::Skip));
        let checked = format!("{} of {} checked", all - skipped, text::count(all, "rule"));
        table.fact("Findings", format!("{}; {checked}", tally(target)));
    }
    document.push(Block::Facts(table));
    document.list(cautions(target));
}

pub(crate) fn add_cause(document: &mut Document, target: &TargetReport, opening: &str) {
    let cause = target.cause.as_deref().unwrap_or("no cause was recorded");
    document.paragraph(format!("{opening}: {cause}"));
    document.paragraphs(calls::surroundings(target));
    if let Some(stderr) = &target.stderr {
        document.paragraph("The end of its stderr:");
        document.code(stderr.lines());
    }
}

pub(crate) fn cautions(target: &TargetReport) -> Vec<String> {
    let mut cautions = target.warnings.clone();
    cautions.extend(omissions::headline_gaps(target));
    cautions.extend(calls::surroundings(target).into_iter().filter(|_| target.is_measured()));
    if target.cold_start.as_ref().is_some_and(|cold_start| cold_start.noisy) {
        cautions.push("The machine was too noisy for a precise cold start.".into());
    }
    if !target.variables.is_empty() {
        cautions.push(format!(
            "The server's start may be affected by `{}`.",
            target.variables.join("`, `")
        ));
    }
    cautions
}

/// "2024-11-05 to 2026-07-28" for an unbroken run of three or more.
pub(crate) fn spoken(revisions: &[String]) -> String {
    let all = crate::protocol::Revision::ALL.map(|revision| revision.as_str());
    match revisions {
        [first, _, .., last] if all.windows(revisions.len()).any(|run| run == revisions) => {
            format!("{first} to {last}")
        }
        _ => revisions.join(", "),
    }
}

fn protocol(target: &TargetReport) -> String {
    let mut said = target.transport.title().to_owned();
    if !target.revisions.is_empty() {
        said += &format!(", {}", spoken(&target.revisions));
        said += if target.revisions_incomplete { " (others not tried)" } else { "" };
    }
    match target.revision.as_ref().filter(|it| target.revisions.iter().any(|other| other != *it)) {
        Some(revision) => format!("{said}; measured at {revision}"),
        None => said,
    }
}

fn offers(target: &TargetReport) -> String {
    let tools = match target.whole_catalogue().map(|it| (it.tools.len(), it.hidden.len())) {
        Some((shown, 0)) => text::count(shown, "tool"),
        Some((shown, hidden)) => {
            format!("{} (the host's file hides {hidden} more)", text::count(shown, "tool"))
        }
        None => "an unknown number of tools".into(),
    };
    let others = [
        (target.resources.len(), "resource"),
        (target.templates.len(), "template"),
        (target.prompts.len(), "prompt"),
    ];
    [tools].into_iter().chain(counted(others)).collect::<Vec<_>>().join(", ")
}

fn cold_start(timing: &ColdStart, with_range: bool) -> String {
    let mut text = format!("{}, median of {}", millis(timing.median_ms), timing.samples_ms.len());
    if let Some(interval) = timing.interval {
        text += &format!(
            " ({:.0}% interval {} to {})",
            (interval.confidence * 100.0).floor(),
            millis(interval.low_ms),
            millis(interval.high_ms)
        );
    }
    if let (Some(least), Some(most), 2..) = (timing.min_ms, timing.max_ms, timing.samples_ms.len())
        && with_range
    {
        text += &format!("; fastest {}, slowest {}", millis(least), millis(most));
    }
    text
}

fn warm_and_first(latency: &Latency) -> String {
    let first = latency.first_ms.map(|ms| format!(", and {} for the first request", millis(ms)));
    format!(
        "{} for a warm {}{}",
        millis(latency.warm_median_ms),
        latency.method,
        first.unwrap_or_default()
    )
}

fn installed(footprint: &Footprint) -> Option<String> {
    let packages =
        footprint.packages_installed.map(|number| text::count(number as usize, "package"));
    let loaded =
        footprint.packages_loaded.as_ref().map(|names| format!("{} loaded at start", names.len()));
    let executable =
        footprint.executable_bytes.map(|bytes| format!("an executable of {}", megabytes(bytes)));
    let parts = [packages, footprint.bytes_installed.map(megabytes), loaded, executable];
    joined(parts.into_iter().flatten(), ", ")
}
