//! `{scratch}`: a folder that is new and empty at each launch, and removed after it.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use regex::Regex;

use super::tree;
use crate::lock;

pub(crate) const PLACEHOLDER: &str = "{scratch}";
const PREFIX: &str = "mcpbench-scratch-";
const RANDOM_LETTERS: usize = 8;

/// The path has no links, so that a server that resolves the path spells it the same way.
fn parent() -> PathBuf {
    let folder = std::env::temp_dir();
    folder.canonicalize().ok().filter(|_| cfg!(unix)).unwrap_or(folder)
}

/// An interrupt runs no destructor, so it removes the folders that are listed here.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A temporary folder that a server writes to. Dropping it removes it.
#[derive(Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn create() -> std::io::Result<Self> {
        Self::with_prefix(PREFIX)
    }

    /// A folder with another prefix is never taken for `{scratch}`.
    pub(crate) fn with_prefix(prefix: &str) -> std::io::Result<Self> {
        let _held = tree::spawn_lock();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let path = builder.prefix(prefix).rand_bytes(RANDOM_LETTERS).tempdir_in(parent())?.keep();
        lock(&FOLDERS).push(path.clone());
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        remove(&self.0);
        lock(&FOLDERS).retain(|it| *it != self.0);
    }
}

/// Removes every folder, before an exit that runs no destructor.
pub(crate) fn remove_all() {
    lock(&FOLDERS).iter().for_each(|it| remove(it));
}

fn remove(folder: &Path) {
    #[cfg(unix)]
    make_writable(folder);
    let _ = fs::remove_dir_all(folder);
}

/// Nothing can be removed from a read-only folder, such as one in Go's module cache.
#[cfg(unix)]
fn make_writable(top: &Path) {
    let mut waiting = vec![top.to_owned()];
    while let Some(path) = waiting.pop() {
        // A link may lead to a folder of the user's, so it is not followed.
        if fs::symlink_metadata(&path).is_ok_and(|it| it.is_dir()) {
            let _ = fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o700));
            waiting.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
}

/// Puts the placeholder back where `text` holds the folder of any launch.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let start = regex::escape(&parent().join(PREFIX).to_string_lossy());
        Regex::new(&format!("{start}[[:alnum:]]{{{RANDOM_LETTERS}}}")).expect("a valid pattern")
    });
    if text.contains(PREFIX) { FOLDER.replace_all(text, PLACEHOLDER) } else { text.into() }
}

/// What `{scratch}` stood for at a server's latest launch.
#[derive(Clone, Default)]
pub struct Latest(Arc<Mutex<Option<String>>>);

impl Latest {
    pub(super) fn set(&self, path: &str) {
        *lock(&self.0) = Some(path.into());
    }

    pub fn get(&self) -> Option<String> {
        lock(&self.0).clone()
    }

    pub fn fill(&self, text: &str) -> String {
        self.get().map_or_else(|| text.into(), |path| text.replace(PLACEHOLDER, &path))
    }
}
