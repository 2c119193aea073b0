//! Finds, in a launch's process tree, the process that serves, and how it came to be started.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use sysinfo::{Process, ProcessRefreshKind, UpdateKind};

use crate::measure::NotMeasured;
use crate::pattern;
use crate::transport::Command;
use crate::transport::tree::Table;

/// They find or install a server and start it, so the same server can be started without them.
const LAUNCHERS: [&str; 20] = [
    "npx", "npm", "npx-cli", "npm-cli", "pnpm", "pnpx", "yarn", "bunx", "tsx", "uvx", "uv", "pipx",
    "poetry", "pdm", "pipenv", "hatch", "pixi", "cargo", "go", "mise",
];
const SHELLS: [&str; 11] =
    ["sh", "bash", "dash", "ash", "busybox", "zsh", "ksh", "fish", "cmd", "pwsh", "powershell"];
/// Clients of a server that runs outside the launch's process tree.
const REMOTE_CLIENTS: [&str; 10] = [
    "docker",
    "docker-compose",
    "podman",
    "nerdctl",
    "finch",
    "kubectl",
    "ssh",
    "wsl",
    "socat",
    "nc",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runtime {
    Node,
    Python,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Interpreted(Runtime),
    /// An interpreter or virtual machine that mcpbench cannot instrument.
    OtherRuntime(String),
    Native,
}

/// What stands between the command and the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Direct,
    Launcher(String),
    /// It may confine or prepare the server, which is therefore never started without it.
    Wrapper(String),
}

pub(crate) struct Server {
    pub pid: u32,
    pub kind: Kind,
    pub route: Route,
    /// The size is read while the server runs, since `go run` deletes what it built.
    pub executable_bytes: Option<u64>,
    /// The process's own arguments, folder and whole environment.
    pub command: Command,
    /// False where the process has overwritten its arguments with a title.
    pub words_are_intact: bool,
}

impl Runtime {
    pub(crate) fn name(self) -> &'static str {
        ["node", "python"][self as usize]
    }
}

impl Server {
    /// Call it while the launch of `given`, whose first process is `root`, is running.
    pub(crate) fn find(given: &Command, root: u32) -> Result<Self, NotMeasured> {
        let always = UpdateKind::Always;
        let details = ProcessRefreshKind::nothing()
            .with_cmd(always)
            .with_exe(always)
            .with_cwd(always)
            .with_environ(always);
        let (table, family) = Table::read_family(root, details);
        let members = running(given, &table, &family)?;
        let mut process = *members.first().ok_or(NotMeasured::ProcessEnded)?;
        let mut passed = Vec::new();
        loop {
            let children: Vec<_> =
                members.iter().filter(|it| it.parent() == Some(process.pid())).collect();
            let name = name_of(process);
            match children[..] {
                [child] if is_launcher_or_shell(&name) || wraps(process, child) => process = child,
                _ if is_launcher_or_shell(&name) => {
                    return Err(NotMeasured::AmbiguousProcess(name));
                }
                _ => break,
            }
            passed.push(name);
        }
        let server =
            Self::describe(given, process, &passed).ok_or(NotMeasured::CommandUnreadable)?;
        // The script may itself be the server, and its child a mere `sleep` or `cat`.
        let shell = passed.last().filter(|name| SHELLS.contains(&name.as_str()));
        match (shell, &server.kind, &server.route) {
            (Some(shell), Kind::Native, Route::Wrapper(_)) => {
                Err(NotMeasured::AmbiguousProcess(shell.clone()))
            }
            _ => Ok(server),
        }
    }

    fn describe(given: &Command, process: &Process, passed: &[String]) -> Option<Self> {
        let executable = process.exe()?.to_owned();
        let variables = process.environ().iter().filter_map(|pair| pair.to_str()?.split_once('='));
        let mut command = Command {
            words: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            env: variables
                .filter(|(name, _)| !name.is_empty())
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            cwd: Some(process.cwd()?.to_owned()),
            clean_env: true,
            sandbox: given.sandbox.clone(),
            ..Command::default()
        };
        // A virtual environment is known only by the link through which its Python was started.
        let spelled = command.locate().ok().filter(|path| is_same_file(path, &executable));
        let words_are_intact = spelled.is_some();
        let program = spelled.unwrap_or_else(|| executable.clone()).to_str()?.to_owned();
        command.words.splice(..command.words.len().min(1), [program]);
        let route = route(given, &command, passed);
        let kind = kind_of(&stem(executable.as_os_str()));
        Some(Self {
            pid: process.pid().as_u32(),
            kind,
            route,
            executable_bytes: executable.metadata().ok().map(|file| file.len()),
            command,
            words_are_intact,
        })
    }

    pub(crate) fn runtime(&self) -> Result<Runtime, NotMeasured> {
        match &self.kind {
            Kind::Interpreted(runtime) => Ok(*runtime),
            Kind::OtherRuntime(name) => Err(NotMeasured::OtherRuntime(name.clone())),
            Kind::Native => Err(NotMeasured::Native),
        }
    }

    /// The script that the interpreter was given, with links followed.
    pub(crate) fn script(&self) -> Option<PathBuf> {
        const NAME_OTHER_FILES: [&str; 5] =
            ["-r", "--require", "--import", "--loader", "--env-file"];
        let cwd = self.command.cwd.as_ref()?;
        let pairs = self.command.words.windows(2);
        pairs
            .take_while(|pair| !["-m", "-c", "-e", "--eval"].contains(&&*pair[1]))
            .filter(|pair| !NAME_OTHER_FILES.contains(&&*pair[0]))
            .find_map(|pair| cwd.join(&pair[1]).canonicalize().ok())
    }
}

/// The memory that the launch's processes hold, in bytes.
pub(crate) fn resident_bytes(given: &Command, root: u32) -> Result<u64, NotMeasured> {
    let details = ProcessRefreshKind::nothing().with_memory().with_cmd(UpdateKind::Always);
    let (table, family) = Table::read_family(root, details);
    let members = running(given, &table, &family)?;
    Some(members.iter().map(|it| it.memory()).sum())
        .filter(|sum| *sum > 0)
        .ok_or(NotMeasured::ProcessEnded)
}

/// The members of `family` that still run. It fails if the server runs outside that family.
fn running<'a>(
    given: &Command,
    table: &'a Table,
    family: &[u32],
) -> Result<Vec<&'a Process>, NotMeasured> {
    let running = family.iter().filter(|pid| table.is_running(**pid));
    let members = Vec::from_iter(running.filter_map(|pid| table.get(*pid)));
    let names = members.iter().map(|process| name_of(process));
    let mut names = [given.program_name().to_owned()].into_iter().chain(names);
    let client = names.find(|name| REMOTE_CLIENTS.contains(&&**name));
    client.map_or(Ok(members), |name| Err(NotMeasured::OutsideTree(name)))
}

/// A launcher that is itself a script is known by the script's name, or by the title that it set.
fn name_of(process: &Process) -> String {
    let word = |index: usize| process.cmd().get(index).map(|word| stem(word)).unwrap_or_default();
    let program = process.exe().map_or_else(|| word(0), |path| stem(path.as_os_str()));
    let title = word(0).split(' ').next().unwrap_or_default().to_owned();
    let script = matches!(kind_of(&program), Kind::Interpreted(_)).then(|| word(1));
    let script = script.filter(|name| LAUNCHERS.contains(&&**name));
    Some(title).filter(|name| is_launcher_or_shell(name)).or(script).unwrap_or(program)
}

fn is_launcher_or_shell(name: &str) -> bool {
    LAUNCHERS.contains(&name) || SHELLS.contains(&name)
}

/// A wrapper's arguments end with its child's command, as in `timeout 60 node server.js`.
fn wraps(parent: &Process, child: &Process) -> bool {
    let (theirs, own) = (parent.cmd().get(1..).unwrap_or_default(), child.cmd());
    // A script's process has its interpreter in front.
    (0..own.len().min(2)).any(|skipped| {
        let own = &own[skipped..];
        let Some(start) = theirs.len().checked_sub(own.len()) else { return false };
        let is_worker = skipped == 1 && parent.exe() == child.exe() && start == 0;
        !is_worker && stem(&theirs[start]) == stem(&own[0]) && theirs[start + 1..] == own[1..]
    })
}

/// A launcher or a wrapper that calls `exec` leaves no process of its own.
fn route(given: &Command, found: &Command, passed: &[String]) -> Route {
    let name = given.program_name().to_owned();
    if let Some(wrapper) = passed.iter().find(|name| !is_launcher_or_shell(name)) {
        return Route::Wrapper(wrapper.clone());
    }
    if LAUNCHERS.contains(&&*name) {
        return Route::Launcher(name);
    }
    let is_given =
        |word: &String| given.locate().is_ok_and(|it| is_same_file(&it, Path::new(word)));
    if passed.is_empty() && found.words.iter().any(is_given) {
        Route::Direct
    } else {
        Route::Wrapper(name)
    }
}

fn kind_of(program: &str) -> Kind {
    let other = pattern!(
        r"^(?:java|javaw|dotnet|mono|deno|bun|ruby|php|perl|lua|luajit|beam|julia|r|dart|wasmtime|awk|gawk|mawk|qemu-.*|ld-.*)[0-9]*$"
    );
    match program {
        _ if pattern!(r"^node(?:js)?-?[0-9]*$").is_match(program) => {
            Kind::Interpreted(Runtime::Node)
        }
        _ if pattern!("^(?:python|pypy)w?[0-9]*$").is_match(program) => {
            Kind::Interpreted(Runtime::Python)
        }
        _ if other.is_match(program) => Kind::OtherRuntime(program.into()),
        _ => Kind::Native,
    }
}

/// `/usr/bin/python3.11` is `python3`, and `C:\Node.exe` is `node`.
fn stem(path: &OsStr) -> String {
    let path = path.to_string_lossy();
    // A title such as `npm exec @scope/name` is not a path.
    let path = if path.starts_with("npm ") { "npm" } else { &path };
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    name.split('.').next().unwrap_or_default().to_lowercase()
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interpreter_is_known_by_its_name_in_any_spelling() {
        let kind = |path: &str| kind_of(&stem(OsStr::new(path)));
        assert_eq!(kind("/usr/bin/python3.11"), Kind::Interpreted(Runtime::Python));
        assert_eq!(kind(r"C:\Program Files\nodejs\Node.exe"), Kind::Interpreted(Runtime::Node));
        assert_eq!(kind("/usr/bin/ruby3.1"), Kind::OtherRuntime("ruby3".into()));
        assert_eq!(kind("/opt/python-docs-server"), Kind::Native);
        assert_eq!(stem(OsStr::new("npm exec @scope/name")), "npm");
    }
}
