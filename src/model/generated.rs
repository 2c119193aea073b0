//! The calls that were made from the tools' schemas.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use traversable::TraversableMut;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Generated {
    pub seed: u64,
    /// The most calls that were made up for one tool.
    pub examples: u64,
    #[serde(default)]
    pub tools: Vec<GeneratedCalls>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct GeneratedCalls {
    pub tool: String,
    pub calls: u64,
    /// How many of the calls with valid arguments succeeded.
    pub succeeded: u64,
    /// Why it got fewer calls than its schema gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
}
