//! mcpbench against the floor and against its peers, side by side in one run.
//!
//! `scripts/bench` installs the peers and runs this offline. Words after `--` choose parts:
//! `reference`, `everything`, `fastmcp`, `daily`, `scale`, `load`, `sandbox`, `backend`, `proxy`.
//! The two sides of each ratio take turns.

mod backend;
mod bare;
mod daily;
mod proxy;
mod sandbox;
#[path = "../../tests/support/mod.rs"]
mod support;
mod usage;

use std::process::{Command, ExitCode};

use mcpbench::internals::measure::stats::{median, median_interval};
use serde_json::{Value, json};

use support::{INCIDENTS, MCPBENCH, Running, fixture, interop, mcpbench, root};
use usage::{Usage, measure};

const LOAD_SECONDS: &str = "2";
const CONCURRENCY: &str = "16";

#[derive(Default)]
struct Table {
    has_miss: bool,
}

fn main() -> ExitCode {
    let (flags, chosen): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs benches too, without this flag.
    if !flags.contains(&"--bench".into()) {
        return ExitCode::SUCCESS;
    }
    println!("| What | mcpbench | Against | Ratio | Target | Met |\n|---|--:|--:|--:|---|---|");
    let mut table = Table::default();
    for (name, part) in [
        ("reference", reference as fn(&mut Table)),
        ("everything", everything),
        ("fastmcp", fastmcp),
        ("daily", daily::part),
        ("scale", scale),
        ("load", load),
        ("sandbox", sandbox::part),
        ("backend", backend::part),
        ("proxy", proxy::part),
    ] {
        if chosen.is_empty() || chosen.contains(&name.into()) {
            part(&mut table);
        }
    }
    ExitCode::from(u8::from(table.has_miss))
}

impl Table {
    fn row(
        &mut self,
        what: &str,
        unit: &str,
        (ours, theirs): (f64, f64),
        target: &str,
        is_met: impl Fn(f64) -> bool,
    ) {
        let (ratio, digits) = (ours / theirs, if ours < 10.0 { 2 } else { 0 });
        let met = if is_met(ratio) { "yes" } else { "NO" };
        self.has_miss |= !is_met(ratio);
        println!(
            "| {what} | {ours:.digits$} {unit} | {theirs:.digits$} {unit} | {ratio:.2}× | {target} | {met} |"
        );
    }
}

fn middle(values: impl IntoIterator<Item = f64>) -> f64 {
    median(&values.into_iter().collect::<Vec<_>>()).unwrap()
}

/// The median of each side over `rounds` turns.
fn in_turns(
    rounds: usize,
    mut ours: impl FnMut() -> f64,
    mut theirs: impl FnMut() -> f64,
) -> (f64, f64) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..rounds).map(|_| (ours(), theirs())).unzip();
    (middle(ours), middle(theirs))
}

fn run(options: &[&str], server: &[&str]) -> Usage {
    measure(&mut mcpbench([&["run", "--format", "json"], options, &["--"], server].concat()))
}

fn samples(run: &Usage) -> Vec<f64> {
    serde_json::from_value(run.json()["targets"][0]["cold_start"]["samples_ms"].take()).unwrap()
}

fn reference(table: &mut Table) {
    let (runs, floors): (Vec<_>, Vec<_>) = (0..20)
        .map(|_| (run(&[], &[INCIDENTS]), bare::launches(INCIDENTS, bare::MODERN, 25)))
        .unzip();
    let cold = (
        middle(runs.iter().flat_map(samples)),
        middle(floors.iter().flat_map(|it| it.samples_ms.clone())),
    );
    table.row(
        "Cold start of the reference server, against a bare loop",
        "ms",
        cold,
        "within 10%",
        |it| (it - 1.0).abs() <= 0.1,
    );
    let (time, memory) = (
        middle(runs.iter().map(|it| it.ms)),
        runs.iter().map(|it| it.peak_mib).fold(0.0, f64::max),
    );
    table.row(
        "Default run on the reference server: time",
        "ms",
        (time, 1000.0),
        "under 1 s",
        |it| it < 1.0,
    );
    table.row(
        "Default run on the reference server: peak memory",
        "MiB",
        (memory, 100.0),
        "under 100 MiB",
        |it| it < 1.0,
    );
}

fn everything(table: &mut Table) {
    let path = interop("public/everything/node_modules/.bin/mcp-server-everything");
    let server = path.to_str().unwrap();
    let launches = |count| bare::launches(server, bare::LEGACY, count);
    launches(1);
    // Short turns, since a shared machine can drift by more than 2% within 25 launches.
    let timing = ["--only", "cold-start", "--launches", "3"];
    let (reported, floors): (Vec<_>, Vec<_>) =
        (0..25).map(|_| (samples(&run(&timing, &[server])), launches(3).samples_ms)).unzip();
    let (reported, floor) = (reported.concat(), middle(floors.concat()));
    let interval = median_interval(&reported).unwrap();
    let is_close =
        |ratio: f64| (ratio - 1.0).abs() <= 0.02 || (interval.low..=interval.high).contains(&floor);
    table.row(
        "Cold start of server-everything, against a bare loop",
        "ms",
        (middle(reported), floor),
        "within 2%, or the interval",
        is_close,
    );
    let whole = in_turns(5, || run(&["--calls", "none"], &[server]).ms, || launches(25).total_ms);
    table.row(
        "Default run with `--calls none`, against 25 bare launches",
        "ms",
        whole,
        "at most 1.35×",
        |it| it <= 1.35,
    );

    let weighing = in_turns(
        9,
        || run(&["--only", "tokens", "--calls", "none"], &[server]).ms,
        || launches(1).total_ms,
    );
    table.row(
        "`--only tokens --calls none`, against one bare launch",
        "ms",
        weighing,
        "at most 1.4×",
        |it| it <= 1.4,
    );
    let inspect = || {
        let listed =
            measure(Command::new(interop("peers/node_modules/.bin/mcp-inspector")).args([
                "--cli",
                server,
                "--method",
                "tools/list",
            ]));
        assert!(listed.json()["tools"].is_array());
        listed.ms
    };
    let audit = in_turns(7, || run(&["--launches", "0", "--calls", "none"], &[server]).ms, inspect);
    table.row(
        "The whole audit, against the Inspector listing tools",
        "ms",
        audit,
        "at most 0.55×",
        |it| it <= 0.55,
    );
}

fn fastmcp(table: &mut Table) {
    let path = interop("public/atlassian/bin/mcp-atlassian");
    let server = path.to_str().unwrap();
    let audit_by = |program: &str| {
        let arguments = ["run", "--format", "json", "--launches", "0", "--calls", "none", "--"];
        measure(Command::new(program).args(arguments).arg(server)).ms
    };
    let times =
        in_turns(3, || audit_by(MCPBENCH), || bare::launches(server, bare::LEGACY, 1).total_ms);
    let what = "The audit of a FastMCP server, against one bare launch";
    table.row(what, "ms", times, "none", |_| true);
    let Ok(released) = std::env::var("MCPBENCH_RELEASED") else {
        return eprintln!("MCPBENCH_RELEASED names no binary, so none is compared with this one.");
    };
    let times = in_turns(3, || audit_by(MCPBENCH), || audit_by(&released));
    table.row("The same, against the last release", "ms", times, "at most 0.7×", |it| it <= 0.7);
}

fn scale(table: &mut Table) {
    let with = |tools| run(&[], &[&fixture(), "--tools", tools]);
    let (large, small): (Vec<_>, Vec<_>) = (0..5).map(|_| (with("5000"), with("500"))).unzip();
    let both = |field: fn(&Usage) -> f64| {
        (middle(large.iter().map(field)), middle(small.iter().map(field)))
    };
    table.row(
        "Default run on 5,000 tools, against 500: time",
        "ms",
        both(|it| it.ms),
        "at most 10×",
        |it| it <= 10.0,
    );
    table.row(
        "Default run on 5,000 tools, against 500: peak memory",
        "MiB",
        both(|it| it.peak_mib),
        "at most 10×",
        |it| it <= 10.0,
    );
    let largest = run(&["--launches", "0"], &[&fixture(), "--tools", "20000"]).peak_mib;
    let what = "The audit of 20,000 tools: peak memory";
    table.row(what, "MiB", (largest, 256.0), "within 256 MiB", |it| it <= 1.0);
}

fn load(table: &mut Table) {
    let duration = format!("{LOAD_SECONDS}s");
    let ours = |target: &[&str]| {
        let ran = measure(&mut mcpbench(
            [
                &[
                    "load",
                    "--format",
                    "json",
                    "--duration",
                    &duration,
                    "--concurrency",
                    CONCURRENCY,
                ],
                target,
            ]
            .concat(),
        ));
        ran.json()["targets"][0]["load"]["per_second"].as_f64().unwrap()
    };
    let server = Running::on_a_free_port(|address| {
        Command::new(INCIDENTS)
            .args(["--http", address])
            .stderr(std::process::Stdio::null())
            .spawn()
    });
    let oha = || {
        let headers = [
            "Accept: application/json, text/event-stream",
            "MCP-Protocol-Version: 2026-07-28",
            "Mcp-Method: tools/list",
        ];
        let mut command = Command::new(interop("oha/bin/oha"));
        command.args([
            "--no-tui",
            "--output-format",
            "json",
            "-z",
            &duration,
            "-c",
            CONCURRENCY,
            "-m",
            "POST",
            "-T",
            "application/json",
        ]);
        command.args(headers.iter().flat_map(|header| ["-H", header])).args([
            "-d",
            bare::MODERN[0],
            &server.url,
        ]);
        let summary: Value = measure(&mut command).json();
        summary["statusCodeDistribution"]["200"].as_f64().unwrap()
            / summary["summary"]["total"].as_f64().unwrap()
    };
    table.row(
        "`load` over HTTP, against oha",
        "/s",
        in_turns(15, || ours(&[&server.url]), oha),
        "at least 0.85×",
        |it| it >= 0.85,
    );

    let params = json!({"name": "search_incidents", "arguments": {"query": "latency"}});
    let call = format!("search_incidents={}", params["arguments"]);
    let official = || {
        let mut command = Command::new(interop("node/bin/node"));
        command.arg(root().join("fixtures/peers/load-client.mjs")).args([
            LOAD_SECONDS,
            CONCURRENCY,
            &params.to_string(),
            INCIDENTS,
        ]);
        measure(&mut command).json().as_f64().unwrap()
    };
    let rates = in_turns(
        5,
        || ours(&["--revision", "2025-11-25", "--call", &call, "--", INCIDENTS]),
        official,
    );
    table.row(
        "`load` over stdio, against the official TypeScript client",
        "/s",
        rates,
        "at least 3×",
        |it| it >= 3.0,
    );
}
