//! Uses a connection, leaves it idle for `--idle`, and uses it again.

use std::time::{Duration, Instant};

use http::Method;

use super::exits;
use crate::caller::{Call, Caller, Session};
use crate::client::Profile;
use crate::protocol::{ListKind, Transport};
use crate::record::probes::{AFTER_IDLING, BEFORE_IDLING, LISTEN};
use crate::record::{Disposition, Exchange, Idling, ProbeSet, Record, Request};

/// How many calls of one tool it makes.
pub(crate) const CALLS: usize = 2;
/// Each may use another connection to a backend.
const MOST_TOOLS: usize = 3;

pub(crate) async fn run(caller: Caller<'_>, span: Duration, record: &mut Record) -> Option<()> {
    // Over HTTP it is sessions that expire, and only the legacy era has them.
    let legacy = record.newest_of_era(false);
    let revision = legacy.filter(|_| caller.transport() != Transport::Stdio).or(record.revision)?;
    let mut session = caller.dial(Profile::default(), revision).await.ok()?;
    session.scenario = ProbeSet::Idling.id();
    let idling = converse(&mut session, span, record).await;
    let transcript = session.finish().await.transcripts.pop();
    let (mut idling, transcript) = idling.zip(transcript)?;
    let is_served = |x: &Exchange| x.disposition() == Some(Disposition::Served);
    if idling.exit.is_some() {
        idling.stderr = caller.stop_server().await.unwrap_or_else(|| transcript.stderr.clone());
    } else if idling.afterwards.iter().all(is_served) {
        // What timers send during the pause is for the other rules. A failure is for one alone.
        record.transcripts.push(transcript);
    }
    record.idling = Some(idling);
    Some(())
}

async fn converse(session: &mut Session<'_>, span: Duration, record: &Record) -> Option<Idling> {
    session.open(None).await.ok()?;
    if session.has_http_session().await {
        session.listen(Request::http(LISTEN, Method::GET)).await;
    }
    session.list_if_offered(ListKind::Tools).await;
    let calls = worked(session, record).into_iter().map(|it| it.request(BEFORE_IDLING));
    let calls = Vec::from_iter(calls.map(|it| it.within(session.calls.timeout)));
    let mut served = Vec::new();
    for request in [session.plain(BEFORE_IDLING)].into_iter().chain(calls) {
        let before = session.send(request.clone()).await;
        if before.is_some_and(|it| it.disposition() == Some(Disposition::Served)) {
            served.push(Request { probe: AFTER_IDLING, patience: None, ..request });
        }
    }
    (!served.is_empty() && !session.is_broken()).then_some(())?;

    let started = Instant::now();
    let exit = exits::within(session, span).await;
    let span = span.min(started.elapsed());
    let mut afterwards = Vec::new();
    for request in served {
        if !session.is_broken() && exit.is_none() {
            afterwards.extend(session.ask(request.case("after the pause")).await);
        }
    }
    Some(Idling { span, exit, stderr: String::new(), afterwards })
}

/// Calls of read-only tools that have worked, and that the budget has room for.
fn worked(session: &Session<'_>, record: &Record) -> Vec<Call> {
    let has_worked = |x: &&Exchange| {
        x.is_ordinary_call()
            && x.disposition() == Some(Disposition::Served)
            && session.only_reads(x.subject())
            && session.room_for(x.subject()) >= CALLS
    };
    let mut calls = Vec::<Call>::new();
    let plain = record.plain_transcripts().flat_map(|it| &it.exchanges);
    for call in plain.filter(has_worked).filter_map(|x| Call::repeat_of(&x.request)) {
        if calls.len() < MOST_TOOLS && calls.iter().all(|it| it.name != call.name) {
            calls.push(call);
        }
    }
    calls
}
