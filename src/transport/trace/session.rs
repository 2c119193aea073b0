//! The trace of a session that the proxy watches. A thread of its own writes it as it goes, so that
//! the session never waits for it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::saved::{Allowance, SavedTrace};
use super::{Direction, Line};
use crate::guess::parameter;
use crate::limits::MIB;
use crate::protocol::json;
use crate::record::{Exit, Failure};
use crate::{lock, secrets, text};

const MOST_WAITING_BYTES: usize = 96 * MIB;
const BATCH_BYTES: usize = 64 * 1024;
/// Each line is searched for every secret, so a long session must not gather them without end.
const MOST_SECRETS: usize = 64;

/// What the proxy saw beside the bytes. A note with a `trip` is about that HTTP request.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Observation {
    SessionBegan(Watched),
    /// The host has closed stdin, sent a signal, or hung up on the request.
    HostLeft,
    ServerExited(Exit),
    BodyEnded,
    /// The reply could not be had, or could not be recorded.
    Failed(Failure),
    /// The rest of the session is not in the trace, for this reason.
    Stopped(String),
}

/// The server of a session.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Watched {
    pub name: Option<String>,
    pub command: Option<Vec<String>>,
    pub url: Option<String>,
}

#[derive(Clone)]
pub(crate) struct SessionTrace {
    shared: Arc<Shared>,
    connection: usize,
    trip: Option<u64>,
}

struct Shared {
    target: Arc<str>,
    started: Instant,
    /// `None` ends the writing thread.
    queue: mpsc::Sender<Option<(Line, Vec<u8>)>>,
    waiting_bytes: AtomicUsize,
    has_stopped: AtomicBool,
    secrets: Mutex<HashSet<String>>,
}

/// The file that `--trace` names. It gathers sessions, since hosts start a server again, or twice at once.
pub(crate) struct SessionFile {
    file: File,
    path: PathBuf,
}

pub(crate) struct SessionWriter {
    trace: SessionTrace,
    thread: JoinHandle<Sinks>,
}

struct Sinks {
    /// The trace file, and the offset that is added to the number of each connection in it.
    file: io::Result<Option<(File, usize)>>,
    batch: Vec<u8>,
    /// The lines before redaction, which the rules on leaks need. The file has no name.
    unredacted: io::Result<Option<BufWriter<File>>>,
    allowance: Allowance,
}

impl SessionFile {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).read(true).append(true).open(path)?;
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        Ok(Self { file, path: path.into() })
    }

    /// Opens it without its earlier sessions.
    pub(crate) fn replace(path: &Path) -> io::Result<Self> {
        let opened = Self::open(path)?;
        File::create(path).map(|_| opened)
    }

    /// Writes a session's first line. Gives what to add to the numbers of its connections, so that
    /// no other session has them. A file that holds no sessions is replaced.
    fn begin(mut self, mut line: Line, note: &[u8]) -> io::Result<(File, usize)> {
        // On Windows a lock would make another session's writes fail.
        let is_locked = cfg!(unix) && self.file.lock().is_ok();
        let mut start = Vec::new();
        (&self.file).take(BATCH_BYTES as u64).read_to_end(&mut start)?;
        let mut last = [b'\n'];
        if memchr::memmem::find(&start, br#""note":{"session-began""#).is_some() {
            self.file.seek(SeekFrom::End(-1))?;
            self.file.read_exact(&mut last)?;
        } else if !start.is_empty() {
            File::create(&self.path)?;
        }
        // A kill may have cut the last line off.
        self.file.write_all(if last == *b"\n" { b"" } else { b"\n" })?;
        let offset = self.file.metadata()?.len() as usize;
        line.connection += offset;
        self.file.write_all(&line.holding_redacted(note))?;
        if is_locked {
            self.file.unlock()?;
        }
        Ok((self.file, offset))
    }
}

impl SessionWriter {
    /// `is_judged` keeps what [`Self::finish`] needs to give the session back.
    pub(crate) fn start(
        label: &str,
        watched: Watched,
        file: Option<SessionFile>,
        is_judged: bool,
    ) -> Self {
        let (queue, lines) = mpsc::channel();
        let (waiting_bytes, has_stopped, secrets) = Default::default();
        let (target, started) = (label.into(), Instant::now());
        let shared = Shared { target, started, queue, waiting_bytes, has_stopped, secrets };
        let trace = SessionTrace { shared: shared.into(), connection: 1, trip: None };
        let first = trace.line(Direction::Note);
        let writing = trace.clone();
        let thread = std::thread::spawn(move || {
            let unredacted =
                is_judged.then(|| tempfile::tempfile().map(BufWriter::new)).transpose();
            let (batch, allowance) = Default::default();
            let mut sinks = Sinks { file: Ok(None), batch, unredacted, allowance };
            let began = serde_json::to_vec(&Observation::SessionBegan(watched)).unwrap_or_default();
            sinks.write(first.clone(), &began);
            sinks.file = file.map(|it| it.begin(first, &began)).transpose();
            while let Ok(Some((line, bytes))) = lines.try_recv().or_else(|_| {
                sinks.flush();
                lines.recv()
            }) {
                if line.direction == Direction::Sent && bytes.len() < MIB {
                    writing
                        .remember_credentials(&serde_json::from_slice(&bytes).unwrap_or_default());
                }
                sinks.write(line, &bytes);
                writing.shared.waiting_bytes.fetch_sub(cost(&bytes), Relaxed);
            }
            sinks.flush();
            sinks
        });
        Self { trace, thread }
    }

    pub(crate) fn trace(&self) -> &SessionTrace {
        &self.trace
    }

    /// Writes what is left, and lets `judge` read the session with its secrets. The note that
    /// `judge` gives ends the file. The second result is that of writing the file.
    pub(crate) fn finish<T, N: Serialize>(
        self,
        judge: impl FnOnce(SavedTrace) -> (T, Option<N>),
    ) -> (io::Result<Option<T>>, io::Result<()>) {
        let _ = self.trace.shared.queue.send(None);
        let Ok(mut sinks) = self.thread.join() else {
            let failed = || io::Error::other("its thread has failed");
            return (Err(failed()), Err(failed()));
        };
        let read_back = |written: BufWriter<File>| {
            let mut file = written.into_inner()?;
            file.rewind()?;
            SavedTrace::read(file).map_err(io::Error::other)
        };
        let unredacted = std::mem::replace(&mut sinks.unredacted, Ok(None));
        let judged = unredacted.and_then(|it| it.map(read_back).transpose()).map(|session| {
            let (judged, note) = judge(session?);
            if let Some(note) = note {
                let bytes = serde_json::to_vec(&note).unwrap_or_default();
                sinks.write(Line { connection: 0, ..self.trace.line(Direction::Note) }, &bytes);
                sinks.flush();
            }
            Some(judged)
        });
        (judged, sinks.file.map(drop))
    }
}

fn cost(bytes: &[u8]) -> usize {
    bytes.len() + size_of::<Line>()
}

impl Sinks {
    fn write(&mut self, mut line: Line, bytes: &[u8]) {
        if let Ok(Some(file)) = &mut self.unredacted
            && !self.allowance.is_spent()
        {
            let written = line.holding(bytes);
            self.allowance.spend(&line, written.len());
            if let Err(error) = file.write_all(&written) {
                self.unredacted = Err(error);
            }
        }
        if let Ok(Some((_, offset))) = self.file {
            line.connection += if line.connection == 0 { 0 } else { offset };
            self.batch.extend(line.holding_redacted(bytes));
        }
        if self.batch.len() > BATCH_BYTES {
            self.flush();
        }
    }

    /// One write holds whole lines, so that those of two sessions do not mix.
    fn flush(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        if let Ok(Some((file, _))) = &mut self.file
            && let Err(error) = file.write_all(&batch)
        {
            self.file = Err(error);
        }
    }
}

impl SessionTrace {
    /// The trace of the process that is launched after `earlier` others.
    pub(crate) fn for_launch(&self, earlier: usize) -> Self {
        Self { connection: self.connection + earlier, ..self.clone() }
    }

    pub(crate) fn for_trip(&self, trip: u64) -> Self {
        Self { trip: Some(trip), ..self.clone() }
    }

    pub(crate) fn record(&self, direction: Direction, bytes: &[u8]) {
        let waiting = &self.shared.waiting_bytes;
        if waiting.load(Relaxed) > MOST_WAITING_BYTES {
            self.stop("messages came faster than they could be written");
        } else if !self.shared.has_stopped.load(Relaxed) {
            self.enqueue(direction, bytes.to_vec());
        }
    }

    pub(crate) fn note(&self, observation: &Observation) {
        self.record(Direction::Note, &serde_json::to_vec(observation).unwrap_or_default());
    }

    /// Ends the trace, since the rules would take a gap in it for the server's fault.
    pub(crate) fn stop(&self, reason: &str) {
        if !self.shared.has_stopped.swap(true, Relaxed) {
            let note = serde_json::to_vec(&Observation::Stopped(reason.into()));
            self.enqueue(Direction::Note, note.unwrap_or_default());
        }
    }

    /// Whether `value` is a secret of the host's that is new, and should be registered.
    pub(crate) fn admits_secret(&self, value: &str) -> bool {
        let mut known = lock(&self.shared.secrets);
        known.len() < MOST_SECRETS && value.len() < BATCH_BYTES && known.insert(value.into())
    }

    /// Registers the passwords and keys in a call's arguments, or in the answer to a form.
    fn remember_credentials(&self, message: &Value) {
        let mut open = Vec::from_iter(
            ["/params/arguments", "/params/inputResponses", "/result/content"]
                .into_iter()
                .filter_map(|pointer| message.pointer(pointer)),
        );
        while let Some(value) = open.pop() {
            open.extend(json::items(value));
            for (name, member) in json::entries(value) {
                match member.as_str() {
                    Some(text)
                        if parameter::credential(name).is_some() && self.admits_secret(text) =>
                    {
                        secrets::add_argument(name, text);
                    }
                    _ => open.push(member),
                }
            }
        }
    }

    fn enqueue(&self, direction: Direction, bytes: Vec<u8>) {
        self.shared.waiting_bytes.fetch_add(cost(&bytes), Relaxed);
        let _ = self.shared.queue.send(Some((self.line(direction), bytes)));
    }

    fn line(&self, direction: Direction) -> Line {
        let ms = text::to_ms(self.shared.started.elapsed());
        Line {
            trip: self.trip,
            ..Line::new(ms, self.shared.target.clone(), self.connection, direction)
        }
    }
}
