//! Faults that show only when a server is used as hosts use it. The rules belong to the groups
//! that their ids name.

pub(super) mod clients;
pub(super) mod concurrency;
mod misdirected;
pub(super) mod spelling;
#[cfg(test)]
mod tests;
pub(super) mod text;
mod trials;

pub(super) use trials::sentence;

use crate::record::ProbeSet::RealText;
use crate::record::probes::{AFTERWARDS, HALF_SENT, LIST_TOGETHER, NEW_SOCKET, VARIED, VISIT};
use crate::record::{Exchange, Kind};

/// What set the request apart, such as "with non-ASCII text", or nothing if these rules do not
/// judge it.
pub(crate) fn circumstance(exchange: &Exchange) -> &'static str {
    let probes = [VARIED, LIST_TOGETHER, VISIT, AFTERWARDS, HALF_SENT, NEW_SOCKET];
    let is_ours = exchange.probe().kind == Kind::Repeat || probes.contains(&exchange.probe());
    if is_ours { exchange.request.case } else { "" }
}

/// Whether a wrong id in the response only shows that the server misread the request.
pub(crate) fn explains_wrong_id(exchange: &Exchange) -> bool {
    let has_none = exchange.reply.as_ref().is_some_and(|reply| reply.id().is_none());
    exchange.sent.scenario == RealText.id() || (has_none && !circumstance(exchange).is_empty())
}
