//! Reads a trace back, up to a limit. A saved trace is untrusted input.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;
use indexmap::IndexMap;

use super::{Direction, Line, Observation, Watched};
use crate::limits::MIB;

const MOST_BYTES: usize = 256 * MIB;
const MOST_LINES: usize = 1_000_000;
const MOST_SENT: usize = 50_000;

#[derive(Default)]
pub struct SavedTrace {
    /// The lines of each connection of each target.
    pub(crate) targets: IndexMap<Arc<str>, BTreeMap<usize, Vec<Line>>>,
    /// The server of the latest session, if the proxy has written the trace.
    pub(crate) watched: Option<Watched>,
    /// Whether a line was left out because it is not whole.
    pub(crate) is_cut_off: bool,
    /// Why only its start can be judged, if that is so.
    pub(crate) unfinished: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum UnreadableTrace {
    #[error("line {number} of the trace is damaged: {cause}")]
    Damaged { number: usize, cause: String },
    #[error("it is not a trace, as --trace writes one")]
    NoTrace,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// How much of a trace has been taken in.
#[derive(Default)]
pub(super) struct Allowance {
    bytes: usize,
    lines: usize,
    sent: usize,
}

impl Allowance {
    pub(super) fn spend(&mut self, line: &Line, bytes: usize) {
        self.bytes += bytes;
        self.lines += 1;
        self.sent += usize::from(line.direction == Direction::Sent);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.bytes > MOST_BYTES || self.lines > MOST_LINES || self.sent > MOST_SENT
    }
}

impl SavedTrace {
    pub(crate) fn open(path: &Path) -> Result<Self, UnreadableTrace> {
        Self::read(File::open(path)?)
    }

    pub fn read(file: impl Read) -> Result<Self, UnreadableTrace> {
        let mut reader = BufReader::new(DecodeReaderBytes::new(file)).take(MOST_BYTES as u64 + 1);
        let (mut trace, mut allowance, mut text) =
            (Self::default(), Allowance::default(), Vec::new());
        for number in 1.. {
            text.clear();
            if reader.read_until(b'\n', &mut text)? == 0 {
                break;
            }
            let is_last = reader.fill_buf()?.is_empty();
            match serde_json::from_slice::<Line>(text.trim_ascii()) {
                _ if text.trim_ascii().is_empty() => continue,
                Ok(line) => {
                    allowance.spend(&line, text.len());
                    trace.add(line);
                }
                Err(_) if trace.targets.is_empty() => return Err(UnreadableTrace::NoTrace),
                // A later session may follow one that a kill has cut off.
                Err(error) if error.is_eof() && (is_last || trace.watched.is_some()) => {
                    trace.is_cut_off |= reader.limit() > 0;
                }
                Err(error) => {
                    let cause = crate::secrets::brief(&error.to_string().replace("line 1 ", ""));
                    return Err(UnreadableTrace::Damaged { number, cause });
                }
            }
            if allowance.is_spent() {
                break;
            }
        }
        if allowance.is_spent() || reader.limit() == 0 {
            let limit = "it is over the limit of 256 MiB, 1,000,000 lines or 50,000 messages sent";
            trace.unfinished = Some(limit.into());
        }
        if trace.targets.is_empty() { Err(UnreadableTrace::NoTrace) } else { Ok(trace) }
    }

    fn add(&mut self, mut line: Line) {
        match line.note() {
            Some(Observation::SessionBegan(watched)) => self.watched = Some(watched),
            Some(Observation::Stopped(reason)) => {
                self.unfinished = Some(crate::secrets::brief(&reason))
            }
            _ => {}
        }
        let target = self.targets.entry(line.target.clone());
        line.target = target.key().clone();
        target.or_default().entry(line.connection).or_default().push(line);
    }
}
