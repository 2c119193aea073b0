//! The files at which a result may point: code scanning shows only those of the repository.

use std::cell::OnceCell;
use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::process::Command;

/// How many names are looked at where git cannot list the files.
const MOST_ENTRIES: usize = 20_000;
const LARGEST_FILE: u64 = 1 << 20;
const INSTALLED: [&str; 5] = ["node_modules", "site-packages", "venv", "target", "__pycache__"];

pub(crate) struct Repository {
    /// The top of the git checkout, or the current folder outside one.
    root: PathBuf,
    current: PathBuf,
    files: OnceCell<BTreeSet<String>>,
}

impl Repository {
    pub(crate) fn around(current: &Path) -> Self {
        let current = current.canonicalize().unwrap_or_else(|_| current.into());
        let root = current.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&current);
        Self { root: root.into(), current, files: OnceCell::new() }
    }

    pub(crate) fn is_checkout(&self) -> bool {
        self.root.join(".git").exists()
    }

    /// Paths start at the root and use `/`. Code scanning follows no link, so none is listed.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> {
        self.listed().iter().map(String::as_str)
    }

    /// The file that `path` names, as seen from the current folder.
    pub(crate) fn resolve(&self, path: &Path) -> Option<&str> {
        let name = self.name_of(&self.current.join(path).canonicalize().ok()?)?;
        self.listed().get(&name).map(String::as_str)
    }

    /// The first of `names` in the current folder, or else in the nearest folder above it.
    pub(crate) fn nearest(&self, names: &[&str]) -> Option<&str> {
        let mut folders = self.current.ancestors().take_while(|it| it.starts_with(&self.root));
        folders.find_map(|folder| names.iter().find_map(|name| self.resolve(&folder.join(name))))
    }

    /// The current folder, named as the files are.
    pub(crate) fn current(&self) -> String {
        self.name_of(&self.current).unwrap_or_default()
    }

    pub(crate) fn read(&self, file: &str) -> Option<String> {
        let path = self.root.join(file);
        let is_small = path.metadata().ok()?.len() <= LARGEST_FILE;
        is_small.then(|| crate::text::read_file(&path).ok())?
    }

    fn listed(&self) -> &BTreeSet<String> {
        self.files.get_or_init(|| self.ask_git().unwrap_or_else(|| self.walk()))
    }

    /// Lists the tracked files or, before the first commit, those that are not ignored.
    fn ask_git(&self) -> Option<BTreeSet<String>> {
        let list = |options: &[&str]| {
            let mut git = Command::new("git");
            // A checkout's own configuration can name a program there.
            git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"]).args(options);
            let output = git.current_dir(&self.root).output().ok()?;
            let names = String::from_utf8_lossy(&output.stdout);
            let is_file =
                |name: &&str| self.root.join(name).symlink_metadata().is_ok_and(|it| it.is_file());
            let files: BTreeSet<_> = names.split('\0').filter(is_file).map(Into::into).collect();
            (output.status.success() && !files.is_empty()).then_some(files)
        };
        self.is_checkout()
            .then(|| list(&[]).or_else(|| list(&["--others", "--exclude-standard"])))?
    }

    fn walk(&self) -> BTreeSet<String> {
        let (mut files, mut folders) = (BTreeSet::new(), VecDeque::from([self.root.clone()]));
        let mut room = MOST_ENTRIES;
        while let Some(folder) = folders.pop_front().filter(|_| room > 0) {
            for entry in folder.read_dir().into_iter().flatten().flatten().take(room) {
                room -= 1;
                let name = entry.file_name().to_string_lossy().into_owned();
                match entry.file_type() {
                    _ if name.starts_with('.') || INSTALLED.contains(&&*name) => {}
                    Ok(kind) if kind.is_dir() => folders.push_back(entry.path()),
                    Ok(kind) if kind.is_file() => files.extend(self.name_of(&entry.path())),
                    _ => {}
                }
            }
        }
        files
    }

    fn name_of(&self, path: &Path) -> Option<String> {
        let parts = path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_str());
        Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
    }
}
