//! What became of the user's own tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

use super::Outcome;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct TestResult {
    pub name: String,
    pub outcome: Outcome,
    pub ms: Option<f64>,
    /// Why it was skipped.
    pub reason: Option<String>,
    pub failure: Option<TestFailure>,
}

/// The first step that did not go as expected. Every text is redacted.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct TestFailure {
    /// Counted from 1. It is 0 if the test failed before its first step.
    pub step: usize,
    /// The tool, resource or prompt of that step.
    pub call: String,
    pub message: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// A unified diff from the snapshot to the result.
    pub diff: Option<String>,
    /// What the server logged during the step.
    pub stderr: Option<String>,
}
