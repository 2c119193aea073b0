//! A tool call, a read or a prompt, whoever wants it.

use std::str::FromStr;

use serde_json::{Map, Value, json};

use crate::protocol::{ListKind, exact, headers, json};
use crate::record::{Origin, Probe, Request, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Call,
    Read,
    Prompt,
    /// Only a test's step asks for a list. It runs no handler, so it needs no consent.
    List(ListKind),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub origin: Origin,
    pub action: Action,
    /// The tool, the resource's URI, the prompt, or the method of the list.
    pub name: String,
    /// The arguments are always a JSON object.
    pub arguments: Value,
    /// False if the arguments are meant to break the schema.
    pub is_valid: bool,
    /// The JSON pointers of the arguments that a value from an earlier result may replace.
    pub stand_ins: Vec<String>,
    /// Where the values that mcpbench has looked for came from, by their JSON pointers.
    pub sources: Vec<(String, Source)>,
}

impl Action {
    /// The action of a request that runs one of the server's handlers.
    pub fn of(method: &str) -> Option<Self> {
        [Self::Call, Self::Read, Self::Prompt].into_iter().find(|it| it.method() == method)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Call => "tools/call",
            Self::Read => "resources/read",
            Self::Prompt => "prompts/get",
            Self::List(kind) => kind.method(),
        }
    }

    /// The list that names its subject.
    pub fn list(self) -> ListKind {
        match self {
            Self::Call => ListKind::Tools,
            Self::Read => ListKind::Resources,
            Self::Prompt => ListKind::Prompts,
            Self::List(kind) => kind,
        }
    }
}

impl Call {
    pub fn new(origin: Origin, action: Action, name: &str, arguments: Value) -> Self {
        let (stand_ins, sources) = Default::default();
        Self { origin, action, name: name.into(), arguments, is_valid: true, stand_ins, sources }
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::new(Origin::Derived, Action::Call, name, arguments)
    }

    pub fn read(uri: &str) -> Self {
        Self::new(Origin::Derived, Action::Read, uri, json!({}))
    }

    pub fn prompt(name: &str, arguments: Value) -> Self {
        Self::new(Origin::Derived, Action::Prompt, name, arguments)
    }

    /// The call that `request` made. A repeat is mcpbench's choice, whoever wanted the first call.
    pub fn repeat_of(request: &Request) -> Option<Self> {
        let name = headers::subject(&request.method, &request.params)?;
        let arguments = request.params.get("arguments").cloned().unwrap_or(json!({}));
        Some(Self::new(Origin::Derived, Action::of(&request.method)?, name, arguments))
    }

    /// The same call with other arguments. A value that has changed is no longer a stand-in.
    pub fn with(&self, arguments: Value) -> Self {
        let mut stand_ins = self.stand_ins.clone();
        stand_ins.retain(|it| arguments.pointer(it) == self.arguments.pointer(it));
        Self { arguments, stand_ins, sources: Vec::new(), name: self.name.clone(), ..*self }
    }

    /// The same call with these arguments added or replaced.
    pub fn changed<'a>(&self, changes: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let mut arguments = self.arguments.clone();
        changes.into_iter().for_each(|(name, value)| arguments[name] = value);
        self.with(arguments)
    }

    pub fn request(&self, probe: Probe) -> Request {
        let mut params = match self.action {
            Action::Call | Action::Prompt => {
                json!({"name": self.name, "arguments": self.arguments})
            }
            Action::Read => json!({"uri": self.name}),
            Action::List(_) => json!({}),
        };
        if self.action == Action::Prompt {
            // A prompt takes only strings.
            let values = params["arguments"].as_object_mut().into_iter().flat_map(Map::values_mut);
            values.filter(|it| !it.is_string()).for_each(|it| *it = it.to_string().into());
        }
        Request {
            origin: self.origin,
            sources: self.sources.clone(),
            ..Request::new(probe, self.action.method(), params)
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CallSyntax {
    #[error(r#"the name is missing: write NAME={{"arg":1}}"#)]
    NoName,
    #[error("the arguments are not a JSON object: {0}")]
    Arguments(#[from] serde_json::Error),
}

/// Reads the user's `NAME={"arg":1}`, or `NAME` alone for no arguments.
impl FromStr for Call {
    type Err = CallSyntax;

    fn from_str(text: &str) -> Result<Self, CallSyntax> {
        let (name, arguments) = text.split_once('=').unwrap_or((text, "{}"));
        if name.trim().is_empty() {
            return Err(CallSyntax::NoName);
        }
        serde_json::from_str::<Map<_, _>>(arguments)?;
        let arguments = json::reparse(&exact::marked(arguments));
        Ok(Self::new(Origin::User, Action::Call, name.trim(), arguments))
    }
}
