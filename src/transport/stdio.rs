//! Newline-delimited messages over a child's stdin and stdout.

use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStdout;
use tokio::time::{sleep, timeout};

use super::framing::{self, Lines};
use super::process::Process;
use super::trace::Trace;
use super::{Failure, Incoming};
use crate::pattern;

/// How long output may trail an exit, or an exit the end of output.
const SETTLE: Duration = Duration::from_millis(250);
/// How long a server that seems to use another framing has to show otherwise.
const FRAMING_GRACE: Duration = Duration::from_secs(2);

pub struct StdioLink {
    pub process: Process,
    stdout: Option<ChildStdout>,
    lines: Lines,
    chunk: Vec<u8>,
    arrived: Instant,
    has_spoken: bool,
    other_framing: Option<&'static str>,
    trace: Trace,
}

impl StdioLink {
    pub fn new(mut process: Process, trace: Trace) -> Self {
        Self {
            stdout: process.stdout.take(),
            arrived: process.started,
            process,
            lines: Lines::default(),
            chunk: Vec::with_capacity(64 * 1024),
            has_spoken: false,
            other_framing: None,
            trace,
        }
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Never fails on a closed pipe: reading tells what became of the server, and its last words.
    pub async fn send(&mut self, text: &str) -> Result<(), Failure> {
        self.trace.record("sent", text.as_bytes());
        if let Some(stdin) = &mut self.process.stdin {
            let _ = stdin.write_all(format!("{text}\n").as_bytes()).await;
        }
        Ok(())
    }

    pub async fn next(&mut self) -> Result<(Incoming, Instant), Failure> {
        loop {
            if let Some(line) = self.lines.pop()? {
                self.trace.record("received", line);
                let incoming = framing::classify(line);
                self.lines.release();
                let incoming = incoming?;
                self.watch_framing(&incoming);
                return Ok((incoming, self.arrived));
            }
            if self.stdout.is_none() {
                let exit = timeout(4 * SETTLE, self.process.exited()).await;
                return Err(exit.unwrap_or(Failure::Exited("closed its stdout".into())));
            }
            self.read().await?;
        }
    }

    /// Ends the line that is in progress, so that `next` gives it.
    pub fn finish_line(&mut self) {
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
                return Err(Failure::Framing(suspicion.unwrap_or_default()));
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
                    self.other_framing = Some("Content-Length headers");
                } else if pattern!(r#"^[ \t]*"jsonrpc" ?:"#).is_match(&stray.text) {
                    self.other_framing = Some("JSON spread over several lines");
                }
            }
            _ => self.has_spoken = true,
        }
    }

    fn suspected_framing(&self) -> Option<&'static str> {
        let waiting = self.lines.unfinished();
        let unended = waiting.starts_with(b"{\"jsonrpc\"") && waiting.ends_with(b"}");
        self.other_framing
            .or(unended.then_some("no newline after a message"))
            .filter(|_| !self.has_spoken)
    }
}
