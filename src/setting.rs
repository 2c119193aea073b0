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

#[derive(Debug, thiserror::Error)]
pub enum AmountError {
    #[error("write a percentage with its sign, like \"10%\"")]
    Percent,
    #[error("write a whole number, like 200, or a percentage, like \"5%\"")]
    Allowance,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "String")]
pub struct Percent(pub f64);

/// A count, or a share of some whole.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "serde_json::Value", extend("type" = ["integer", "string"]))]
pub enum Allowance {
    Count(u64),
    Share(Percent),
}

impl FromStr for Percent {
    type Err = AmountError;

    /// The sign is required, since `0.1` could mean 10% as well.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_suffix('%').and_then(|number| number.trim().parse().ok());
        let number = number.filter(|number: &f64| number.is_finite() && *number >= 0.0);
        number.map(Self).ok_or(AmountError::Percent)
    }
}

impl FromStr for Allowance {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = |_| text.parse().map(Self::Share);
        let allowance = text.parse().map(Self::Count).or_else(share);
        allowance.or(Err(AmountError::Allowance))
    }
}

fn parse_value<T: FromStr>(value: &toml::Value) -> Result<T, T::Err> {
    value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
}

impl TryFrom<toml::Value> for Percent {
    type Error = AmountError;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        parse_value(&value)
    }
}

impl TryFrom<toml::Value> for Allowance {
    type Error = AmountError;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        parse_value(&value)
    }
}

impl Allowance {
    pub fn is_reached(self, count: u64, whole: u64) -> bool {
        match self {
            Self::Count(least) => count >= least,
            Self::Share(Percent(least)) => count as f64 * 100.0 >= least * whole as f64,
        }
    }

    pub fn permits(self, growth: i64, old: u64) -> bool {
        match self {
            Self::Count(most) => i128::from(growth) <= most.into(),
            Self::Share(Percent(most)) => growth as f64 * 100.0 <= most * old as f64,
        }
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(most) => f.write_str(&crate::text::thousands(most)),
            Self::Share(Percent(most)) => write!(f, "{most}%"),
        }
    }
}

impl serde::Serialize for Allowance {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Count(count) => output.serialize_u64(*count),
            Self::Share(_) => output.collect_str(self),
        }
    }
}
