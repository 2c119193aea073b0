//! After a launched server has exited: one more launch that is sent only the opening, to see
//! whether it exits by itself.

use std::time::{Duration, Instant};

use crate::caller::Caller;
use crate::client::Profile;
use crate::protocol::Transport;
use crate::record::auth::Rung;
use crate::record::{Crash, Occasion, Record, Transcript};

const LONGEST_WAIT: Duration = Duration::from_secs(15);
const MARGIN: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(25);

pub(super) async fn run(caller: Caller<'_>, _: &[Rung], record: &mut Record) {
    let lifetimes =
        record.transcripts.iter().filter_map(|it| Some((lifetime(record, it)?, it.revision)));
    let Some((lifetime, revision)) = lifetimes.min() else { return };
    caller.stop_server().await;
    let started = Instant::now();
    let Ok(mut session) = caller.dial(Profile::default(), revision).await else { return };
    _ = session.open(None).await;
    let span = (lifetime.mul_f64(1.25) + MARGIN).min(LONGEST_WAIT);
    let exit = loop {
        match session.exit().await {
            None if started.elapsed() < span => tokio::time::sleep(POLL).await,
            exit => break exit,
        }
    };
    let occasion = Occasion::Idle(started.elapsed());
    let stderr = session.finish().await.transcripts.pop().map(|it| it.stderr);
    let stderr = caller.stop_server().await.or(stderr).unwrap_or_default();
    record.crashes.extend(exit.map(|how| Crash { occasion, how, stderr }));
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
