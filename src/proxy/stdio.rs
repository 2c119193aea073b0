//! Passes a host's pipes on to a launched server. Each pipe has a thread, which waits only for the
//! side that it writes to.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use futures::{Stream, StreamExt};

use crate::limits::Limit;
use crate::transport::framing::Lines;
use crate::transport::process::Process;
use crate::transport::trace::{Direction, Observation, SessionTrace};

/// How long output is waited for after the exit. A descendant may hold the pipe open for ever.
const SETTLE_MS: usize = 250;

/// The same pipe as a file whose reads and writes block.
macro_rules! blocking {
    ($pipe:expr) => {{
        #[cfg(unix)]
        let pipe = $pipe.into_owned_fd();
        #[cfg(windows)]
        let pipe = $pipe.into_owned_handle();
        pipe.map(File::from)
    }};
}

struct Pump {
    thread: JoinHandle<()>,
    is_writing: Arc<AtomicBool>,
}

/// Records the whole lines among the bytes of one pipe.
struct LineTap {
    direction: Direction,
    trace: SessionTrace,
    lines: Lines,
    /// Whether the rest of a line that was too long is still coming.
    is_skipping: bool,
}

/// Relays until the server has exited and its output has been passed on. `to_host` is dropped at
/// the end of the server's stdout.
pub(crate) async fn relay(
    process: &mut Process,
    from_host: impl Read + Send + 'static,
    to_host: impl Write + Send + 'static,
    trace: &SessionTrace,
    mut signals: impl Stream<Item = i32> + Unpin,
) -> io::Result<Option<ExitStatus>> {
    let mut outputs = Vec::new();
    if let Some(pipe) = process.stdin.take() {
        Pump::start(from_host, blocking!(pipe)?, Direction::Sent, trace);
    }
    if let Some(pipe) = process.stdout.take() {
        outputs.push(Pump::start(blocking!(pipe)?, to_host, Direction::Received, trace));
    }
    if let Some(pipe) = process.stderr_pipe.take() {
        outputs.push(Pump::start(blocking!(pipe)?, io::stderr(), Direction::Stderr, trace));
    }
    let status = loop {
        tokio::select! {
            biased;
            Some(signal) = signals.next() => {
                trace.note(&Observation::HostLeft);
                process.pass_on(signal);
            }
            status = process.wait() => break status,
        }
    };
    let mut waited_ms = 0;
    while waited_ms < SETTLE_MS && outputs.iter().any(|it| !it.thread.is_finished()) {
        // The time that a host takes to read does not count, unless it wants the end.
        waited_ms += usize::from(!outputs.iter().any(|it| it.is_writing.load(Relaxed)));
        tokio::select! {
            Some(_) = signals.next() => break,
            () = tokio::time::sleep(Duration::from_millis(1)) => {}
        }
    }
    super::note_exit(trace, status);
    Ok(status)
}

impl Pump {
    fn start(
        mut from: impl Read + Send + 'static,
        mut to: impl Write + Send + 'static,
        direction: Direction,
        trace: &SessionTrace,
    ) -> Self {
        let (lines, is_skipping) = Default::default();
        let mut tap = LineTap { direction, trace: trace.clone(), lines, is_skipping };
        let is_writing = Arc::new(AtomicBool::new(false));
        let flag = is_writing.clone();
        let thread = std::thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            let has_host_left = loop {
                let chunk = match from.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => break direction == Direction::Sent,
                    Ok(length) => &buffer[..length],
                };
                flag.store(true, Relaxed);
                // This comes first, so that no reply gets into the trace ahead of its request.
                tap.take(chunk);
                let written = to.write_all(chunk).and_then(|()| to.flush());
                flag.store(false, Relaxed);
                if written.is_err() {
                    break direction != Direction::Sent;
                }
            };
            if !tap.lines.unfinished().is_empty() && !has_host_left {
                tap.take(b"\n");
            }
            if has_host_left {
                tap.trace.note(&Observation::HostLeft);
            }
            drop((from, to));
        });
        Self { thread, is_writing }
    }
}

impl LineTap {
    fn take(&mut self, chunk: &[u8]) {
        let mut log = Vec::new();
        for part in chunk.split_inclusive(|byte| *byte == b'\n') {
            let ends_line = part.ends_with(b"\n");
            if self.is_skipping {
                self.is_skipping = !ends_line;
                continue;
            }
            match self.lines.push(part).and_then(|()| self.lines.pop()) {
                Ok(Some(line)) if self.direction == Direction::Stderr => {
                    log.extend(line.iter().chain(b"\n"));
                }
                Ok(Some(line)) => self.trace.record(self.direction, line),
                Ok(None) => {}
                Err(limit) => {
                    (self.lines, self.is_skipping) = (Lines::default(), !ends_line);
                    self.note_loss(limit);
                }
            }
            self.lines.release();
        }
        // Lines of a log stay together, so that a secret of several lines is recognised.
        if !log.is_empty() {
            self.trace.record(Direction::Stderr, &log);
        }
    }

    fn note_loss(&self, limit: Limit) {
        match self.direction {
            Direction::Sent => self.trace.stop(&format!("from the host, {limit}")),
            Direction::Received => self.trace.note(&Observation::Failed(limit.into())),
            _ => {}
        }
    }
}
