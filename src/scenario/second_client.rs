//! A second client beside the first, sending requests with the same ids, and a third after it has
//! left. On stdio each client has a process of its own.

use std::time::Duration;

use futures::future::join;
use http::Method;

use super::overlap;
use super::variation::{Usual, free_text};
use crate::caller::Session;
use crate::client::Profile;
use crate::record::probes::{ALONE, BEFORE_VISIT, LISTEN_BESIDE, VISIT};
use crate::record::{Disposition, Exchange, Request};

const BESIDE: &str = "beside another client's request with the same id";
const FIRST_ID: usize = 9001;
/// Some servers hold back the head of a stream until they have an event to send.
const HEAD_PATIENCE: Duration = Duration::from_millis(300);

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let (calls, took) = calls_to_overlap(session).await.unzip();
    session.ask(light.copy_as(BEFORE_VISIT)).await?.result()?;

    let patience = light.patience(session).max(session.patience_for(took.unwrap_or_default()));
    let visit = |case| light.copy_as(VISIT).case(case).within(patience);

    let mut pairs = vec![[visit(BESIDE), visit(BESIDE)]];
    if let Some(calls) = calls {
        let call = |n: usize| {
            overlap::beside_others(&calls[n], FIRST_ID + n).case(BESIDE).within(patience)
        };
        pairs.push([call(0), call(1)]);
    }
    let mut second = open(session).await?;
    let went_well = side_by_side(session, &mut second, pairs).await;
    session.record.append(second.finish().await);
    went_well?;

    session.ask(visit("after another client had left")).await?.result()?;
    let mut third = open(session).await?;
    third.send(visit("from a client that came after another had left")).await;
    session.record.append(third.finish().await);
    // A server that talks only to its latest client must not fail the scenarios that follow.
    let last = session.ask(visit("after another client had left")).await?;
    if last.result().is_none() {
        session.abandon();
    }
    Some(())
}

/// Two calls that have each been made alone, and how long that took.
async fn calls_to_overlap(session: &mut Session<'_>) -> Option<([Request; 2], Duration)> {
    let mut answered = session.quick_repeatable(2);
    answered.sort_by_key(|it| {
        (it.is_tool(), it.reported_progress, free_text(it, 16).is_some(), it.slowness())
    });
    let made_alone = session.answered(ALONE);
    for chosen in answered.iter().rev() {
        // Where the overlap scenario has made the calls alone, they need not be paid for again.
        let mut made = made_alone.iter().filter(|it| it.name == chosen.call.name);
        if let Some(first) = made.next() {
            let calls = [first, made.next().unwrap_or(first)].map(|it| it.request(ALONE));
            return Some((calls, 2 * chosen.took.unwrap_or_default()));
        }
        if session.room_to_repeat(chosen) >= overlap::CALLS_OF_A_TOOL {
            let calls = [0, 1].map(|number| overlap::marked(chosen, number));
            let alone = overlap::one_by_one(session, &calls).await?;
            return Some((calls, alone.iter().filter_map(Exchange::elapsed).sum()));
        }
    }
    None
}

async fn open<'a>(session: &mut Session<'a>) -> Option<Session<'a>> {
    let mut other = session.dial_beside(Profile::default()).await?;
    if other.open(None).await.is_ok() {
        return Some(other);
    }
    session.record.append(other.finish().await);
    None
}

async fn side_by_side(
    first: &mut Session<'_>,
    second: &mut Session<'_>,
    pairs: Vec<[Request; 2]>,
) -> Option<()> {
    if first.is_listening().await && pairs.len() > 1 {
        second.listen(Request::http(LISTEN_BESIDE, Method::GET).within(HEAD_PATIENCE)).await;
    }
    for ([own, other], id) in pairs.into_iter().zip(FIRST_ID..) {
        let (own, other) = join(first.send(own.id(id)), second.send(other.id(id))).await;
        let is_shut_out = |x: &Exchange| {
            x.disposition() == Some(Disposition::Lost)
                || (x.probe() == VISIT && x.result().is_none())
        };
        if is_shut_out(&own?) || is_shut_out(&other?) {
            first.abandon();
            return None;
        }
    }
    Some(())
}
