//! `--trace`: what was exchanged, as JSON Lines, with secrets redacted.
//!
//! The transports write what passed on the wire. The client and the runner add notes on what the
//! wire cannot show, such as why a request was sent and when the wait for it ended.

mod line;
mod saved;
mod session;

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde::Serialize;

pub(crate) use self::line::{Direction, Line, spell_head};
pub use self::saved::SavedTrace;
pub(crate) use self::saved::UnreadableTrace;
pub(crate) use self::session::{Observation, SessionFile, SessionTrace, SessionWriter, Watched};
use crate::limits::MIB;
use crate::record::Purpose;
use crate::{lock, text};

/// Does nothing unless made by [`Trace::start`].
#[derive(Clone, Default)]
pub struct Trace {
    sink: Option<Arc<Mutex<Sink>>>,
    target: Arc<str>,
    /// Counted from 1. Lines about the target as a whole have 0.
    connection: usize,
    exchange: Option<usize>,
    purpose: Option<Purpose>,
}

struct Sink {
    started: Instant,
    /// Lines wait here so that redacting and writing do not fall within a timed launch.
    waiting: Vec<(Line, Vec<u8>)>,
    waiting_bytes: usize,
    /// The file has no name, so that an interrupted run leaves nothing behind.
    file: BufWriter<File>,
    error: Option<io::Error>,
}

impl Trace {
    pub fn start() -> io::Result<Self> {
        let file = BufWriter::new(tempfile::tempfile()?);
        let sink = Sink {
            started: Instant::now(),
            waiting: Vec::new(),
            waiting_bytes: 0,
            file,
            error: None,
        };
        Ok(Self { sink: Some(Arc::new(Mutex::new(sink))), ..Self::default() })
    }

    pub fn is_on(&self) -> bool {
        self.sink.is_some()
    }

    pub fn for_target(&self, name: &str) -> Self {
        Self { target: name.into(), ..self.clone() }
    }

    pub fn for_new_connection(&self) -> Self {
        static CONNECTIONS: AtomicUsize = AtomicUsize::new(1);
        Self { connection: CONNECTIONS.fetch_add(1, Ordering::Relaxed), ..self.clone() }
    }

    /// The trace for the lines of the exchange at `index`. `purpose` is that of an HTTP request.
    pub fn for_exchange(&self, index: usize, purpose: Option<Purpose>) -> Self {
        Self { exchange: Some(index), purpose, ..self.clone() }
    }

    pub fn record(&self, direction: Direction, bytes: &[u8]) {
        let Some(mut sink) = self.sink() else { return };
        let ms = text::to_ms(sink.started.elapsed());
        let line = Line::new(ms, self.target.clone(), self.connection, direction);
        let line = Line { exchange: self.exchange, purpose: self.purpose, ..line };
        sink.waiting.push((line, bytes.to_vec()));
        sink.waiting_bytes += bytes.len() + size_of::<Line>();
        if sink.waiting_bytes > 4 * MIB {
            sink.flush();
        }
    }

    pub fn note(&self, note: &impl Serialize) {
        if self.is_on() {
            self.record(Direction::Note, &serde_json::to_vec(note).unwrap_or_default());
        }
    }

    pub fn flush(&self) {
        self.sink().iter_mut().for_each(|sink| sink.flush());
    }

    pub fn copy_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(mut sink) = self.sink() else { return Ok(()) };
        sink.flush();
        sink.error.take().map_or(Ok(()), Err)?;
        sink.file.rewind()?;
        io::copy(sink.file.get_mut(), out).map(drop)
    }

    fn sink(&self) -> Option<MutexGuard<'_, Sink>> {
        Some(lock(self.sink.as_ref()?))
    }
}

impl Sink {
    fn flush(&mut self) {
        self.waiting_bytes = 0;
        for (mut line, bytes) in std::mem::take(&mut self.waiting) {
            if let Err(error) = self.file.write_all(&line.holding_redacted(&bytes)) {
                self.error = Some(error);
            }
        }
    }
}
