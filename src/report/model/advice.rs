//! Hosts that a server would break, and tokens that it could save.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HostFit {}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Savings {}
