use std::time::Duration;

use crate::protocol::Revision;

#[derive(Clone, Debug)]
pub struct Settings {
    pub launches: usize,
    /// The revision at which to weigh and time; else the newest that the server speaks.
    pub revision: Option<Revision>,
    pub timeout: Duration,
    pub calls: CallPolicy,
    pub call_timeout: Duration,
    pub selection: Selection,
    pub budgets: Budgets,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            launches: 25,
            revision: None,
            timeout: Duration::from_secs(30),
            calls: CallPolicy::ReadOnly,
            call_timeout: Duration::from_secs(3),
            selection: Selection::default(),
            budgets: Budgets::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CallPolicy {
    /// No tool call, resource read or prompt
    None,
    /// Resources, prompts, and tools marked readOnlyHint
    ReadOnly,
    /// Every tool, writing ones too
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Budgets {
    pub revisions: Vec<Revision>,
    pub tokens: Option<u64>,
    pub tool_tokens: Option<u64>,
    pub result_tokens: Option<u64>,
    pub cold_start: Option<Duration>,
}

/// `--only` and `--skip`: rule ids, rule groups and the names of measurements.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl Selection {
    pub const MEASUREMENTS: [&str; 3] = ["tokens", "cold-start", "footprint"];

    pub fn includes(&self, name: &str) -> bool {
        (self.only.is_empty() || Self::lists(&self.only, name)) && !self.skips(name)
    }

    pub fn skips(&self, name: &str) -> bool {
        Self::lists(&self.skip, name)
    }

    fn lists(list: &[String], name: &str) -> bool {
        let group = name.split('/').next();
        list.iter().any(|entry| entry == name || Some(entry.as_str()) == group)
    }
}
