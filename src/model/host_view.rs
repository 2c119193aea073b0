//! What `mcpbench host` saw a real host give to its model.

use serde::Serialize;
use serde_json::value::RawValue;
use traversable::TraversableMut;

#[derive(Clone, Debug, Serialize, TraversableMut)]
pub(crate) struct HostView {
    /// The name that `mcpbench host` takes.
    pub host: String,
    /// The version that the host gave the server.
    pub version: Option<String>,
    /// Codex has the modes `code`, `search` and `definitions`.
    pub mode: Option<String>,
    /// The name under which the host knew the server.
    pub server: String,
    /// The sum over `tools`.
    pub tokens: u64,
    /// What the first request to the model holds of the server's tools and instructions.
    pub tokens_at_start: u64,
    /// The server's instructions, as the first request has them.
    pub instructions: Option<String>,
    pub tools: Vec<ShownTool>,
    pub calls: Vec<ShownCall>,
}

#[derive(Clone, Debug, Default, Serialize, TraversableMut)]
pub(crate) struct ShownTool {
    pub name: String,
    /// It is null, like `definition`, for a tool that the model never gets.
    pub shown_as: Option<String>,
    #[traverse(with = "super::redact::in_optional_json")]
    pub definition: Option<Box<RawValue>>,
    pub tokens: Option<u64>,
    /// JSON Pointers to what is missing or changed, in the server's description and input schema.
    pub lost: Vec<String>,
    /// JSON Pointers to what the host has put into the input schema.
    pub added: Vec<String>,
    pub is_for_app_only: bool,
    /// Why the model never gets it, if that is known.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, TraversableMut)]
pub(crate) struct ShownCall {
    pub tool: String,
    /// The result as the model got it. It is null if the model had no such tool to call.
    pub shown: Option<String>,
    pub tokens: Option<u64>,
    /// Whether the host passed the call on, and the server gave a result that is no error.
    pub succeeded: bool,
    pub reached_server: bool,
    /// JSON Pointers to the parts of the server's result that the model did not get whole.
    pub lost: Vec<String>,
    /// How many characters of its texts are missing.
    pub cut_chars: u64,
}

impl HostView {
    /// The tools that are meant for the model, and do not reach it.
    pub(crate) fn lost_tools(&self) -> impl Iterator<Item = &ShownTool> {
        self.tools.iter().filter(|tool| tool.shown_as.is_none() && !tool.is_for_app_only)
    }
}
