//! What to send, why, and how it goes on the wire in each era.

use std::time::Duration;

use serde_json::{Value, json};

use crate::protocol::{Revision, headers, meta};
use crate::transport::http::HttpOptions;

/// Why a message is sent. Rules name the probes that they need, and no others are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// `initialize` or `server/discover`.
    Opening,
    Initialized,
    /// Shows that the server still answers after whatever came before.
    Fence,
    Cancel,
    Timed,

    Ping,
    List,
    /// The tools again, after everything else on the connection.
    Relist,
    UndeclaredList,
    BogusCursor,
    /// `initialize` with a revision that does not exist.
    Negotiation,
    /// A modern request on a new connection, without `server/discover` first.
    Stateless,
    UnknownVersion,
    MissingMeta,
    NoClientInfo,
    OddId,
    SetLevel,
    BadLogLevel,
    Subscribe,
    Complete,

    Call,
    Scripted,
    MissingArguments,
    WrongArguments,
    Read,
    GetPrompt,
    PromptWithoutArguments,
    AbsentTool,
    AbsentResource,
    AbsentPrompt,

    UnknownMethod,
    UnknownNotification,
    CancelUnknown,
    Batch,
    InvalidRequest,
    Malformed,

    ForeignOrigin,
    ForeignHost,
    HeaderMismatch,
    EncodedName,
    BadVersionHeader,
    StreamEnd,
    Get,
    Delete,
    NoSession,
    StaleSession,
    EndedSession,
    Authorization,

    /// Not messages, but work that a rule can need: waiting for the exit, weighing, timing.
    Exit,
    Weights,
    ColdStart,
}

impl Probe {
    /// Whether it runs a tool, reads a resource or gets a prompt, and so falls under `--calls`.
    pub fn is_call(self) -> bool {
        use Probe::*;
        self.is_absent()
            || matches!(
                self,
                Call | Scripted
                    | MissingArguments
                    | WrongArguments
                    | Read
                    | GetPrompt
                    | PromptWithoutArguments
            )
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Self::AbsentTool | Self::AbsentResource | Self::AbsentPrompt)
    }

    /// Whether what is sent breaks the rules for clients.
    pub fn is_illegal(self) -> bool {
        matches!(self, Self::Batch | Self::InvalidRequest | Self::Malformed)
    }

    /// Whether the content of a result matters, beyond there being one.
    pub(super) fn needs_result(self) -> bool {
        use Probe::*;
        self.is_call()
            || matches!(
                self,
                Opening | Negotiation | List | Relist | UndeclaredList | Stateless | Complete
            )
    }
}

/// What ends the wait after sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Await {
    Reply,
    /// No reply is owed, but one that comes is recorded.
    Nothing,
    /// The first notification of a subscription.
    Acknowledgement,
    /// The head of an HTTP reply whose body may never end.
    Head,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub probe: Probe,
    pub method: String,
    /// A null in `_meta` leaves out what the client would put there.
    pub params: Value,
    /// The next number where absent.
    pub id: Option<Value>,
    /// Sent as it is, in place of a message.
    pub raw: Option<String>,
    pub awaits: Await,
    /// The connection's time-out where absent.
    pub patience: Option<Duration>,
    pub http: HttpOptions,
    /// Tells apart the requests of one probe, in words for a finding.
    pub case: &'static str,
}

impl Request {
    pub fn new(probe: Probe, method: &str, params: Value) -> Self {
        let (method, awaits, http) = (method.to_owned(), Await::Reply, HttpOptions::default());
        Self { probe, method, params, id: None, raw: None, awaits, patience: None, http, case: "" }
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

    pub fn tool_call(probe: Probe, tool: &Value, arguments: Value) -> Self {
        let mirrored = headers::parameters(&tool["inputSchema"], &arguments);
        let mut request =
            Self::new(probe, "tools/call", json!({"name": tool["name"], "arguments": arguments}));
        request.http.headers =
            mirrored.into_iter().map(|(name, value)| (name, Some(value))).collect();
        request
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

    pub fn within(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    pub fn case(self, case: &'static str) -> Self {
        Self { case, ..self }
    }

    /// The message as it is sent in `revision`.
    pub fn text(&self, revision: Revision) -> String {
        if let Some(raw) = &self.raw {
            return raw.clone();
        }
        let mut params = self.params.clone();
        if revision.is_modern() {
            let mut all = json!({
                meta::PROTOCOL_VERSION: revision.as_str(),
                meta::CLIENT_INFO: client_info(),
                meta::CLIENT_CAPABILITIES: {},
            });
            if let Value::Object(all) = &mut all {
                all.extend(self.params["_meta"].as_object().cloned().unwrap_or_default());
                all.retain(|_, value| !value.is_null());
            }
            params["_meta"] = all;
        }
        let id = self.id.as_ref().map(|id| format!(r#","id":{id}"#)).unwrap_or_default();
        let has_params = params.as_object().is_none_or(|params| !params.is_empty());
        let params = if has_params { format!(r#","params":{params}"#) } else { String::new() };
        format!(r#"{{"jsonrpc":"2.0"{id},"method":{}{params}}}"#, Value::from(&*self.method))
    }

    /// The headers that `revision` requires, followed by this request's own changes.
    pub fn http_options(&self, revision: Revision, session: Option<&str>) -> HttpOptions {
        let mut standard = Vec::new();
        if revision.is_modern() {
            let version =
                self.params["_meta"][meta::PROTOCOL_VERSION].as_str().unwrap_or(revision.as_str());
            standard.push((headers::PROTOCOL_VERSION, version.to_owned()));
            standard
                .extend(self.http.method.is_none().then(|| (headers::METHOD, self.method.clone())));
            standard.extend(
                headers::subject(&self.method, &self.params)
                    .map(|name| (headers::NAME, headers::encode(name))),
            );
        } else if revision >= Revision::V2025_06_18 && self.method != "initialize" {
            standard.push((headers::PROTOCOL_VERSION, revision.to_string()));
        }
        standard.extend(session.map(|id| (headers::SESSION, id.to_owned())));
        let standard = standard.into_iter().map(|(name, value)| (name.to_owned(), Some(value)));
        let own = self
            .http
            .headers
            .iter()
            .filter(|(name, _)| revision.is_modern() || !name.starts_with("mcp-param-"));
        HttpOptions { headers: standard.chain(own.cloned()).collect(), ..self.http.clone() }
    }
}

pub(super) fn client_info() -> Value {
    json!({"name": "mcpbench", "version": env!("CARGO_PKG_VERSION")})
}
