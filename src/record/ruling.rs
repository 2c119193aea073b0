//! What came of trying to see a finding a second time. It is part of the record, so that a saved
//! record gives the same findings as the run.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ruling {
    pub rule: String,
    /// The key of the finding.
    pub key: String,
    pub decision: Decision,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Decision {
    /// The finding is taken back for this reason.
    Withdrawn(String),
    /// The finding becomes a warning, and its message ends in these words.
    Softened(String),
}
