//! Folders, and the bytes in them.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The lengths of the files at and under `paths`. Links are not followed.
pub(crate) fn bytes(paths: impl IntoIterator<Item = PathBuf>) -> u64 {
    let all = paths.into_iter().flat_map(|path| WalkDir::new(path).follow_root_links(false));
    let files = all.filter_map(|entry| entry.ok()?.metadata().ok()).filter(|it| it.is_file());
    files.map(|it| it.len()).fold(0, u64::saturating_add)
}
