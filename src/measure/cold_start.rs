//! Times launches: from just before the spawn to the arrival of the first `tools/list` reply.

use std::time::{Duration, Instant};

use super::stats;
use crate::client::{Connection, Shutdown};
use crate::model::{ColdStart, Interval};
use crate::protocol::Revision;
use crate::record::{Exchange, Exit, Failure, Probe, Request};
use crate::text;
use crate::transport::{Dialer, tree};

/// An interval wider than this share of the median means that the machine was too noisy.
const NOISY: f64 = 0.2;

/// Launches one server again and again.
pub(crate) struct Launcher<'a> {
    pub dialer: &'a Dialer,
    pub revision: Revision,
    pub has_tools: bool,
    /// A step that the server has ignored once is shortened, since every launch would wait for it.
    shutdown: Shutdown,
}

/// A server that has just given its first reply. [`Launcher::stop`] ends it.
pub(crate) struct Launched {
    pub connection: Connection,
    pub pid: u32,
    pub took: Duration,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum LaunchFailed {
    #[error(transparent)]
    Unreachable(#[from] Failure),
    /// The text is the end of what the server logged.
    #[error("the server {0}")]
    Exited(Exit, String),
    #[error("the server is not one that mcpbench launches")]
    NotLaunched,
    #[error("{}", .0.trouble())]
    NoResult(Box<Exchange>),
}

pub(crate) struct Stopped {
    /// How long the server took to exit after stdin closed (or SIGTERM, over HTTP), if it did.
    pub exit_after: Option<Duration>,
    /// The end of what the server logged.
    pub stderr: String,
}

impl<'a> Launcher<'a> {
    pub(crate) fn new(dialer: &'a Dialer, revision: Revision, has_tools: bool) -> Self {
        Self { dialer, revision, has_tools, shutdown: Shutdown::POLITE }
    }

    /// Launches a variation of the command in the same way.
    pub(crate) fn with_dialer(&self, dialer: &'a Dialer) -> Self {
        Self { dialer, ..*self }
    }

    /// Launches and makes the shortest legal exchange of the revision.
    pub(crate) async fn launch(&mut self) -> Result<Launched, LaunchFailed> {
        let connection = match Connection::dial(self.dialer, self.revision).await {
            Ok(connection) => connection,
            Err(failure) => {
                let stopped = self.dialer.stop(Duration::ZERO).await;
                return Err(match failure {
                    Failure::Exited(how) => {
                        LaunchFailed::Exited(how, stopped.unwrap_or_default().1)
                    }
                    failure => failure.into(),
                });
            }
        };
        let timed = self.first_reply(&connection).await;
        let process = connection.process.or(self.dialer.launched().await);
        let (pid, started) = process.ok_or(LaunchFailed::NotLaunched)?;
        connection.set_established(timed.is_ok());
        let arrived = timed.as_ref().ok().and_then(Exchange::replied_at);
        let launched = Launched { connection, pid, took: arrived.unwrap_or(started) - started };
        if let Err(exchange) = timed {
            let stderr = self.stop(launched).await.stderr;
            return Err(match exchange.death() {
                Some(Failure::Exited(how)) => LaunchFailed::Exited(how.clone(), stderr),
                _ => LaunchFailed::NoResult(exchange),
            });
        }
        Ok(launched)
    }

    async fn first_reply(&self, connection: &Connection) -> Result<Exchange, Box<Exchange>> {
        if !self.has_tools {
            return connection.open().await;
        }
        if !self.revision.is_modern() {
            connection.open().await?;
        }
        let list = connection.send(Request::bare(Probe::TIMED, "tools/list")).await;
        if list.result().is_some() { Ok(list) } else { Err(list.into()) }
    }

    /// From now on, sends SIGTERM as soon as stdin is closed.
    pub(crate) fn hurry(&mut self) {
        self.shutdown.eof_grace = Duration::ZERO;
    }

    /// Returns once nothing of the launch is left to disturb the next.
    pub(crate) async fn stop(&mut self, launched: Launched) -> Stopped {
        let began = Instant::now();
        let transcript = launched.connection.close(self.shutdown).await;
        let mut stopped = Stopped {
            exit_after: transcript.ending.as_ref().and_then(|ending| ending.exit_after),
            stderr: transcript.stderr,
        };
        let signalled = Instant::now();
        if let Some((obeyed, output)) = self.dialer.stop(self.shutdown.term_grace).await {
            stopped = Stopped { exit_after: obeyed.then(|| signalled.elapsed()), stderr: output };
        }
        if stopped.exit_after.is_none() {
            if began.elapsed() >= self.shutdown.eof_grace + self.shutdown.term_grace
                || self.dialer.endpoint.url.is_some()
            {
                self.shutdown.term_grace = Duration::ZERO;
            }
            self.shutdown.eof_grace = Duration::ZERO;
        }
        tree::sweep();
        self.dialer.surroundings.trace.flush();
        stopped
    }
}

pub(crate) fn summarise(samples: &[Duration]) -> Option<ColdStart> {
    let samples_ms: Vec<f64> = samples.iter().copied().map(text::to_ms).collect();
    let (sorted, median_ms) = (stats::sorted(&samples_ms), stats::median(&samples_ms)?);
    let interval = stats::median_interval(&samples_ms);
    Some(ColdStart {
        median_ms: super::round_ms(median_ms),
        min_ms: sorted.first().copied(),
        max_ms: sorted.last().copied(),
        noisy: interval.is_some_and(|interval| interval.high - interval.low > NOISY * median_ms),
        interval: interval.map(|it| Interval {
            low_ms: it.low,
            high_ms: it.high,
            confidence: (it.confidence * 1e3).round() / 1e3,
        }),
        samples_ms,
        ..ColdStart::default()
    })
}
