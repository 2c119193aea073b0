//! Starts a command, as it is or in its sandbox, and signals and waits for it in the same way.

use std::process::{ExitStatus, Stdio};
use std::time::Instant;

use process_wrap::tokio::{ChildWrapper, CommandWrap};

use super::{Command, Placeholders, platform, tree};
use crate::record::LaunchError;
use crate::sandbox::{Instance, Ports, Program, Sandbox, Started};

pub(super) enum Child {
    Plain(Box<dyn ChildWrapper>),
    Confined(Box<Instance>),
}

impl Child {
    pub(crate) async fn start(
        command: &Command,
        placeholders: &Placeholders,
        ports: &Ports,
    ) -> Result<(Self, Started), LaunchError> {
        let path = command.locate()?;
        let arguments = command.words.iter().skip(1).map(|word| placeholders.expand(word));
        let not_started = |error: std::io::Error| LaunchError::Spawn {
            program: command.program().into(),
            cause: error.to_string(),
        };
        let Some(sandbox) = &command.sandbox else {
            let mut prepared = tokio::process::Command::new(path);
            prepared.args(arguments);
            return Self::spawn(prepared, command, placeholders).map_err(not_started);
        };
        let environment = command.environment(placeholders).into_iter().collect();
        let program = Program { path, arguments: arguments.collect(), environment };
        let mut instance = set_up(sandbox, placeholders, ports).await?;
        let started = instance.start(program).await.map_err(not_started)?;
        Ok((Self::Confined(instance.into()), started))
    }

    fn spawn(
        mut prepared: tokio::process::Command,
        command: &Command,
        placeholders: &Placeholders,
    ) -> std::io::Result<(Self, Started)> {
        // An environment that is merely inherited need not be copied within the timed span.
        if command.clean_env || !command.env.is_empty() || !command.withheld.is_empty() {
            prepared.env_clear().envs(command.environment(placeholders));
        }
        if let Some(cwd) = &command.cwd {
            prepared.current_dir(cwd);
        }
        prepared.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(target_os = "linux")]
        if command.is_relayed {
            use rustix::process::{Signal, set_parent_process_death_signal};
            // SAFETY: it makes one system call, and takes no lock.
            unsafe {
                prepared.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?))
            };
        }
        let mut wrapped = CommandWrap::from(prepared);
        // A host that kills mcpbench's process group means to kill the server's processes.
        if !(command.is_relayed && cfg!(unix)) {
            platform::put_in_a_group(&mut wrapped);
        }

        let _spawning = tree::spawn_lock();
        let at = Instant::now();
        let mut child = wrapped.spawn()?;
        let (stdin, stdout, stderr) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let pid = child.id().unwrap_or_default();
        let (watch, sockets) = Default::default();
        Ok((Self::Plain(child), Started { pid, at, watch, sockets, stdin, stdout, stderr }))
    }

    /// Waits for the launched process itself, not for its descendants. Safe to cancel.
    pub(crate) async fn wait(&mut self) -> Option<ExitStatus> {
        match self {
            Self::Plain(child) => child.inner_mut().wait().await.ok(),
            Self::Confined(instance) => instance.exited().await,
        }
    }

    pub(crate) fn status(&mut self) -> Option<ExitStatus> {
        match self {
            Self::Plain(child) => child.inner_mut().try_wait().ok()?,
            Self::Confined(instance) => instance.status(),
        }
    }

    /// There is no id once the process has been waited for, or in a sandbox, which leaves no helper behind.
    pub(crate) fn id(&self) -> Option<u32> {
        match self {
            Self::Plain(child) => child.id(),
            Self::Confined(_) => None,
        }
    }

    /// Tells whether it is worth waiting for an exit.
    pub(crate) fn ask_to_stop(&self) -> bool {
        match self {
            Self::Plain(child) => platform::ask_to_stop(&**child),
            Self::Confined(instance) => {
                instance.terminate();
                true
            }
        }
    }

    /// A sandbox and Windows know only the request to stop.
    pub(crate) fn signal(&self, number: i32) {
        #[cfg(unix)]
        if let Self::Plain(child) = self {
            return drop(child.signal(number));
        }
        let _ = (number, self.ask_to_stop());
    }

    pub(crate) async fn kill(&mut self) {
        match self {
            Self::Plain(child) => _ = child.start_kill(),
            Self::Confined(instance) => instance.end().await,
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Self::Plain(child) = self {
            let _ = child.start_kill();
        }
    }
}

async fn set_up(
    sandbox: &Sandbox,
    placeholders: &Placeholders,
    ports: &Ports,
) -> Result<Instance, LaunchError> {
    let with_scratch = placeholders.get("scratch").map(|it| sandbox.with_empty(it.as_ref()));
    let instance = Instance::set_up(with_scratch.as_ref().unwrap_or(sandbox), ports).await;
    instance.map_err(|error| LaunchError::Sandbox(error.to_string()))
}
