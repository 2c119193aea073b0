//! GET, for the stream of the server's own messages. It is read until the first provocation.

use std::time::Duration;

use http::Method;

use crate::caller::Session;
use crate::record::probes::GET_STREAM;
use crate::record::{Head, Request};

/// How long the events that follow the head at once are waited for.
const FIRST_EVENTS: Duration = Duration::from_millis(25);

pub(super) async fn run(session: &mut Session<'_>) {
    let get = session.listen(Request::http(GET_STREAM, Method::GET)).await;
    if get.is_some_and(|get| get.head().is_some_and(Head::is_event_stream)) {
        tokio::time::sleep(FIRST_EVENTS).await;
    }
}
