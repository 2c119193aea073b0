//! The flags that decide whether a run fails, and `mcpbench diff`.

use std::path::{Path, PathBuf};

use super::error::{Result, UsageError};
use super::output::{OutputArgs, Outputs};
use super::{Exit, Outcome};
use crate::caller::ToolFilter;
use crate::config::check::check_policy;
use crate::gate::{self, Policy};
use crate::limits::Limit;
use crate::model::{Report, read};
use crate::runner::Target;
use crate::setting::Merge;

const DIFF_EXAMPLES: &str = "\
Examples:
  mcpbench diff main.json branch.json
  mcpbench diff main.json branch.json --max-token-growth 5% -o comment.md";

#[derive(clap::Args)]
pub(crate) struct GateArgs {
    /// Show what changed since this saved report; the findings that it holds do not fail the run
    #[arg(long, value_name = "FILE", help_heading = Policy::HEADING)]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    pub policy: Policy,
}

#[derive(clap::Args)]
#[command(after_help = DIFF_EXAMPLES)]
pub(crate) struct DiffArgs {
    /// The earlier report
    old: PathBuf,
    /// The later report
    new: PathBuf,
    #[command(flatten)]
    policy: Policy,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) enum Reference {
    Nothing,
    Baseline(PathBuf, Box<Report>),
    /// The position of the `--against` target.
    Target(usize),
}

pub(crate) struct Gate {
    flags: Policy,
    /// Each target's own policy, overridden by the flags. Saved reports have none.
    policies: Vec<Policy>,
    reference: Reference,
    changes_only: bool,
}

impl GateArgs {
    /// Refuses what is wrong before anything is launched. `targets` is empty for saved reports,
    /// and `against` is `compare --against`.
    pub(crate) fn prepare(
        &self,
        targets: &mut [Target],
        against: Option<&str>,
        outputs: &Outputs,
    ) -> Result<Gate> {
        let reference = match (&self.baseline, against) {
            (Some(_), Some(_)) => return Err(UsageError::TwoReferences),
            (Some(path), None) => Reference::baseline(path, outputs)?,
            (None, Some(name)) => Reference::target(name, targets)?,
            (None, None) => Reference::Nothing,
        };
        Gate::new(self.policy.clone(), targets, reference)
    }
}

impl Reference {
    fn baseline(path: &Path, outputs: &Outputs) -> Result<Self> {
        if outputs.writes(path) {
            return Err(UsageError::OverwritesBaseline(path.into()));
        }
        Ok(Self::Baseline(path.into(), Box::new(read::open(path)?)))
    }

    fn target(name: &str, targets: &[Target]) -> Result<Self> {
        let names: Vec<_> = targets.iter().map(Target::label).collect();
        match names.iter().position(|it| it == name) {
            Some(_) if names.len() == 1 => Err(UsageError::AgainstOnlyTarget),
            Some(position) => Ok(Self::Target(position)),
            None => Err(UsageError::AgainstUnknown { name: name.into(), targets: names }),
        }
    }

    /// The names that must get an answer because they had one in the baseline. A base that runs
    /// alongside has not answered yet, so there every name counts.
    fn must_answer(&self) -> Option<ToolFilter> {
        let mut names = ToolFilter::default();
        match self {
            Self::Nothing => return None,
            Self::Target(_) => {}
            Self::Baseline(_, baseline) => {
                names.hide_all();
                let attempts = baseline.targets.iter().flat_map(|target| target.attempts());
                attempts.filter(|it| it.succeeded()).for_each(|it| names.set(it.name, true));
            }
        }
        Some(names)
    }

    /// Refuses a baseline that holds no measurement of the targets with these names.
    fn check(&self, names: &[&str]) -> Result<()> {
        let Self::Baseline(path, baseline) = self else { return Ok(()) };
        let places = gate::counterparts(&baseline.names(), names);
        let matched: Vec<_> = places.iter().flatten().map(|it| &baseline.targets[*it]).collect();
        match matched.iter().find(|target| !target.is_complete()) {
            Some(target) => Err(UsageError::BaselineUnreachable {
                path: path.clone(),
                target: target.name.clone(),
                cause: target.cause.clone().or(target.cut_short.then(|| Limit::Time.to_string())),
            }),
            None if matched.is_empty() => Err(UsageError::BaselineUnmatched {
                path: path.clone(),
                held: baseline.names().into_iter().map(Into::into).collect(),
                wanted: names.iter().copied().map(Into::into).collect(),
            }),
            None => Ok(()),
        }
    }
}

impl Gate {
    /// Puts the flags into each target's policy, so that an accepted finding fails no test.
    pub(crate) fn new(flags: Policy, targets: &mut [Target], reference: Reference) -> Result<Self> {
        targets.iter_mut().for_each(|target| target.policy.merge(flags.clone()));
        match &reference {
            Reference::Nothing if flags.limits_growth() || flags.gate_timings.is_some() => {
                return Err(UsageError::NoReference);
            }
            Reference::Nothing => {}
            _ => targets.iter().try_for_each(check_policy)?,
        }
        targets.iter_mut().for_each(|target| target.must_answer = reference.must_answer());
        // A target without a name gets one from its server, which matters among several only.
        let names: Option<Vec<_>> = match (&reference, &*targets) {
            (_, []) => None,
            (Reference::Baseline(_, baseline), [_]) if baseline.targets.len() == 1 => {
                Some(vec![""])
            }
            _ => targets.iter().map(|target| target.name.as_deref()).collect(),
        };
        names.map_or(Ok(()), |names| reference.check(&names))?;
        let policies = targets.iter().map(|target| target.policy.clone()).collect();
        Ok(Self { flags, policies, reference, changes_only: false })
    }

    /// Judges the report and publishes it. Its targets are in the order in which the gate got them.
    pub(crate) fn conclude(mut self, mut report: Report, outputs: &Outputs) -> Outcome {
        let is_measured = report.targets.iter().all(|target| target.is_complete());
        // An unreachable server has not told its name, and its cause matters more than a match.
        if report.targets.iter().any(|target| target.is_measured()) || self.policies.is_empty() {
            self.reference.check(&report.names())?;
        }
        if !matches!(self.reference, Reference::Nothing) {
            gate::forget_baseline(&mut report);
        }
        self.policies.resize(report.targets.len(), self.flags);
        gate::apply_policies(&mut report.targets, &self.policies);
        match &self.reference {
            Reference::Nothing => {}
            Reference::Baseline(_, old) => gate::against_baseline(&mut report, old, &self.policies),
            Reference::Target(base) => gate::against_target(&mut report, *base, &self.policies),
        }
        report.diff.iter_mut().for_each(|diff| diff.changes_only = self.changes_only);
        outputs.publish(&report)?;
        Ok(match gate::fails(&report) {
            _ if !is_measured => Exit::Unmeasured,
            true => Exit::Failed,
            false => Exit::Passed,
        })
    }
}

pub(crate) fn diff(args: &DiffArgs) -> Outcome {
    let outputs = args.output.prepare(None)?;
    let gate = Gate::new(args.policy.clone(), &mut [], Reference::baseline(&args.old, &outputs)?)?;
    Gate { changes_only: true, ..gate }.conclude(read::open(&args.new)?, &outputs)
}
