//! What became of each rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

/// Ordered most serious first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    TraversableMut,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Fail,
    Skip,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct RuleResult {
    pub id: String,
    pub level: Level,
    /// The user's reason for changing the level.
    pub level_reason: Option<String>,
    pub outcome: Outcome,
    /// Why it was skipped.
    pub reason: Option<String>,
    /// The rule that reports what this one would have. It is known only while the run lasts.
    #[serde(skip)]
    #[traverse(skip)]
    pub left_to: Option<&'static str>,
    /// What the faults that a `host/` rule saw do in each host. Also known only while the run lasts.
    #[serde(skip)]
    #[traverse(skip)]
    pub host_effects: Vec<HostEffect>,
    #[serde(default)]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug)]
pub struct HostEffect {
    pub host: &'static str,
    pub rejects: bool,
    /// Whether the host was seen to lose every tool for such a fault.
    pub loses_all: bool,
    pub lost_tool: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Finding {
    /// What it is about, stable across runs and rewording.
    pub key: String,
    #[serde(default)]
    pub revisions: Vec<String>,
    pub message: String,
    /// The tools, resources, prompts or methods on which this one cause was seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<String>,
    /// A redacted excerpt of what was sent.
    pub request: Option<String>,
    /// A redacted excerpt of what came back.
    pub reply: Option<String>,
    pub fix: Option<String>,
    pub spec: Option<String>,
    /// The words of an `mcpbench` command that shows it again.
    pub reproduce: Option<Vec<String>>,
    /// The same words with `${NAME}` for each secret, if they have one. `${$}` is a dollar sign.
    pub reproduce_with_variables: Option<Vec<String>>,
    /// The official SDK whose default this is, so that the server's author cannot change it.
    pub sdk: Option<String>,
    /// Why it does not fail the run: the user's reason, or that the baseline holds it.
    pub accepted: Option<String>,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Error, Self::Warning, Self::Note];

    pub fn as_str(self) -> &'static str {
        ["error", "warning", "note"][self as usize]
    }
}

impl Finding {
    pub fn counts(&self) -> bool {
        self.accepted.is_none()
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    TraversableMut,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl FailOn {
    pub fn includes(self, level: Level) -> bool {
        match self {
            Self::Error => level == Level::Error,
            Self::Warning => level != Level::Note,
            Self::Never => false,
        }
    }
}
