//! What the user has asked of the rules.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::Selection;
use super::publish::Directory;
use crate::model::CallPolicy;
use crate::package::Release;
use crate::protocol::Revision;
use crate::setting;
use crate::setting::{Allowance, Merge, TimeSpan, Words};

#[derive(Clone, Copy)]
pub struct Criteria<'a> {
    pub selection: &'a Selection,
    pub budgets: &'a Budgets,
    /// The hosts that `host/` rules judge for; all where empty.
    pub hosts: &'a [String],
    /// The directories that `publish/` rules judge for.
    pub directories: &'a [Directory],
    pub release: &'a Release,
    pub calls: CallPolicy,
    /// Whether one of the user's calls states what it expects.
    pub has_expectations: bool,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema, Merge)]
#[command(next_help_heading = "Budgets")]
#[serde(default, rename_all = "kebab-case")]
#[merge(strategy = setting::replace)]
pub struct Budgets {
    /// Fail unless the server speaks this revision; repeatable
    #[arg(long, value_name = "R", value_delimiter = ',')]
    #[serde(deserialize_with = "revisions", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Words>")]
    pub require_revision: Option<Vec<Revision>>,
    /// Fail if the catalogue weighs more
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// Fail if one tool weighs more
    #[arg(long, value_name = "N")]
    pub max_tool_tokens: Option<u64>,
    /// Fail if one result weighs more
    #[arg(long, value_name = "N")]
    pub max_result_tokens: Option<u64>,
    /// Fail if the median cold start is longer
    #[arg(long, value_name = "D")]
    pub max_cold_start: Option<TimeSpan>,
    /// Fail if fewer tools gave a result that is no failure; a percentage is of all listed tools
    #[arg(long, value_name = "N|P%")]
    pub min_working_tools: Option<Allowance>,
}

impl Budgets {
    pub fn revisions(&self) -> &[Revision] {
        self.require_revision.as_deref().unwrap_or_default()
    }
}

fn revisions<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<Revision>>, D::Error> {
    let names = match Words::deserialize(input)? {
        // An empty line is refused as a revision, since it would switch the budget off in silence.
        Words::Line(line) if line.trim().is_empty() => vec![line],
        Words::Line(line) => line.split_whitespace().map(Into::into).collect(),
        Words::List(names) => names,
    };
    let revisions = names.iter().map(|name| name.parse().map_err(serde::de::Error::custom));
    revisions.collect::<Result<_, _>>().map(Some)
}
