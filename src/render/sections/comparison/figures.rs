//! The headline table: each figure, its ratio to the lowest, and which differences are only noise.

use super::super::findings::count_at;
use super::super::{joined, labels, own_tests};
use super::{Grid, by_text};
use crate::measure::{stats, tokens};
use crate::model::{Level, TargetReport};
use crate::render::document::Document;
use crate::text::{self, megabytes, millis, thousands};

/// A median, and the span within which noise could have put it.
#[derive(Clone, Copy)]
struct Timing {
    median: f64,
    low: f64,
    high: f64,
}

impl Timing {
    fn of(median: f64, samples: &[f64]) -> Self {
        let sorted = stats::sorted(samples);
        let range = sorted.first().copied().zip(sorted.last().copied()).unwrap_or((median, median));
        let (low, high) =
            stats::median_interval(samples).map_or(range, |interval| (interval.low, interval.high));
        Self { median, low, high }
    }
}

pub(crate) fn add(document: &mut Document, targets: &[TargetReport]) {
    let is_one_machine = is_one_machine(targets);
    let (mut grid, mut remarks) = (Grid::new(targets), Vec::new());
    let mut timed = |grid: &mut Grid, name: &str, timing: fn(&TargetReport) -> Option<Timing>| {
        let timings: Vec<_> = targets.iter().map(timing).collect();
        let medians: Vec<_> = timings.iter().map(|timing| timing.map(|it| it.median)).collect();
        let mut cells = with_ratios(&medians, millis, is_one_machine);
        let tie = tie_for_fastest(&timings);
        if is_one_machine && tie.len() > 1 {
            tie.iter().for_each(|at| cells[*at] = medians[*at].map(|it| millis(it) + " (tie)"));
            let names = labels(tie.iter().map(|index| &targets[*index].name), tie.len());
            remarks.push(format!("{name} is a tie, within the noise, between: {names}."));
        }
        grid.cells(name, cells);
    };
    let counted = |grid: &mut Grid,
                   name: &str,
                   show: fn(u64) -> String,
                   count: &dyn Fn(&TargetReport) -> Option<u64>| {
        let values: Vec<_> =
            targets.iter().map(|target| count(target).map(|it| it as f64)).collect();
        grid.cells(name, with_ratios(&values, |value| show(value as u64), true));
    };

    grid.row("Revision", |target| {
        if target.is_measured() { target.revision.clone() } else { Some("unreachable".into()) }
    });
    grid.row("Tools", |target| Some(thousands(target.whole_catalogue()?.tools.len() as u64)));
    counted(&mut grid, "Tokens", thousands, &|target| target.tokens().map(|it| it.tools));
    timed(&mut grid, "Cold start", |target| {
        target.cold_start.as_ref().map(|it| Timing::of(it.median_ms, &it.samples_ms))
    });
    for (name, level) in [("Errors", Level::Error), ("Warnings", Level::Warning)] {
        grid.row(name, |target| target.was_judged().then(|| count_at(target, level).to_string()));
    }
    grid.row("Tests", own_tests::tally);
    timed(&mut grid, "Warm latency", |target| {
        target.latency.as_ref().map(|it| Timing::of(it.warm_median_ms, &it.warm_samples_ms))
    });
    grid.row("First request", |target| target.latency.as_ref()?.first_ms.map(millis));
    grid.row("Exit", |target| target.footprint.as_ref()?.exit_ms.map(millis));
    counted(&mut grid, "Memory", megabytes, &|target| target.footprint.as_ref()?.resident_bytes);
    grid.row("On disk", |target| {
        let footprint = target.footprint.as_ref()?;
        footprint.bytes_installed.or(footprint.executable_bytes).map(megabytes)
    });
    grid.row("Packages loaded", |target| {
        let footprint = target.footprint.as_ref()?;
        let loaded = footprint.packages_loaded.as_ref();
        let loaded = loaded.map_or("?".into(), |names| names.len().to_string());
        Some(format!("{loaded} of {}", footprint.packages_installed?))
    });
    if targets.iter().any(|target| target.transport != targets[0].transport) {
        grid.row("Transport", |target| Some(target.transport.title().into()));
    }
    grid.add_to(document, "Measure");
    if !is_one_machine {
        remarks.push(
            "Timings come from different machines and are not comparable, so they have no ratios."
                .into(),
        );
    }
    document.list(remarks);
}

pub(crate) fn add_method(document: &mut Document, targets: &[TargetReport]) {
    let measured = |target: &TargetReport| {
        let weighed = target
            .tokens()
            .map(|_| format!("tokens are {} over each tool as compact JSON.", tokens::TOKENIZER));
        let timed = target.cold_start.as_ref().map(|it| {
            format!(
                "cold start is the median of {}, from spawn to the first list of tools.",
                text::count(it.samples_ms.len(), "launch")
            )
        });
        let machine = target.machine.as_ref().filter(|_| was_timed(target)).map(|it| {
            format!(
                "timed on {}, {} of {} (machine {}).",
                it.os,
                text::count(it.cores, "core"),
                it.cpu,
                it.id
            )
        });
        [weighed, timed, machine].into_iter().flatten()
    };
    let source = |target: &TargetReport| {
        let version = target.server.as_ref().map(|it| {
            format!("{} {}, ", it.name, it.version.as_deref().unwrap_or("of no version"))
        });
        let given = [&target.url, &target.command].into_iter().flatten();
        let given = joined(given.map(|it| format!("`{}`", text::clip(it, 200))), " served by ")?;
        Some(version.unwrap_or_default() + &given)
    };
    document.list([by_text(targets, measured), by_text(targets, source)].concat());
}

fn was_timed(target: &TargetReport) -> bool {
    target.cold_start.is_some() || target.latency.is_some()
}

/// A report that names no machine may have come from any.
fn is_one_machine(targets: &[TargetReport]) -> bool {
    let mut machines = targets.iter().filter(|it| was_timed(it)).map(|it| &it.machine);
    machines.next().is_none_or(|first| machines.all(|other| other.is_some() && other == first))
}

/// The indices of the fastest, and of those whose intervals overlap its own.
fn tie_for_fastest(timings: &[Option<Timing>]) -> Vec<usize> {
    let fastest = timings.iter().flatten().min_by(|a, b| a.median.total_cmp(&b.median));
    let ties =
        |at: &usize| timings[*at].zip(fastest).is_some_and(|(it, fastest)| it.low <= fastest.high);
    (0..timings.len()).filter(ties).collect()
}

/// The ratio to the lowest value above 0. The lowest value itself has none.
fn ratio(value: f64, all: &[Option<f64>]) -> Option<String> {
    let lowest = all.iter().flatten().copied().filter(|it| *it > 0.0).reduce(f64::min)?;
    match value / lowest {
        ..=1.0 => None,
        ratio @ ..2.0 => Some(format!("{ratio:.2}×")),
        ratio @ ..10.0 => Some(format!("{ratio:.1}×")),
        ratio => Some(format!("{}×", thousands(ratio.round() as u64))),
    }
}

fn with_ratios(
    values: &[Option<f64>],
    show: impl Fn(f64) -> String,
    is_comparable: bool,
) -> Vec<Option<String>> {
    let cell = |value: f64| match ratio(value, values).filter(|_| is_comparable) {
        Some(ratio) => format!("{} ({ratio})", show(value)),
        None => show(value),
    };
    values.iter().map(|value| value.map(cell)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_interval_that_overlaps_the_fastest_ties() {
        let around = |median: f64| Some(Timing { median, low: median - 5.0, high: median + 5.0 });
        let timings = [around(308.0), around(28.0), None, around(300.0), around(20.0)];
        assert_eq!(tie_for_fastest(&timings), [1, 4]);
    }
}
