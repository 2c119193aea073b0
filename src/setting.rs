//! What the declarations of settings share.
//!
//! A setting is one field of a struct that derives `Args`, `Deserialize`, `JsonSchema` and `Merge`.
//! The field is both the flag and the key of `mcpbench.toml`, and its comment is the help for both.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

pub(crate) use conflate::Merge;
pub(crate) use conflate::option::overwrite_with_some as replace;
pub(crate) use conflate::vec::append;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// A duration, such as "500ms", "1.5s" or "2m".
#[derive(Clone, Copy, Debug, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String", inline)]
pub struct TimeSpan(pub Duration);

#[derive(Debug, thiserror::Error)]
pub enum TimeSpanError {
    #[error("{0}; write a duration like 500ms or 30s")]
    Syntax(#[from] humantime::DurationError),
    #[error("a duration is above 0 and at most a day")]
    OutOfRange,
}

impl FromStr for TimeSpan {
    type Err = TimeSpanError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let duration = humantime::parse_duration(text)?;
        let is_in_range = !duration.is_zero() && duration.as_secs() <= 86_400;
        is_in_range.then_some(Self(duration)).ok_or(TimeSpanError::OutOfRange)
    }
}

impl fmt::Display for TimeSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub(crate) enum Words {
    Line(String),
    List(Vec<String>),
}

/// Reads one item of a flag's list, which people also write with a space after each comma.
pub(crate) fn list_item(text: &str) -> Result<String, Infallible> {
    Ok(text.trim().into())
}
