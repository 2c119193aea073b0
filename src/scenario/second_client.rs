//! A second client beside the first, sending requests with the same ids, and a third after it has
//! left. On stdio each client has a process of its own.

use std::time::Duration;

use futures::future::join;
use http::Method;

use super::variation::Usual;
use super::{HTTP, Run, Scenario, Session, overlap, precedent};
use crate::client::{Connection, Shutdown};
use crate::record::probes::{BEFORE_VISIT, LISTEN_BESIDE, VISIT};
use crate::record::{Exchange, ProbeSet, Request, Standing};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::SecondClient,
    transports: HTTP,
    run: Run::InEachEra(|session| Box::pin(async { _ = run(session).await })),
    ..Scenario::HARMLESS
};

const BESIDE: &str = "beside another client's request with the same id";
const FIRST_ID: usize = 9001;
/// Some servers hold back the head of a stream until they have an event to send.
const HEAD_PATIENCE: Duration = Duration::from_millis(300);

async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let chosen = precedent::quick(session)
        .into_iter()
        .max_by_key(|it| (it.is_tool(), it.reported_progress, it.free_text(16).is_some(), it.took));
    let calls: Vec<_> =
        chosen.iter().flat_map(|it| [0, 1].map(|n| overlap::marked(it, n))).collect();
    let alone = overlap::one_by_one(session, &calls).await.unwrap_or_default();
    session.ask(light.copy_as(BEFORE_VISIT)).await?.result()?;
    let took = alone.iter().filter_map(Exchange::elapsed).sum();
    let patience = light.patience(session).max(session.patience_for(took));
    let visit = |case| light.copy_as(VISIT).case(case).within(patience);

    let mut pairs = vec![[visit(BESIDE), visit(BESIDE)]];
    if !alone.is_empty() {
        let call = |n: usize| {
            overlap::beside_others(&calls[n], FIRST_ID + n).case(BESIDE).within(patience)
        };
        pairs.push([call(0), call(1)]);
    }
    let second = open(session).await?;
    let went_well = side_by_side(session, &second, pairs).await;
    session.record.transcripts.push(second.close(Shutdown::PROMPT).await);
    went_well?;

    session.ask(visit("after another client had left")).await?.result()?;
    let third = open(session).await?;
    third.send(visit("from a client that came after another had left")).await;
    session.record.transcripts.push(third.close(Shutdown::PROMPT).await);
    // A server that talks only to its latest client must not fail the scenarios that follow.
    let last = session.ask(visit("after another client had left")).await?;
    if last.result().is_none() {
        session.connection().await?.abandon();
    }
    Some(())
}

async fn open(session: &mut Session<'_>) -> Option<Connection> {
    let connection = Connection::dial(session.dialer, session.revision).await.ok()?;
    connection.set_scenario(SCENARIO.id());
    if connection.open().await.is_ok() {
        return Some(connection);
    }
    session.record.transcripts.push(connection.close(Shutdown::PROMPT).await);
    None
}

async fn side_by_side(
    session: &mut Session<'_>,
    second: &Connection,
    pairs: Vec<[Request; 2]>,
) -> Option<()> {
    let first = session.connection().await?;
    if first.is_listening() && pairs.len() > 1 {
        let get = Request { stays_open: true, ..Request::http(LISTEN_BESIDE, Method::GET) };
        second.send(get.within(HEAD_PATIENCE)).await;
    }
    for ([own, other], id) in pairs.into_iter().zip(FIRST_ID..) {
        let (own, other) = join(first.call(own.id(id)), second.call(other.id(id))).await;
        let is_shut_out = |x: &Exchange| {
            x.standing() == Some(Standing::Lost) || (x.probe() == VISIT && x.result().is_none())
        };
        if is_shut_out(&own) || is_shut_out(&other) {
            first.abandon();
            return None;
        }
    }
    Some(())
}
