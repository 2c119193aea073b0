//! Calls that were left out, and scripted calls that did not go as expected.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Exchange;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NotCalled {
    pub method: String,
    pub name: String,
    pub reason: Omission,
}

/// Why a tool was not called, a resource not read or a prompt not got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Omission {
    #[error("--calls is none")]
    CallsAreOff,
    #[error("not marked readOnlyHint")]
    NotReadOnly,
    #[error("marked readOnlyHint, but its name or description says that it writes")]
    SaysItWrites,
    #[error("it has no name")]
    NoName,
    #[error("it has no URI")]
    NoUri,
    #[error("it runs only as a task")]
    TaskOnly,
    #[error("a tool of the same name may write")]
    SharedName,
    #[error("its `x-mcp-header` is invalid, so a client must leave it out")]
    BadHeaderAnnotation,
    #[error(
        "it requires a URL or a host name, which mcpbench never invents (supply one with --call)"
    )]
    NeedsAddress,
    #[error("its schema asks for endless or very large arguments (supply some with --call)")]
    ArgumentsTooLarge,
    #[error("no arguments were found that fit its schema (supply some with --call)")]
    Unsatisfiable,
    #[error("its input schema cannot be validated within the limits")]
    CannotValidate,
    #[error("one of its calls got no answer")]
    Unanswered,
    #[error("the server was lost twice during its calls")]
    LostTwice,
    #[error("its calls took three times --call-timeout in all")]
    TooSlow,
    #[error("its calls all failed in the same way")]
    AlwaysFails,
    #[error("its schema has more boundaries than --examples allows")]
    MoreBoundaries,
    #[error("only the first {0} are asked for")]
    BeyondTheFirst(usize),
    #[error("step {0} of the script did not go as expected")]
    EarlierStep(usize),
    #[error("the server could no longer be reached")]
    ServerLost,
    #[error("too many calls before it got no answer (--call-timeout sets how long each may take)")]
    TooManyUnanswered,
    #[error("it needs more calls of a tool than --max-calls allows")]
    OverBudget,
    #[error("the server could not be launched again")]
    NotRelaunched,
    #[error("the server reported a rate limit")]
    RateLimited,
    #[error("--max-time ran out")]
    OutOfTime,
}

impl Omission {
    pub fn is_about_arguments(self) -> bool {
        matches!(self, Self::NeedsAddress | Self::ArgumentsTooLarge | Self::Unsatisfiable)
    }
}

/// A scripted call that states an expectation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepOutcome {
    /// Counted from 1.
    pub number: usize,
    pub tool: String,
    pub exchange: Option<Exchange>,
    pub unmet: Option<Unmet>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Unmet {
    NotMade,
    NoReply,
    Succeeded,
    Failed,
    LacksText(String),
    HasText {
        text: String,
        /// A redacted excerpt of the place.
        around: String,
    },
    /// The pattern of a capture.
    NoMatch(String),
    WantsInput,
    /// The HTTP status that was expected.
    Status(u16),
    Absent {
        query: String,
        expected: Option<Value>,
    },
    Differs {
        query: String,
        expected: Value,
        actual: Box<Value>,
    },
    /// A text holds JSON that is too large or too deep to search.
    TooLarge(crate::limits::Limit),
}

impl Unmet {
    /// Continues a sentence that starts with the step. Not yet redacted.
    pub fn in_words(&self, exchange: Option<&Exchange>) -> String {
        let outcome = exchange.map(Exchange::outcome).unwrap_or_default();
        match self {
            Self::NotMade => format!("was not made: {}", Omission::ServerLost),
            Self::NoReply => {
                format!("got no reply ({})", exchange.map(Exchange::trouble).unwrap_or_default())
            }
            Self::Succeeded => format!("was expected to fail, and got {outcome}"),
            Self::Failed => format!("was expected to succeed, and got {outcome}"),
            Self::LacksText(text) => format!("gave a result without the text \"{text}\""),
            Self::HasText { text, .. } => format!("gave a result with the text \"{text}\""),
            Self::NoMatch(query) | Self::Absent { query, .. } => {
                format!("gave a result in which `{query}` matches nothing")
            }
            Self::TooLarge(limit) => {
                format!("gave a result whose JSON cannot be searched: {limit}")
            }
            Self::WantsInput => "ended in a request for input that was not answered".into(),
            Self::Status(status) => format!("was expected to get HTTP {status}, and got {outcome}"),
            Self::Differs { query, .. } => format!("gave a result with another value at `{query}`"),
        }
    }
}

/// A read-only tool during whose call data changed, and what came of calling it again alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadOnlyCall {
    pub tool: String,
    /// Absent if the call could not be made again.
    pub exchange: Option<Exchange>,
    /// The files that were there before the launch, each with "changed" or "deleted".
    pub files: Vec<(std::path::PathBuf, String)>,
}
