//! `mcpbench test --watch`: runs the tests again whenever a file of the server changes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use notify::{RecursiveMode, Watcher};
use tokio::process::Command;
use tokio::sync::mpsc;
use walkdir::{DirEntry, WalkDir};

use super::error::{Result, UsageError};
use super::output::{self, Outputs};
use super::targets::Targets;
use super::{Outcome, runtime};
use crate::transport::tree::Table;

/// An editor or a compiler writes several files in a row.
const QUIET_TIME: Duration = Duration::from_millis(200);

/// When each file was last written.
type Stamps = HashMap<PathBuf, Option<SystemTime>>;

struct Files<'a> {
    /// Folders with all that is in them, and single files.
    roots: HashSet<PathBuf>,
    outputs: &'a Outputs,
    watcher: notify::RecommendedWatcher,
    events: mpsc::Receiver<()>,
}

/// Each run is a process of its own, so it reads the configuration anew and inherits no state.
pub(super) fn run(targets: &Targets, outputs: &Outputs) -> Outcome {
    let mut files = Files::new(targets, outputs)?;
    runtime::new()?.block_on(async {
        let mut interrupt = Box::pin(runtime::interrupts().map_err(UsageError::Runtime)?);
        let (mut edited, mut written_last_time) = (HashSet::new(), HashSet::new());
        loop {
            let before = files.stamps()?;
            let mut tests = same_command_once()?;
            tokio::select! {
                _ = tests.wait() => {}
                signal = &mut interrupt => {
                    terminate(tests.id());
                    let _ = tests.wait().await;
                    runtime::exit_on(signal);
                }
            }
            let after = files.stamps()?;
            let mut written = differences(&before, &after);
            // A file that is new, or that changes in one run after another, is the server's own.
            let is_edit = |path: &PathBuf| {
                edited.contains(path)
                    || (before.contains_key(path)
                        && after.contains_key(path)
                        && !written_last_time.contains(path))
            };
            let mut cause = written.iter().find(|path| is_edit(path)).cloned();
            std::mem::swap(&mut written, &mut written_last_time);
            if cause.is_none() {
                output::say("Waiting for a file to change. Ctrl-C ends it.");
                let changed = tokio::select! {
                    changed = files.changed_since(&after) => changed?,
                    signal = &mut interrupt => runtime::exit_on(signal),
                };
                cause = changed.iter().min().cloned();
                edited.extend(changed.difference(&written_last_time).cloned());
            }
            let name = cause.as_deref().and_then(Path::file_name).unwrap_or_default();
            output::say(&format!("\n{} has changed.", name.display()));
        }
    })
}

fn same_command_once() -> Result<tokio::process::Child> {
    let mut words: Vec<OsString> = std::env::args_os().skip(1).collect();
    // The first one is mcpbench's own, and a later one may be the server's.
    words.iter().position(|word| word == "--watch").map(|place| words.remove(place));
    let started = std::env::current_exe().and_then(|own| Command::new(own).args(words).spawn());
    started.map_err(UsageError::Runtime)
}

/// Ctrl-C reaches the run by itself, but a signal to this process alone does not.
fn terminate(pid: Option<u32>) {
    let table = Table::read_some(pid.as_slice(), sysinfo::ProcessRefreshKind::nothing());
    if let Some(process) = pid.and_then(|pid| table.get(pid)) {
        process.kill_with(sysinfo::Signal::Term);
    }
}

fn differences(old: &Stamps, new: &Stamps) -> HashSet<PathBuf> {
    old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).cloned().collect()
}

/// Leaves out hidden files, installed packages and caches.
fn is_source(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_cache =
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|it| entry.path().join(it).exists());
    let is_passed_over = (name.starts_with('.') && !name.starts_with(".env"))
        || name.ends_with('~')
        || ["node_modules", "__pycache__"].contains(&&*name)
        || (entry.file_type().is_dir() && is_cache());
    entry.depth() == 0 || !is_passed_over
}

impl<'a> Files<'a> {
    fn new(targets: &Targets, outputs: &'a Outputs) -> Result<Self> {
        let config = targets.path.iter().filter_map(|path| std::path::absolute(path).ok());
        let mut roots = Vec::from_iter(config.filter_map(|path| Some(path.parent()?.to_owned())));
        for command in targets.list.iter().flat_map(|target| &target.endpoint.command) {
            let folder = command.cwd.clone().unwrap_or_else(|| ".".into());
            let named = command.words.iter().map(|word| folder.join(word));
            roots.extend(named.filter(|path| path.is_file()).chain(command.locate()));
            roots.push(folder);
        }
        let roots = roots.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let (sender, events) = mpsc::channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = sender.try_send(());
            }
        })?;
        Ok(Self { roots, outputs, watcher, events })
    }

    /// Also watches each folder that it meets. A recursive watch would enter `node_modules`.
    fn stamps(&mut self) -> Result<Stamps> {
        let (mut stamps, mut folders) = (Stamps::new(), HashSet::new());
        for root in &self.roots {
            folders.extend(root.parent().filter(|_| !root.is_dir()).map(Path::to_owned));
            for entry in WalkDir::new(root).into_iter().filter_entry(is_source).flatten() {
                if entry.file_type().is_dir() {
                    folders.insert(entry.into_path());
                } else if !self.outputs.writes(entry.path()) {
                    let written = entry.metadata().ok().and_then(|it| it.modified().ok());
                    stamps.insert(entry.into_path(), written);
                }
            }
        }
        for folder in folders {
            // A build may have removed the folder meanwhile.
            match self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                Err(error) if folder.exists() => return Err(error.into()),
                _ => {}
            }
        }
        Ok(stamps)
    }

    async fn changed_since(&mut self, known: &Stamps) -> Result<HashSet<PathBuf>> {
        let mut seen = self.stamps()?;
        loop {
            if seen == *known {
                self.events.recv().await;
            }
            tokio::time::sleep(QUIET_TIME).await;
            let now = self.stamps()?;
            // A file that is written without a pause, such as a log, must not hold up the run.
            let changed = &differences(known, &now) - &differences(&seen, &now);
            if !changed.is_empty() {
                return Ok(changed);
            }
            seen = now;
        }
    }
}
