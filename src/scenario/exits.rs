//! Watches how a launched server ends.

use std::time::{Duration, Instant};

use crate::caller::{Caller, Session};
use crate::client::{Profile, Shutdown};
use crate::protocol::Transport;
use crate::record::auth::Rung;
use crate::record::{Crash, Exit, Occasion, Record, Transcript};

const LONGEST_WAIT: Duration = Duration::from_secs(15);
const MARGIN: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(25);

/// Gives a stdio server the time to exit when its stdin closes, and looks for what it leaves.
pub(super) async fn at_end_of_input(session: &mut Session<'_>) {
    session.shutdown = Shutdown::JUDGED;
}

/// If a launched server has exited, launches it once more and sends only the opening. That shows
/// whether it exits by itself.
pub(super) async fn when_idle(caller: Caller<'_>, _: &[Rung], record: &mut Record) {
    let lifetimes =
        record.transcripts.iter().filter_map(|it| Some((lifetime(record, it)?, it.revision)));
    let Some((lifetime, revision)) = lifetimes.min() else { return };
    caller.stop_server().await;
    let started = Instant::now();
    let Ok(mut session) = caller.dial(Profile::default(), revision).await else { return };
    _ = session.open(None).await;
    let span = (lifetime.mul_f64(1.25) + MARGIN).min(LONGEST_WAIT);
    let exit = within(&session, span.saturating_sub(started.elapsed())).await;
    let occasion = Occasion::Idle(started.elapsed());
    let stderr = session.finish_for_stderr().await;
    let stderr = caller.stop_server().await.unwrap_or(stderr);
    record.crashes.extend(exit.map(|how| Crash { occasion, how, stderr }));
}

/// Waits for `span`, unless the launched server exits sooner.
pub(super) async fn within(session: &Session<'_>, span: Duration) -> Option<Exit> {
    let started = Instant::now();
    loop {
        match session.exit().await {
            None if started.elapsed() < span => tokio::time::sleep(POLL).await,
            exit => return exit,
        }
    }
}

/// How long the server had run, if it exited in this conversation without being provoked.
fn lifetime(record: &Record, transcript: &Transcript) -> Option<Duration> {
    let last = transcript.exchanges.iter().find(|x| x.has_exited() && !x.provoked)?;
    let first_frame = |it: &Transcript| Some(it.frames.first()?.at);
    let started = match record.transport {
        Transport::Stdio => first_frame(transcript)?,
        _ => record.transcripts.iter().filter_map(first_frame).min()?,
    };
    let ended = transcript.frames.iter().rfind(|frame| frame.exchange == last.index)?.at;
    transcript.established.then(|| ended - started)
}
