//! Decides whether a report fails a pipeline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::{Level, Report};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

/// The `[policy]` table of `mcpbench.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Policy {
    pub fail_on: Option<FailOn>,
}

pub fn fails(report: &Report, fail_on: FailOn) -> bool {
    let counts = |level| match fail_on {
        FailOn::Error => level == Level::Error,
        FailOn::Warning => level != Level::Note,
        FailOn::Never => false,
    };
    report
        .targets
        .iter()
        .flat_map(|target| target.findings())
        .any(|(rule, finding)| counts(rule.level) && finding.counts())
}
