//! A few requests at once: the lists, as hosts ask for them at the start, and then calls, as a
//! model makes them in one turn.

use std::time::{Duration, Instant};

use super::arguments;
use super::variation::{Usual, free_text};
use crate::caller::{AnsweredCall, Session};
use crate::protocol::{ListKind, meta};
use crate::record::inputs::{MARK, twin};
use crate::record::probes::{ALONE, LIST_TOGETHER, TOGETHER};
use crate::record::{Disposition, Exchange, Request};

const AT_ONCE: usize = 4;
/// A tool is called twice alone, and then twice at once. Earlier scenarios leave it these calls.
pub(super) const CALLS_OF_A_TOOL: usize = 4;
/// No further calls are begun after this long.
const ENOUGH: Duration = Duration::from_secs(2);

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let is_served =
        |kind: &ListKind| session.listing(*kind).is_some_and(|it| it.pages[0].result().is_some());
    let lists = ListKind::ALL.into_iter().filter(is_served);
    let lists = lists.map(|kind| Request::bare(LIST_TOGETHER, kind.method()));
    let requests = lists
        .chain(std::iter::repeat_with(|| light.copy_as(LIST_TOGETHER)))
        .take(AT_ONCE)
        .collect();
    together(session, requests, light.patience(session)).await?;

    let mut answered = session.quick_repeatable(CALLS_OF_A_TOOL);
    answered.sort_by_key(|it| !it.reported_progress);
    answered.truncate(session.most_repeats());
    let started = Instant::now();
    for (number, pair) in answered.chunks(2).enumerate() {
        if started.elapsed() < ENOUGH {
            overlap(session, pair, number).await?;
        }
    }
    Some(())
}

async fn overlap(
    session: &mut Session<'_>,
    answered: &[AnsweredCall],
    number: usize,
) -> Option<()> {
    let has_plenty = answered.iter().all(|it| session.room_to_repeat(it) >= 3 * AT_ONCE);
    let at_once = if has_plenty { AT_ONCE } else { 2 * answered.len() };
    let calls: Vec<_> =
        answered.iter().cycle().take(at_once).zip(0..).map(|(it, n)| marked(it, n)).collect();
    let alone = one_by_one(session, &calls).await?;
    let patience = session.patience_for(alone.iter().filter_map(Exchange::elapsed).sum());
    let is_worse =
        |x: &Exchange| twin(x, &alone).is_some_and(|it| x.disposition() > it.disposition());
    for round in 0..2 {
        let tokens = (2 * number + round) * AT_ONCE..;
        let requests = calls.iter().zip(tokens).map(|(call, token)| beside_others(call, token));
        let has_worse = together(session, requests.collect(), patience).await?.iter().any(is_worse);
        match (round, has_worse) {
            // In the very first round HTTP's sockets are still being opened, which spreads the calls.
            (0, false) if number > 0 || !has_plenty => break,
            // A quota that has run out fails them alone too.
            (1, true) => _ = one_by_one(session, &calls).await?,
            _ => {}
        }
    }
    Some(())
}

/// The call, with a text of its own in place of one that mcpbench made up.
pub(super) fn marked(answered: &AnsweredCall, number: usize) -> Request {
    let mark = format!("{MARK}{number}");
    let name = free_text(answered, mark.len());
    let made_up = name.filter(|name| answered.call.arguments[name] == arguments::WORD);
    let call = answered.call.changed(made_up.map(|name| (name, mark.into())));
    // The call has a progress token too, so that overlapping is the only difference.
    call.request(ALONE).meta(meta::PROGRESS_TOKEN, "mcpbench-alone")
}

pub(super) fn beside_others(call: &Request, token: usize) -> Request {
    Request { probe: TOGETHER, ..call.clone() }
        .meta(meta::PROGRESS_TOKEN, format!("{MARK}-{token}"))
}

/// Makes each distinct call. `None` if one was not answered.
pub(super) async fn one_by_one(
    session: &mut Session<'_>,
    calls: &[Request],
) -> Option<Vec<Exchange>> {
    let mut made: Vec<Exchange> = Vec::new();
    for call in calls {
        if made.iter().all(|it| it.request.params != call.params) {
            made.push(session.call(call.clone()).await.ok().filter(|it| it.reply.is_some())?);
        }
    }
    Some(made)
}

/// `None` if a reply was lost. The connection is then given up.
async fn together(
    session: &mut Session<'_>,
    requests: Vec<Request>,
    patience: Duration,
) -> Option<Vec<Exchange>> {
    let requests = requests.into_iter().map(|it| it.case("beside other requests").within(patience));
    let exchanges = session.send_together(requests.collect()).await?;
    if exchanges.iter().any(|it| it.disposition() == Some(Disposition::Lost)) {
        session.abandon();
    }
    (!session.is_broken()).then_some(exchanges)
}
