//! The JSON report, format 1. Every other format is rendered from it alone.
//!
//! A field is never removed or renamed, and a new one has a default, so that saved reports open
//! in every later release. What was not measured is absent, never 0.

mod advice;
mod attempts;
mod backend;
mod catalogue;
pub(crate) mod census;
mod checklist;
mod diff;
mod failures;
mod generated;
mod host_view;
mod ladder;
mod load;
pub(crate) mod read;
mod redact;
mod rules;
mod sandbox;
mod session;
mod shape;
mod test_result;
mod timing;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use traversable::TraversableMut;

pub use self::advice::Loads;
pub use self::diff::{TargetDiff, TimingChange, TimingVerdict};
pub(crate) use self::{
    advice::*, attempts::*, backend::*, catalogue::*, checklist::*, diff::*, failures::*,
    generated::*, host_view::*, ladder::*, load::*, rules::*, sandbox::*, session::*, shape::*,
    test_result::*, timing::*,
};
use crate::protocol::Transport;

pub(crate) const FORMAT: u64 = 1;

/// A report of mcpbench, format 1.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format: u64,
    /// The version that wrote it.
    pub mcpbench: String,
    /// The targets are the servers of one host's configuration, so their costs add up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub host_config: bool,
    /// What those servers cost together, and the tool names that collide.
    pub host_set: Option<HostSet>,
    pub targets: Vec<TargetReport>,
    /// What changed since a baseline, or against another target.
    pub diff: Option<Diff>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Measured,
    Unreachable,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct TargetReport {
    pub name: String,
    pub status: Status,
    /// Why the target could not be measured.
    pub cause: Option<String>,
    /// Whether `--max-time` ended the run before all was measured and judged, or only the start of a trace was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_short: bool,
    /// The end of what a server that could not be measured logged.
    pub stderr: Option<String>,
    #[serde(default)]
    #[traverse(skip)]
    pub transport: Transport,
    pub command: Option<String>,
    pub url: Option<String>,
    /// The name and version that the server gives itself.
    pub server: Option<ServerInfo>,
    /// The revisions shown to work, oldest first.
    #[serde(default)]
    pub revisions: Vec<String>,
    /// Whether some revisions were not tried, or got no answer either way.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub revisions_incomplete: bool,
    /// The revision that was weighed and timed.
    pub revision: Option<String>,
    /// The declared capabilities and their options, such as `tools` and `tools.listChanged`.
    #[serde(default)]
    pub capabilities: Vec<String>,
    pub catalogue: Option<Catalogue>,
    /// What a client with the capabilities of current hosts is offered beyond that.
    pub capable_client: Option<CapableClient>,
    pub instructions: Option<Size>,
    /// The instructions, redacted. Early reports have only their size.
    pub instructions_text: Option<String>,
    #[serde(default)]
    pub resources: Vec<Resource>,
    /// The URI templates of resources.
    #[serde(default)]
    pub templates: Vec<String>,
    #[serde(default)]
    pub prompts: Vec<Prompt>,
    pub call_policy: Option<CallPolicy>,
    #[serde(default)]
    pub calls: Vec<Call>,
    #[serde(default)]
    pub not_called: Vec<NotCalled>,
    /// The requests that got no answer a second time, alone. They are tried only for a gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hangs: Vec<Hang>,
    /// How many of the tools were called, and how many of those worked.
    pub exercised: Option<Exercised>,
    /// Counts of the calls under `--examples`, which `calls` does not list.
    pub generated: Option<Generated>,
    /// Present if the server ran under `--sandbox`.
    pub sandbox: Option<Sandbox>,
    /// Present if the report is of a session through `mcpbench proxy`.
    pub session: Option<WatchedSession>,
    /// Present if a stand-in took the server's own HTTP requests.
    pub backend: Option<Backend>,
    /// The user's own tests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestResult>,
    pub cold_start: Option<ColdStart>,
    pub latency: Option<Latency>,
    pub footprint: Option<Footprint>,
    pub load: Option<Load>,
    /// How the server answered each probe of HTTP itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<HttpAnswer>,
    pub auth: Option<Auth>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ladder: Vec<Rung>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostFit>,
    /// One for each directory that `--for` names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checklists: Vec<Checklist>,
    pub savings: Option<Savings>,
    /// Every selected rule.
    #[serde(default)]
    pub rules: Vec<RuleResult>,
    /// The lowest level that fails the run.
    pub fail_on: Option<FailOn>,
    pub change_limits: Option<ChangeLimits>,
    /// Why each absent measurement is absent, by the name of its field.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    #[traverse(with = "redact::with_keys")]
    pub not_measured: IndexMap<String, String>,
    /// What the reader should know of this run, such as an exception that no longer applies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The variables that were set and that change how a runtime starts or buffers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// Whether the server was launched with only the variables that hosts pass on.
    pub clean_env: Option<bool>,
    pub machine: Option<Machine>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct ServerInfo {
    pub name: String,
    pub version: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct HttpAnswer {
    pub probe: String,
    pub status: u16,
    /// The JSON-RPC error code in the body.
    pub code: Option<i64>,
}

impl Report {
    pub fn new(targets: Vec<TargetReport>) -> Self {
        Self {
            format: FORMAT,
            mcpbench: env!("CARGO_PKG_VERSION").into(),
            host_config: false,
            host_set: None,
            targets,
            diff: None,
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.targets.iter().map(|target| &*target.name).collect()
    }
}

impl TargetReport {
    pub fn is_measured(&self) -> bool {
        self.status == Status::Measured
    }

    /// Whether all that was asked for has been done.
    pub fn is_complete(&self) -> bool {
        self.is_measured() && !self.cut_short
    }

    /// Whether a count of no findings says anything.
    pub fn was_judged(&self) -> bool {
        self.is_measured() && self.rules.iter().any(|rule| rule.outcome != Outcome::Skip)
    }

    /// Whether `revisions` also tells which revisions the server does not speak.
    pub fn tried_every_revision(&self) -> bool {
        !self.revisions_incomplete && !self.revisions.is_empty()
    }

    /// `None` unless the tools were listed in full.
    pub fn whole_catalogue(&self) -> Option<&Catalogue> {
        self.catalogue.as_ref().filter(|it| it.unfinished.is_none())
    }

    pub fn tools(&self) -> &[Tool] {
        self.catalogue.as_ref().map_or(&[], |catalogue| &catalogue.tools)
    }

    /// Whether a host's file keeps this tool from the model.
    pub fn hides(&self, tool: &str) -> bool {
        self.catalogue.as_ref().is_some_and(|it| it.hidden.contains(tool))
    }

    pub fn tokens(&self) -> Option<&CatalogueTokens> {
        self.catalogue.as_ref()?.tokens.as_ref()
    }

    pub fn rule(&self, id: &str) -> Option<&RuleResult> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    pub fn findings(&self) -> impl Iterator<Item = (&RuleResult, &Finding)> {
        self.rules.iter().flat_map(|rule| rule.findings.iter().map(move |finding| (rule, finding)))
    }

    pub fn failed_tests(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| test.outcome == Outcome::Fail)
    }

    pub fn leave_blank(&mut self, field: &str, reason: impl Into<String>) {
        self.not_measured.insert(field.into(), reason.into());
    }
}
