//! Reads, from the throwaway layer, what a server has written.
//!
//! The server owns these folders and may be changing them, so no link in them is ever followed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, Stat, fgetxattr, fstat, mkdirat, openat,
    openat2, statat,
};

use crate::model::FileChange;
use crate::sandbox::Write;
use crate::{pattern, text};

const MOST_ENTRIES: usize = 10_000;
const DEEPEST: usize = 64;
/// The size that tmpfs gives a folder with only `.` and `..`. Most parts stay so.
const EMPTY_FOLDER_BYTES: i64 = 40;
/// A larger file counts as changed if its time of change is.
const COMPARED_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub(crate) struct Layer {
    parts: Vec<Part>,
    /// Every entry as it was last seen.
    seen: HashMap<PathBuf, Seen>,
    scans: u64,
    is_too_large: bool,
}

/// A folder of the layer, and where the server sees it.
#[derive(Debug)]
struct Part {
    folder: OwnedFd,
    path: PathBuf,
    /// What is written under these is in a part of its own.
    mounts: HashSet<PathBuf>,
    /// The new root is no overlay: it holds only what was made in it.
    is_overlay: bool,
}

#[derive(Debug)]
struct Seen {
    stamp: Stamp,
    scan: u64,
    /// mcpbench put it there, before the launch.
    is_original: bool,
}

/// The inode, the size and the time of the last change of any kind.
type Stamp = (u64, i64, i64, u64);

struct Scan<'a> {
    shown: &'a Path,
    is_overlay: bool,
    mounts: &'a mut HashSet<PathBuf>,
    seen: &'a mut HashMap<PathBuf, Seen>,
    number: u64,
    room: &'a mut usize,
    writes: &'a mut Vec<Write>,
}

impl Layer {
    pub(crate) fn new(folder: OwnedFd, overlays: Vec<PathBuf>, caches: &BTreeSet<PathBuf>) -> Self {
        let uppers = overlays
            .into_iter()
            .enumerate()
            .filter(|(_, path)| !caches.iter().any(|it| path.starts_with(it)));
        let places = uppers.map(|(number, path)| (format!("upper/{number}"), path, true));
        let parts = [("root".into(), "/".into(), false)].into_iter().chain(places);
        let parts = parts.filter_map(|(name, path, is_overlay)| {
            let folder = open(folder.as_fd(), name, OFlags::DIRECTORY)?;
            Some(Part { folder, path, mounts: HashSet::new(), is_overlay })
        });
        let mut layer =
            Self { parts: parts.collect(), seen: HashMap::new(), scans: 0, is_too_large: false };
        layer.new_writes();
        layer
    }

    /// What has changed since the last call.
    pub(crate) fn new_writes(&mut self) -> Vec<Write> {
        let (mut writes, mut room, number) = (Vec::new(), MOST_ENTRIES, self.scans);
        self.scans += 1;
        if self.is_too_large {
            return writes;
        }
        for Part { folder, path, mounts, is_overlay } in &mut self.parts {
            if fstat(&*folder).is_ok_and(|it| it.st_size == EMPTY_FOLDER_BYTES) {
                continue;
            }
            let (seen, room, writes) = (&mut self.seen, &mut room, &mut writes);
            Scan { shown: path, is_overlay: *is_overlay, mounts, seen, number, room, writes }
                .folder(folder.as_fd(), path, 0);
        }
        self.is_too_large = room == 0;
        for (path, gone) in self.seen.extract_if(|_, it| it.scan != number && room > 0) {
            if gone.is_original && path.is_file() {
                writes.push(write(path, Path::new("/"), FileChange::Deleted));
            }
        }
        writes.sort_by(|a, b| a.path.cmp(&b.path));
        writes
    }

    /// Makes a folder where the server sees `path`. It fails if something is there already.
    pub(crate) fn make_folder(&self, path: &Path) -> io::Result<()> {
        let (parent, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let parent = self.open_inside(parent, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?;
        Ok(mkdirat(parent, name, Mode::from_raw_mode(0o755))?)
    }

    /// Makes a file where the server sees `path`. It fails if something is there already.
    pub(crate) fn make_file(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        io::Write::write_all(
            &mut File::from(self.open_inside(path, flags, Mode::from_raw_mode(0o644))?),
            content,
        )
    }

    /// No link and no `..` leads out of the server's root, below which every write is thrown away.
    fn open_inside(&self, path: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
        let root = self.parts.iter().find(|it| !it.is_overlay).ok_or(io::ErrorKind::NotFound)?;
        Ok(openat2(
            &root.folder,
            path,
            flags | OFlags::CLOEXEC,
            mode,
            ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS,
        )?)
    }

    /// It has so many files that it is no longer read.
    pub(crate) fn is_too_large(&self) -> bool {
        self.is_too_large
    }
}

impl Scan<'_> {
    /// Tells whether the folder has entries.
    fn folder(&mut self, folder: BorrowedFd<'_>, path: &Path, depth: usize) -> bool {
        let (Ok(own), Ok(entries)) = (fstat(folder), Dir::read_from(folder)) else { return false };
        let mut has_entries = false;
        for entry in entries.map_while(Result::ok) {
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name == "." || name == ".." {
                continue;
            }
            has_entries = true;
            let Some(room) = self.room.checked_sub(1) else { break };
            *self.room = room;
            let path = path.join(name);
            if name == "__pycache__" || self.mounts.contains(&path) {
                continue;
            }
            match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(found) if found.st_dev != own.st_dev => _ = self.mounts.insert(path),
                Ok(found) => self.entry(folder, name, &found, path, depth),
                Err(_) => {}
            }
        }
        has_entries
    }

    fn entry(
        &mut self,
        parent: BorrowedFd<'_>,
        name: &OsStr,
        found: &Stat,
        path: PathBuf,
        depth: usize,
    ) {
        let kind = FileType::from_raw_mode(found.st_mode);
        let (stamp, known) = (stamp(found), self.seen.get(&path));
        let is_original = known.map_or(self.number == 0, |it| it.is_original);
        let is_new = self.number > 0 && known.is_none_or(|it| it.stamp != stamp);
        let original =
            || fs::symlink_metadata(&path).ok().filter(|_| self.is_overlay || is_original);
        let original = is_new.then(original).flatten();
        let change = match (kind, original) {
            (FileType::Directory, original) => {
                let folder = open(parent, name, OFlags::DIRECTORY).filter(|_| depth < DEEPEST);
                let Some(folder) = folder else { return };
                let has_entries = self.folder(folder.as_fd(), &path, depth + 1);
                match original {
                    None if !has_entries => Some(FileChange::Created),
                    Some(_) if hides_original(&folder) => Some(FileChange::Changed),
                    _ => None,
                }
            }
            // An overlay marks a deleted file with a device.
            (FileType::CharacterDevice, _) => Some(FileChange::Deleted),
            (FileType::Socket | FileType::Fifo, _) => None,
            (_, None) => Some(FileChange::Created),
            (_, Some(original)) if is_unchanged(parent, name, &path, &original) => None,
            (_, Some(_)) => Some(FileChange::Changed),
        };
        if let Some(change) = change.filter(|_| is_new) {
            self.writes.push(write(path.clone(), self.shown, change));
        }
        self.seen.insert(path, Seen { stamp, scan: self.number, is_original });
    }
}

/// A folder's own stamp says nothing that its entries do not.
#[allow(clippy::unnecessary_cast, reason = "the fields' types differ by architecture")]
fn stamp(found: &Stat) -> Stamp {
    match FileType::from_raw_mode(found.st_mode) {
        FileType::Directory => (found.st_ino as u64, 0, 0, 0),
        _ => (
            found.st_ino as u64,
            found.st_size as i64,
            found.st_ctime as i64,
            found.st_ctime_nsec as u64,
        ),
    }
}

fn open(parent: BorrowedFd<'_>, name: impl rustix::path::Arg, flags: OFlags) -> Option<OwnedFd> {
    let flags = flags | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    openat(parent, name, flags, Mode::empty()).ok()
}

/// The folder was removed with all that was in it, and made again.
fn hides_original(folder: &OwnedFd) -> bool {
    let mut value = [0];
    fgetxattr(folder, "user.overlay.opaque", &mut value).is_ok() && value == *b"y"
}

/// Opening a file for writing is enough to copy it into the layer, as SQLite does to read.
fn is_unchanged(
    parent: BorrowedFd<'_>,
    name: &OsStr,
    path: &Path,
    original: &fs::Metadata,
) -> bool {
    let Some(copy) = open(parent, name, OFlags::empty()).map(File::from) else { return false };
    let Ok(now) = copy.metadata() else { return false };
    if (now.len(), now.mode()) != (original.len(), original.mode()) {
        return false;
    }
    if now.len() > COMPARED_BYTES {
        return now.modified().ok() == original.modified().ok();
    }
    let mut bytes = Vec::new();
    copy.take(COMPARED_BYTES).read_to_end(&mut bytes).is_ok()
        && fs::read(path).is_ok_and(|it| it == bytes)
}

/// Only the part of `path` below `shown` is the server's choice of name.
fn write(path: PathBuf, shown: &Path, change: FileChange) -> Write {
    let own = path.strip_prefix(shown).unwrap_or(&path).to_string_lossy();
    Write { is_log_or_cache: is_log_or_cache(&own), path, change }
}

fn is_log_or_cache(path: &str) -> bool {
    let is_telling = pattern!("^(?:.*caches?|logs?|logfile|audit|trace|telemetry|metrics)$");
    // Git's index also caches file times, which `git status` refreshes.
    let is_bookkeeping =
        pattern!(r"(?:[.-](?:lock|pid|tmp|pyc|wal|shm|journal)|(?:^|/)\.git/index)$");
    text::words(path).iter().any(|word| is_telling.is_match(word)) || is_bookkeeping.is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logs_and_caches_are_told_from_data() {
        for path in
            ["server.log.1", "logs/today", ".cache/x", "a/.mypy_cache/b", ".git/index", "db-shm"]
        {
            assert!(is_log_or_cache(path), "{path}");
        }
        for path in ["catalog.json", "blog/post.md", "login.txt", "index", ".git/HEAD", "notes.db"]
        {
            assert!(!is_log_or_cache(path), "{path}");
        }
    }
}
