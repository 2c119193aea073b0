//! The commands that measure servers.

use super::args::RunArgs;
use super::connect::ConnectArgs;
use super::error::{Result, UsageError};
use super::gate::GateArgs;
use super::output::{self, OutputArgs, Outputs};
use super::progress::Bar;
use super::targets::{DEFAULT_CONFIG, Targets};
use super::{Outcome, compare, runtime};
use crate::auth::SetupError;
use crate::caller::{Action, Call, Step};
use crate::config::MeasureSettings;
use crate::model::{CallPolicy, Report};
use crate::rules::Selection;
use crate::runner::{self, Target};
use crate::transport::trace::Trace;

/// The flags that `run`, `compare` and `load` share.
#[derive(clap::Args)]
pub(crate) struct MeasureArgs {
    /// Also make this call, whatever --calls says; repeatable
    #[arg(long, value_name = "TOOL={\"arg\":1}")]
    pub call: Vec<Call>,
    #[command(flatten)]
    settings: MeasureSettings,
    #[command(flatten, next_help_heading = None)]
    pub connect: ConnectArgs,
    #[command(flatten)]
    pub gate: GateArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

impl MeasureArgs {
    /// Applies the flags, then refuses whatever is wrong with the target.
    pub(crate) fn complete(&self, target: &mut Target) -> Result<()> {
        let mut settings = self.settings.clone();
        // This flag adds to the file's list, although a target's key replaces the inherited one.
        if let Some(revisions) = &mut settings.budgets.require_revision {
            revisions.splice(..0, target.budgets.revisions().to_vec());
        }
        settings.apply(target);
        if target.selection.skips(Selection::TESTS) {
            target.tests.clear();
        }
        if self.settings.calls.calls == Some(CallPolicy::None) {
            let mut steps = target.tests.iter().flat_map(|test| &test.steps);
            if steps.any(|step| step.call.action == Action::Call) {
                return Err(UsageError::TestsWouldCall);
            } else if !target.calls.script.is_empty() {
                return Err(UsageError::FileWouldCall);
            }
        }
        target.calls.script.extend(self.call.iter().cloned().map(Step::from));
        self.connect.complete(target)
    }

    /// `against` names the target against which the others are gated.
    pub(crate) fn measure_and_gate(&self, mut targets: Targets, against: Option<&str>) -> Outcome {
        let outputs = targets.outputs(&self.output, &self.connect)?;
        let gate = self.gate.prepare(&mut targets.list, against, &outputs)?;
        let mut report = traced(&outputs, async |trace| {
            runner::run(&targets.list, trace, &Bar::new(), output::say).await
        })?;
        say_causes(&report);
        compare::mark_host_config(&mut report, targets.is_host_config);
        gate.conclude(report, &outputs)
    }
}

pub(crate) fn run(args: &RunArgs) -> Outcome {
    if args.target.ignores_the_file() {
        output::say(&format!(
            "{DEFAULT_CONFIG} is not read, since a server is given; --config {DEFAULT_CONFIG} reads it"
        ));
    }
    let mut targets = args.target.read(|target| args.measure.complete(target))?;
    if args.name.is_some() {
        targets.only_one()?;
        targets.list[0].name.clone_from(&args.name);
    }
    args.measure.measure_and_gate(targets, None)
}

pub(crate) fn say_causes(report: &Report) {
    for target in report.targets.iter().filter(|target| !target.is_measured()) {
        let cause = target.cause.as_deref().unwrap_or_default();
        let line = format!("{} could not be measured: {cause}", target.name);
        output::say(&crate::text::printable(&line));
    }
}

/// Runs `work` with interrupts handled, and writes the trace if one was asked for.
pub(crate) fn traced<T>(
    outputs: &Outputs,
    work: impl AsyncFnOnce(&Trace) -> Result<T, SetupError>,
) -> Result<T> {
    let trace = match &outputs.trace {
        Some(_) => Trace::start().map_err(UsageError::TraceFile)?,
        None => Trace::default(),
    };
    let done = runtime::block_on(work(&trace))??;
    super::recording::save()?;
    if let Some(path) = &outputs.trace {
        output::write_with(path, |file| trace.copy_to(file))?;
    }
    Ok(done)
}
