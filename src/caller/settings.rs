//! What the user has said about calls.

use std::time::Duration;

use super::{Step, ToolFilter};
use crate::model::CallPolicy;
use crate::setting::{self, Merge, TimeSpan};

#[derive(Clone, Debug, Default, clap::Args, serde::Deserialize, schemars::JsonSchema, Merge)]
#[serde(default, rename_all = "kebab-case")]
#[merge(strategy = setting::replace)]
pub struct CallSettings {
    /// Which tools may be called [default: read-only; none for a host's config; all under --sandbox]
    #[arg(long, value_name = "WHICH")]
    pub calls: Option<CallPolicy>,
    /// The most calls with valid arguments that the audit makes to one tool [default: 12; no limit under --sandbox]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_calls: Option<u32>,
    /// Calls to generate from each tool's schema, beyond the fixed ones [default: 0; 25 under --sandbox]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=10_000))]
    pub examples: Option<u16>,
    /// For generated calls: the same seed gives the same calls [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// A slower tool call is cancelled and listed as unanswered [default: 3s]
    #[arg(long, value_name = "D")]
    pub call_timeout: Option<TimeSpan>,
}

/// Which calls may be made, and which must be.
#[derive(Clone, Debug)]
pub struct Calls {
    /// These are as the user gave them. `policy` and `timeout` hold the values that are in force.
    pub settings: CallSettings,
    pub policy: CallPolicy,
    /// Whether no call can reach anything real. A recording from the sandbox reaches the backend.
    pub is_sandboxed: bool,
    pub timeout: Duration,
    /// Made in order, whatever the policy.
    pub script: Vec<Step>,
    /// The steps of passed tests that stand alone. Those of read-only tools may be made again.
    pub test_steps: Vec<Step>,
    /// The tools that it hides are neither weighed nor given plain calls.
    pub filter: ToolFilter,
}

impl Calls {
    /// Calls can cost money, unless the sandbox keeps the server from its backend.
    pub fn max_calls(&self) -> Option<usize> {
        self.settings.max_calls.or((!self.is_sandboxed).then_some(12)).map(|most| most as usize)
    }

    pub fn examples(&self) -> usize {
        self.settings.examples.unwrap_or(if self.is_sandboxed { 25 } else { 0 }).into()
    }

    pub fn seed(&self) -> u64 {
        self.settings.seed.unwrap_or(0)
    }
}

impl Default for Calls {
    fn default() -> Self {
        Self {
            policy: CallPolicy::ReadOnly,
            settings: CallSettings::default(),
            is_sandboxed: false,
            timeout: Duration::from_secs(3),
            script: Vec::new(),
            test_steps: Vec::new(),
            filter: ToolFilter::default(),
        }
    }
}
