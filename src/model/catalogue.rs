//! What a server offers, and what was asked of it.

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

use crate::protocol::json;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Catalogue {
    pub tokens: Option<CatalogueTokens>,
    /// Why the list could not be finished. It then has no tools and no weight.
    pub unfinished: Option<String>,
    #[serde(default)]
    pub tools: Vec<Tool>,
    /// Listed tools that a host's file keeps from the model. They are not in `tools`.
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    #[traverse(with = "super::redact::with_keys")]
    pub hidden: IndexSet<String>,
}

/// The names that only one of the two clients is offered, at the revision that is weighed.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(default)]
pub struct CapableClient {
    pub tools: Vec<String>,
    /// The weight of those tools. No other figure includes it.
    pub tokens: Option<u64>,
    pub resources: Vec<String>,
    pub prompts: Vec<String>,
    /// The tools that only the plain client is offered.
    pub lost_tools: Vec<String>,
    /// The tools that worked for the capable client, and not for the plain one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub working_tools: Vec<String>,
}

/// o200k_base tokens over the definitions as compact JSON.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct CatalogueTokens {
    pub tools: u64,
    /// With only `name`, `description` and `inputSchema` kept, and without the tools of apps alone.
    pub model_facing: u64,
    /// The tools' names and the server's instructions alone: what a host loads if it defers definitions.
    pub deferred: Option<u64>,
    /// The model-facing weight of the tools that ask Claude Code not to defer them, if any do.
    pub always_loaded: Option<u64>,
    /// The values of each top-level key, heaviest first.
    #[serde(default)]
    #[traverse(with = "super::redact::with_keys")]
    pub by_key: IndexMap<String, u64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Tool {
    pub name: String,
    pub tokens: Option<u64>,
    /// As it was sent, apart from white space, needless escapes and secrets.
    #[traverse(with = "super::redact::in_json")]
    pub definition: Box<RawValue>,
}

#[skip_serializing_none]
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
pub struct Size {
    pub chars: Option<u64>,
    pub tokens: Option<u64>,
    pub binary_bytes: Option<u64>,
}

/// A listed resource, with the size of its body if it was read.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Resource {
    pub uri: String,
    #[serde(flatten)]
    pub fetch: Fetch,
    #[serde(flatten)]
    pub size: Size,
}

/// A listed prompt, with the size of its messages if it was got.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Prompt {
    pub name: String,
    #[serde(default)]
    pub required_arguments: Vec<String>,
    /// The names of all its arguments. Absent in early reports.
    pub arguments: Option<Vec<String>>,
    pub definition_tokens: Option<u64>,
    /// The descriptions of the prompt and of its arguments. Early reports lack them.
    pub description: Option<String>,
    /// The text of its messages, redacted. It is absent if it was not got, and in early reports.
    pub text: Option<String>,
    #[serde(flatten)]
    pub fetch: Fetch,
    #[serde(flatten)]
    pub size: Size,
}

// How the request for a resource or a prompt ended.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Fetch {
    /// Absent if it was not asked for, and in early reports, where only a success has a size.
    pub outcome: Option<CallOutcome>,
    /// A redacted excerpt of why it failed. Absent if it went unanswered only for being slow.
    pub error: Option<String>,
    /// What the server logged meanwhile, redacted.
    pub stderr: Option<String>,
}

/// A tool call that was made, with the size of its result.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Call {
    pub tool: String,
    pub arguments: Arguments,
    /// Calls that were made in the same way have equal digests. An argument in `sources` counts
    /// by its source, and not by its value.
    pub arguments_digest: Option<String>,
    /// Where each argument that is not the plain one came from, by its JSON pointer.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    #[traverse(with = "super::redact::with_keys")]
    pub sources: IndexMap<String, String>,
    /// A step of one of the user's tests made it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_test: bool,
    /// The user's own test or script expects it to fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expected_to_fail: bool,
    pub outcome: CallOutcome,
    /// The result is marked as a success, but its text is an error.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_as_failure: bool,
    /// Present if the stand-in for the backend had no real answer for it. A result is then no
    /// sign that the tool works.
    pub backend_answer: Option<super::MissingAnswer>,
    /// A redacted excerpt of why it failed.
    pub error: Option<String>,
    /// What the server logged during the call, redacted.
    pub stderr: Option<String>,
    /// Why it went unanswered, if not for being slow.
    pub cause: Option<String>,
    pub ms: Option<f64>,
    /// That of a result that is no failure.
    #[traverse(skip)]
    pub shape: Option<super::Shape>,
    #[serde(flatten)]
    pub size: Size,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
#[serde(rename_all = "kebab-case")]
pub enum Arguments {
    /// Derived from the schema, or found as `sources` says.
    Plain,
    /// Supplied by the user.
    Given,
    Missing,
    WrongType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(rename_all = "kebab-case")]
pub enum CallOutcome {
    Ok,
    ToolError,
    ProtocolError,
    InputRequired,
    Unanswered,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct NotCalled {
    pub method: String,
    pub name: String,
    pub reason: String,
}

/// A call, read or prompt that got no answer, even alone on a new connection.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Hang {
    #[traverse(skip)]
    pub kind: super::Offering,
    pub name: String,
    /// How long mcpbench waited for it there.
    pub ms: f64,
}

impl Tool {
    pub fn parsed(&self) -> Value {
        json::reparse(self.definition.get())
    }
}

impl Arguments {
    /// The other arguments are wrong on purpose.
    pub fn should_work(self) -> bool {
        matches!(self, Self::Plain | Self::Given)
    }
}

impl CatalogueTokens {
    /// The keys' names and the punctuation. Tokens merge across a value's edges, so it can be negative.
    pub fn remainder(&self) -> i128 {
        i128::from(self.tools) - self.by_key.values().copied().map(i128::from).sum::<i128>()
    }
}

impl CallOutcome {
    pub fn title(self) -> &'static str {
        ["ok", "tool error", "protocol error", "input required", "unanswered"][self as usize]
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    clap::ValueEnum,
    Serialize,
    Deserialize,
    JsonSchema,
    TraversableMut,
)]
#[serde(rename_all = "kebab-case")]
pub enum CallPolicy {
    /// No tool call, resource read or prompt
    None,
    /// Resources, prompts, and tools marked readOnlyHint
    ReadOnly,
    /// Every tool, writing ones too
    All,
}
