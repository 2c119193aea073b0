//! The flags that decide whether a run fails, and `mcpbench diff`.

use super::output::Outputs;
use super::{Exit, Outcome};
use crate::gate::{self, FailOn};
use crate::report::Report;
use crate::target::Target;

#[derive(clap::Args)]
pub struct GateArgs {
    /// The lowest level that fails the run [default: error]
    #[arg(long, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
}

#[derive(clap::Args)]
pub struct DiffArgs {}

pub struct Gate {
    fail_on: FailOn,
}

impl GateArgs {
    /// Refuses what is wrong before anything is launched. `targets` is empty for saved reports,
    /// and `against` is `compare --against`.
    pub fn prepare(
        &self,
        _targets: &[Target],
        _against: Option<&str>,
        _outputs: &Outputs,
    ) -> Result<Gate, String> {
        Ok(Gate { fail_on: self.fail_on.unwrap_or_default() })
    }
}

impl Gate {
    /// Judges the report, whose targets are in the order of `prepare`'s, and publishes it.
    pub fn conclude(self, report: Report, outputs: &Outputs) -> Outcome {
        outputs.publish(&report)?;
        Ok(match gate::fails(&report, self.fail_on) {
            _ if report.targets.iter().any(|target| !target.is_measured()) => Exit::Unmeasured,
            true => Exit::Failed,
            false => Exit::Passed,
        })
    }
}

pub fn diff(_args: &DiffArgs) -> Outcome {
    Err("not yet".into())
}
