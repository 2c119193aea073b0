//! A request that worked, sent again with one legal difference.
//!
//! If it fares worse, the usual request follows as a control, and then the varied one once more.
//! So neither a passing failure nor a changed state is blamed on the difference.

use std::time::Duration;

use serde_json::Value;

use super::arguments;
use crate::caller::{AnsweredCall, Session};
use crate::protocol::{headers, json, schema};
use crate::record::probes::{CONTROL, CONTROL_CALL, PING, VARIED, VARIED_CALL};
use crate::record::variations::Variation;
use crate::record::{Disposition, Exchange, Probe, Request};

/// A key of `_meta` that no server knows.
pub(crate) const OWN_KEY: &str = "org.mcpbench/note";

/// A request that is known to work.
pub(crate) struct Usual {
    pub request: Request,
    /// The worst outcome that a varied request may have without being blamed.
    pub disposition: Disposition,
    took: Duration,
}

impl Usual {
    /// The cheapest request that the server serves.
    pub(crate) fn light(session: &Session<'_>) -> Self {
        match () {
            () if session.revision.is_modern() => {
                Self::served(Request::bare(VARIED, "server/discover"), session)
            }
            () if session.has_served(PING) => Self::served(Request::bare(VARIED, "ping"), session),
            () => Self::list(session),
        }
    }

    pub(crate) fn list(session: &Session<'_>) -> Self {
        Self::served(session.plain(VARIED), session)
    }

    pub(crate) fn call(answered: &AnsweredCall) -> Self {
        let (request, took) =
            (answered.call.request(VARIED_CALL), answered.took.unwrap_or_default());
        Self { request, disposition: answered.disposition, took }
    }

    fn served(request: Request, session: &Session<'_>) -> Self {
        Self { request, disposition: Disposition::Served, took: session.slowest_list() }
    }

    pub(crate) fn copy(&self) -> Request {
        self.request.clone()
    }

    pub(crate) fn copy_as(&self, probe: Probe) -> Request {
        Request { probe, ..self.copy() }
    }

    pub(crate) fn patience(&self, session: &Session<'_>) -> Duration {
        session.patience_for(self.took)
    }

    /// Gives the first try. `None` means that the reply or the server was lost, which costs a
    /// time-out and a launch, so that the scenario should end.
    pub(crate) async fn vary(
        &self,
        session: &mut Session<'_>,
        variation: Variation,
        varied: Request,
    ) -> Option<Exchange> {
        let patience = self.patience(session);
        let mut ask = async |request: Request| {
            let exchange = session.ask(request.case(variation.words).within(patience)).await?;
            (!exchange.has_exited() && exchange.disposition() != Some(Disposition::Lost))
                .then_some(exchange)
        };
        let first = ask(varied.clone()).await?;
        if first.disposition() > Some(self.disposition) {
            let control = if self.request.is_call() { CONTROL_CALL } else { CONTROL };
            let control = ask(self.copy_as(control)).await?.disposition();
            if control.is_some() && control < first.disposition() {
                // An id is never used twice.
                let id = varied.id.as_ref().map(|id| match id.as_u64() {
                    Some(number) => (number + 1).into(),
                    None => format!("{}0", id.as_str().unwrap_or_default()).into(),
                });
                ask(Request { id, ..varied }).await?;
            }
        }
        Some(first)
    }
}

/// An argument of `answered` that takes any text of `length` characters. It prefers one that was sent.
pub(super) fn free_text(answered: &AnsweredCall, length: usize) -> Option<&str> {
    let sent = &answered.call.arguments;
    if !answered.is_tool() {
        return json::entries(sent).next().map(|(name, _)| &**name);
    }
    let is_free = |(name, property): &(&String, &Value)| {
        let limits = ["enum", "const", "pattern", "format", "contentEncoding", headers::ANNOTATION];
        schema::types(property).contains(&"string")
            && limits.iter().all(|key| property.get(key).is_none())
            && property["maxLength"].as_u64().is_none_or(|most| most >= length as u64)
            && property["minLength"].as_u64() <= Some(arguments::WORD.len() as u64)
            && arguments::text(name, property).is_ok()
            && !sent[name].as_str().is_some_and(|it| it.contains("://"))
    };
    let free = json::entries(&answered.schema["properties"]).filter(is_free);
    free.map(|(name, _)| &**name).min_by_key(|name| sent.get(name).is_none())
}
