//! Calls that the user asks for, one after another.

use std::str::FromStr;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::ToolFilter;
use super::expect::{Capture, Captured, Expectation};
use super::test_case::TestStep;
use crate::model::CallPolicy;
use crate::protocol::ListKind;
use crate::record::probes::{FETCH, MEANT_TO_FAIL, SCRIPTED};
use crate::record::{Listing, Probe, Request};
use crate::setting::{self, Merge, TimeSpan};

#[derive(Clone, Debug, Default, clap::Args, serde::Deserialize, schemars::JsonSchema, Merge)]
#[serde(default, rename_all = "kebab-case")]
#[merge(strategy = setting::replace)]
pub struct CallSettings {
    /// Which tools may be called [default: read-only; none for a host's config; all under --sandbox]
    #[arg(long, value_name = "WHICH")]
    pub calls: Option<CallPolicy>,
    /// Calls to generate from each tool's schema, beyond the fixed ones [default: 0; 25 under --sandbox]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=10_000))]
    pub examples: Option<u16>,
    /// For generated calls: the same seed gives the same calls [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// A slower tool call is cancelled and listed as unanswered [default: 3s]
    #[arg(long, value_name = "D")]
    pub call_timeout: Option<TimeSpan>,
}

/// Which calls may be made, and which must be.
#[derive(Clone, Debug)]
pub struct Calls {
    /// As the user gave them. `policy` and `timeout` hold the values that are in force.
    pub settings: CallSettings,
    pub policy: CallPolicy,
    pub is_sandboxed: bool,
    pub timeout: Duration,
    /// Made in order, whatever the policy.
    pub script: Vec<Step>,
    /// The steps of passed tests that stand alone. Those of read-only tools may be made again.
    pub test_steps: Vec<TestStep>,
    /// The tools that it hides are neither weighed nor given plain calls.
    pub filter: ToolFilter,
}

impl Calls {
    pub fn examples(&self) -> usize {
        self.settings.examples.unwrap_or(if self.is_sandboxed { 25 } else { 0 }).into()
    }

    pub fn seed(&self) -> u64 {
        self.settings.seed.unwrap_or(0)
    }
}

impl Default for Calls {
    fn default() -> Self {
        Self {
            policy: CallPolicy::ReadOnly,
            settings: CallSettings::default(),
            is_sandboxed: false,
            timeout: Duration::from_secs(3),
            script: Vec::new(),
            test_steps: Vec::new(),
            filter: ToolFilter::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Call,
    Read,
    Prompt,
    List(ListKind),
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub action: Action,
    /// The tool, the resource's URI, the prompt, or the method of the list.
    pub name: String,
    /// `{name}` in a string stands for what an earlier step captured under that name.
    pub arguments: Map<String, Value>,
    pub capture: IndexMap<String, Capture>,
    pub expect: Expectation,
}

impl Action {
    /// The list in which its subject would be.
    pub fn list(self) -> ListKind {
        match self {
            Self::Call => ListKind::Tools,
            Self::Read => ListKind::Resources,
            Self::Prompt => ListKind::Prompts,
            Self::List(kind) => kind,
        }
    }
}

impl Step {
    pub fn expects_something(&self) -> bool {
        self.expect.is_stated() || !self.capture.is_empty()
    }

    /// `tools` tells which arguments go into headers too.
    pub fn request(&self, tools: Option<&Listing>, captured: &Captured) -> Request {
        let written = Value::from(self.arguments.clone());
        let mut arguments = captured.fill(&written);
        let template = (arguments != written).then_some(written);
        let request = match self.action {
            Action::Call => {
                let unlisted = json!({"name": self.name});
                let mut listed = tools.into_iter().flat_map(Listing::items);
                let tool = listed.find(|tool| tool["name"] == *self.name).unwrap_or(&unlisted);
                let probe = if self.expect.is_failure() { MEANT_TO_FAIL } else { SCRIPTED };
                Request::tool_call(probe, tool, arguments)
            }
            Action::Read => Request::new(
                FETCH,
                "resources/read",
                json!({"uri": captured.fill_text(&self.name)}),
            ),
            Action::Prompt => {
                // A prompt takes only strings.
                let values = arguments.as_object_mut().into_iter().flat_map(Map::values_mut);
                values.filter(|it| !it.is_string()).for_each(|it| *it = it.to_string().into());
                Request::new(
                    FETCH,
                    "prompts/get",
                    json!({"name": self.name, "arguments": arguments}),
                )
            }
            Action::List(kind) => Request::bare(Probe::LIST, kind.method()),
        };
        Request { template, ..request }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StepError {
    #[error(r#"the name is missing: write NAME={{"arg":1}}"#)]
    NoName,
    #[error("the arguments are not a JSON object: {0}")]
    Arguments(#[from] serde_json::Error),
}

/// `NAME={"arg":1}`, or `NAME` alone for no arguments.
impl FromStr for Step {
    type Err = StepError;

    fn from_str(text: &str) -> Result<Self, StepError> {
        let (name, arguments) = text.split_once('=').unwrap_or((text, "{}"));
        if name.trim().is_empty() {
            return Err(StepError::NoName);
        }
        let arguments = serde_json::from_str(arguments)?;
        Ok(Self { name: name.trim().to_owned(), arguments, ..Self::default() })
    }
}
