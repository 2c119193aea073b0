//! Which of the machine's files a sandboxed server sees. All others do not exist for it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{pattern, text};

const SYSTEM: [&str; 11] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
];
/// bubblewrap makes these.
pub(crate) const SPECIAL: [&str; 3] = ["/dev", "/proc", "/sys"];
/// Scripts and launchers start these by name.
const RUNTIMES: [&str; 3] = ["node", "python3", "python"];
/// Only these folders beside a `bin` are shown, since a prefix such as `~/.cargo` holds credentials.
const PREFIX_PARTS: [&str; 4] = ["bin", "lib", "lib64", "libexec"];
/// Java needs `conf` and conda needs `ssl`, and each has a mark. Elsewhere such folders hold keys.
const MARKED_PARTS: [(&str, &str); 2] = [("conf", "lib/modules"), ("ssl", "conda-meta")];
const MANIFESTS: [&str; 6] =
    ["package.json", "pyproject.toml", "setup.py", "deno.json", "Gemfile", "composer.json"];
/// Linux follows no more links than this in one path.
const MOST_LINKS: usize = 40;
const MOST_DATA_FOLDERS: usize = 3;

/// Every path is absolute, and has no link before its last component.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct View {
    pub(super) cwd: PathBuf,
    /// Files, and folders with all that is in them.
    pub(super) shown: BTreeSet<PathBuf>,
    /// The links that lead to those.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    /// Folders that exist, even where their content is hidden.
    pub(super) folders: BTreeSet<PathBuf>,
    /// Hidden even inside a folder that is shown, apart from what is shown in it.
    pub(super) home: Option<PathBuf>,
    /// Shown folders whose writes are a launcher's, and not the server's.
    pub(super) caches: BTreeSet<PathBuf>,
    /// The folders that the command gives the server to work in.
    pub(super) data_folders: Vec<PathBuf>,
}

impl View {
    /// The system, the working folder, and an empty home.
    pub(crate) fn new(cwd: &Path, home: Option<&Path>) -> Self {
        let mut view = Self::default();
        view.home = home.and_then(|home| view.make(home)).filter(|home| home.parent().is_some());
        view.cwd = view.make(cwd).unwrap_or_else(|| cwd.into());
        for folder in ["/tmp", "/var/tmp"] {
            view.make(Path::new(folder));
        }
        SYSTEM.map(Path::new).into_iter().chain([cwd]).for_each(|folder| view.show(folder));
        view
    }

    /// What the user has asked for by name, which may be the home folder itself.
    pub(crate) fn add(&mut self, path: &Path) -> std::io::Result<()> {
        let real = path.canonicalize()?;
        self.home.take_if(|home| home.starts_with(&real));
        self.follow(path);
        self.shown.insert(real);
        Ok(())
    }

    pub(crate) fn add_cache(&mut self, folder: &Path) {
        self.show(folder);
        self.caches.extend(folder.canonicalize());
    }

    /// The installations of the programs and scripts that a command names, and the other paths that
    /// its words and `values` name outside the home folder. `search` is its `PATH`.
    pub(crate) fn add_command(
        &mut self,
        words: &[String],
        values: &[&str],
        search: Option<&OsStr>,
    ) {
        let cwd = self.cwd.clone();
        let find = |name: &str| which::which_in(name, search, &cwd).ok();
        // A word may be a whole command line, as after `sh -c`.
        let parts = || words.iter().flat_map(|word| word.split_whitespace().chain([word.as_str()]));
        for program in parts().chain(RUNTIMES).filter_map(find) {
            self.show_installation(&program);
            let interpreter = text::interpreter_of(&program).and_then(|name| find(&name));
            interpreter.iter().for_each(|it| self.show_installation(it));
        }
        let is_script = pattern!(r"\.(?:[cm]?[jt]s|py|pyz|rb|php|pl|sh|jar|dll)$");
        for (word, path) in parts().map(|word| (word, cwd.join(word))) {
            if is_script.is_match(word) && path.is_file() {
                self.show_installation(&path);
                self.show_neighbours(&path.canonicalize().unwrap_or(path));
            } else if !word.is_empty() && is_project(&path) {
                self.show(&path);
            }
        }
        let texts = parts().chain(values.iter().copied());
        for text in texts.flat_map(|text| text.split(['=', ':', ',']).chain([text])) {
            if text.contains('/') || text == ".." {
                self.show_named(&cwd.join(text));
            }
        }
    }

    /// Keeps those of `texts` that name a folder of data, which the server sees.
    pub(super) fn note_data_folders<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        let names = texts
            .filter_map(|text| text.rsplit('=').next())
            .filter(|it| it.contains('/') || *it == "..");
        let folders = names.filter_map(|name| self.cwd.join(name).canonicalize().ok());
        let is_system = |it: &Path| {
            it.parent().is_none()
                || SYSTEM.iter().chain(&SPECIAL).any(|system| it.starts_with(system))
        };
        let is_data =
            |it: &PathBuf| it.is_dir() && !is_project(it) && !is_system(it) && !self.hides(it);
        self.data_folders = folders.filter(is_data).take(MOST_DATA_FOLDERS).collect();
    }

    /// Where a server is likely to look for a file, the likeliest first.
    pub(super) fn work_folders(&self) -> Vec<PathBuf> {
        let all = self.data_folders.iter().chain([&self.cwd]).chain(&self.home).cloned();
        indexmap::IndexSet::<_>::from_iter(all.chain(["/tmp".into()])).into_iter().collect()
    }

    pub(super) fn show(&mut self, path: &Path) {
        let real = self.follow(path).filter(|real| real.parent().is_some());
        self.shown.extend(real.filter(|real| Some(real) != self.home.as_ref()));
    }

    /// Gives the server an empty folder at `path`, unless it sees the real one.
    pub(super) fn make(&mut self, path: &Path) -> Option<PathBuf> {
        let real = self.follow(path).filter(|real| real.is_dir())?;
        self.folders.insert(real.clone());
        Some(real)
    }

    pub(super) fn hides(&self, path: &Path) -> bool {
        let Ok(real) = self.cwd.join(path).canonicalize() else { return false };
        let reaches = |shown: &PathBuf| self.is_in_home(shown) || !self.is_in_home(&real);
        let is_special = SPECIAL.iter().any(|it| real.starts_with(it));
        let leads_on = self.shown.iter().chain(&self.folders).any(|it| it.starts_with(&real));
        let is_shown = self.shown.iter().any(|shown| real.starts_with(shown) && reaches(shown));
        !is_special && !leads_on && !is_shown
    }

    fn is_in_home(&self, real: &Path) -> bool {
        self.home.as_ref().is_some_and(|home| real.starts_with(home))
    }

    fn show_named(&mut self, path: &Path) {
        match path.canonicalize() {
            Ok(real) if self.is_in_home(&real) => {}
            Ok(_) => self.show(path),
            // A file that the server is to create.
            Err(_) => _ = path.parent().and_then(|folder| self.make(folder)),
        }
    }

    /// Each link on the way to a program may be in an installation of its own, as a virtual
    /// environment's Python is.
    fn show_installation(&mut self, program: &Path) {
        self.show(program);
        let mut next = Some(program.to_owned());
        for _ in 0..MOST_LINKS {
            let Some(file) = next.take() else { return };
            let Some(folder) = file.parent().and_then(|it| it.canonicalize().ok()) else { return };
            self.show_surroundings(&folder);
            next = fs::read_link(&file).ok().map(|target| folder.join(target));
        }
    }

    fn show_surroundings(&mut self, folder: &Path) {
        let prefix = folder.parent().unwrap_or(folder);
        if let Ok(settings) = fs::read_to_string(prefix.join("pyvenv.cfg")) {
            self.show(prefix);
            let base = pattern!(r"(?m)^home *= *(.+)$").captures(&settings);
            base.iter().for_each(|base| self.show_prefix_of(Path::new(base[1].trim())));
        } else if folder.ends_with("shims") {
            self.show(prefix);
        } else {
            self.show_prefix_of(folder);
        }
        let home = self.home.clone().unwrap_or_default();
        let ancestors = || folder.ancestors().take_while(|it| !home.starts_with(it));
        let packages = ancestors().filter(|it| it.ends_with("node_modules")).last();
        packages
            .or_else(|| ancestors().find(|it| is_project(it)))
            .into_iter()
            .for_each(|it| self.show(it));
        // Node looks for a package in each of these.
        ancestors().for_each(|it| self.show(&it.join("node_modules")));
    }

    fn show_prefix_of(&mut self, folder: &Path) {
        let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin")) else { return };
        if self.home.as_deref() == Some(prefix) {
            // `~/bin` and `~/lib` are the user's own, apart from a runtime that was installed there.
            let is_runtime = pattern!(r"^(?:(?:lib)?python\d.*|node_modules)$");
            let name_fits = |it: &Path| {
                is_runtime.is_match(&it.file_name().unwrap_or_default().to_string_lossy())
            };
            return self.show_entries(&prefix.join("lib"), name_fits);
        }
        let marked = MARKED_PARTS.iter().filter(|(_, mark)| prefix.join(mark).exists());
        let parts = PREFIX_PARTS.iter().chain(marked.map(|(part, _)| part));
        parts.for_each(|part| self.show(&prefix.join(part)));
    }

    /// In the home, a script may lie among private files, so only code that it could import is shown.
    fn show_neighbours(&mut self, script: &Path) {
        let Some(folder) = script.parent() else { return };
        if !self.is_in_home(folder) {
            self.show(folder);
        } else if self.home.as_deref() != Some(folder) {
            let is_python = script.extension().is_some_and(|it| it == "py");
            self.show_entries(folder, |it| match fs::symlink_metadata(it) {
                Ok(found) if found.is_dir() => is_python && it.join("__init__.py").is_file(),
                Ok(found) => found.is_file() && it.extension() == script.extension(),
                Err(_) => false,
            });
        }
    }

    fn show_entries(&mut self, folder: &Path, is_wanted: impl Fn(&Path) -> bool) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        entries.filter(|it| is_wanted(it)).for_each(|it| self.show(&it));
    }

    /// The real path, if there is one. Keeps the links on the way, so that `path` works as written.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        self.keep_links(&std::path::absolute(path).ok()?, MOST_LINKS);
        Some(real)
    }

    fn keep_links(&mut self, path: &Path, depth: usize) -> Option<()> {
        let mut real = PathBuf::new();
        for component in path.components() {
            let step = real.join(component);
            if let Ok(target) = fs::read_link(&step) {
                self.keep_links(&real.join(&target), depth.checked_sub(1)?);
                self.links.insert(step.clone(), target);
            } else if component == Component::ParentDir {
                self.folders.insert(real);
            }
            real = step.canonicalize().ok()?;
        }
        Some(())
    }
}

fn is_project(folder: &Path) -> bool {
    MANIFESTS.iter().any(|name| folder.join(name).is_file())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    /// Of `files`, which are made under a new folder that has a `home`, those that `command` sees.
    fn seen(files: &[&'static str], cwd: &str, command: &[&str]) -> Vec<&'static str> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for file in files {
            let (path, target) = file.split_once(" -> ").unwrap_or((file, ""));
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if target.is_empty() {
                fs::write(&path, "").unwrap();
                let is_program = path.extension().is_none() && file.contains("bin/");
                let mode = if is_program { 0o755 } else { 0o644 };
                fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            } else {
                symlink(root.join(target), path).unwrap();
            }
        }
        let mut view = View::new(&root.join(cwd), Some(&root.join("home")));
        let words = command.iter().map(|word| word.replace('@', root.to_str().unwrap()));
        view.add_command(&words.collect::<Vec<_>>(), &[], Some(OsStr::new("")));
        let is_seen = |file: &&str| !file.contains(" -> ") && !view.hides(&root.join(file));
        files.iter().copied().filter(is_seen).collect()
    }

    #[test]
    fn the_home_folder_is_hidden_even_as_the_working_folder_or_inside_it() {
        let files = ["home/.ssh/key", "home/server.py", "notes.txt"];
        assert_eq!(seen(&files, "home", &["python3", "server.py"]), ["home/server.py"]);
        assert_eq!(seen(&files, "", &["server", "@/home", "@/home/.ssh/key"]), ["notes.txt"]);
    }

    #[test]
    fn a_program_brings_its_installation_and_not_its_neighbours() {
        let files = [
            "work/a",
            "home/.tool/bin/serve -> home/app/node_modules/x/bin/serve",
            "home/.tool/lib/library",
            "home/.tool/credentials.toml",
            "home/app/node_modules/x/bin/serve",
            "home/app/node_modules/y/index.js",
            "home/app/.env",
        ];
        assert_eq!(
            seen(&files, "work", &["@/home/.tool/bin/serve"]),
            [files[0], files[2], files[4], files[5]]
        );
    }

    #[test]
    fn a_loose_script_in_the_home_brings_only_the_code_beside_it() {
        let files = [
            "home/Papers/server.py",
            "home/Papers/helpers.py",
            "home/Papers/store/__init__.py",
            "home/Papers/taxes.pdf",
            "home/Papers/.env",
            "home/Papers/letters/draft.txt",
            "home/Papers/key.py -> home/.ssh/key",
            "home/.ssh/key",
            "work/a",
        ];
        let found = seen(&files, "work", &["python3", "@/home/Papers/server.py"]);
        assert_eq!(found, [files[0], files[1], files[2], files[8]]);
    }

    #[test]
    fn a_runtime_brings_no_keys_and_nothing_else_from_the_top_of_the_home() {
        let files = [
            "home/bin/python3",
            "home/lib/python3.12/os.py",
            "home/conda/bin/node",
            "home/conda/ssl/cacert.pem",
            "home/tool/bin/serve",
            "home/conda/conda-meta/history",
            "home/tool/ssl/key.pem",
            "home/bin/backup",
            "home/lib/diary.txt",
            "home/ssl/key.pem",
            "home/conf/passwords",
        ];
        let command = ["@/home/bin/python3", "@/home/conda/bin/node", "@/home/tool/bin/serve"];
        assert_eq!(seen(&files, "home", &command), files[..5]);
    }

    #[test]
    fn a_script_brings_its_project_and_an_argument_its_path_outside_the_home() {
        let files = ["work/a", "home/app/package.json", "home/app/dist/a.js", "data/b", "other/c"];
        let command = ["node", "../home/app/dist/a.js", "--root=@/data"];
        assert_eq!(seen(&files, "work", &command), files[..4]);
    }
}
