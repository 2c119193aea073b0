//! What several rules ask of an exchange, so that one cause gives one finding.

use super::Judge;
use crate::protocol::{Message, codes, meta};
use crate::record::probes::{
    ADAPTED_CALL, CALL, GET_PROMPT, GET_STREAM, LISTEN, READ, SCRIPTED, UNKNOWN_METHOD,
    UNKNOWN_NOTIFICATION,
};
use crate::record::{Exchange, Probe, Record, Transcript};
use serde_json::Value;

impl Judge<'_> {
    /// Leaves a cause to the rule with this id if that one is selected, and tells whether it is.
    pub fn defers_to(&mut self, id: &'static str) -> bool {
        let is_selected = self.criteria.selection.includes(id);
        if is_selected {
            self.leave_to(id);
        }
        is_selected
    }

    /// Leaves to `http/body` a successful HTTP reply whose body could not be read.
    pub fn defers_unreadable_body(&mut self, exchange: &Exchange) -> bool {
        let is_success = exchange.head().is_some_and(|head| head.status.is_success());
        let is_unreadable = is_success && exchange.reply.is_none() && exchange.stray.is_some();
        (is_unreadable || exchange.has_unreadable_reply()) && self.defers_to("http/body")
    }
}

/// The messages that the server sent unprovoked, apart from its replies. Each comes with the
/// exchange that was under way.
pub(crate) fn side_messages(
    transcript: &Transcript,
) -> impl Iterator<Item = (&Exchange, &Message)> {
    let exchanges = transcript.exchanges.iter().filter(|x| !x.provoked);
    exchanges.flat_map(|x| x.others.iter().map(move |message| (x, &**message)))
}

pub(crate) fn probed(transcript: &Transcript, probe: Probe) -> impl Iterator<Item = &Exchange> {
    transcript.exchanges.iter().filter(move |x| x.probe() == probe)
}

/// Each `initialize` that the server has read, also in conversations that came to nothing.
pub(crate) fn handshakes(record: &Record) -> impl Iterator<Item = &Exchange> {
    record.exchanges().filter(|x| x.method() == "initialize" && !x.was_turned_away())
}

/// Whether the client sent a notification that has no rule of its own.
pub(crate) fn is_plain_notification(exchange: &Exchange) -> bool {
    exchange.method() == "notifications/initialized" || exchange.probe() == UNKNOWN_NOTIFICATION
}

/// Whether a handler was asked for its result, by the user, by another client or by the audit's
/// search for a call that works. The audit's further calls of the same handler only test something else.
pub(crate) fn is_plain_call(exchange: &Exchange) -> bool {
    let probe = exchange.probe();
    exchange.is_ordinary_call()
        && (probe.is_observed()
            || matches!(probe, CALL | ADAPTED_CALL | SCRIPTED | READ | GET_PROMPT))
}

/// Whether the exchange is the GET stream of a session. A resumed stream does not count.
pub(crate) fn is_own_stream(exchange: &Exchange) -> bool {
    let probe = exchange.probe();
    let is_new = probe.is_observed() && exchange.sent_header("last-event-id").is_none();
    exchange.is_listening() && (is_new || matches!(probe, GET_STREAM | LISTEN))
}

/// The token under which the request asked for progress.
pub(crate) fn progress_token(exchange: &Exchange) -> Option<&Value> {
    exchange.request.params["_meta"].get(meta::PROGRESS_TOKEN)
}

pub(crate) fn asks_for_logs(exchange: &Exchange) -> bool {
    !exchange.request.params["_meta"][meta::LOG_LEVEL].is_null()
}

/// Whether the outcome shows how the server itself treats such a request.
pub(crate) fn is_evidence(record: &Record, exchange: &Exchange) -> bool {
    let exits_anyway = exchange.has_exited() && record.idle_exit().is_some();
    !exchange.was_turned_away() && exchange.probe() != Probe::BARRIER && !exits_anyway
}

/// Whether the server said that it does not know the method.
pub(crate) fn is_unknown_method(record: &Record, exchange: &Exchange) -> bool {
    let is_bare_404 = exchange.status() == Some(404) && exchange.reply.is_none();
    exchange.error_code() == Some(codes::METHOD_NOT_FOUND)
        || (exchange.revision.is_modern() && is_bare_404)
        || (exchange.words().contains(exchange.method()) && reads_as_unknown(record, exchange))
}

/// Whether a read got one of the codes with which servers say that a resource does not exist.
pub(crate) fn has_not_found_code(read: &Exchange) -> bool {
    let all = [codes::LEGACY_RESOURCE_NOT_FOUND, codes::INVALID_PARAMS, codes::METHOD_NOT_FOUND];
    read.error_code().is_some_and(|code| all.contains(&code))
}

/// Whether the error is the one that a made-up method got, but for the method's name.
pub(crate) fn reads_as_unknown(record: &Record, exchange: &Exchange) -> bool {
    let made_up = record.exchanges().filter(|x| x.probe() == UNKNOWN_METHOD);
    made_up.filter(|x| x.error().is_some()).any(|x| {
        x.error_code() == exchange.error_code()
            && x.words().replace(x.method(), exchange.method()) == exchange.words()
    })
}
