//! The interpreter's own start-up time: an empty program, from spawn to exit.

use std::time::Duration;

use super::{Runtime, Server};
use crate::measure::NotMeasured;
use crate::pattern;
use crate::sandbox::Ports;
use crate::transport::process::Process;
use crate::transport::{Command, Placeholders, tree};

pub(crate) struct Floor {
    /// The name and version, such as "node 22.1.0".
    pub runtime: String,
    pub samples: Vec<Duration>,
    empty_program: Command,
    timeout: Duration,
}

impl Floor {
    pub(crate) async fn new(server: &Server, timeout: Duration) -> Result<Self, NotMeasured> {
        let runtime = server.runtime()?;
        let with = |arguments: &[&str]| {
            let words = [server.command.program()].into_iter().chain(arguments.iter().copied());
            Command { words: words.map(Into::into).collect(), ..server.command.clone() }
        };
        let (_, output) = run(&with(&["--version"]), timeout).await?;
        let version = pattern!(r"[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}").find(&output);
        let name = runtime.name();
        Ok(Self {
            runtime: version.map_or_else(|| name.into(), |it| format!("{name} {}", it.as_str())),
            samples: Vec::new(),
            empty_program: with(if runtime == Runtime::Node { &["-e", ";"] } else { &["-c", ""] }),
            timeout,
        })
    }

    pub(crate) async fn sample(&mut self) -> Result<(), NotMeasured> {
        self.samples.push(run(&self.empty_program, self.timeout).await?.0);
        Ok(())
    }
}

async fn run(command: &Command, timeout: Duration) -> Result<(Duration, String), NotMeasured> {
    let mut process = Process::spawn(command, &Placeholders::default(), &Ports::default()).await?;
    process.stdin = None;
    process.drain_stdout();
    let exit = tokio::time::timeout(timeout, process.exited()).await;
    let took = process.started.elapsed();
    process.stop(Duration::ZERO).await;
    let output = process.stderr().await;
    tree::sweep();
    match exit {
        Ok(_) if process.succeeded() => Ok((took, output)),
        Ok(_) => Err(NotMeasured::EmptyProgramFailed),
        Err(_) => Err(NotMeasured::EmptyProgramTimedOut),
    }
}
