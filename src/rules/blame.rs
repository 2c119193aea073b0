//! What several rules ask of an exchange, so that one cause gives one finding.

use super::Judge;
use crate::protocol::codes;
use crate::record::probes::UNKNOWN_METHOD;
use crate::record::{Exchange, Probe, Record};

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

/// Whether what came of the request says anything about how the server treats it.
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

/// Whether the error is the one that a made-up method got, but for the method's name.
pub(crate) fn reads_as_unknown(record: &Record, exchange: &Exchange) -> bool {
    let made_up = record.exchanges().filter(|x| x.probe() == UNKNOWN_METHOD);
    made_up.filter(|x| x.error().is_some()).any(|x| {
        x.error_code() == exchange.error_code()
            && x.words().replace(x.method(), exchange.method()) == exchange.words()
    })
}
