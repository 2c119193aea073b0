//! `mcpbench test`.

use std::path::Path;

use super::connect::ConnectArgs;
use super::error::{Result, UsageError};
use super::gate::{Gate, Reference};
use super::output::{self, OutputArgs};
use super::progress::Bar;
use super::targets::{TargetArgs, Targets};
use super::{Outcome, measure, watch};
use crate::config::file;
use crate::gate::Policy;
use crate::runner::suite::{Snapshots, reason_to_skip};
use crate::runner::{self, TestSettings};
use crate::setting::Merge;
use crate::text;

/// The flags of a policy that are about a baseline, which `test` does not take.
const FOR_BASELINES: [&str; 5] =
    ["max_token_growth", "max_result_growth", "max_slowdown", "gate_timings", "allow_breaking"];

fn hide_if_for_baselines(flag: clap::Arg) -> clap::Arg {
    if FOR_BASELINES.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag }
}

#[derive(clap::Args)]
#[command(mut_args(hide_if_for_baselines))]
#[command(after_help = "\
Examples:
  mcpbench test
  mcpbench test --filter ticket --update
  mcpbench test --watch
  mcpbench test --config mcpbench.toml -o junit.xml -- node dist/server.js

Exit codes:
  0  every test that could run passed
  1  a test failed, or a rule found an error on the way
  2  wrong usage or configuration, or no test to run
  3  the server could not be reached")]
pub(crate) struct TestArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Run only the tests whose names hold this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Write the snapshots that are missing or differ, and name those that no test uses
    #[arg(long)]
    update: bool,
    /// Run again whenever a file of the server or its tests changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    settings: TestSettings,
    #[command(flatten)]
    connect: ConnectArgs,
    #[command(flatten)]
    policy: Policy,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: &TestArgs) -> Outcome {
    let mut targets = args.target.read_to_talk(&args.connect)?;
    args.choose_tests(&mut targets)?;
    let outputs = targets.outputs(&args.output, &args.connect)?;
    if args.watch {
        return watch::run(&targets, &outputs);
    }
    targets.list.iter_mut().for_each(|target| target.testing.merge(args.settings.clone()));
    let gate = Gate::new(args.policy.clone(), &mut targets.list, Reference::Nothing)?;
    let mut snapshots = Snapshots::new(args.update);
    let report = measure::traced(&outputs, async |trace| {
        runner::test(&targets.list, &mut snapshots, trace, &Bar::new(), output::say).await
    })?;
    measure::say_causes(&report);
    for (path, text) in snapshots.to_write() {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder).map_err(|error| UsageError::Write(folder.into(), error))?;
        output::write_text(path, &text)?;
        output::say(&format!("Wrote {}", shown(path)));
    }
    if let Some(config) = targets.path.as_ref().filter(|_| args.update) {
        for path in file::unused_snapshots(config, &text::read_file(config)?)? {
            output::say(&format!("No test uses {}; you can delete it", shown(&path)));
        }
    }
    gate.conclude(report, &outputs)
}

fn shown(path: &Path) -> std::path::Display<'_> {
    path.strip_prefix(".").unwrap_or(path).display()
}

impl TestArgs {
    /// Keeps the tests that `--filter` matches, and the targets that then have one.
    fn choose_tests(&self, targets: &mut Targets) -> Result<()> {
        let Some(path) = targets.path.clone() else { return Err(UsageError::TestsNotRead) };
        let all = targets.list.iter().flat_map(|target| &target.tests);
        let names: indexmap::IndexSet<_> = all.map(|test| test.name.clone()).collect();
        let filter = self.filter.as_deref().unwrap_or_default();
        for target in &mut targets.list {
            target.tests.retain(|test| test.name.contains(filter));
        }
        targets.list.retain(|target| !target.tests.is_empty());
        let reasons =
            targets.list.iter().flat_map(|it| it.tests.iter().map(|test| reason_to_skip(test, it)));
        match reasons.collect::<Option<Vec<_>>>().as_deref() {
            None => Ok(()),
            Some([reason, ..]) => Err(UsageError::AllTestsSkipped(reason)),
            Some([]) if names.is_empty() => Err(UsageError::NoTests(path)),
            Some([]) => Err(UsageError::NoTestMatches(names.into_iter().collect())),
        }
    }
}
