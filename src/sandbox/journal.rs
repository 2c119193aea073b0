//! What a target has written in all its launches, and during which tool's call.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::samples;
use super::system::Layer;
use crate::lock;
use crate::model::{self, FileChange};
use crate::protocol::json;
use crate::record::Request;

const MOST_WRITES: usize = 1_000;
/// Between calls that follow each other so closely, the layer is read only once.
const JUST_READ: Duration = Duration::from_millis(1);

#[derive(Clone, Debug)]
pub struct Write {
    pub path: PathBuf,
    pub change: FileChange,
    pub is_log_or_cache: bool,
}

impl Write {
    /// Whether data that was there before the launch is now different, or gone.
    pub fn harms_data(&self) -> bool {
        self.change != FileChange::Created && !self.is_log_or_cache
    }
}

#[derive(Debug, Default)]
pub struct Journal(Mutex<Entries>);

#[derive(Debug, Default)]
struct Entries {
    writes: IndexMap<(PathBuf, Option<String>), FileChange>,
    /// For each tool, the first call that harmed data.
    harmful: IndexMap<String, Request>,
    is_incomplete: bool,
}

/// The layer of one launch.
#[derive(Clone, Debug)]
pub struct Watch {
    state: Arc<Mutex<Watched>>,
    journal: Arc<Journal>,
    folders: Arc<[PathBuf]>,
}

#[derive(Debug)]
struct Watched {
    layer: Layer,
    open_calls: usize,
    /// More than one call has been open, so that none can be blamed.
    has_overlap: bool,
    latest: Vec<Write>,
    read_at: Instant,
}

/// What is written until it is dropped is the work of one tool.
pub struct OpenCall {
    watch: Watch,
    request: Request,
}

impl Journal {
    pub fn harmful_calls(&self) -> Vec<Request> {
        lock(&self.0).harmful.values().cloned().collect()
    }

    pub fn describe(&self) -> model::Sandbox {
        let entries = lock(&self.0);
        let writes = (entries.writes.iter())
            .map(|((path, tool), change)| model::FileWrite {
                path: path.to_string_lossy().into_owned(),
                tool: tool.clone(),
                change: *change,
            })
            .collect();
        model::Sandbox { writes, writes_incomplete: entries.is_incomplete }
    }

    pub fn is_incomplete(&self) -> bool {
        lock(&self.0).is_incomplete
    }

    fn enter(&self, writes: &[Write], call: Option<&Request>) {
        let mut entries = lock(&self.0);
        let tool = call.and_then(|call| call.params["name"].as_str());
        for write in writes {
            let key = (write.path.clone(), tool.map(str::to_owned));
            if entries.writes.len() < MOST_WRITES || entries.writes.contains_key(&key) {
                entries.writes.insert(key, write.change);
            } else {
                entries.is_incomplete = true;
            }
        }
        if let Some((tool, call)) = tool.zip(call).filter(|_| writes.iter().any(Write::harms_data))
        {
            entries.harmful.entry(tool.into()).or_insert_with(|| call.clone());
        }
    }
}

impl Watch {
    #[cfg(target_os = "linux")]
    pub(super) fn new(layer: Layer, sandbox: &super::Sandbox) -> Self {
        let state = Watched {
            layer,
            open_calls: 0,
            has_overlap: false,
            latest: Vec::new(),
            read_at: Instant::now(),
        };
        let (journal, folders) = (sandbox.journal.clone(), sandbox.view.work_folders().into());
        Self { state: Arc::new(state.into()), journal, folders }
    }

    /// The folders in which this launch is likely to look for a file, the likeliest first.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.folders.to_vec()
    }

    /// Gives what has been written since the layer was last read, and blames no tool for it.
    pub fn catch_up(&self) -> Vec<Write> {
        self.read(&mut lock(&self.state), None)
    }

    pub fn begin_call(&self, request: &Request) -> OpenCall {
        let mut state = lock(&self.state);
        state.has_overlap = state.open_calls > 0;
        if !state.has_overlap && state.read_at.elapsed() > JUST_READ {
            self.read(&mut state, None);
        }
        let mut has_placed = false;
        json::each_string(&request.params["arguments"], &mut |argument| {
            has_placed |= samples::provide(&state.layer, &self.folders, argument);
        });
        if has_placed {
            // The samples are mcpbench's own writes, so they stay out of the journal.
            state.layer.new_writes();
        }
        state.open_calls += 1;
        OpenCall { watch: self.clone(), request: request.clone() }
    }

    /// What the latest call wrote.
    pub fn latest(&self) -> Vec<Write> {
        lock(&self.state).latest.clone()
    }

    fn read(&self, state: &mut Watched, call: Option<&Request>) -> Vec<Write> {
        let writes = state.layer.new_writes();
        state.read_at = Instant::now();
        lock(&self.journal.0).is_incomplete |= state.layer.is_too_large();
        self.journal.enter(&writes, call);
        writes
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        let mut state = lock(&self.watch.state);
        state.open_calls -= 1;
        if !state.has_overlap {
            state.latest = self.watch.read(&mut state, Some(&self.request));
        }
    }
}
