//! The moment at which `--max-time` ends the run. It holds for the whole process.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::limits::Limit;

/// How long after the deadline what has been recorded may still be weighed and judged.
const TIME_TO_CONCLUDE: Duration = Duration::from_secs(1);

static DEADLINE: OnceLock<Instant> = OnceLock::new();

/// Ends the run `span` from now.
pub(crate) fn start(span: Option<Duration>) {
    if let Some(deadline) = span.and_then(|span| Instant::now().checked_add(span)) {
        DEADLINE.get_or_init(|| deadline);
    }
}

/// Once the deadline has passed, nothing is sent or launched.
pub(crate) fn has_passed() -> bool {
    DEADLINE.get().is_some_and(|deadline| Instant::now() >= *deadline)
}

/// `Err` once mcpbench must stop its own work too.
pub(crate) fn check_own_work() -> Result<(), Limit> {
    let is_over = DEADLINE.get().is_some_and(|deadline| deadline.elapsed() > TIME_TO_CONCLUDE);
    if is_over { Err(Limit::Time) } else { Ok(()) }
}

/// `span`, or the time that is left if that is less.
pub(crate) fn clamp(span: Duration) -> Duration {
    DEADLINE.get().map_or(span, |it| span.min(it.saturating_duration_since(Instant::now())))
}

/// Like [`clamp`], for mcpbench's own work.
pub(crate) fn clamp_own_work(span: Duration) -> Duration {
    let left = |it: &Instant| (*it + TIME_TO_CONCLUDE).saturating_duration_since(Instant::now());
    DEADLINE.get().map_or(span, |it| span.min(left(it)))
}

/// Drops `work` at the deadline.
pub(crate) async fn limit<T>(work: impl Future<Output = T>) -> Result<T, Limit> {
    limit_after(Duration::ZERO, work).await
}

/// Runs work that watches the deadline itself, and drops it only if it lasts `grace` longer.
pub(crate) async fn limit_after<T>(
    grace: Duration,
    work: impl Future<Output = T>,
) -> Result<T, Limit> {
    let Some(deadline) = DEADLINE.get().map(|it| *it + grace) else { return Ok(work.await) };
    if Instant::now() >= deadline {
        return Err(Limit::Time);
    }
    tokio::time::timeout_at(deadline.into(), work).await.map_err(|_| Limit::Time)
}

/// Sleeps for half a percent of the time gone by, which bounds what polling adds to a cold start.
pub(crate) async fn pause_between_polls(started: Instant) {
    let pause = (started.elapsed() / 200).max(Duration::from_micros(50));
    // tokio's timers cannot wait less than a millisecond.
    let _ = tokio::task::spawn_blocking(move || std::thread::sleep(pause)).await;
}
