//! After a launched server has exited: one more launch that is sent only the opening, to see
//! whether it exits by itself.

use std::time::{Duration, Instant};

use super::{Context, Run, Scenario};
use crate::client::{Connection, Shutdown};
use crate::protocol::Transport;
use crate::record::{Crash, Occasion, ProbeSet, Record, Transcript};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Idle,
    run: Run::Last(|context, record| Box::pin(run(context, record))),
    ..Scenario::HARMLESS
};

const LONGEST_WAIT: Duration = Duration::from_secs(15);
const MARGIN: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(25);

async fn run(context: &Context<'_>, record: &mut Record) {
    let lifetimes =
        record.transcripts.iter().filter_map(|it| Some((lifetime(record, it)?, it.revision)));
    let Some((lifetime, revision)) = lifetimes.min() else { return };
    context.dialer.stop(Duration::ZERO).await;
    let started = Instant::now();
    let Ok(connection) = Connection::dial(context.dialer, revision).await else { return };
    let _ = connection.open().await;
    let span = (lifetime.mul_f64(1.25) + MARGIN).min(LONGEST_WAIT);
    let exit = loop {
        match connection.exit().await {
            None if started.elapsed() < span => tokio::time::sleep(POLL).await,
            exit => break exit,
        }
    };
    let occasion = Occasion::Idle(started.elapsed());
    let stderr = connection.close(Shutdown::PROMPT).await.stderr;
    let stderr = context.dialer.stop(Duration::ZERO).await.map_or(stderr, |(_, output)| output);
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
