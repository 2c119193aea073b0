//! One line of a trace.

use std::borrow::Cow;
use std::sync::Arc;

use http::HeaderMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::record::{Purpose, without_secrets};
use crate::{secrets, text};

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Line {
    pub ms: f64,
    pub target: Arc<str>,
    pub connection: usize,
    pub direction: Direction,
    pub data: String,
    /// The place, among its connection's requests, of the one that the line belongs to.
    pub exchange: Option<usize>,
    pub purpose: Option<Purpose>,
    /// In a trace of the proxy, the number of the HTTP request that the line belongs to.
    pub trip: Option<u64>,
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

/// The head of an HTTP request or reply, as a line's data.
pub(crate) fn spell_head(first_line: String, headers: &HeaderMap) -> String {
    without_secrets(headers).iter().fold(first_line, |head, (name, value)| {
        head + &format!("\n{name}: {}", String::from_utf8_lossy(value.as_bytes()))
    })
}

impl Line {
    pub(super) fn new(ms: f64, target: Arc<str>, connection: usize, direction: Direction) -> Self {
        let (data, exchange, purpose, trip, not_utf8, note) = Default::default();
        Self { ms, target, connection, direction, data, exchange, purpose, trip, not_utf8, note }
    }

    /// The text of the line, with its line feed, once it holds `bytes`.
    pub(super) fn holding(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.fill(bytes);
        self.text()
    }

    pub(super) fn holding_redacted(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.fill(bytes);
        self.target = secrets::redact(&self.target).into();
        self.data = secrets::redact(&self.data).into_owned();
        let note = self.note.take().map(|it| secrets::redact_json(it.get()));
        self.note = note.and_then(|it| RawValue::from_string(it).ok());
        self.text()
    }

    fn fill(&mut self, bytes: &[u8]) {
        let text = text::from_bytes(bytes);
        if self.direction == Direction::Note {
            self.note = RawValue::from_string(text).ok();
        } else {
            (self.not_utf8, self.data) = (text.as_bytes() != bytes, text);
        }
    }

    fn text(&self) -> Vec<u8> {
        let mut text = serde_json::to_vec(self).unwrap_or_default();
        text.push(b'\n');
        text
    }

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
