//! What a process writes beside its messages, and how it ends.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{secrets, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StrayKind {
    Text,
    Blank,
    Json,
    NotUtf8,
    ByteOrderMark,
    Glued,
    /// Several messages in an array, in a revision without batches.
    Batch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stray {
    pub kind: StrayKind,
    /// The start of the output, with bytes that are not UTF-8 spelled out. It is not yet redacted.
    pub text: String,
}

impl Stray {
    const KEPT_BYTES: usize = 64 * 1024;

    pub fn new(kind: StrayKind, bytes: &[u8]) -> Self {
        Self { kind, text: text::from_bytes(&bytes[..bytes.len().min(Self::KEPT_BYTES)]) }
    }

    pub fn brief(&self) -> String {
        secrets::brief(&self.text)
    }
}

#[derive(Clone, Debug)]
pub struct StrayOutput {
    pub stray: Stray,
    pub since_spawn: Duration,
    pub when: Moment,
}

/// Exchanges are given by their place in the transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeFirstReply,
    During(usize),
    After(usize),
    AtExit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ending {
    /// The time from closing stdin to the exit. It is absent if the server still ran after `waited`.
    pub exit_after: Option<Duration>,
    /// How it ended, if it did so by itself.
    #[serde(default)]
    pub exit: Option<super::Exit>,
    pub waited: Duration,
    /// A request was still unanswered, which is a fair reason to stay.
    pub was_busy: bool,
    pub read_to_end: bool,
    /// The names of descendants that were still running well after the exit.
    pub orphans: Vec<String>,
}
