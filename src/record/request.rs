//! What to send, and why.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::{HttpOptions, Source, Spelling};
use crate::protocol::headers;

/// A name that is written in the source.
pub(crate) type Name = &'static str;

/// A record has few names, so those of one that is read back are never freed.
pub(super) fn name<'de, D: Deserializer<'de>>(input: D) -> Result<Name, D::Error> {
    Ok(String::deserialize(input)?.leak())
}

/// Why a message is sent. Rules find the exchanges of a scenario by its probes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Probe {
    #[serde(deserialize_with = "name")]
    name: Name,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// The client wants the answer, as a host would. The method says what it is for.
    Ordinary,
    /// A call that has been answered, made again in other circumstances.
    Repeat,
    /// A call whose arguments break its schema.
    BadCall,
    /// A call of a name that does not exist.
    Absent,
    /// Well-formed, but no sound client would send it, such as a request in an unknown revision.
    Provocation,
    /// The message is not a JSON-RPC request that the server must understand.
    Illegal,
    /// Any other request, such as a ping, or a list that only carries an odd id.
    Other,
}

impl Probe {
    pub const OPENING: Self = Self::new("opening", Kind::Ordinary);
    pub const INITIALIZED: Self = Self::other("initialized");
    /// `initialize` once more, after the server has ended the session.
    pub const REOPENING: Self = Self::other("reopening");
    pub const LIST: Self = Self::new("list", Kind::Ordinary);
    /// Shows that the server still answers after whatever came before.
    pub const BARRIER: Self = Self::other("barrier");
    /// Shows whether the server answers while a slow call is open.
    pub const MEANWHILE: Self = Self::other("meanwhile");
    pub const CANCEL: Self = Self::other("cancel");
    pub const DELETE: Self = Self::other("delete");
    pub const TIMED: Self = Self::other("timed");

    pub const fn new(name: Name, kind: Kind) -> Self {
        Self { name, kind }
    }

    /// The probe of a request that a trace does not label. `kind` is inferred from the wire.
    pub const fn observed(kind: Kind) -> Self {
        Self::new("observed", kind)
    }

    pub const fn other(name: Name) -> Self {
        Self::new(name, Kind::Other)
    }

    pub const fn provocation(name: Name) -> Self {
        Self::new(name, Kind::Provocation)
    }

    /// Whether only the rule that it is made for judges what comes of it.
    pub fn provokes(self) -> bool {
        matches!(self.kind, Kind::Provocation | Kind::Illegal)
    }

    pub fn is_observed(self) -> bool {
        self == Self::observed(self.kind)
    }

    pub fn is_absent(self) -> bool {
        self.kind == Kind::Absent
    }

    pub fn is_illegal(self) -> bool {
        self.kind == Kind::Illegal
    }
}

/// Who wants a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// mcpbench has made it up from a list, or repeats an earlier call.
    #[default]
    Derived,
    /// mcpbench has generated it from the tool's schema.
    Generated,
    /// The user has named it with `--call`, `[[call]]` or a command.
    User,
    /// It is a step of one of the user's tests.
    Test,
}

/// What ends the wait after sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Await {
    Reply,
    /// No reply is owed, but one that comes is recorded.
    Nothing,
    /// The first notification of a subscription.
    Acknowledgement,
    /// The head of an HTTP reply whose body may never end.
    Head,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub probe: Probe,
    #[serde(default)]
    pub origin: Origin,
    pub method: String,
    /// A null in `_meta` leaves out what the client would put there.
    pub params: Value,
    /// If it is absent, the client takes its next number.
    pub id: Option<Value>,
    /// Text that is sent as it is, in place of a message.
    pub raw: Option<String>,
    #[serde(default)]
    pub spelling: Spelling,
    pub awaits: Await,
    /// If it is absent, the connection's time-out applies.
    pub patience: Option<Duration>,
    /// How long the body of an HTTP reply is read on after the response. One that is read to its
    /// end leaves its socket fit for the next request.
    pub linger: Duration,
    /// Whether an event stream is read on after the wait, until the request is cancelled.
    pub stays_open: bool,
    pub http: HttpOptions,
    /// Words that tell this request from the others of its probe, as a finding shows them.
    #[serde(deserialize_with = "name")]
    pub case: Name,
    /// The arguments as the user wrote them, if captured values were put in.
    pub template: Option<Value>,
    /// The JSON pointer of each argument that mcpbench has looked for, and where it found the value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<(String, Source)>,
}

impl Request {
    pub fn new(probe: Probe, method: &str, params: Value) -> Self {
        let (method, awaits, http) = (method.to_owned(), Await::Reply, HttpOptions::default());
        Self {
            probe,
            origin: Origin::Derived,
            method,
            params,
            id: None,
            raw: None,
            spelling: Spelling::Usual,
            awaits,
            patience: None,
            linger: Duration::from_millis(20),
            stays_open: false,
            http,
            case: "",
            template: None,
            sources: Vec::new(),
        }
    }

    pub fn bare(probe: Probe, method: &str) -> Self {
        Self::new(probe, method, json!({}))
    }

    pub fn notification(probe: Probe, method: &str, params: Value) -> Self {
        Self { awaits: Await::Nothing, ..Self::new(probe, method, params) }
    }

    /// `method` is only what the text seems to be, for the headers and the transcript.
    pub fn raw(probe: Probe, method: &str, text: String) -> Self {
        Self { raw: Some(text), ..Self::notification(probe, method, json!({})) }
    }

    /// A GET or DELETE to the endpoint.
    pub fn http(probe: Probe, method: http::Method) -> Self {
        let mut request =
            Self { awaits: Await::Head, ..Self::raw(probe, method.as_str(), String::new()) };
        request.http.method = Some(method);
        request
    }

    #[cfg(test)]
    pub fn tool_call(probe: Probe, tool: &Value, arguments: Value) -> Self {
        let params = json!({"name": tool["name"], "arguments": arguments});
        Self::new(probe, "tools/call", params).mirroring(tool)
    }

    /// Adds the headers that the schema of `tool` asks for, unless the request sets them itself.
    pub fn mirroring(mut self, tool: &Value) -> Self {
        for (name, value) in headers::parameters(&tool["inputSchema"], &self.params["arguments"]) {
            if self.http.headers.iter().all(|(own, _)| *own != name) {
                self.http.headers.push((name, Some(value)));
            }
        }
        self
    }

    pub fn meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.params["_meta"][key] = value.into();
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.http.headers.push((name.to_owned(), Some(value.to_owned())));
        self
    }

    pub fn without_header(mut self, name: &str) -> Self {
        self.http.headers.push((name.to_owned(), None));
        self
    }

    pub fn id(self, id: impl Into<Value>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    pub fn spelled(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    pub fn within(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    pub fn case(self, case: Name) -> Self {
        Self { case, ..self }
    }
}
