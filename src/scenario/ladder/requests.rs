//! Which of the earlier requests the ladder repeats.

use std::collections::HashSet;

use crate::caller;
use crate::protocol::ListKind;
use crate::record::auth::is_served;
use crate::record::probes::{CALL, READ};
use crate::record::{Exchange, Probe, Record, Transcript};

/// How many read-only tools are tried when the user's header has hidden which of them need it.
const MOST_HIDDEN_CALLS: usize = 8;

/// Requests that may need a token, in the order in which a client meets them. Some servers ask
/// for a token or a scope only at a later one.
pub(super) fn candidates(record: &Record, has_own_header: bool) -> Vec<&Exchange> {
    let openings = || record.transcripts.iter().filter_map(Transcript::opening);
    let Some(main) = record.main() else {
        let refused = openings().filter(|x| x.was_turned_away());
        return refused.min_by_key(|opening| opening.revision).into_iter().collect();
    };
    let would_do = |x: &&Exchange| is_served(x) || x.status() == Some(401);
    let of = |probe| main.exchanges.iter().filter(would_do).filter(move |x| x.probe() == probe);
    let is_open_at_first = !openings().any(|x| x.was_challenged);
    let challenged = record
        .exchanges()
        .filter(would_do)
        .find(|x| is_open_at_first && x.was_challenged && (x.is_page() || x.is_ordinary_call()));
    let mut requests = Vec::from_iter(main.opening().into_iter().chain(of(Probe::LIST).next()));
    let calls = of(CALL).filter(|x| is_repeatable(record, x));
    let read = of(READ).next();
    match challenged {
        Some(call) if call.is_call() => requests.push(call),
        _ if has_own_header => requests.extend(calls.take(MOST_HIDDEN_CALLS).chain(read)),
        list => requests.extend(list.into_iter().chain(calls.chain(read).take(1))),
    }
    requests
}

/// Whether the request changes nothing when it is served.
pub(super) fn is_repeatable(record: &Record, model: &Exchange) -> bool {
    let reads =
        |tool: &serde_json::Value| tool["name"] == model.subject() && caller::veto(tool).is_none();
    model.method() != "tools/call"
        || record.listing(ListKind::Tools).is_some_and(|tools| tools.items().any(reads))
}

pub(super) fn has_untried_tools(record: &Record) -> bool {
    let calls = record.exchanges().filter(|x| x.method() == "tools/call" && x.is_ordinary_call());
    let answered = calls.filter(|x| x.reply.is_some() || x.set_aside.is_some());
    let called: HashSet<_> = answered.map(Exchange::subject).collect();
    let mut tools = record.listing(ListKind::Tools).into_iter().flat_map(|tools| tools.items());
    tools.any(|tool| !called.contains(ListKind::Tools.identity(tool)))
}
