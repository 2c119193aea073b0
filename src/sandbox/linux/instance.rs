//! mcpbench's side of one sandbox, which holds one launch.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{getgid, getuid};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::channel::{AsyncChannel, Channel, Message, Received, exactly, out_of_turn};
use super::relay::{self, Entrance};
use super::{Layer, MOUNTS_STAGE, last_number, stand_in};
use crate::sandbox::{Ports, Program, Sandbox, SandboxError, Sockets, Started, Watch};

/// It takes milliseconds, unless a file system hangs.
const SET_UP: Duration = Duration::from_secs(60);
const TEAR_DOWN: Duration = Duration::from_secs(5);

pub(crate) struct Instance {
    bubblewrap: Child,
    channel: AsyncChannel,
    watch: Watch,
    sockets: Sockets,
    /// A relay takes this over when the server is started.
    entrance: Option<Entrance>,
    relays: JoinSet<()>,
    status: Option<ExitStatus>,
}

impl Instance {
    pub(crate) async fn set_up(sandbox: &Sandbox, ports: &Ports) -> Result<Self, SandboxError> {
        let (channel, theirs) = Channel::pair()?;
        let channel = channel.into_async()?;
        let (view, bubblewrap) = (sandbox.view.clone(), sandbox.bubblewrap.clone());
        let (user, group) = (getuid().as_raw(), getgid().as_raw());
        let (stand_in, authority) = (ports.stand_in.clone(), ports.authority.clone());
        channel
            .send(&Message::Mount { view, bubblewrap, user, group, stand_in, authority }, &[])?;
        let mut bubblewrap = spawn_first_stage(sandbox, theirs)?;

        let stages = async {
            let (Message::Mounted { overlays }, passed) = channel.receive().await? else {
                return Err(out_of_turn());
            };
            channel.send(&Message::Listen(ports.provided.clone()), &[])?;
            let mut mounted = passed.into_iter();
            let folder = mounted.next().ok_or_else(out_of_turn)?;
            let for_stand_in = stand_in::sockets(mounted, ports.authority.is_some());
            let (Message::Ready, passed) = channel.receive().await? else {
                return Err(out_of_turn());
            };
            Ok((Layer::new(folder, overlays, &sandbox.view.caches), for_stand_in, passed))
        };
        let outcome = timeout(SET_UP, stages).await.unwrap_or_else(|late| Err(late.into()));
        let (layer, for_stand_in, passed) = match outcome {
            Ok(done) => done,
            Err(error) => return Err(explain(error, &mut bubblewrap).await),
        };

        let mut passed = passed.into_iter();
        let sockets = Channel::from(passed.next().ok_or_else(out_of_turn)?).into_async()?;
        let mut relays = JoinSet::new();
        for (listener, address) in passed.zip(&ports.provided) {
            relays.spawn(relay::outwards(listener, *address)?);
        }
        let entrance = Entrance { sockets: sockets.into(), served: ports.served.clone() };
        Ok(Self {
            bubblewrap,
            channel,
            watch: Watch::new(layer, sandbox),
            sockets: for_stand_in,
            entrance: Some(entrance).filter(|it| !it.served.is_empty()),
            relays,
            status: None,
        })
    }

    pub(crate) async fn start(&mut self, program: Program) -> io::Result<Started> {
        let ((their_stdin, stdin), (stdout, their_stdout)) = (io::pipe()?, io::pipe()?);
        let (stderr, their_stderr) = io::pipe()?;
        let pipes = [their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd()];
        let at = Instant::now();
        self.channel.send(&Message::Start(program), &pipes)?;
        let [pidfd] = match self.channel.receive().await? {
            (Message::Started, passed) => exactly(passed)?,
            (Message::NotStarted(cause), _) => return Err(io::Error::other(cause)),
            _ => return Err(out_of_turn()),
        };
        // A server that has already exited has no id.
        let pid = last_number(&format!("/proc/self/fdinfo/{}", pidfd.as_raw_fd()), "Pid:");
        let pid = pid.or(self.bubblewrap.id()).ok_or_else(out_of_turn)?;
        if let Some(entrance) = self.entrance.take() {
            self.relays.spawn(relay::inwards(entrance));
        }
        Ok(Started {
            pid,
            at,
            watch: Some(self.watch.clone()),
            sockets: std::mem::take(&mut self.sockets),
            stdin: Some(ChildStdin::from_std(OwnedFd::from(stdin).into())?),
            stdout: Some(ChildStdout::from_std(OwnedFd::from(stdout).into())?),
            stderr: Some(ChildStderr::from_std(OwnedFd::from(stderr).into())?),
        })
    }

    /// Waits for the server itself. `None` if it went down with the sandbox. Safe to cancel.
    pub(crate) async fn exited(&mut self) -> Option<ExitStatus> {
        if self.status.is_none() {
            self.status = status_in(self.channel.receive().await);
        }
        self.status
    }

    pub(crate) fn status(&mut self) -> Option<ExitStatus> {
        self.status = self.status.or_else(|| status_in(self.channel.try_receive()));
        self.status
    }

    /// Sends SIGTERM to the server's process group.
    pub(crate) fn terminate(&self) {
        let _ = self.channel.send(&Message::Terminate, &[]);
    }

    /// Kills all that runs in the sandbox, and waits until it is gone.
    pub(crate) async fn end(&mut self) {
        self.channel.hang_up();
        self.relays.shutdown().await;
        let _ = timeout(TEAR_DOWN, self.bubblewrap.wait()).await;
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.watch.catch_up();
    }
}

fn status_in(received: io::Result<Received>) -> Option<ExitStatus> {
    match received {
        Ok((Message::Exited(status), _)) => Some(ExitStatus::from_raw(status)),
        _ => None,
    }
}

/// Its capabilities are those of a new user namespace, and count for nothing outside it.
fn spawn_first_stage(sandbox: &Sandbox, channel: OwnedFd) -> io::Result<Child> {
    let mut command = Command::new(&sandbox.bubblewrap);
    command.args(["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]);
    command.args(["--unshare-net", "--die-with-parent", "--chdir", "/"]);
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc"]);
    command.arg(std::env::current_exe()?).arg(MOUNTS_STAGE).env_clear();
    command.stdin(channel).stdout(Stdio::null()).stderr(Stdio::piped());
    command.process_group(0).kill_on_drop(true).spawn()
}

/// A stage that fails says why on stderr.
async fn explain(error: io::Error, bubblewrap: &mut Child) -> SandboxError {
    let mut printed = String::new();
    if let Some(stderr) = bubblewrap.stderr.take() {
        let _ = timeout(TEAR_DOWN, stderr.take(2_000).read_to_string(&mut printed)).await;
    }
    match printed.trim().trim_end_matches('.') {
        "" => SandboxError::Refused(format!("bwrap gave no reason ({error})")),
        printed => SandboxError::Refused(printed.into()),
    }
}
