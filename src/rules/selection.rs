//! From `--only` and `--skip` to the rules to judge.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Criteria;
use super::{Group, Rule, all};
use crate::setting::{self, Merge};
use crate::text;

/// `--only` and `--skip`: rule ids, rule groups and the names of measurements.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema, Merge)]
#[serde(default)]
pub struct Selection {
    /// Do only this: rule ids, rule groups, tokens, cold-start, footprint
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = setting::list_item)]
    #[merge(strategy = setting::replace)]
    pub only: Option<Vec<String>>,
    /// Do all but this; `tests` leaves out the file's tests
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = setting::list_item)]
    #[merge(strategy = setting::append)]
    pub skip: Vec<String>,
}

impl Selection {
    pub const MEASUREMENTS: [&str; 3] = ["tokens", "cold-start", "footprint"];

    /// The user's own tests, which only `--skip` leaves out.
    pub const TESTS: &str = "tests";

    pub fn nothing() -> Self {
        Self { only: Some(vec![String::new()]), skip: Vec::new() }
    }

    pub fn includes(&self, name: &str) -> bool {
        let only = self.only.as_deref().unwrap_or_default();
        (only.is_empty() || Self::lists(only, name)) && !self.skips(name)
    }

    pub fn skips(&self, name: &str) -> bool {
        Self::lists(&self.skip, name)
    }

    fn lists(list: &[String], name: &str) -> bool {
        let group = name.split('/').next();
        list.iter().any(|entry| entry == name || Some(entry.as_str()) == group)
    }
}

/// A budget or an expectation that the user states is checked even if `--only` does not name it.
pub fn selected(criteria: Criteria) -> Vec<&'static Rule> {
    let selection = criteria.selection;
    let is_asked = |rule: &Rule| {
        rule.asked.is_some_and(|asked| asked(rule, criteria))
            && !Group::of(rule).obeys_only
            && !selection.skips(rule.id)
    };
    all().iter().copied().filter(|rule| selection.includes(rule.id) || is_asked(rule)).collect()
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a rule, a group or a measurement{hint}; `mcpbench rules` lists them",
    hint = text::suggestion(.0, selectable())
)]
pub(crate) struct UnknownSelection(String);

fn selectable() -> impl Iterator<Item = &'static str> {
    all()
        .iter()
        .flat_map(|rule| [rule.id, rule.group()])
        .chain(Selection::MEASUREMENTS)
        .chain([Selection::TESTS])
}

/// Refuses a name that selects nothing, since a typing mistake would silently disable a check.
pub(crate) fn check_selection(selection: &Selection) -> Result<(), UnknownSelection> {
    let mut names = selection.only.iter().flatten().chain(&selection.skip);
    let unknown = names.find(|name| !selectable().any(|it| it == *name));
    unknown.map_or(Ok(()), |name| Err(UnknownSelection(name.clone())))
}
