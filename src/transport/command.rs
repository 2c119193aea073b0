use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::Placeholders;
use crate::record::LaunchError;
use crate::sandbox::Sandbox;

/// A program with its arguments and surroundings. It is never given to a shell.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The program, then its arguments.
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub clean_env: bool,
    /// Variables that are not inherited.
    pub withheld: Vec<String>,
    /// Whether a host takes mcpbench for this program. Its stderr is then left to be passed on, and
    /// it ends with mcpbench, whichever way the host kills that.
    pub is_relayed: bool,
    /// Every launch of the command is confined by it.
    pub sandbox: Option<Sandbox>,
}

/// What the official SDKs' clients, and so most hosts, pass on to a server.
const HOSTS_PASS: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

/// Variables that change how a runtime starts or buffers. mcpbench sets none, and reports them.
const INFLUENTIAL: [&str; 10] = [
    "NODE_OPTIONS",
    "NODE_EXTRA_CA_CERTS",
    "NODE_COMPILE_CACHE",
    "NODE_ENV",
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONOPTIMIZE",
    "PYTHONPROFILEIMPORTTIME",
    "JAVA_TOOL_OPTIONS",
    "LD_PRELOAD",
];

const INSTALLERS: [&str; 8] = ["npx", "npm", "pnpm", "pnpx", "bunx", "uvx", "uv", "pipx"];

#[derive(Clone, Debug, thiserror::Error)]
pub enum CommandLineError {
    #[error("the command is empty")]
    Empty,
    #[error("the command cannot be split into words: {0}")]
    Quoting(#[from] shell_words::ParseError),
}

impl Command {
    pub fn new(words: Vec<String>) -> Self {
        Self { words, ..Self::default() }
    }

    /// Splits `line` into words as a shell would.
    pub fn parse(line: &str) -> Result<Self, CommandLineError> {
        let words = super::words::split(line)?;
        if words.is_empty() { Err(CommandLineError::Empty) } else { Ok(Self::new(words)) }
    }

    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// The program's name without its folder or extension.
    pub fn program_name(&self) -> &str {
        Path::new(self.program()).file_stem().and_then(OsStr::to_str).unwrap_or_default()
    }

    /// Whether a first launch may fill a package cache, which two at once can corrupt.
    pub fn may_install(&self) -> bool {
        INSTALLERS.contains(&self.program_name())
    }

    /// The absolute path of the program, looked up as the child would see it.
    pub fn locate(&self) -> Result<PathBuf, LaunchError> {
        let given_path = self.env.iter().rfind(|(name, _)| key(name, cfg!(windows)) == "PATH");
        let given_path = given_path.map(|(_, path)| path.into());
        let search = given_path.or_else(|| std::env::var_os("PATH"));
        let cwd = self.cwd.as_deref().unwrap_or(Path::new("."));
        let cwd = std::path::absolute(cwd).map_err(|error| LaunchError::Unreadable {
            path: cwd.into(),
            cause: error.to_string(),
        })?;
        let program = self.program();
        which::which_in(program, search.as_ref(), &cwd).map_err(|_| {
            let is_there = match program.contains(std::path::is_separator) {
                true => cwd.join(program).is_file(),
                false => search
                    .iter()
                    .flat_map(std::env::split_paths)
                    .any(|it| it.join(program).is_file()),
            };
            (if is_there { LaunchError::NotExecutable } else { LaunchError::NotFound })(
                program.into(),
            )
        })
    }

    /// The child's whole environment.
    pub fn environment(&self, placeholders: &Placeholders) -> BTreeMap<OsString, OsString> {
        self.environment_from(std::env::vars_os(), placeholders, cfg!(windows))
    }

    fn environment_from(
        &self,
        own: impl Iterator<Item = (OsString, OsString)>,
        placeholders: &Placeholders,
        ignores_case: bool,
    ) -> BTreeMap<OsString, OsString> {
        let is_withheld = |name: &OsString| {
            self.withheld.iter().any(|it| key(it, ignores_case) == key(name, ignores_case))
        };
        let passed = |name: &OsString| {
            !self.clean_env || HOSTS_PASS.iter().any(|kept| name.eq_ignore_ascii_case(kept))
        };
        let inherited = own.filter(|(name, _)| passed(name) && !is_withheld(name));
        let given =
            self.env.iter().map(|(name, value)| (name.into(), placeholders.expand(value).into()));
        let needed = self.sandbox.iter().flat_map(|sandbox| &sandbox.variables);
        let needed = needed.map(|(name, value)| (name.into(), value.into()));
        let all = inherited.chain(needed).chain(given);
        let latest: BTreeMap<_, _> = all.map(|it| (key(&it.0, ignores_case), it)).collect();
        latest.into_values().collect()
    }

    /// Leaves out those of another runtime than the server's, where the command shows that.
    pub fn influential_variables(&self) -> Vec<String> {
        let environment = self.environment(&Placeholders::default());
        let interpreter =
            self.locate().ok().and_then(|program| crate::text::interpreter_of(&program));
        let name = interpreter.as_deref().and_then(|it| it.rsplit('/').next());
        // A version manager's `node` or `python` is a shell script.
        let name = name.filter(|it| !it.ends_with("sh")).unwrap_or(self.program_name());
        let foreign: &[&str] = match name.trim_end_matches(|c: char| !c.is_alphabetic()) {
            "node" | "npx" | "npm" | "pnpm" | "yarn" | "tsx" | "bun" | "bunx" | "deno" => {
                &["PYTHON", "JAVA"]
            }
            "python" | "py" | "uv" | "uvx" | "pipx" | "poetry" => &["NODE", "JAVA"],
            "java" => &["NODE", "PYTHON"],
            _ => &[],
        };
        INFLUENTIAL
            .into_iter()
            .filter(|name| !foreign.iter().any(|runtime| name.starts_with(runtime)))
            .filter(|name| environment.contains_key(OsStr::new(name)))
            .map(Into::into)
            .collect()
    }

    /// The package or script behind a launcher or an interpreter, else the program.
    pub fn label(&self) -> String {
        let name = self.program_name();
        let runs_another =
            self.may_install() || ["node", "deno", "bun", "python", "python3"].contains(&name);
        let is_subject = |word: &&String| {
            !word.starts_with('-') && !["run", "exec", "dlx"].contains(&word.as_str())
        };
        let subject = self.words.iter().skip(1).find(is_subject).filter(|_| runs_another);
        subject.and_then(|word| word.rsplit(['/', '\\']).next()).unwrap_or(name).to_owned()
    }
}

/// On Windows, `Path` and `PATH` are one variable.
fn key(name: impl AsRef<OsStr>, ignores_case: bool) -> OsString {
    if ignores_case { name.as_ref().to_ascii_uppercase() } else { name.as_ref().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_case_is_ignored_a_given_or_withheld_name_replaces_any_spelling() {
        let env = vec![("PATH".into(), "given".into())];
        let command = Command { env, withheld: vec!["TOKEN".into()], ..Command::default() };
        let environment = |ignores_case| {
            let own = ["Path", "Token"].map(|name| (name.into(), "inherited".into()));
            let found =
                command.environment_from(own.into_iter(), &Placeholders::default(), ignores_case);
            Vec::from_iter(
                found.iter().map(|(name, it)| format!("{}={}", name.display(), it.display())),
            )
        };
        assert_eq!(environment(true), ["PATH=given"]);
        assert_eq!(environment(false), ["PATH=given", "Path=inherited", "Token=inherited"]);
    }
}
