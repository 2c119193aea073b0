//! Keeps one request open at a time, paced or not. A load has as many workers as its concurrency.

use std::sync::Arc;
use std::time::Instant;

use super::{Schedule, SharedTally};
use crate::caller::{Repeater, RepeaterSource};
use crate::protocol::Transport;
use crate::record::{Exchange, Failure, NetworkError, NoMessage, Probe};

/// How a request reaches the server.
#[derive(Clone)]
pub(super) enum Route {
    Open(Arc<Repeater>),
    NewSession(Arc<RepeaterSource>),
}

pub(super) struct Worker {
    pub route: Route,
    pub transport: Transport,
    pub schedule: Arc<Schedule>,
    pub tally: SharedTally,
}

impl Worker {
    /// `Err` is what ended the connection before the time was up.
    pub(crate) async fn run(self) -> Result<(), Failure> {
        loop {
            let now = Instant::now();
            let Some(mut due) = self.schedule.take(now) else { return Ok(()) };
            if due > now {
                tokio::time::sleep_until(due.into()).await;
                // A timer wakes up to a millisecond late, which is not the server's doing.
                due = Instant::now();
            }
            let (exchange, waited_until) = match &self.route {
                Route::Open(repeater) => (repeater.send().await, None),
                Route::NewSession(source) => {
                    let (exchange, ended) = Box::pin(source.send_in_new_session()).await?;
                    (exchange, Some(ended))
                }
            };
            let Some(failure) = exchange.failure.as_ref().filter(|failure| is_loss(failure)) else {
                let ended = exchange.replied_at().or(waited_until).unwrap_or_else(Instant::now);
                self.tally.lock().record(Some(ended - due), error_kind(&exchange));
                continue;
            };
            self.tally.lock().record(None, Some("connection lost".into()));
            // Each request of Streamable HTTP connects anew, unless nothing listens any more.
            let is_gone =
                matches!(failure, Failure::Network(NetworkError::Connect(_)) | Failure::Exited(_));
            if is_gone || self.transport != Transport::StreamableHttp {
                return Err(failure.clone());
            }
        }
    }
}

fn is_loss(failure: &Failure) -> bool {
    match failure {
        Failure::NoMessage(cause) => *cause == NoMessage::StreamEnded,
        other => !matches!(other, Failure::Silent(_)),
    }
}

fn error_kind(exchange: &Exchange) -> Option<String> {
    let reply = exchange.reply.as_ref().filter(|reply| reply.id() == exchange.id());
    Some(match (exchange.status(), reply) {
        (Some(status @ 300..), _) => format!("HTTP {status}"),
        (_, None) if matches!(exchange.failure, Some(Failure::Silent(_))) => "timed out".into(),
        (_, None) => "no JSON-RPC reply".into(),
        _ if exchange.probe() == Probe::OPENING => "session refused".into(),
        _ if exchange.success().is_some() => return None,
        _ if exchange.is_tool_error() => "tool error".into(),
        _ if exchange.needs_input() => "input required".into(),
        _ => exchange.error_code().map_or_else(|| "error".into(), |code| format!("error {code}")),
    })
}
