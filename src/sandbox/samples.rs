//! Files for tools that take a path: the user's own that the server sees, and small samples.
//!
//! The samples are put into the layer only when a call names their folder. So no other call and no
//! test sees them, and a call that names one can be made again on any launch.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use super::Sandbox;
use super::system::Layer;
use crate::guess::parameter;
use crate::pattern;

/// The folder has `sample.csv` and so on, and is a git repository.
pub(crate) const FOLDER: &str = "mcpbench-samples";
const MOST_ENTRIES: usize = 2_000;
const DEEPEST: usize = 3;
const LARGEST_FILE: u64 = 1 << 20;

/// scripts/make-samples.py writes the archive.
static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let archive = zip::ZipArchive::new(Cursor::new(include_bytes!("samples.zip")));
    let mut archive = archive.expect("the samples are a ZIP file");
    let read = |place| {
        let (mut file, mut content) = (archive.by_index(place).ok()?, Vec::new());
        file.read_to_end(&mut content).ok()?;
        Some((file.enclosed_name()?.to_str()?.to_owned(), content))
    };
    (0..).map_while(read).collect()
});

/// Makes the folder of samples that `argument` names, or puts back a sample that has been removed.
/// A relative path may be meant for any of the server's `folders`. Tells whether it wrote.
pub(super) fn provide(layer: &Layer, folders: &[PathBuf], argument: &str) -> bool {
    let path = match argument.strip_prefix("file://") {
        Some(path) => percent_decode_str(path).decode_utf8_lossy(),
        None => argument.into(),
    };
    let Some((parent, rest)) = path.split_once(FOLDER) else { return false };
    let mut has_written = false;
    let is_whole_name =
        (parent.is_empty() || parent.ends_with('/')) && (rest.is_empty() || rest.starts_with('/'));
    for folder in folders.iter().filter(|_| is_whole_name).map(|it| it.join(parent).join(FOLDER)) {
        let is_new = layer.make_folder(&folder).is_ok();
        for (name, content) in
            FILES.iter().filter(|(name, _)| is_new || rest.get(1..) == Some(name))
        {
            let inner = Vec::from_iter(Path::new(name).ancestors().skip(1));
            // Most of these folders exist already. A file that cannot be made shows in the refusal.
            inner.iter().rev().skip(1).for_each(|it| _ = layer.make_folder(&folder.join(it)));
            has_written |= layer.make_file(&folder.join(name), content).is_ok();
        }
    }
    has_written
}

impl Sandbox {
    /// Small files of the user's that a tool may be given, each as its folder and its path in that.
    /// Those nearest the top come first.
    pub(crate) fn ordinary_files(&self) -> Vec<(PathBuf, String)> {
        let is_code_or_settings = pattern!(
            r"(?i)^(?:[._].*|node_modules|target|dist|build|v?env|vendor|.*(?:config|settings|lock|package|requirements|manifest|baseline|mcp).*)$"
        );
        let is_ordinary = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0
                || !(is_code_or_settings.is_match(&name) || parameter::private(&name).is_some())
        };
        let mut files = Vec::new();
        for folder in self.view.data_folders.iter().chain([&self.view.cwd]) {
            let walk = WalkDir::new(folder).max_depth(DEEPEST).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(is_ordinary).flatten().take(MOST_ENTRIES) {
                let is_small = entry
                    .metadata()
                    .is_ok_and(|it| it.is_file() && (1..=LARGEST_FILE).contains(&it.len()));
                if is_small && !self.view.hides(entry.path()) {
                    let path = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
                    files.extend(path.map(|path| (folder.clone(), path.to_owned())));
                }
            }
        }
        files.sort_by_key(|(_, path)| path.matches('/').count());
        files
    }
}
