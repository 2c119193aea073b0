//! Hosts that a server would break, tokens that it could save, and what a set of servers costs.

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

use super::TargetReport;

/// How a server fares against the known limits of one host.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct HostFit {
    /// The name that `--hosts` takes.
    pub host: String,
    pub name: String,
    /// The version on which its limits were measured. Absent if they were only read about.
    pub measured_on: Option<String>,
    pub verdict: Verdict,
    /// The rules whose findings concern this host.
    #[serde(default)]
    pub rules: Vec<String>,
    /// The host's rules that were skipped or not selected.
    #[serde(default)]
    pub unchecked: Vec<String>,
    /// The tools that the model will not get. Only a host that was measured has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_tools: Vec<String>,
    /// Which weight the host pays at the start of a conversation, by default. Absent if not known.
    pub loads: Option<Loads>,
    /// What each mode pays at the start, if the host's weight depends on the model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<ModeWeight>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct ModeWeight {
    /// Codex has the modes `code`, `search` and `definitions`.
    pub mode: String,
    pub tokens: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(rename_all = "kebab-case")]
pub enum Loads {
    /// Every definition: `model_facing`.
    Definitions,
    /// Names and instructions: `deferred`. A definition follows when the model searches for it.
    Names,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The host's current version is known to refuse such a server, or every request with it.
    Rejected,
    /// The host loses something, needs a setting changed, or refused it in some versions.
    Caveat,
    /// The server is within every known limit that was checked. The host may have others.
    Fits,
    /// None of the host's limits was checked.
    Unchecked,
}

/// Tokens to be saved, found by rewriting a copy and weighing it again.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Savings {
    pub catalogue: Option<SavingsTotal>,
    /// The total over the results that were fetched, each counted once.
    pub results: Option<SavingsTotal>,
    /// Each rewrite on its own. They can overlap, so only the totals add them up.
    #[serde(default)]
    pub kinds: Vec<Saving>,
    /// Tools with waste that was not weighed, since no exact copy can be made, as with a repeated key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_rewritten: Vec<String>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
pub struct SavingsTotal {
    /// The weight as it is.
    pub before: u64,
    /// Saved by all the lossless rewrites together.
    pub lossless: u64,
    /// Saved by all the rewrites together, trade-offs included.
    pub combined: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Saving {
    pub rule: String,
    pub scope: SavingScope,
    /// The rewrite, in a few words.
    pub how: String,
    pub lossless: bool,
    pub tokens: u64,
    /// The tools, resources or prompts that it changes.
    #[serde(default)]
    pub subjects: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(rename_all = "kebab-case")]
pub enum SavingScope {
    Catalogue,
    Results,
}

/// What the servers of one host's configuration cost together.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HostSet {
    /// The sum over the servers whose tools could be listed.
    pub tools: u64,
    /// The sums over the servers that were weighed.
    pub tokens: Option<SetTokens>,
    /// The servers that `tokens` leaves out.
    #[serde(default)]
    pub not_weighed: Vec<String>,
    #[serde(default)]
    pub collisions: Vec<Collision>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SetTokens {
    pub tools: u64,
    pub model_facing: u64,
    pub instructions: u64,
    /// Names and instructions alone. Absent if a server's report lacks that figure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deferred: Option<u64>,
}

/// A tool name that several servers use.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Collision {
    pub tool: String,
    pub servers: Vec<String>,
}

impl Savings {
    pub fn total(&self, scope: SavingScope) -> Option<SavingsTotal> {
        match scope {
            SavingScope::Catalogue => self.catalogue,
            SavingScope::Results => self.results,
        }
    }
}

impl HostSet {
    pub fn of(targets: &[TargetReport]) -> Self {
        let mut set = Self::default();
        let mut owners: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
        for target in targets {
            set.tools += target.tools().len() as u64;
            for tool in target.tools() {
                owners.entry(&tool.name).or_default().insert(&target.name);
            }
            let Some(tokens) = target.tokens() else {
                set.not_weighed.push(target.name.clone());
                continue;
            };
            let instructions = target.instructions.and_then(|size| size.tokens).unwrap_or(0);
            let sums =
                set.tokens.get_or_insert(SetTokens { deferred: Some(0), ..SetTokens::default() });
            sums.deferred = sums.deferred.zip(tokens.deferred).map(|(a, b)| a.saturating_add(b));
            sums.tools = sums.tools.saturating_add(tokens.tools);
            sums.model_facing = sums.model_facing.saturating_add(tokens.model_facing);
            sums.instructions = sums.instructions.saturating_add(instructions);
        }
        for (tool, servers) in owners.into_iter().filter(|(_, servers)| servers.len() > 1) {
            let servers = servers.into_iter().map(Into::into).collect();
            set.collisions.push(Collision { tool: tool.into(), servers });
        }
        set
    }
}
