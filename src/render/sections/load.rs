//! One call under load.

use super::{joined, label};
use crate::model::{Load, ResourceKind, TargetReport};
use crate::render::document::{Document, Table};
use crate::text::{self, megabytes, millis, thousands};

const SHOWN_SAMPLES: usize = 6;

pub(crate) fn add(document: &mut Document, targets: &[TargetReport]) {
    for (target, load) in targets.iter().filter_map(|target| Some((target, target.load.as_ref()?)))
    {
        document.heading(if targets.len() > 1 {
            format!("Load on {}", label(&target.name))
        } else {
            "Load".into()
        });
        document.table(figures(load));
        document.list(remarks(load));
    }
}

fn figures(load: &Load) -> Table {
    let mut table = Table::new(["Measure", "Result"]);
    let pace = load.rate.map_or_else(|| "unpaced".into(), |rate| format!("{rate} a second"));
    let sessions = if load.session_per_call { ", each in a new session" } else { "" };
    table.fact(
        "Call",
        format!("{}, {} at a time, {pace}{sessions}", label(&load.call), load.concurrency),
    );
    table.fact(
        "Requests",
        format!("{} in {:.1} s", thousands(load.requests), load.duration_ms / 1000.0),
    );
    let rate = if load.per_second < 100.0 {
        load.per_second.to_string()
    } else {
        thousands(load.per_second.round() as u64)
    };
    table.fact("Throughput", format!("{rate} successes a second"));
    for (name, ms) in load.latency.iter().flat_map(|it| {
        [("p50", it.p50_ms), ("p90", it.p90_ms), ("p99", it.p99_ms), ("Maximum", it.max_ms)]
    }) {
        table.fact(name, millis(ms));
    }
    let errors = load.errors.iter().map(|(kind, count)| format!("{} × {kind}", thousands(*count)));
    table.fact("Errors", joined(errors, ", ").unwrap_or("none".into()));
    if let Some((before, after)) = load.resident_bytes_before.zip(load.resident_bytes_after) {
        table.fact(
            "Server's memory",
            format!("{} before, {} after", megabytes(before), megabytes(after)),
        );
    }
    if load.memory.len() >= SHOWN_SAMPLES {
        let last = load.memory.len() - 1;
        let shown = (0..SHOWN_SAMPLES).map(|n| load.memory[n * last / (SHOWN_SAMPLES - 1)]);
        let shown: Vec<_> =
            shown.map(|it| format!("{:.1}", it.resident_bytes as f64 / 1e6)).collect();
        table.fact("Memory over time", format!("{} MB", shown.join(", ")));
    }
    if let Some(growth) = load.memory_growth {
        let how = if growth.steady { "steady" } else { "not steady" };
        let amount = match growth.bytes_per_request {
            ..0.5 => "none".into(),
            bytes => format!("{}, {how}", for_each(load, bytes)),
        };
        table.fact("Memory growth", amount);
    }
    for used in &load.resources {
        let (before, after) = (thousands(used.before), thousands(used.after));
        let leak = used.leaked_per_request.map(|it| format!(", {it} for each {}", unit(load)));
        let change = format!("{before} before, {after} after{}", leak.unwrap_or_default());
        table.fact(name_of(used.resource), change);
    }
    table.fact("mcpbench's CPU", format!("{:.0}% of one core", 100.0 * load.client_cpu));
    table
}

fn name_of(resource: ResourceKind) -> &'static str {
    match resource {
        ResourceKind::Descriptors => "Descriptors",
        ResourceKind::Threads => "Threads",
        ResourceKind::Processes => "Processes",
    }
}

fn unit(load: &Load) -> &'static str {
    if load.session_per_call { "session" } else { "request" }
}

fn for_each(load: &Load, bytes: f64) -> String {
    let unit = unit(load);
    match bytes {
        ..1000.0 => format!("{} for each {unit}", text::count(bytes.round() as usize, "byte")),
        _ => format!("{:.1} kB for each {unit}", bytes / 1000.0),
    }
}

fn remarks(load: &Load) -> Vec<String> {
    let ended = load.ended_early.as_ref().map(|cause| {
        let (requests, seconds) =
            (text::count(load.requests as usize, "request"), load.duration_ms / 1000.0);
        let what = if load.server_died { "The server died" } else { "The run ended early" };
        format!("{what} after {requests} and {seconds:.1} s: {cause}.")
    });
    let leak = load.memory_growth.filter(|growth| growth.steady);
    // The last request or two can miss the end by the timer's grain alone.
    let behind =
        load.never_sent.filter(|missed| *missed > load.requests / 100 + 1 && ended.is_none());
    let remarks = [
        ended,
        load.stderr.as_ref().map(|line| format!("Its stderr says: {line}")),
        leak.map(|it| format!("Memory kept growing by about {}, as it does with a leak. If a longer --duration shows the same, it is one.", for_each(load, it.bytes_per_request))),
        load.client_bound.then(|| "mcpbench itself was the bottleneck: it used nearly all the processor time that it could get, so the server may manage more.".into()),
        behind.map(|missed| format!("The rate was not kept up: {} never got a turn. A higher --concurrency may help.", text::count(missed as usize, "request"))),
        load.rate.map(|_| "Latency runs from when each request was due, so waiting behind a slow one counts.".into()),
    ];
    let leaks = load.resources.iter().filter_map(|used| {
        let (name, rate, unit) = (name_of(used.resource), used.leaked_per_request?, unit(load));
        Some(format!("{name} kept growing by about {rate} for each {unit}. Unless they are released later, the server fails at the system's limit."))
    });
    remarks.into_iter().flatten().chain(leaks).collect()
}
