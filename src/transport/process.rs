//! A launched server: a process group that dies with its guard.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::child::Child;
use super::{Command, Placeholders, ServerLog, tree};
use crate::backend::StandIn;
use crate::deadline;
use crate::limits::STDERR_BYTES;
use crate::record::{Exit, LaunchError};
use crate::sandbox::{Ports, Sockets, Started, Watch};

pub struct Process {
    child: Child,
    pub pid: u32,
    /// The time just before the spawn.
    pub started: Instant,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    /// It is there only for a relayed command. Any other's stderr goes into `log`.
    pub stderr_pipe: Option<ChildStderr>,
    pub log: ServerLog,
    /// What it writes, if it is in a sandbox.
    pub watch: Option<Watch>,
    /// What takes its own HTTP requests.
    pub stand_in: Option<StandIn>,
    pub(super) sockets: Sockets,
    /// They are removed once the process has been killed.
    pub(super) folders: Vec<super::scratch::Folder>,
    drains: Vec<AbortOnDropHandle<()>>,
}

impl Process {
    pub async fn spawn(
        command: &Command,
        placeholders: &Placeholders,
        ports: &Ports,
    ) -> Result<Self, LaunchError> {
        let (child, started) = Child::start(command, placeholders, ports).await?;
        let Started { pid, at: started, watch, sockets, stdin, stdout, stderr } = started;
        let (log, stand_in, folders, drains) = Default::default();
        let (stderr_pipe, stderr) =
            if command.is_relayed { (stderr, None) } else { (None, stderr) };
        let mut process = Self {
            child,
            pid,
            started,
            stdin,
            stdout,
            stderr_pipe,
            log,
            watch,
            stand_in,
            sockets,
            folders,
            drains,
        };
        process.drain(stderr);
        Ok(process)
    }

    /// Treats stdout like stderr, for a server that sends no messages there.
    pub fn drain_stdout(&mut self) {
        let stdout = self.stdout.take();
        self.drain(stdout);
    }

    fn drain(&mut self, pipe: Option<impl AsyncRead + Send + Unpin + 'static>) {
        let (Some(mut pipe), log) = (pipe, self.log.clone()) else { return };
        self.drains.push(AbortOnDropHandle::new(tokio::spawn(async move {
            let mut chunk = Vec::with_capacity(STDERR_BYTES);
            while let Ok(1..) = pipe.read_buf(&mut chunk).await {
                log.append(&chunk);
                chunk.clear();
            }
        })));
    }

    /// Waits for the launched process itself, not for its descendants. Safe to cancel.
    pub async fn exited(&mut self) -> Exit {
        self.wait().await.into()
    }

    /// Like [`Self::exited`], with the system's own status.
    pub async fn wait(&mut self) -> Option<ExitStatus> {
        self.child.wait().await
    }

    pub fn pass_on(&self, signal: i32) {
        self.child.signal(signal);
    }

    /// Whether the launched process has exited with status 0.
    pub fn succeeded(&mut self) -> bool {
        self.child.status().is_some_and(|status| status.success())
    }

    /// Sends SIGTERM, and SIGKILL after `grace`. Tells whether the first was enough.
    pub async fn stop(&mut self, grace: Duration) -> bool {
        let _helpers = tree::Helpers::of(self.child.id());
        self.stdin = None;
        let obeyed = self.child.ask_to_stop()
            && timeout(deadline::clamp(grace), self.exited()).await.is_ok();
        self.child.kill().await;
        let _ = timeout(Duration::from_secs(5), self.exited()).await;
        obeyed
    }

    /// The end of stderr. Call it once the process has stopped.
    pub async fn stderr(&mut self) -> String {
        for drain in self.drains.drain(..) {
            // A detached descendant may hold the pipe open for ever.
            let _ = timeout(Duration::from_millis(100), drain).await;
        }
        self.log.since(0)
    }
}
