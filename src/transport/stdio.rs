//! Newline-delimited messages over a child's stdin and stdout.

use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Link;
use super::framing::{Incoming, Lines, Parser};
use super::process::Process;
use super::trace::{Direction, Trace};
use crate::pattern;
use crate::record::{Exit, Failure, Framing, Spelling};

/// How long output may trail an exit, or an exit the end of output.
const SETTLE: Duration = Duration::from_millis(250);
/// How long a server that seems to use another framing has to show otherwise.
const FRAMING_GRACE: Duration = Duration::from_secs(2);

/// How many messages may wait for a server that is slow to read.
const QUEUED: usize = 32;

pub(crate) fn link(mut process: Process, trace: Trace) -> Link {
    let (lines, queue) = mpsc::channel(QUEUED);
    let closed = CancellationToken::new();
    if let Some(pipe) = process.stdin.take() {
        let closed = closed.clone();
        // What is queued is written first, unless the pipe is full.
        tokio::spawn(async move {
            tokio::select! { biased; _ = write(pipe, queue) => {}, () = closed.cancelled() => {} }
        });
    }
    let stdin = Stdin { lines, closed, trace: trace.clone() };
    let stdout = Stdout {
        stdout: process.stdout.take(),
        arrived: process.started,
        process,
        lines: Lines::default(),
        chunk: Vec::with_capacity(64 * 1024),
        has_spoken: false,
        other_framing: None,
        trace,
    };
    Link::Stdio(stdin, Box::new(stdout))
}

/// A task writes, so that neither pipe can block the other and no message is left half sent.
pub struct Stdin {
    lines: mpsc::Sender<(String, Spelling)>,
    closed: CancellationToken,
    pub trace: Trace,
}

impl Stdin {
    /// Never fails on a closed pipe: reading tells what became of the server, and its last words.
    pub async fn send(&self, text: &str, spelling: Spelling) {
        self.trace.record(Direction::Sent, text.as_bytes());
        let _ = self.lines.send(([text, "\n"].concat(), spelling)).await;
    }

    pub fn close(&self) {
        self.closed.cancel();
    }
}

async fn write(
    mut pipe: ChildStdin,
    mut queue: mpsc::Receiver<(String, Spelling)>,
) -> std::io::Result<()> {
    let mut lines = Vec::new();
    while queue.recv_many(&mut lines, QUEUED).await > 0 {
        let mut bytes = Vec::new();
        for (line, spelling) in lines.drain(..) {
            let split = spelling.split_point(line.as_bytes()).map(|at| bytes.len() + at);
            bytes.extend_from_slice(line.as_bytes());
            if let Some(at) = split {
                pipe.write_all(bytes.drain(..at).as_slice()).await?;
                sleep(Spelling::PAUSE).await;
            }
        }
        pipe.write_all(&bytes).await?;
    }
    Ok(())
}

pub struct Stdout {
    pub process: Process,
    stdout: Option<ChildStdout>,
    lines: Lines,
    chunk: Vec<u8>,
    arrived: Instant,
    has_spoken: bool,
    other_framing: Option<Framing>,
    pub trace: Trace,
}

impl Stdout {
    /// The next line, and when its last byte arrived. Safe to cancel.
    pub async fn next(&mut self, parse: Parser) -> Result<(Incoming, Instant), Failure> {
        loop {
            if let Some(line) = self.lines.pop()? {
                self.trace.record(Direction::Received, line);
                let incoming = parse(line);
                self.lines.release();
                let incoming = incoming?;
                self.watch_framing(&incoming);
                return Ok((incoming, self.arrived));
            }
            if self.stdout.is_none() {
                let exit = timeout(4 * SETTLE, self.process.exited()).await;
                return Err(Failure::Exited(exit.unwrap_or(Exit::ClosedStdout)));
            }
            self.read().await?;
        }
    }

    /// Ends the line that is in progress, so that `next` gives it.
    fn finish_line(&mut self) {
        if !self.lines.unfinished().is_empty() {
            let _ = self.lines.push(b"\n");
        }
    }

    async fn read(&mut self) -> Result<(), Failure> {
        let suspicion = self.suspected_framing();
        let Some(stdout) = &mut self.stdout else { return Ok(()) };
        self.chunk.clear();
        // A descendant can keep the pipe open after the server itself has gone.
        let gone = async {
            self.process.exited().await;
            sleep(SETTLE).await;
        };
        let read = tokio::select! {
            biased;
            read = stdout.read_buf(&mut self.chunk) => read.unwrap_or(0),
            () = gone => 0,
            () = sleep(FRAMING_GRACE), if suspicion.is_some() => {
                return Err(Failure::Framing(suspicion.unwrap_or(Framing::NoNewline)));
            }
        };
        self.arrived = Instant::now();
        if read == 0 {
            self.stdout = None;
            self.finish_line();
        }
        Ok(self.lines.push(&self.chunk)?)
    }

    fn watch_framing(&mut self, incoming: &Incoming) {
        match incoming {
            Incoming::Stray(stray, None) if !self.has_spoken => {
                if pattern!("(?i-u)^content-length:").is_match(&stray.text) {
                    self.other_framing = Some(Framing::ContentLength);
                } else if pattern!(r#"^[ \t]*"jsonrpc" ?:"#).is_match(&stray.text) {
                    self.other_framing = Some(Framing::SeveralLines);
                }
            }
            _ => self.has_spoken = true,
        }
    }

    fn suspected_framing(&self) -> Option<Framing> {
        let waiting = self.lines.unfinished();
        let unended = waiting.starts_with(b"{\"jsonrpc\"") && waiting.ends_with(b"}");
        self.other_framing.or(unended.then_some(Framing::NoNewline)).filter(|_| !self.has_spoken)
    }
}
