//! What happens beside a slow call, and after it is cancelled.

use std::time::Duration;

use super::reconnection;
use super::variation::Usual;
use crate::caller::{AnsweredCall, Session};
use crate::deadline;
use crate::protocol::{Transport, meta};
use crate::record::Request;
use crate::record::probes::{AFTERWARDS, CALL_AFTERWARDS, IN_FLIGHT, RACED};

const AFTER: &str = "after a call had been cancelled";
const LONG_ENOUGH: Duration = Duration::from_millis(100);
const LATEST: Duration = Duration::from_millis(100);
/// A handler often fails only when it ends, and finds that nobody waits for it.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// From here on, a ping goes out beside each call that turns out to be slow. It adds no call, so it
/// covers those that the user has named too.
pub(super) async fn meanwhile(session: &mut Session<'_>) {
    session.asks_during_calls = true;
}

/// Cancels the slowest call while it runs, as a user does who presses Escape, and then goes on.
pub(super) async fn cancel_in_flight(session: &mut Session<'_>) -> Option<()> {
    // What a cancellation leaves of a write is not known.
    let readers = session.repeatable(0).into_iter().filter(AnsweredCall::is_read_only_tool);
    // Any quick call will do as well as another, so it need not be one whose budget is used up.
    let readers =
        readers.filter(|it| it.took.is_none_or(|it| it >= LONG_ENOUGH) || session.has_spare(it));
    let slowest = AnsweredCall::slowest(readers)?;
    // A cancellation over HTTP hangs up too, so it could be blamed for what that alone does.
    if session.transport() == Transport::StreamableHttp {
        reconnection::hang_up(session, &slowest).await?;
    }
    let took = slowest.took.unwrap_or(session.calls.timeout);
    let (probe, delay) = match session.transport() {
        _ if took >= LONG_ENOUGH => (IN_FLIGHT, LATEST.min(took / 2)),
        Transport::Stdio => (RACED, Duration::ZERO),
        _ => (RACED, reconnection::EARLIEST),
    };
    let request = slowest.call.request(probe).meta(meta::PROGRESS_TOKEN, "mcpbench-cancelled");
    let call = session.send(request.case("that was then cancelled").within(delay)).await?;
    if !call.is_silent() {
        return None;
    }
    session.cancel(&call).await;
    let rest = slowest.took.map_or(LATEST, |took| took.min(LONGEST_WAIT));
    deadline::limit(tokio::time::sleep(rest)).await.ok()?;

    let light = Usual::light(session);
    let patience = light.patience(session).max(session.patience_for(took));
    let mut ask =
        async |request: Request| session.ask(request.case(AFTER).within(patience)).await?.reply;
    ask(light.copy_as(AFTERWARDS)).await?;
    // The same tool shows a lock that the cancelled call has kept.
    if slowest.is_quick() {
        ask(slowest.call.request(CALL_AFTERWARDS)).await?;
    }
    Some(())
}
