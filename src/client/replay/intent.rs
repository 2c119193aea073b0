//! Infers from the wire whether a request was meant to work.
//!
//! A trace may hold hostile probes that it does not label, and the server must not be blamed for
//! what they provoked. So a request is ordinary only if all of it is seen to be in order.

use std::collections::{HashMap, HashSet};

use http::Method;
use serde_json::{Value, json};

use crate::client::inbox::Inbox;
use crate::client::wire;
use crate::protocol::{ListKind, Revision, headers, json, meta, shape, validate};
use crate::record::{Await, Envelope, Exchange, Kind, Probe, Request, Role};

pub(super) const REUSED_ID: &str = "used the id of a request that was still open";

/// What a server has told its client of, on any connection.
#[derive(Default)]
pub(crate) struct Offered {
    /// Whether the client is a real host, which sends no probes. A request's `case` then says what
    /// the host did wrong.
    pub is_watched: bool,
    items: HashMap<ListKind, HashMap<String, Value>>,
    /// The cursors of pages and the ids of tasks.
    handles: HashSet<String>,
}

impl Offered {
    pub(crate) fn new(is_watched: bool) -> Self {
        Self { is_watched, ..Self::default() }
    }

    pub(super) fn learn_from(&mut self, exchange: &Exchange) {
        let result = exchange.result().unwrap_or_default();
        if let Role::List(kind) = exchange.role() {
            let items = json::items(&result[kind.key()]).iter();
            let known = self.items.entry(kind).or_default();
            known.extend(items.map(|item| (kind.identity(item).into(), item.clone())));
        }
        let handles =
            [&result["nextCursor"], &exchange.started_task().unwrap_or_default()["taskId"]];
        self.handles.extend(handles.into_iter().filter_map(Value::as_str).map(Into::into));
    }

    /// The request that `text` is. `message` is the same as JSON, or null.
    pub(super) fn request(
        &self,
        message: &Value,
        text: &str,
        envelope: Option<&Envelope>,
        inbox: &Inbox,
    ) -> Request {
        let illegal = Probe::observed(Kind::Illegal);
        let params = message.get("params").cloned().unwrap_or(json!({}));
        let mut request = match (message["method"].as_str(), envelope) {
            (_, Some(it)) if it.method != Method::POST => Request::http(illegal, it.method.clone()),
            (Some(method), _) if message["jsonrpc"] == "2.0" && params.is_object() => {
                Request::new(illegal, method, params)
            }
            (method, _) => {
                let raw = Request::raw(illegal, method.unwrap_or_default(), text.into());
                let is_batch = message.is_array() && inbox.revision == Revision::V2025_03_26;
                let is_fault = self.is_watched && !is_batch;
                return raw.case(if is_fault {
                    "sent something that is no JSON-RPC message"
                } else {
                    ""
                });
            }
        };
        if request.method == "subscriptions/listen" {
            request.awaits = Await::Acknowledgement;
        } else if request.awaits == Await::Reply && message.get("id").is_none() {
            request.awaits = Await::Nothing;
        }
        if self.is_watched {
            let (kind, case) = self.of_host(&request, message.get("id"), envelope, inbox);
            return Request { probe: Probe::observed(kind), case, ..request };
        }
        let is_again = |it: &Exchange| it.is_call() && it.request.params == request.params;
        let earlier = inbox.exchanges().next_back().filter(|it| is_again(it));
        let kind = match earlier.map(|it| it.probe().kind) {
            _ if !self.is_well_addressed(&request, envelope, inbox) => Kind::Provocation,
            Some(Kind::Ordinary) => Kind::Repeat,
            Some(kind) => kind,
            None => self.kind_of(&request, inbox),
        };
        Request { probe: Probe::observed(kind), ..request }
    }

    /// The kind of a host's request, and what is wrong with it if the protocol forbids it.
    fn of_host(
        &self,
        request: &Request,
        id: Option<&Value>,
        http: Option<&Envelope>,
        inbox: &Inbox,
    ) -> (Kind, &'static str) {
        let (params, role) = (&request.params, Role::of(&request.method));
        let twin = id.and_then(|id| inbox.exchange(inbox.place_of(id)?));
        let is_open = |it: &Exchange| it.is_open() && it.id() == id;
        let is_early = !inbox.revision.is_modern()
            && inbox.exchanges().next().is_none_or(|first| first.role() != Role::Opening)
            && role != Role::Opening
            && request.method != "ping"
            && http.is_none();
        let is_text = |pointer: &str| params.pointer(pointer).is_some_and(Value::is_string);
        let is_well_formed = match &*request.method {
            "logging/setLevel" => {
                let log = json!({"level": params["level"], "data": ""});
                shape::check_notification(inbox.revision, "notifications/message", Some(&log))
                    .is_empty()
            }
            "resources/subscribe" | "resources/unsubscribe" => is_text("/uri"),
            "completion/complete" => is_text("/ref/type") && is_text("/argument/name"),
            "tasks/cancel" => is_text("/taskId"),
            _ => false,
        };
        let lacks_version = inbox.established
            && inbox.revision >= Revision::V2025_06_18
            && http.is_some_and(|it| !it.headers.contains_key(headers::PROTOCOL_VERSION));
        match self.kind_of(request, inbox) {
            _ if http.is_none() && twin.is_some_and(is_open) => (Kind::Illegal, REUSED_ID),
            _ if id.is_some_and(|id| !id.is_string() && !id.is_number()) => {
                (Kind::Illegal, "gave a request an id that is neither a string nor a number")
            }
            _ if is_early => (Kind::Provocation, "sent a request before `initialize`"),
            // The session may have begun before the proxy did, and then its revision is not known.
            _ if !inbox.established
                && role != Role::Opening
                && http.is_some()
                && !inbox.revision.is_modern() =>
            {
                (Kind::Provocation, "")
            }
            _ if !self.is_well_addressed(request, http, inbox) => (
                Kind::Provocation,
                "sent a request without the `_meta` or the headers that its revision requires",
            ),
            Kind::Illegal => (Kind::Illegal, "sent `arguments` that are no object"),
            Kind::Provocation if is_well_formed => (Kind::Other, ""),
            Kind::Provocation if role == Role::ToolCall => {
                (Kind::Provocation, "did not follow a tool's `taskSupport`")
            }
            Kind::Provocation if matches!(role, Role::List(_)) => {
                (Kind::Provocation, "sent a cursor that the server had not given")
            }
            kind if lacks_version => (kind, "left out the `MCP-Protocol-Version` header"),
            kind => (kind, ""),
        }
    }

    /// Whether the request has the `_meta` and the headers that its connection calls for.
    fn is_well_addressed(&self, request: &Request, http: Option<&Envelope>, inbox: &Inbox) -> bool {
        let (meta, revision) = (&request.params["_meta"], inbox.revision);
        let has_meta = match meta[meta::PROTOCOL_VERSION].as_str() {
            Some(named) => {
                named == revision.as_str() && meta[meta::CLIENT_CAPABILITIES].is_object()
            }
            None => !revision.is_modern() || request.awaits != Await::Reply,
        };
        let Some(Envelope { headers: sent, method, url }) = http else { return has_meta };
        let session = inbox.session.as_deref().filter(|_| request.method != "initialize");
        let mut due = wire::http_options(request, revision, session).headers;
        if let Some(tool) = self.item(ListKind::Tools, request).filter(|_| revision.is_modern()) {
            let mirrored = headers::parameters(&tool["inputSchema"], &request.params["arguments"]);
            due.extend(mirrored.into_iter().map(|(name, value)| (name, Some(value))));
        }
        let value = |name: &str| sent.get(name).and_then(|value| value.to_str().ok());
        let version = value(headers::PROTOCOL_VERSION);
        // A POST of HTTP+SSE names its session in the query, and needs no `Accept`.
        let is_on_sse = url.query().is_some() && session.is_none();
        // Gemini CLI never sends its version, and a legacy server is meant to do without.
        if self.is_watched && !revision.is_modern() && version.is_none() {
            due.retain(|(name, _)| name != headers::PROTOCOL_VERSION);
        }
        has_meta
            && due.iter().all(|(name, due)| value(name) == due.as_deref())
            && value(headers::SESSION) == session
            && version
                .is_none_or(|it| it == revision.as_str() || (self.is_watched && !inbox.established))
            && (method == Method::DELETE
                || (self.is_watched && is_on_sse)
                || value("accept").is_some_and(|it| it.contains("event-stream")))
            && (self.is_watched
                || !["origin", "host", "transfer-encoding"].iter().any(|it| sent.contains_key(*it)))
    }

    fn kind_of(&self, request: &Request, inbox: &Inbox) -> Kind {
        let params = &request.params;
        let was_given = |key| params[key].as_str().is_some_and(|it| self.handles.contains(it));
        let is_usual = match Role::of(&request.method) {
            Role::Opening if !inbox.established => return Kind::Ordinary,
            Role::List(_) if params["cursor"].is_null() || was_given("cursor") => {
                return Kind::Ordinary;
            }
            Role::ToolCall => return self.kind_of_call(ListKind::Tools, request, inbox.revision),
            Role::Read => return self.kind_of_call(ListKind::Resources, request, inbox.revision),
            Role::Prompt => return self.kind_of_call(ListKind::Prompts, request, inbox.revision),
            Role::TaskFollowUp => was_given("taskId") && request.method != "tasks/cancel",
            Role::Notification if request.method == "notifications/cancelled" => {
                inbox.place_of(&params["requestId"]).is_some()
            }
            Role::Notification | Role::Opening => true,
            Role::List(_) => false,
            Role::Other => {
                matches!(&*request.method, "ping" | "subscriptions/listen" | "GET" | "DELETE")
            }
        };
        if is_usual { Kind::Other } else { Kind::Provocation }
    }

    fn kind_of_call(&self, list: ListKind, request: &Request, revision: Revision) -> Kind {
        let none = json!({});
        let arguments = request.params.get("arguments").unwrap_or(&none);
        let is_missing = |it: &Value| {
            it["required"] == true && arguments[it["name"].as_str().unwrap_or_default()].is_null()
        };
        let Some(item) = self.item(list, request).filter(|_| arguments.is_object()) else {
            return match arguments.is_object() {
                false => Kind::Illegal,
                true if self.items.contains_key(&list) => Kind::Absent,
                true => Kind::Ordinary,
            };
        };
        let (support, is_task) =
            (&item["execution"]["taskSupport"], request.params["task"].is_object());
        let is_invalid = || {
            let schema = item.get("inputSchema").unwrap_or(&none);
            matches!(validate::mismatch(schema, revision, arguments), Ok(Some(_)))
        };
        match support.as_str() {
            Some("required") if !is_task && !revision.is_modern() => Kind::Provocation,
            None | Some("forbidden") if is_task => Kind::Provocation,
            _ if json::items(&item["arguments"]).iter().any(is_missing) || is_invalid() => {
                Kind::BadCall
            }
            _ => Kind::Ordinary,
        }
    }

    /// The listed item that `request` is about.
    fn item(&self, list: ListKind, request: &Request) -> Option<&Value> {
        self.items.get(&list)?.get(headers::subject(&request.method, &request.params)?)
    }
}
