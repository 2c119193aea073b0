//! The lines of a trace, and reading them back. A saved trace is untrusted input.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::record::Purpose;

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub(crate) struct Line {
    pub ms: f64,
    pub target: Arc<str>,
    pub connection: usize,
    pub direction: Direction,
    pub data: String,
    /// The place, among its connection's requests, of the one that the line belongs to.
    pub exchange: Option<usize>,
    pub purpose: Option<Purpose>,
    /// Whether `data` spells some bytes as `\xNN`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_utf8: bool,
    pub note: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Sent,
    Received,
    Stderr,
    Note,
    /// A later release has written the line.
    #[serde(other)]
    Unknown,
}

pub(crate) struct SavedTrace {
    /// The lines of each connection of each target.
    pub targets: IndexMap<Arc<str>, BTreeMap<usize, Vec<Line>>>,
    /// Whether the file ends in the middle of a line.
    pub is_cut_off: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("line {number} of the trace is damaged: {cause}")]
pub(crate) struct DamagedTrace {
    number: usize,
    cause: String,
}

/// Whether the first line of `text` is one of a trace.
pub(crate) fn is_trace(text: &str) -> bool {
    text.trim_start().lines().next().is_some_and(|it| serde_json::from_str::<Line>(it).is_ok())
}

impl SavedTrace {
    pub(crate) fn parse(text: &str) -> Result<Self, DamagedTrace> {
        let mut trace = Self { targets: IndexMap::new(), is_cut_off: false };
        let mut lines = (1..).zip(text.lines()).filter(|(_, it)| !it.trim().is_empty()).peekable();
        while let Some((number, line)) = lines.next() {
            match serde_json::from_str::<Line>(line) {
                Ok(line) => {
                    let connections = trace.targets.entry(line.target.clone()).or_default();
                    connections.entry(line.connection).or_default().push(line);
                }
                Err(error) if error.is_eof() && lines.peek().is_none() => trace.is_cut_off = true,
                Err(error) => {
                    let cause = crate::secrets::brief(&error.to_string().replace("line 1 ", ""));
                    return Err(DamagedTrace { number, cause });
                }
            }
        }
        Ok(trace)
    }
}

impl Line {
    /// `None` also for a note of another kind, or one that this release cannot read.
    pub(crate) fn note<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.note.as_ref()?.get()).ok()
    }

    /// What passed on the wire, as far as redaction has left it.
    pub(crate) fn bytes(&self) -> Cow<'_, [u8]> {
        // The mark in place of a secret number would make JSON invalid that was valid.
        let number = crate::pattern!(r#"("\s*:\s*)[-\d.]*\[redacted\][\d.]*(\s*[,}])"#);
        let text = number.replace_all(&self.data, "${1}0${2}");
        if !self.not_utf8 {
            return match text {
                Cow::Borrowed(text) => text.as_bytes().into(),
                Cow::Owned(text) => text.into_bytes().into(),
            };
        }
        let mut parts = text.split(r"\x");
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for part in parts {
            match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
                Some(byte @ 0x80..) => bytes.extend([&[byte], &part.as_bytes()[2..]].concat()),
                _ => bytes.extend([br"\x", part.as_bytes()].concat()),
            }
        }
        bytes.into()
    }
}
