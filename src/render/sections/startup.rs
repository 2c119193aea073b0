//! Where the time to start goes, and what is loaded on the way, for one server or several.

use super::{grouped, joined, label, names, time};
use crate::model::{ColdStart, TargetReport};
use crate::render::document::{BLANK, Document, Table};
use crate::text::millis;

const NAMED_PACKAGES: usize = 20;
const IMPORTS_IN_A_LINE: usize = 5;

pub(crate) fn add(document: &mut Document, targets: &[TargetReport]) {
    document.section("Start-up", |document| match targets {
        [target] => one(document, target),
        _ => several(document, targets),
    });
}

fn parts(timing: &ColdStart) -> impl Iterator<Item = (String, f64)> {
    let named = |name: &Option<String>, unnamed: &str| label(name.as_deref().unwrap_or(unnamed));
    let parts = [
        (format!("launcher: {}", named(&timing.launcher, "unnamed")), timing.launcher_ms),
        (format!("{} on an empty program", named(&timing.runtime, "runtime")), timing.runtime_ms),
        ("the rest".into(), timing.rest_ms()),
    ];
    parts.into_iter().filter_map(|(part, ms)| Some((part, ms?)))
}

pub(crate) fn in_one_line(timing: &ColdStart) -> Option<String> {
    joined(parts(timing).map(|(part, ms)| format!("{part} {}", millis(ms))), ", ")
}

fn one(document: &mut Document, target: &TargetReport) {
    if let Some(timing) = &target.cold_start {
        let mut table = Table::new(["Part of the cold start", "Time", "Share"]);
        for (part, ms) in parts(timing) {
            table.row([part, millis(ms), format!("{:.0}%", 100.0 * ms / timing.median_ms)]);
        }
        document.table(table);
        let mut table = Table::new(["Slowest imports", "Time"]);
        for import in timing.slowest_imports.iter().flatten() {
            table.row([label(&import.name), millis(import.ms)]);
        }
        document.table(table);
    }
    document.paragraphs(loaded(target).map(|it| format!("Loaded before the first reply: {it}.")));
}

/// A row for each server, so that the table is as narrow for twenty as for two.
fn several(document: &mut Document, targets: &[TargetReport]) {
    let timed: Vec<_> =
        targets.iter().filter_map(|it| Some((label(&it.name), it.cold_start.as_ref()?))).collect();
    if timed.iter().any(|(_, timing)| timing.is_split()) {
        let mut table = Table::new([
            "Server",
            "Cold start",
            "Launcher",
            "Empty program",
            "The rest",
            "Runs on",
        ]);
        for (name, timing) in &timed {
            let stack = [&timing.launcher, &timing.runtime].into_iter().flatten();
            table.row([
                name.clone(),
                millis(timing.median_ms),
                time(timing.launcher_ms),
                time(timing.runtime_ms),
                time(timing.rest_ms()),
                joined(stack.map(|it| label(it)), ", ").unwrap_or(BLANK.into()),
            ]);
        }
        document.table(table);
    }
    let imports = timed.iter().filter_map(|(name, timing)| {
        let slowest = timing.slowest_imports.iter().flatten().take(IMPORTS_IN_A_LINE);
        let each = slowest.map(|it| format!("{} {}", label(&it.name), millis(it.ms)));
        Some(format!("Slowest imports of {name}: {}.", joined(each, ", ")?))
    });
    document.list(imports);
    let by_packages = grouped(targets.iter().filter_map(|it| Some((loaded(it)?, label(&it.name)))));
    let line = |(loaded, names): (_, Vec<_>)| format!("Loaded by {}: {loaded}.", names.join(", "));
    document.list(by_packages.into_iter().map(line));
}

fn loaded(target: &TargetReport) -> Option<String> {
    let packages = target.footprint.as_ref()?.packages_loaded.as_ref()?;
    (!packages.is_empty()).then(|| names(packages, NAMED_PACKAGES))
}
