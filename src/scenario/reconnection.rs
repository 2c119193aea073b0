//! What a network does to an HTTP session: it drops streams and requests, and opens new sockets.

use std::time::Duration;

use http::Method;

use super::variation::{OWN_KEY, Usual};
use crate::caller::{AnsweredCall, Session};
use crate::deadline;
use crate::record::probes::{AFTERWARDS, HALF_SENT, HUNG_UP, NEW_SOCKET, REOPENED_STREAM};
use crate::record::{Exchange, Request, Spelling};

/// The pauses before each try. The TypeScript SDK's client gives up after 2.5 s.
const PAUSES_MS: [u64; 4] = [10, 90, 400, 2_000];
/// An HTTP request that is given up sooner may never have left.
pub(super) const EARLIEST: Duration = Duration::from_millis(5);
const SOCKETS_AT_ONCE: usize = 3;
const ROUNDS: usize = 3;

/// Drops the GET stream, and opens it again as a client does.
pub(super) async fn reopen_stream(session: &mut Session<'_>) -> Option<()> {
    session.is_listening().await.then_some(())?;
    session.stop_listening();
    for pause in PAUSES_MS.map(Duration::from_millis) {
        deadline::limit(tokio::time::sleep(pause)).await.ok()?;
        session
            .listen(Request::http(REOPENED_STREAM, Method::GET))
            .await?
            .is_refused()
            .then_some(())?;
    }
    Some(())
}

/// Uses the session on several sockets that are each closed afterwards, as a load balancer does.
/// Workers that share a port get their turn only when connections come at the same time.
pub(super) async fn new_sockets(session: &mut Session<'_>) -> Option<()> {
    session.has_http_session().await.then_some(())?;
    let light = Usual::light(session);
    let request = light.copy_as(NEW_SOCKET).header("connection", "close");
    let request = request.case("on a new connection").within(light.patience(session));
    for _ in 0..if session.launches_server() { ROUNDS } else { ROUNDS - 1 } {
        let round = session.send_together(vec![request.clone(); SOCKETS_AT_ONCE]).await?;
        round.iter().all(|it| it.status().is_some()).then_some(())?;
    }
    Some(())
}

/// Hangs up in the middle of a request's body, and before a call's reply. It leaves `cancelled`
/// one call. Gives nothing if the server has not come through.
pub(super) async fn hang_up(session: &mut Session<'_>, cancelled: &AnsweredCall) -> Option<()> {
    let light = Usual::light(session);
    let half = light.copy_as(HALF_SENT).meta(OWN_KEY, "é").spelled(Spelling::Split);
    let half = half.case("whose client hung up while it was sending").within(EARLIEST);
    // It leaves an error in the log of most servers, so others' servers are spared it.
    let half = session.launches_server().then_some((half, Spelling::PAUSE));

    let mut calls = session.repeatable(0);
    calls.retain(|it| {
        let kept = usize::from(it.call.name == cancelled.call.name);
        it.is_read_only_tool() && it.is_quick() && session.room_to_repeat(it) > kept
    });
    let timed = calls.iter().filter_map(|it| Some((it, it.took.filter(|it| *it > 2 * EARLIEST)?)));
    // In 2026-07-28 hanging up is how a call is cancelled, which follows anyway.
    let slowest = timed.max_by_key(|(_, took)| *took).filter(|_| !session.revision.is_modern());
    let call = slowest.map(|(it, took)| {
        let request = it.call.request(HUNG_UP).case("whose client hung up before the reply");
        (request.within(EARLIEST.max(took / 4)), took)
    });
    for (request, rest) in half.into_iter().chain(call) {
        session.send(request).await?;
        deadline::limit(tokio::time::sleep(rest + EARLIEST)).await.ok()?;
        let next = light.copy_as(AFTERWARDS).case("after a client had hung up");
        let next = session.ask(next.within(light.patience(session))).await;
        next.filter(Exchange::has_reply)?;
    }
    Some(())
}
