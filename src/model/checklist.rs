//! How a server stands against what a directory requires.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

/// The requirements of one directory. Meeting all of them does not mean that a server is accepted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Checklist {
    /// The name that `--for` takes.
    pub directory: String,
    pub name: String,
    pub items: Vec<ChecklistItem>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct ChecklistItem {
    pub requirement: String,
    pub status: ChecklistStatus,
    /// The rules whose findings show that it is not met, or else the rules that check it.
    #[serde(default)]
    pub rules: Vec<String>,
    /// Why it was not checked.
    pub reason: Option<String>,
    pub source: String,
    /// The day on which the source was read.
    pub read: String,
    /// The source is not the directory itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub second_hand: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    TraversableMut,
)]
#[serde(rename_all = "kebab-case")]
pub enum ChecklistStatus {
    NotMet,
    Met,
    NotChecked,
    /// Only a person can judge it.
    NeedsAPerson,
}

impl ChecklistStatus {
    pub const ALL: [Self; 4] = [Self::NotMet, Self::Met, Self::NotChecked, Self::NeedsAPerson];

    pub fn title(self) -> &'static str {
        ["not met", "met", "not checked", "for a person"][self as usize]
    }
}
