//! Makes two requests, and resumes the first one's stream as a client does that has lost it.

use std::time::Duration;

use http::Method;

use crate::caller::Session;
use crate::record::probes::{LOST_STREAM, OTHER_STREAM, RESUME};
use crate::record::{Head, Request};

/// How long the events that follow the head at once are waited for.
const REPLAY: Duration = Duration::from_millis(50);

pub(super) async fn run(session: &mut Session<'_>) {
    let lost = session.ask(Request::bare(LOST_STREAM, "ping")).await;
    let Some(id) = lost.and_then(|lost| lost.http?.event_ids.into_iter().next()) else { return };
    session.ask(Request::bare(OTHER_STREAM, "ping")).await;
    let resume = Request::http(RESUME, Method::GET).header("last-event-id", &id);
    let resumed = session.listen(resume).await;
    if resumed.is_some_and(|it| it.head().is_some_and(Head::is_event_stream)) {
        tokio::time::sleep(REPLAY).await;
    }
}
