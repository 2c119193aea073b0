//! Makes two requests, and resumes the first one's stream as a client does that has lost it.

use std::time::Duration;

use http::Method;

use super::{Run, STREAMABLE, Scenario, Session, get_stream};
use crate::protocol::LEGACY;
use crate::record::probes::{LOST_STREAM, OTHER_STREAM, RESUME};
use crate::record::{Head, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Resumption,
    revisions: LEGACY,
    transports: STREAMABLE,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

/// How long the events that follow the head at once are waited for.
const REPLAY: Duration = Duration::from_millis(50);

async fn run(session: &mut Session<'_>) {
    let lost = session.ask(Request::bare(LOST_STREAM, "ping")).await;
    let Some(id) = lost.and_then(|lost| lost.http?.event_ids.into_iter().next()) else { return };
    session.ask(Request::bare(OTHER_STREAM, "ping")).await;
    let resume = Request::http(RESUME, Method::GET).header("last-event-id", &id);
    let resume = Request { stays_open: true, ..resume }.within(get_stream::patience(session));
    let resumed = session.send(resume).await;
    if resumed.is_some_and(|it| it.head().is_some_and(Head::is_event_stream)) {
        tokio::time::sleep(REPLAY).await;
    }
}
