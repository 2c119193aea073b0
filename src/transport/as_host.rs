//! A command as a host would run it, with the paths that a user would write into the host's file.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use super::Command;
use crate::pattern;
use crate::record::Difference;

/// These run what the working folder's project defines, or a line that mcpbench cannot read.
const PROJECT_LAUNCHERS: &str = "bash bun bundle cargo cmd composer conda deno direnv docker \
    dotenv dotnet env fastmcp go gradle gradlew hatch just make mise mix mvn mvnw nix npm pdm \
    pipenv pixi pnpm podman poetry powershell pwsh rye sbt sh swift task ts-node tsx uv yarn zsh";

/// A package runner prefers the packages and the settings of a project that it is run in.
const PROJECT_FILES: [&str; 5] =
    ["package.json", "node_modules", ".npmrc", "pyproject.toml", "uv.toml"];

/// What shells, desktops and version managers set. Any other variable may be a key that the user
/// must give the server, and is kept.
const SHELLS_SET: &str = "COLORTERM COLUMNS CONDA_PREFIX DBUS_SESSION_BUS_ADDRESS DISPLAY EDITOR \
    HOSTNAME LANG LANGUAGE LC_ALL LC_CTYPE LINES NVM_BIN NVM_DIR OLDPWD PWD PYTHONIOENCODING \
    PYTHONUNBUFFERED PYTHONUTF8 SHLVL TERM_PROGRAM TMPDIR VIRTUAL_ENV WAYLAND_DISPLAY \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR";

const SYSTEM_FOLDERS: [&str; 5] = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];

/// A `#!` line finds these on `PATH`, and a user sets up their host so that it does.
const RUNTIMES: &str = "bun deno dotnet java node php python python3 ruby uv";

impl Command {
    /// The same command with `differences`, as far as it allows them. `folder` is an empty one.
    pub(crate) fn as_host(&self, differences: &[Difference], folder: &Path) -> Option<Self> {
        let (program, mut varied) = (self.locate().ok()?, self.clone());
        if differences.contains(&Difference::Folder) && !self.needs_its_folder(&program) {
            let home = self.folder();
            let values = varied.env.iter_mut().map(|(_, value)| value);
            for word in varied.words.iter_mut().skip(1).chain(values) {
                *word = anchored(word, &home).unwrap_or_else(|| word.clone());
            }
            varied.cwd = Some(folder.into());
            // A helper that `npx` finds in the project must not be fetched in its place.
            let offline = ("npm_config_offline".into(), "true".into());
            varied.env.extend((!self.may_install()).then_some(offline));
        }
        if differences.contains(&Difference::Environment) {
            varied.withheld.extend(SHELLS_SET.split_whitespace().map(Into::into));
        }
        let is_given = self.env.iter().any(|(name, _)| name == "PATH");
        if differences.contains(&Difference::Path) && cfg!(unix) && !is_given {
            varied.env.push(("PATH".into(), short_path(&program)?));
        }
        varied.words[0] = program.to_str()?.into();
        Some(varied)
    }

    /// Whether the server's own code is in the working folder, and that holds no file of keys.
    pub(crate) fn runs_in_its_own_folder(&self) -> bool {
        let home = self.folder();
        let is_code = pattern!(r"\.(?:py|[cm]?[jt]s|rb|php|jar|dll)$");
        let mut code =
            self.words.iter().take(1).chain(self.words.iter().filter(|it| is_code.is_match(it)));
        let is_inside = |word: &String| {
            let (path, is_installed) =
                (home.join(word), pattern!("node_modules|venv").is_match(word));
            path.starts_with(&home) && path.is_file() && !is_installed
        };
        code.any(is_inside) && !home.join(".env").exists()
    }

    /// Whether `text` is the path of something, as seen from the working folder.
    pub(crate) fn can_see(&self, text: &str) -> bool {
        !text.is_empty() && self.folder().join(text).exists()
    }

    /// Whether an argument or a variable holds `text`.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.texts().any(|it| it.contains(text))
    }

    /// Whether it names the file, or the database whose journal that is.
    pub(crate) fn names_file(&self, name: &str) -> bool {
        let mut parts = self.texts().flat_map(|it| it.split(['=', ':', '/', '\\']));
        parts.any(|it| it == name || name.rsplit_once('-').is_some_and(|(own, _)| own == it))
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        self.words.iter().skip(1).chain(self.env.iter().map(|(_, value)| value))
    }

    fn folder(&self) -> PathBuf {
        std::path::absolute(self.cwd.as_deref().unwrap_or(Path::new("."))).unwrap_or_default()
    }

    fn needs_its_folder(&self, program: &Path) -> bool {
        let home = self.folder();
        let is_project = |folder: &Path| PROJECT_FILES.iter().any(|it| folder.join(it).exists());
        // Such as `-m server`, `app:main`, a class path, or a word that may or may not mean a folder.
        let may_name_a_file = |word: &String| {
            let pieces = word.split(['=', ':', ';', ',', ' ']);
            let mut stems = pieces.flat_map(|it| [it, it.split('.').next().unwrap_or(it)]);
            anchored(word, &home).is_none()
                && stems.any(|it| {
                    Path::new(it).is_relative()
                        && (self.can_see(it) || self.can_see(&format!("{it}.py")))
                })
        };
        let loads_a_package =
            pattern!("^(?:-r|--(?:require|import|(?:experimental-)?loader)(?:=.*)?)$");
        PROJECT_LAUNCHERS.split_whitespace().any(|it| it == self.program_name())
            || (self.may_install() && home.ancestors().any(is_project))
            // A version manager chooses the version by the folder.
            || program.parent().is_some_and(|it| it.ends_with("shims"))
            || self.texts().any(|it| may_name_a_file(it) || loads_a_package.is_match(it))
    }
}

/// `word` with its relative path, alone or after `=`, made absolute.
fn anchored(word: &str, home: &Path) -> Option<String> {
    let start = word.find('=').map_or(0, |at| at + 1);
    let (flag, path) = word.split_at(start);
    let is_spelled_out = path.starts_with("./") || path.starts_with("../");
    let is_path = path.contains(['/', '\\', '.']) && home.join(path).exists();
    let is_one = !path.contains([':', ';']) && Path::new(path).is_relative();
    (is_one && (is_path || is_spelled_out)).then(|| format!("{flag}{}", home.join(path).display()))
}

fn short_path(program: &Path) -> Option<String> {
    let runtimes = RUNTIMES.split_whitespace().filter_map(|name| which::which(name).ok());
    let programs = Vec::from_iter(runtimes.chain([program.to_owned()]));
    let is_kept = |folder: &PathBuf| {
        SYSTEM_FOLDERS.iter().any(|it| folder == Path::new(it))
            || programs.iter().any(|it| it.parent() == Some(folder))
    };
    join_paths(split_paths(&std::env::var_os("PATH")?).filter(is_kept)).ok()?.into_string().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_leaves_its_folder_only_if_every_path_in_it_is_clear() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("server.py"), "").unwrap();
        std::fs::create_dir(home.path().join("data")).unwrap();
        let stays = |line: &str| {
            let command =
                Command { cwd: Some(home.path().into()), ..Command::parse(line).unwrap() };
            command.needs_its_folder(Path::new("/usr/bin/a"))
        };
        for line in ["python3 server.py", "a --db=./new.db", "npx -y notes", "python3 -m notes"] {
            assert!(!stays(line), "{line}");
        }
        for line in ["uv run server.py", "python3 -m server", "a data", "java -cp data:lib A"] {
            assert!(stays(line), "{line}");
        }
    }
}
