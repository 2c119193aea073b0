//! `{scratch}`: a folder that is new and empty at each launch, and removed after it.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;
use tempfile::TempDir;

use super::tree;

pub(crate) const PLACEHOLDER: &str = "{scratch}";
const PREFIX: &str = "mcpbench-scratch-";
const RANDOM_LETTERS: usize = 8;

/// The path has no links, so that a server that resolves the path spells it the same way.
fn parent() -> std::path::PathBuf {
    let folder = std::env::temp_dir();
    folder.canonicalize().ok().filter(|_| cfg!(unix)).unwrap_or(folder)
}

pub(super) fn create() -> std::io::Result<TempDir> {
    let _held = tree::spawn_lock();
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).tempdir_in(parent())?;
    tree::remove_on_interrupt(folder.path());
    Ok(folder)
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
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(path.into());
    }

    pub fn get(&self) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn fill(&self, text: &str) -> String {
        self.get().map_or_else(|| text.into(), |path| text.replace(PLACEHOLDER, &path))
    }
}
