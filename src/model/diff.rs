//! What changed between two measurements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Diff {
    /// The target of this report that the others were compared with. Absent for a saved report.
    pub against: Option<String>,
    /// Text and Markdown show the changes alone, as `mcpbench diff` does.
    pub changes_only: bool,
    pub targets: Vec<TargetDiff>,
    /// Targets that the baseline does not hold. All their findings count.
    pub only_in_new: Vec<String>,
    /// Targets of the baseline that this run left out.
    pub only_in_old: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TargetDiff {
    /// The target's position in the report's `targets`.
    pub target: usize,
    pub name: String,
    /// The weight of the catalogue.
    pub tokens: Option<TokenChange>,
    pub cold_start: Option<TimingChange>,
    pub changes: Vec<Change>,
    /// The calls whose results have another weight, the greatest growth first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<ResultChange>,
    /// What fails the run, apart from findings.
    pub regressions: Vec<Regression>,
    pub new_findings: Vec<FindingChange>,
    pub fixed_findings: Vec<FindingChange>,
    /// The hosts that the server contacts, and did not before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_hosts: Vec<String>,
    /// What one side or the other left unmeasured, in sentences.
    pub not_compared: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TokenChange {
    pub old: u64,
    pub new: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResultChange {
    pub tool: String,
    /// Only the user's tests make this call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_test: bool,
    pub tokens: TokenChange,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TimingChange {
    pub old_median_ms: f64,
    pub new_median_ms: f64,
    pub threshold_percent: f64,
    /// It comes from a one-sided Mann-Whitney test, in the direction in which the median moved.
    pub p_value: Option<f64>,
    pub verdict: TimingVerdict,
    /// Whether a slowdown fails the run.
    pub gated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TimingVerdict {
    Slower,
    Faster,
    WithinThreshold,
    /// Past the threshold, but noise could explain it.
    NotSignificant,
    TooFewSamples,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub kind: Offering,
    pub name: String,
    pub change: Movement,
    /// The tokens gained or lost: by the definition of a tool or prompt, by the body of a resource.
    pub tokens: Option<i64>,
    /// Why what worked before now fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub breaking: Vec<String>,
    /// The parts that differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// A call, read or request of it that succeeded before now fails.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub now_fails: bool,
    /// The texts and hints for the model that are new, changed or gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewordings: Vec<Rewording>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rewording {
    /// The path of an argument, or a word such as `title`. It is empty for the main text.
    pub part: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Offering {
    Tool,
    Resource,
    Template,
    Prompt,
    Instructions,
    Revision,
    Capability,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Movement {
    Removed,
    Added,
    Changed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Regression {
    pub kind: RegressionKind,
    /// What it is about, stable across runs.
    pub key: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RegressionKind {
    BreakingChange,
    TokenGrowth,
    Slowdown,
    TestsNotRun,
    ResultGrowth,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FindingChange {
    pub rule: String,
    pub key: String,
    pub message: String,
    /// The subjects that the finding has gained or lost, if both sides have the finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<String>,
}

impl Diff {
    /// Takes in the diff of a report whose targets follow `offset` others in a merged one.
    pub fn append(&mut self, other: Self, offset: usize) {
        let moved =
            |diff: TargetDiff| TargetDiff { target: diff.target.saturating_add(offset), ..diff };
        self.against = self.against.take().or(other.against);
        self.targets.extend(other.targets.into_iter().map(moved));
        self.only_in_new.extend(other.only_in_new);
        self.only_in_old.extend(other.only_in_old);
    }
}

impl TargetDiff {
    pub const TOOLS_NOT_COMPARED: &str = "The tools, which one side did not list in full.";

    pub fn has_regression(&self, kind: RegressionKind) -> bool {
        self.regressions.iter().any(|it| it.kind == kind)
    }

    pub fn breaking_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| !change.breaking.is_empty())
    }

    pub fn has_compared_tools(&self) -> bool {
        self.not_compared.iter().all(|what| what != Self::TOOLS_NOT_COMPARED)
    }
}

impl TokenChange {
    pub fn growth(self) -> i64 {
        (i128::from(self.new) - i128::from(self.old)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

impl TimingChange {
    pub fn percent(&self) -> f64 {
        100.0 * (self.new_median_ms / self.old_median_ms - 1.0)
    }
}

impl Change {
    /// "Tool `search`: `limit` is now required".
    pub fn break_in_words(&self) -> String {
        let kind = self.kind.as_str();
        let (initial, name) = (kind[..1].to_uppercase(), crate::text::clip(&self.name, 60));
        let (shown, rest) = self.breaking.split_at(self.breaking.len().min(4));
        let more =
            if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
        format!("{initial}{} `{name}`: {}{more}", &kind[1..], shown.join("; "))
    }
}

impl Offering {
    pub fn as_str(self) -> &'static str {
        ["tool", "resource", "template", "prompt", "instructions", "revision", "capability"]
            [self as usize]
    }
}

impl Movement {
    pub fn as_str(self) -> &'static str {
        ["removed", "added", "changed"][self as usize]
    }
}

impl RegressionKind {
    /// What stands for a rule's id in JUnit, SARIF and annotations.
    pub fn id(self) -> &'static str {
        [
            "diff/breaking-change",
            "diff/token-growth",
            "diff/slowdown",
            "diff/tests-not-run",
            "diff/result-growth",
        ][self as usize]
    }

    pub fn summary(self) -> &'static str {
        [
            "what worked for a client before now fails",
            "the catalogue grew past --max-token-growth",
            "the cold start is significantly slower, by more than --max-slowdown",
            "tests that the baseline ran did not run",
            "a call's result grew past --max-result-growth",
        ][self as usize]
    }
}
