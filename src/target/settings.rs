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
    /// The hosts that `host/` rules judge for; all where empty.
    pub hosts: Vec<String>,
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
            hosts: Vec::new(),
        }
    }
}

impl Settings {
    /// Refuses a budget on something that the other settings leave unmeasured.
    pub fn check(&self) -> Result<(), String> {
        let budgets = &self.budgets;
        if budgets.cold_start.is_some()
            && (self.launches == 0 || self.selection.skips("cold-start"))
        {
            return Err("--max-cold-start needs timed launches, which --launches 0 and --skip cold-start leave out".into());
        }
        if budgets.tokens.or(budgets.tool_tokens).or(budgets.result_tokens).is_some()
            && self.selection.skips("tokens")
        {
            return Err("a token budget cannot be checked with --skip tokens".into());
        }
        Ok(())
    }
}

/// `500ms`, `1.5s`, `2m`: more than nothing, and at most a day.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration.is_zero() || duration.as_secs() > 86_400 => {
            Err("a duration is above 0 and at most a day".into())
        }
        Ok(duration) => Ok(duration),
        Err(error) => Err(format!("{error}; write a duration like 500ms or 30s")),
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    clap::ValueEnum,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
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

    pub fn nothing() -> Self {
        Self { only: vec![String::new()], skip: Vec::new() }
    }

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
