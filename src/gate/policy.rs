//! What the user has decided should fail, from flags and from `mcpbench.toml`.

use std::str::FromStr;

use clap::ValueEnum;
use clap::builder::ArgPredicate;
use conflate::MergeFrom;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::timing;
use crate::model::{FailOn, Level};
use crate::setting::{self, Allowance, Merge, Percent};
use crate::{rules, text};

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error(
        "the policy names `{0}`, which is not a rule{hint}; `mcpbench rules` lists them",
        hint = text::suggestion(.0, rules::all().iter().map(|rule| rule.id))
    )]
    UnknownRule(String),
    #[error("the exception for `{0}` needs a reason")]
    NoReason(String),
    #[error("write it as 'RULE=LEVEL: REASON'; the reason is required")]
    LevelChange,
    #[error("the level is error, warning or note")]
    Level,
    #[error("write it as 'RULE: REASON' or 'RULE=KEY: REASON'; the reason is required")]
    Acceptance,
}

/// What fails the run.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, JsonSchema, Merge)]
#[command(next_help_heading = Self::HEADING)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[merge(strategy = setting::replace)]
pub struct Policy {
    /// The lowest level that fails the run; a regression is an error [default: error]
    #[arg(long, value_name = "LEVEL")]
    pub fail_on: Option<FailOn>,
    /// Change a rule's level; repeatable
    #[arg(long, value_name = "RULE=LEVEL: REASON")]
    #[merge(strategy = replace_levels)]
    pub level: Vec<LevelChange>,
    /// Accept a rule's findings, or the one with this key; repeatable
    #[arg(long, value_name = "RULE[=KEY]: REASON")]
    #[merge(strategy = conflate::vec::prepend)]
    pub accept: Vec<Acceptance>,
    /// Fail if the catalogue grows by more, in tokens or as a percentage
    #[arg(long, value_name = "N|P%")]
    pub max_token_growth: Option<Allowance>,
    /// Fail if the same call's result grows by more, in tokens or as a percentage
    #[arg(long, value_name = "N|P%")]
    pub max_result_growth: Option<Allowance>,
    /// Fail on a cold start significantly slower by more; the flag implies --gate-timings [default: 10%]
    #[arg(long, value_name = "P%")]
    pub max_slowdown: Option<Percent>,
    /// Fail on a slowdown even against the timings of another run
    #[arg(long, num_args = 0, default_missing_value = "true")]
    #[arg(default_value_if("max_slowdown", ArgPredicate::IsPresent, "true"))]
    pub gate_timings: Option<bool>,
    /// Show breaking changes, but do not fail on them
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub allow_breaking: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LevelChange {
    #[serde(deserialize_with = "known_rule")]
    pub rule: String,
    pub level: Level,
    #[serde(deserialize_with = "stated_reason")]
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    #[serde(deserialize_with = "known_rule")]
    pub rule: String,
    /// Only the finding with this key.
    pub key: Option<String>,
    /// Only while the finding is on no other subject.
    pub subjects: Option<Vec<String>>,
    #[serde(deserialize_with = "stated_reason")]
    pub reason: String,
}

impl Policy {
    pub const HEADING: &str = "What fails the run";

    pub fn limits_growth(&self) -> bool {
        self.max_token_growth.or(self.max_result_growth).is_some()
    }

    pub fn slowdown_threshold(&self) -> f64 {
        self.max_slowdown.map_or(timing::THRESHOLD_PERCENT, |Percent(most)| most)
    }

    /// This policy, with `fallback` for whatever it leaves open.
    pub fn over(&self, fallback: &Self) -> Self {
        fallback.clone().merge_from(self.clone())
    }
}

fn replace_levels(levels: &mut Vec<LevelChange>, given: Vec<LevelChange>) {
    levels.retain(|earlier| given.iter().all(|it| it.rule != earlier.rule));
    levels.extend(given);
}

/// Checks the id while the file is read, so that the mistake can be given with its line.
fn known_rule<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let id = String::deserialize(input)?;
    match rules::find(&id) {
        Some(_) => Ok(id),
        None => Err(D::Error::custom(PolicyError::UnknownRule(id))),
    }
}

fn stated_reason<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let reason = Some(String::deserialize(input)?).filter(|it| !it.trim().is_empty());
    reason.ok_or_else(|| D::Error::custom("an exception needs a reason"))
}

/// `RULE[=VALUE]: REASON`. A key may hold a colon, as a URI does, so the separator includes the space.
fn exception(
    text: &str,
    malformed: PolicyError,
) -> Result<(String, Option<&str>, String), PolicyError> {
    let (what, reason) = text.split_once(": ").ok_or(malformed)?;
    let (rule, value) = what.split_once('=').map_or((what, None), |(rule, it)| (rule, Some(it)));
    match (rule.trim().to_owned(), reason.trim()) {
        (rule, _) if rules::find(&rule).is_none() => Err(PolicyError::UnknownRule(rule)),
        (rule, "") => Err(PolicyError::NoReason(rule)),
        (rule, reason) => Ok((rule, value, reason.into())),
    }
}

impl FromStr for LevelChange {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (rule, level, reason) = exception(text, PolicyError::LevelChange)?;
        let level = Level::from_str(level.ok_or(PolicyError::LevelChange)?.trim(), false);
        Ok(Self { rule, level: level.or(Err(PolicyError::Level))?, reason })
    }
}

impl FromStr for Acceptance {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (rule, key, reason) = exception(text, PolicyError::Acceptance)?;
        Ok(Self { rule, key: key.map(Into::into), subjects: None, reason })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(table: &str) -> Result<Policy, toml::de::Error> {
        toml::from_str(table)
    }

    #[test]
    fn the_table_and_the_flags_say_the_same() {
        let policy = read(
            r#"max-token-growth = 200
            max-slowdown = "12.5%"
            level = [{ rule = "stdio/exit-on-eof", level = "note", reason = "a: b" }]
            accept = [{ rule = "budget/result-tokens", key = "x://y?a=b", reason = "big" }]"#,
        )
        .unwrap();
        assert_eq!(policy.max_token_growth, Some(Allowance::Count(200)));
        assert_eq!(policy.max_slowdown, Some(Percent(12.5)));
        assert_eq!(policy.level, ["stdio/exit-on-eof=note: a: b".parse().unwrap()]);
        assert_eq!(policy.accept, ["budget/result-tokens=x://y?a=b: big".parse().unwrap()]);
    }

    #[test]
    fn a_mistake_in_the_table_is_named() {
        for (table, cause) in [
            ("max-slowdown = 0.1", "with its sign"),
            ("max-token-growth = -5", "whole number"),
            ("max-token-growth = 'NaN%'", "whole number"),
            ("accept = [{ rule = 'stdio/exit-on-eof' }]", "reason"),
            ("accept = [{ rule = 'stdio/exit-on-eof', reason = ' ' }]", "needs a reason"),
            ("accept = [{ rule = 'stdio/exit-on-eoff', reason = 'r' }]", "did you mean"),
        ] {
            let error = read(table).unwrap_err().to_string();
            assert!(error.contains(cause), "{table}: {error}");
        }
    }

    #[test]
    fn growth_up_to_the_allowance_is_permitted() {
        for allowance in ["10", "5%"].map(|text| text.parse::<Allowance>().unwrap()) {
            assert!(allowance.permits(10, 200) && allowance.permits(-50, 200));
            assert!(!allowance.permits(11, 200) && !allowance.permits(11, 0));
        }
    }
}
