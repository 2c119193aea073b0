//! Runs a server with no network, and with a throwaway layer over the files that it may see.
//!
//! ```text
//! mcpbench
//! └ bwrap → `mounts`      new user, mount and network namespaces; builds the file system
//!   └ bwrap → `init`      new process namespace, no privileges; starts and watches the server
//!     └ the server
//! ```
//!
//! `mounts` and `init` are this same executable. mcpbench mounts the overlays itself because
//! bubblewrap can do so only from 0.11, which Debian 12 and Ubuntu 24.04 do not have.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod error;
mod installers;
mod journal;
mod samples;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod system;
mod view;

use std::ffi::OsString;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use crate::pattern;
pub(crate) use error::SandboxError;
use installers::Installer;
pub(crate) use journal::{Journal, Watch, Write};
pub(crate) use samples::FOLDER as SAMPLES;
pub(crate) use system::{Instance, open_as_seen_by, own_pid, run_stage};
use view::View;

/// Where a sandboxed server finds [`Ports::authority`].
pub(crate) const AUTHORITY_FILE: &str = "/dev/.mcpbench-ca.pem";

/// How one target is confined. Each launch gets an [`Instance`] of its own.
#[derive(Clone, Debug)]
pub struct Sandbox {
    bubblewrap: PathBuf,
    view: View,
    installer: Option<&'static Installer>,
    /// What the installer needs to run from its cache.
    pub variables: Vec<(String, String)>,
    pub journal: Arc<Journal>,
}

/// The command that a sandbox is made for.
pub struct ServerCommand<'a> {
    /// The program, without its folder.
    pub name: &'a str,
    pub words: &'a [String],
    /// The variables that the user gave it.
    pub variables: &'a [(String, String)],
    pub cwd: &'a Path,
}

/// The only TCP connections that cross the sandbox's boundary.
#[derive(Clone, Debug, Default)]
pub struct Ports {
    /// Where the server will listen. mcpbench reaches it at the same addresses.
    pub served: Vec<SocketAddr>,
    /// mcpbench's own listeners, which the server reaches at the same addresses.
    pub provided: Vec<SocketAddr>,
    /// The ports of the sandbox's loopback on which the stand-in for the backend listens.
    pub stand_in: Vec<u16>,
    /// The certificate of the stand-in's authority. With it, the stand-in also answers for names.
    pub authority: Option<String>,
}

/// The stand-in's sockets. They lie in the sandbox's network, and mcpbench serves them.
#[derive(Default)]
pub(crate) struct Sockets {
    pub listeners: Vec<TcpListener>,
    pub names: Option<UdpSocket>,
}

/// What to start in a sandbox.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(OsString, OsString)>,
}

pub(crate) struct Started {
    /// The id that the process has outside the sandbox.
    pub pid: u32,
    /// The time just before the spawn, when the sandbox is already set up.
    pub at: Instant,
    /// Only a sandboxed server's writes are watched.
    pub watch: Option<Watch>,
    pub sockets: Sockets,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

/// The variable that makes `program` run from its cache, if it is a launcher that fetches packages.
pub(crate) fn offline_variable(program: &str) -> Option<(String, String)> {
    Installer::named(program).map(Installer::offline_variable)
}

impl Sandbox {
    /// Sets up one instance and starts nothing in it, so that a machine that cannot is refused at
    /// once. The server also sees `paths`.
    pub fn new(command: &ServerCommand, paths: &[PathBuf]) -> Result<Self, SandboxError> {
        if !cfg!(target_os = "linux") {
            return Err(SandboxError::NotLinux);
        }
        let bubblewrap = which::which("bwrap").map_err(|_| SandboxError::NoBubblewrap)?;
        let home = std::env::home_dir();
        let mut view = View::new(&std::path::absolute(command.cwd)?, home.as_deref());
        for path in paths {
            view.add(path).map_err(|cause| SandboxError::Path(path.clone(), cause))?;
        }
        let own_search = command.variables.iter().rfind(|(name, _)| name == "PATH");
        let search = own_search.map(|it| it.1.clone().into()).or_else(|| std::env::var_os("PATH"));
        let values = Vec::from_iter(command.variables.iter().map(|(_, value)| value.as_str()));
        view.add_command(command.words, &values, search.as_deref());
        view.note_data_folders(command.words.iter().skip(1).map(String::as_str).chain(values));
        let installer = Installer::named(command.name);
        let variables =
            installer.map(|it| it.prepare(command.variables, &mut view)).unwrap_or_default();

        let sandbox = Self { bubblewrap, view, installer, variables, journal: Arc::default() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            Instance::set_up(&sandbox, &Ports::default()).await?.end().await;
            Ok::<_, SandboxError>(())
        })?;
        Ok(sandbox)
    }

    /// Shows one more folder to a launch. What that launch writes stays out of the report.
    pub fn showing(&self, folder: &Path) -> Self {
        let mut sandbox = Self { journal: Arc::default(), ..self.clone() };
        sandbox.view.show(folder);
        sandbox
    }

    /// Gives a launch an empty folder to write to.
    pub fn with_empty(&self, folder: &Path) -> Self {
        let mut sandbox = self.clone();
        let made = sandbox.view.make(folder);
        sandbox.view.data_folders.extend(made);
        sandbox
    }

    /// What may help a server that did not start, given its command and its last words.
    pub fn advice(&self, words: &[String], stderr: &str) -> Option<String> {
        let arguments = words.get(1..).unwrap_or_default();
        if let Some(fetch) = self.installer.and_then(|it| it.how_to_fetch(arguments, stderr)) {
            return Some(format!(
                "the sandbox has no network, so fetch the package first: {fetch}"
            ));
        }
        let logged = pattern!(r"(?:^|[^\w/.])(/[\w@.+/-]*\w)").captures_iter(stderr);
        let logged = logged.filter_map(|found| Some(found.get(1)?.as_str()));
        let given = arguments.iter().filter_map(|word| word.rsplit('=').next());
        let hidden = given.chain(logged).find(|path| self.view.hides(Path::new(path)))?;
        let hidden = shell_words::quote(hidden);
        Some(format!("the sandbox hides {hidden}, and `--sandbox-path {hidden}` shows it"))
    }
}
