//! Infers from the wire whether a request was meant to work.
//!
//! A trace may hold hostile probes that it does not label, and the server must not be blamed for
//! what they provoked. So a request is ordinary only if all of it is seen to be in order.

use std::collections::{HashMap, HashSet};

use http::Method;
use serde_json::{Value, json};

use crate::client::inbox::Inbox;
use crate::client::wire;
use crate::protocol::{ListKind, Revision, headers, json, meta, validate};
use crate::record::{Await, Envelope, Exchange, Kind, Probe, Request, Role};

/// What a server has told its client of, on any connection.
#[derive(Default)]
pub(crate) struct Offered {
    items: HashMap<ListKind, HashMap<String, Value>>,
    /// The cursors of pages and the ids of tasks.
    handles: HashSet<String>,
}

impl Offered {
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
            (method, _) => return Request::raw(illegal, method.unwrap_or_default(), text.into()),
        };
        if request.method == "subscriptions/listen" {
            request.awaits = Await::Acknowledgement;
        } else if request.awaits == Await::Reply && message.get("id").is_none() {
            request.awaits = Await::Nothing;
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

    /// Whether the request has the `_meta` and the headers that its connection calls for.
    fn is_well_addressed(&self, request: &Request, http: Option<&Envelope>, inbox: &Inbox) -> bool {
        let (meta, revision) = (&request.params["_meta"], inbox.revision);
        let has_meta = match meta[meta::PROTOCOL_VERSION].as_str() {
            Some(named) => {
                named == revision.as_str() && meta[meta::CLIENT_CAPABILITIES].is_object()
            }
            None => !revision.is_modern() || request.awaits != Await::Reply,
        };
        let Some(Envelope { headers: sent, method, .. }) = http else { return has_meta };
        let session = inbox.session.as_deref().filter(|_| request.method != "initialize");
        let mut due = wire::http_options(request, revision, session).headers;
        if let Some(tool) = self.item(ListKind::Tools, request).filter(|_| revision.is_modern()) {
            let mirrored = headers::parameters(&tool["inputSchema"], &request.params["arguments"]);
            due.extend(mirrored.into_iter().map(|(name, value)| (name, Some(value))));
        }
        let value = |name: &str| sent.get(name).and_then(|value| value.to_str().ok());
        let version = value(headers::PROTOCOL_VERSION);
        has_meta
            && due.iter().all(|(name, due)| value(name) == due.as_deref())
            && value(headers::SESSION) == session
            && version.is_none_or(|it| it == revision.as_str())
            && (method == Method::DELETE
                || value("accept").is_some_and(|it| it.contains("event-stream")))
            && !["origin", "host", "transfer-encoding"].iter().any(|name| sent.contains_key(*name))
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
