//! The calls, reads and prompts that the server has answered, for scenarios that make them again
//! in other circumstances.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Session, arguments, consent};
use crate::model::CallPolicy;
use crate::protocol::{ListKind, Message, headers, json, schema};
use crate::record::probes::{FROM_TEST, SCRIPTED};
use crate::record::{Exchange, Failure, Kind, Probe, Request, Standing};

const PROGRESS: &str = "notifications/progress";
/// How many are remembered of each method, and how many more that were slow.
const REMEMBERED: usize = 32;
const SLOW: Duration = Duration::from_millis(100);
/// A call that takes longer is too costly to make many times.
const QUICK: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Precedent {
    request: Arc<Request>,
    /// Absent if it was cancelled for being slow.
    pub took: Option<Duration>,
    pub standing: Standing,
    pub reported_progress: bool,
    /// Null but for a tool.
    tool: Value,
    /// Whether only `--calls all` allows it.
    writes: bool,
}

#[derive(Default)]
pub(super) struct Precedents(Vec<Precedent>);

impl Precedents {
    /// `is_responsive` says that the server answered another request while this one was open.
    pub(crate) fn note(&mut self, exchange: &Exchange, is_responsive: bool) {
        let is_slow = is_responsive && matches!(exchange.failure, Some(Failure::Silent(_)));
        let is_answered = exchange.reply.is_some() && !exchange.needs_input();
        let is_from_test = exchange.probe() == FROM_TEST;
        let is_usable = match is_from_test {
            // If it fails here, it needs something that only its test gives it.
            true => is_slow || (is_answered && exchange.success().is_some()),
            false => exchange.probe().kind == Kind::Call && (is_slow || is_answered),
        };
        if !is_usable {
            return;
        }
        let took = exchange.elapsed();
        let room = if took.is_some_and(|it| it < SLOW) { REMEMBERED } else { 2 * REMEMBERED };
        let known = || self.0.iter().filter(|it| it.request.method == exchange.method());
        let is_needless =
            known().count() >= room || known().any(|it| it.name() == exchange.subject());
        // A test's arguments may make a tool slow that is quick with others.
        if is_needless && !is_from_test {
            return;
        }
        let is_progress = |it: &Arc<Message>| it.method() == Some(PROGRESS);
        self.0.extend(exchange.standing().map(|standing| Precedent {
            request: exchange.request.clone(),
            took,
            standing,
            reported_progress: exchange.others.iter().any(is_progress),
            tool: Value::Null,
            writes: false,
        }));
    }
}

/// Those that `--calls` allows to be made again, the most telling first. A call that only its
/// name allowed is not among them.
pub(crate) fn repeatable(session: &Session<'_>) -> Vec<Precedent> {
    let listing = session.listing(ListKind::Tools);
    let names: HashSet<_> = session.precedents.0.iter().map(Precedent::name).collect();
    let tools = listing.iter().flat_map(|it| it.items());
    let tools: Vec<_> = tools.filter(|it| names.contains(ListKind::Tools.identity(it))).collect();
    let allowed = |precedent: &Precedent| {
        if !precedent.is_tool() {
            return Some(precedent.clone());
        }
        let namesakes = || tools.iter().copied().filter(|tool| tool["name"] == precedent.name());
        let allows = |policy| namesakes().all(|tool| consent::may_call(policy, tool).is_ok());
        let tool = namesakes().next().filter(|_| allows(session.calls.policy))?.clone();
        Some(Precedent { tool, writes: !allows(CallPolicy::ReadOnly), ..precedent.clone() })
    };
    let mut all: Vec<_> = session.precedents.0.iter().filter_map(allowed).collect();
    all.sort_by_key(|it| (it.writes, !it.is_tool(), !it.is_given(), it.standing));
    all
}

/// The quick ones. Tools that write are left out, unless there is no other tool.
pub(crate) fn quick(session: &Session<'_>) -> Vec<Precedent> {
    let mut all = repeatable(session);
    all.retain(Precedent::is_quick);
    let has_reader = all.iter().any(|it| it.is_tool() && !it.writes);
    all.retain(|it| !(has_reader && it.writes));
    all.sort_by_key(|it| !it.is_tool());
    all
}

/// How many precedents one scenario may use. A server that others use too is spared.
pub(crate) fn allowance(session: &Session<'_>) -> usize {
    if session.dialer.endpoint.command.is_some() { 8 } else { 2 }
}

impl Precedent {
    pub(crate) fn is_tool(&self) -> bool {
        self.request.method == "tools/call"
    }

    pub(crate) fn is_quick(&self) -> bool {
        self.took.is_some_and(|took| took <= QUICK)
    }

    pub(crate) fn writes(&self) -> bool {
        self.writes
    }

    /// Whether the arguments are the user's own.
    pub(crate) fn is_given(&self) -> bool {
        matches!(self.request.probe, SCRIPTED | FROM_TEST)
    }

    pub(crate) fn arguments(&self) -> &Value {
        &self.request.params["arguments"]
    }

    pub(crate) fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        json::entries(&self.tool["inputSchema"]["properties"])
    }

    fn name(&self) -> &str {
        headers::subject(&self.request.method, &self.request.params).unwrap_or_default()
    }

    /// The same request, without its `_meta`.
    pub(crate) fn again(&self, probe: Probe) -> Request {
        let mut request = Request::new(probe, &self.request.method, json!({}));
        let members = json::entries(&self.request.params).filter(|(key, _)| *key != "_meta");
        members.for_each(|(key, value)| request.params[key] = value.clone());
        Request { http: self.request.http.clone(), ..request }
    }

    /// The same request, with these arguments added or replaced.
    pub(crate) fn with<'a>(
        &self,
        probe: Probe,
        changes: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Request {
        let mut request = self.again(probe);
        changes.into_iter().for_each(|(name, value)| request.params["arguments"][name] = value);
        match self.is_tool() {
            true => Request::tool_call(probe, &self.tool, request.params["arguments"].take()),
            false => request,
        }
    }

    /// An argument that takes any text of `length` characters: if possible, one that was sent.
    pub(crate) fn free_text(&self, length: usize) -> Option<&str> {
        if !self.is_tool() {
            return json::entries(self.arguments()).next().map(|(name, _)| &**name);
        }
        let is_free = |(name, property): &(&String, &Value)| {
            let limits =
                ["enum", "const", "pattern", "format", "contentEncoding", headers::ANNOTATION];
            schema::types(property).contains(&"string")
                && limits.iter().all(|key| property.get(key).is_none())
                && property["maxLength"].as_u64().is_none_or(|most| most >= length as u64)
                && property["minLength"].as_u64() <= Some(arguments::WORD.len() as u64)
                && arguments::text(name, property).is_ok()
                && !self.arguments()[name].as_str().is_some_and(|it| it.contains("://"))
        };
        let free = self.properties().filter(is_free).map(|(name, _)| &**name);
        free.min_by_key(|name| self.arguments().get(name).is_none())
    }
}
