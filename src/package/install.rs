//! Installs a package into a scratch folder, with the user's own installer and its settings.

use std::path::Path;
use std::time::Duration;

use super::{Kind, Package, npm, wheel};
use crate::record::LaunchError;
use crate::transport::process::Process;
use crate::transport::{Command, Placeholders};
use crate::{secrets, text};

pub(crate) enum Source<'a> {
    /// The path is absolute.
    File(&'a Path),
    Published {
        name: &'a str,
        version: &'a str,
    },
}

pub(crate) struct Installation<'a> {
    pub source: Source<'a>,
    pub folder: &'a Path,
    /// Whether code of the package or of a dependency may run during the installation.
    pub runs_scripts: bool,
    /// Whether only the installer's cache may be used.
    pub is_offline: bool,
    pub timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum InstallError {
    #[error("installing it needs {0}, which is not on PATH")]
    NoInstaller(&'static str),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error("{program} failed: {log}")]
    Failed { program: String, log: String },
    #[error("the installer did not finish within {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("the installer left no package behind")]
    Nothing,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Installation<'_> {
    /// A bundle is only unpacked, so `kind` is never that.
    pub(crate) async fn install(&self, kind: Kind) -> Result<Package, InstallError> {
        let work = async {
            if kind == Kind::Npm { npm::install(self).await } else { wheel::install(self).await }
        };
        let done = tokio::time::timeout(self.timeout, work).await;
        done.unwrap_or(Err(InstallError::TimedOut(self.timeout)))
    }

    /// The word that names the package to an installer, which puts `separator` before a version.
    pub(super) fn requirement(&self, separator: &str) -> String {
        match self.source {
            Source::File(path) => path.to_string_lossy().into(),
            Source::Published { name, version } => format!("{name}{separator}{version}"),
        }
    }

    /// Runs in the scratch folder, so that no setting of the author's project applies.
    pub(super) async fn run(&self, command: Command) -> Result<(), InstallError> {
        let command = Command { cwd: Some(self.folder.into()), ..command };
        let mut process =
            Process::spawn(&command, &Placeholders::default(), &Default::default()).await?;
        process.stdin = None;
        process.drain_stdout();
        process.exited().await;
        if process.succeeded() {
            return Ok(());
        }
        let log = summary(&process.stderr().await);
        Err(InstallError::Failed { program: command.program_name().into(), log })
    }
}

/// The lines of an installer's log from its first error on, as one line.
fn summary(log: &str) -> String {
    let log = secrets::redact(log);
    let start = crate::pattern!(r"(?mi)^\s*(?:npm error|npm ERR!|error\b|×)").find(&log);
    let lines = log[start.map_or(0, |it| it.start())..].lines();
    let lines = lines.filter(|line| !line.contains("A complete log of this run"));
    let lines = lines.map(|it| it.trim_start_matches("npm error").trim_start_matches("npm ERR!"));
    let words = Vec::from_iter(lines.flat_map(str::split_whitespace));
    text::clip(&words.join(" "), 500).into_owned()
}

/// Builds a command from `always`, and from each optional word whose condition holds.
pub(super) fn command(always: &[&str], optional: &[(bool, &str)]) -> Command {
    let chosen = optional.iter().filter(|(holds, _)| *holds).map(|(_, word)| word);
    Command::new(always.iter().chain(chosen).map(|word| (*word).to_owned()).collect())
}
