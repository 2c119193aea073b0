//! HTTP's event streams: their start, their end and their resumption.

use std::time::Duration;

use http::Method;

use super::variation::Usual;
use crate::caller::Session;
use crate::record::probes::{
    BESIDE_STREAM, GET_STREAM, LOST_STREAM, OTHER_STREAM, PLAIN_REQUEST, RESUME, WITHOUT_STREAM,
};
use crate::record::{Disposition, Head, Request};

/// How long the events that follow the head at once are waited for.
const FIRST_EVENTS: Duration = Duration::from_millis(25);
const TIME_TO_NOTICE: Duration = Duration::from_millis(200);
const REPLAYED_EVENTS: Duration = Duration::from_millis(50);

/// Sends GET for the stream of the server's own messages. It is read until the first provocation.
pub(super) async fn get(session: &mut Session<'_>) {
    listen_for(session, Request::http(GET_STREAM, Method::GET), FIRST_EVENTS).await;
}

/// Sends a light request while the GET stream is open, as it is throughout a host's session.
pub(super) async fn beside(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let patience = light.patience(session);
    session.is_listening().await.then_some(())?;
    let beside = light.copy_as(BESIDE_STREAM).case("while the GET stream was open");
    if session.send(beside.within(patience)).await?.disposition()? >= Disposition::Refused {
        session.stop_listening();
        tokio::time::sleep(TIME_TO_NOTICE).await;
        session.ask(light.copy_as(WITHOUT_STREAM).within(patience)).await;
    }
    Some(())
}

/// Sends a plain request, and reads to the end of its body.
///
/// It is also the control for the probes of headers: a refusal proves something only if the same
/// request is otherwise served.
pub(super) async fn end(session: &mut Session<'_>) {
    session.ask(Request { linger: Duration::from_secs(2), ..session.plain(PLAIN_REQUEST) }).await;
}

/// Makes two requests, and resumes the first one's stream as a client does that has lost it.
pub(super) async fn resumption(session: &mut Session<'_>) {
    let lost = session.ask(Request::bare(LOST_STREAM, "ping")).await;
    let Some(id) = lost.and_then(|lost| lost.http?.event_ids.into_iter().next()) else { return };
    session.ask(Request::bare(OTHER_STREAM, "ping")).await;
    let resume = Request::http(RESUME, Method::GET).header("last-event-id", &id);
    listen_for(session, resume, REPLAYED_EVENTS).await;
}

async fn listen_for(session: &mut Session<'_>, get: Request, span: Duration) {
    if session.listen(get).await.is_some_and(|it| it.head().is_some_and(Head::is_event_stream)) {
        tokio::time::sleep(span).await;
    }
}
