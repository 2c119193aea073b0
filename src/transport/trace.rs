//! `--trace`: what was exchanged, as JSON Lines, with secrets redacted.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use serde_json::json;

use crate::limits::MIB;
use crate::{secrets, text};

/// Does nothing unless made by [`Trace::start`].
#[derive(Clone, Default)]
pub struct Trace {
    sink: Option<Arc<Mutex<Sink>>>,
    target: Arc<str>,
    connection: usize,
}

struct Sink {
    started: Instant,
    /// Records wait here so that redacting and writing do not fall within a timed launch.
    waiting: Vec<Record>,
    waiting_bytes: usize,
    /// Unnamed, so that an interrupted run leaves nothing behind.
    file: BufWriter<File>,
    error: Option<io::Error>,
}

struct Record {
    at: Instant,
    target: Arc<str>,
    connection: usize,
    direction: &'static str,
    bytes: Vec<u8>,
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

    /// `direction` is "sent", "received" or "stderr".
    pub fn record(&self, direction: &'static str, bytes: &[u8]) {
        let Some(sink) = &self.sink else { return };
        let mut sink = sink.lock().unwrap_or_else(PoisonError::into_inner);
        let (target, connection) = (self.target.clone(), self.connection);
        sink.waiting.push(Record {
            at: Instant::now(),
            target,
            connection,
            direction,
            bytes: bytes.to_vec(),
        });
        sink.waiting_bytes += bytes.len() + size_of::<Record>();
        if sink.waiting_bytes > 4 * MIB {
            sink.flush();
        }
    }

    pub fn flush(&self) {
        if let Some(sink) = &self.sink {
            sink.lock().unwrap_or_else(PoisonError::into_inner).flush();
        }
    }

    pub fn copy_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(sink) = &self.sink else { return Ok(()) };
        let mut sink = sink.lock().unwrap_or_else(PoisonError::into_inner);
        sink.flush();
        sink.error.take().map_or(Ok(()), Err)?;
        sink.file.rewind()?;
        io::copy(sink.file.get_mut(), out).map(drop)
    }
}

impl Sink {
    fn flush(&mut self) {
        self.waiting_bytes = 0;
        for record in std::mem::take(&mut self.waiting) {
            let line = json!({
                "ms": text::to_ms(record.at - self.started),
                "target": secrets::redact(&record.target),
                "connection": record.connection,
                "direction": record.direction,
                "data": secrets::redact(&text::from_bytes(&record.bytes)),
            });
            if let Err(error) = writeln!(self.file, "{line}") {
                self.error = Some(error);
            }
        }
    }
}
