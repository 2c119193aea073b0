//! What fails a run. The exit code and every format's verdict both come from here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use traversable::TraversableMut;

use super::{Level, Regression, RegressionKind, Report};

/// The limits on change that a run was given. A later `diff` applies them too.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(default)]
pub struct ChangeLimits {
    /// The allowance, spelled as `--max-token-growth` takes it.
    pub max_token_growth: Option<String>,
    /// The allowance, spelled as `--max-result-growth` takes it.
    pub max_result_growth: Option<String>,
    /// Present if timings were gated on request.
    pub max_slowdown_percent: Option<f64>,
}

/// One thing that can fail a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    FailedTest,
    FailedUnderLoad,
    Regression(RegressionKind),
    Finding(Level),
}

impl Problem {
    pub fn level(self) -> Level {
        match self {
            Self::Finding(level) => level,
            Self::FailedTest | Self::FailedUnderLoad | Self::Regression(_) => Level::Error,
        }
    }
}

impl Report {
    /// Whether the others were gated against the target at this position.
    pub fn is_base(&self, position: usize) -> bool {
        let against = self.diff.as_ref().and_then(|diff| diff.against.as_ref());
        against.is_some_and(|name| *name == self.targets[position].name)
    }

    pub fn regressions_of(&self, position: usize) -> impl Iterator<Item = &Regression> {
        let diffs = self.diff.iter().flat_map(|diff| &diff.targets);
        diffs.filter(move |diff| diff.target == position).flat_map(|diff| &diff.regressions)
    }

    /// The base of `--against` may fail a test that was written for the new code.
    pub fn problems(&self, position: usize) -> Vec<Problem> {
        let target = &self.targets[position];
        let tests = target.failed_tests().filter(|_| !self.is_base(position));
        let findings = target.findings().filter(|(_, finding)| finding.counts());
        let load = target.load.iter().filter(|load| !load.errors.is_empty());
        tests
            .map(|_| Problem::FailedTest)
            .chain(load.map(|_| Problem::FailedUnderLoad))
            .chain(self.regressions_of(position).map(|it| Problem::Regression(it.kind)))
            .chain(findings.map(|(rule, _)| Problem::Finding(rule.level)))
            .collect()
    }

    /// The problems at or above the target's `fail_on`.
    pub fn failures(&self, position: usize) -> Vec<Problem> {
        let fail_on = self.targets[position].fail_on.unwrap_or_default();
        self.problems(position).into_iter().filter(|it| fail_on.includes(it.level())).collect()
    }
}
