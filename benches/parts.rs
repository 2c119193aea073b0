//! The parts whose cost grows with a catalogue, each on 500 tools.

#[path = "../tests/support/mod.rs"]
mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use mcpbench::internals::auth::Authority;
use mcpbench::internals::caller::{Caller, Ledger};
use mcpbench::internals::measure::weights::weigh_tools;
use mcpbench::internals::model::Report;
use mcpbench::internals::protocol::ListKind;
use mcpbench::internals::render::{self, Format};
use mcpbench::internals::runner::Plan;
use mcpbench::internals::runner::Target;
use mcpbench::internals::transport::framing::{Lines, classify};
use mcpbench::internals::transport::trace::Trace;
use mcpbench::internals::transport::{Command, Dialer, Endpoint, Surroundings};
use mcpbench::internals::{rules, runner};

fn parts(criterion: &mut Criterion) {
    let command = Command::new(vec![support::fixture(), "--tools".into(), "500".into()]);
    let target = Target {
        endpoint: Endpoint { command: Some(command), ..Endpoint::default() },
        ..Target::default()
    };
    let selected = rules::selected(target.criteria());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let report = runner::finish(
        runtime.block_on(runner::examine(&target, &Trace::default(), |_| {})).unwrap(),
    );

    let dialer = Dialer::new(target.endpoint.clone(), Surroundings::default());
    let authority =
        runtime.block_on(Authority::start(&target.auth, &target.endpoint, |_| {})).unwrap();
    let ledger = Ledger::default();
    let caller = Caller::new(&dialer, &authority, &target.calls, &ledger);
    let (record, _) = runtime.block_on(runner::audit(caller, &Plan::new(&target, &selected)));

    // The space keeps these from being recognised as the messages that `record` already holds.
    let pages = record.listing(ListKind::Tools).unwrap().pages.iter().flat_map(|page| &page.reply);
    let stdout: String = pages.map(|reply| format!("{} \n", reply.text)).collect();
    criterion.bench_function("framing", |bencher| bencher.iter(|| frame(stdout.as_bytes())));

    let mut tools = report.tools().to_vec();
    criterion
        .bench_function("weighing", |bencher| bencher.iter(|| weigh_tools(&mut tools).unwrap()));

    let on_record = || selected.iter().filter(|rule| !rule.awaits_timing());
    let judge_all = || {
        on_record()
            .map(|rule| rules::judge(rule, target.criteria(), &record, (&report).into()))
            .collect::<Vec<_>>()
    };
    criterion.bench_function("rules", |bencher| bencher.iter(judge_all));

    let report = Report::new(vec![report]);
    for format in [Format::Text, Format::Markdown, Format::Json, Format::Html] {
        criterion.bench_function(&format!("rendering/{format:?}"), |bencher| {
            bencher.iter(|| render::render(&report, format))
        });
    }
}

fn frame(stdout: &[u8]) -> usize {
    let (mut lines, mut messages) = (Lines::default(), 0);
    for chunk in stdout.chunks(64 * 1024) {
        lines.push(chunk).unwrap();
        while let Some(line) = lines.pop().unwrap() {
            messages += usize::from(classify(line).is_ok());
        }
    }
    messages
}

criterion_group!(benches, parts);
criterion_main!(benches);
