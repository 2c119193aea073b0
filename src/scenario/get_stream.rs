//! GET, for the stream of the server's own messages. It is read until the first provocation.

use std::time::Duration;

use http::Method;

use super::{Run, STREAMABLE, Scenario, Session};
use crate::record::probes::GET_STREAM;
use crate::record::{Head, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::GetStream,
    transports: STREAMABLE,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

/// How long the events that follow the head at once are waited for.
const FIRST_EVENTS: Duration = Duration::from_millis(25);

/// Some servers hold back the head of a stream until they have an event to send.
pub(super) fn patience(session: &Session<'_>) -> Duration {
    session.dialer.endpoint.timeout.min(Duration::from_secs(2))
}

async fn run(session: &mut Session<'_>) {
    let request = Request { stays_open: true, ..Request::http(GET_STREAM, Method::GET) };
    let get = session.send(request.within(patience(session))).await;
    if get.is_some_and(|get| get.head().is_some_and(Head::is_event_stream)) {
        tokio::time::sleep(FIRST_EVENTS).await;
    }
}
