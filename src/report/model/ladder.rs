//! OAuth: what was discovered, and the ladder.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Outcome;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Auth {}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rung {
    pub rung: String,
    pub status: Option<u16>,
    pub www_authenticate: Option<String>,
    pub expected: Option<u16>,
    pub outcome: Option<Outcome>,
    /// Why it was skipped.
    pub reason: Option<String>,
}
