//! Cuts stdout into lines, and tells messages from everything else on them.

use std::sync::Arc;

use serde::de::IgnoredAny;

use crate::limits::{Held, Limit, MESSAGE_BYTES};
use crate::pattern;
use crate::protocol::Message;
use crate::record::{Stray, StrayKind};

#[derive(Debug)]
pub enum Incoming {
    Message(Arc<Message>),
    /// Something that is not a message, with the message that was glued to it, if any.
    Stray(Stray, Option<Arc<Message>>),
}

/// Turns one line, body or event into what it is: [`classify`] or [`skim`].
pub(crate) type Parser = fn(&[u8]) -> Result<Incoming, Limit>;

/// Collects chunks and gives whole lines, looking at each byte once.
#[derive(Default)]
pub struct Lines {
    buffer: Vec<u8>,
    start: usize,
    searched: usize,
    held: Held,
}

impl Lines {
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), Limit> {
        if self.start > 0 {
            self.buffer = self.buffer[self.start..].to_vec();
            self.searched -= self.start;
            self.start = 0;
            self.held = Held::default();
        }
        self.held.grow(chunk.len())?;
        self.buffer.extend_from_slice(chunk);
        Ok(())
    }

    /// The next line without its line feed.
    pub fn pop(&mut self) -> Result<Option<&[u8]>, Limit> {
        let end = memchr::memchr(b'\n', &self.buffer[self.searched..]).map(|at| self.searched + at);
        if end.unwrap_or(self.buffer.len()) - self.start > MESSAGE_BYTES {
            *self = Self::default();
            return Err(Limit::Message);
        }
        let Some(end) = end else {
            self.searched = self.buffer.len();
            return Ok(None);
        };
        let line = &self.buffer[self.start..end];
        (self.start, self.searched) = (end + 1, end + 1);
        Ok(Some(line))
    }

    /// Frees the space of a long line as soon as it has been used.
    pub fn release(&mut self) {
        if self.unfinished().is_empty() {
            *self = Self::default();
        }
    }

    /// What has come since the last line that was taken.
    pub fn unfinished(&self) -> &[u8] {
        &self.buffer[self.start..]
    }
}

/// What one line, body or event is.
pub fn classify(line: &[u8]) -> Result<Incoming, Limit> {
    let lossy = String::from_utf8_lossy(line);
    let is_utf8 = matches!(lossy, std::borrow::Cow::Borrowed(_));
    let whole = Message::parse(&lossy)?;
    let message = match whole {
        Some(message) if is_utf8 => return Ok(Incoming::Message(message)),
        Some(message) => Some(message),
        None => glued_message(&lossy)?,
    };
    let kind = match &message {
        _ if !is_utf8 => StrayKind::NotUtf8,
        _ if lossy.starts_with('\u{feff}') => StrayKind::ByteOrderMark,
        _ if lossy.trim().is_empty() => StrayKind::Blank,
        _ if serde_json::from_str::<IgnoredAny>(&lossy).is_ok() => StrayKind::Json,
        Some(_) => StrayKind::Glued,
        None => StrayKind::Text,
    };
    Ok(Incoming::Stray(Stray::new(kind, line), message.filter(|_| kind != StrayKind::Json)))
}

/// Works like [`classify`], but drops the content of a result, which a load does not need.
pub(crate) fn skim(line: &[u8]) -> Result<Incoming, Limit> {
    Message::skim(line).map_or_else(|| classify(line), |reply| Ok(Incoming::Message(reply)))
}

/// The awaited message in a line that holds more than that, so that measuring can go on.
fn glued_message(line: &str) -> Result<Option<Arc<Message>>, Limit> {
    const TRIES: usize = 8;
    for start in pattern!(r#"\{ ?"(?:jsonrpc|id|result|error)" ?:"#).find_iter(line).take(TRIES) {
        let rest = &line[start.start()..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        if let Some(Ok(_)) = values.next()
            && let Some(message) = Message::parse(&rest[..values.byte_offset()])?
            && (message.is_response() || message.is_acknowledgement())
        {
            return Ok(Some(message));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

    fn stray(line: impl AsRef<[u8]>) -> (StrayKind, bool) {
        match classify(line.as_ref()).unwrap() {
            Incoming::Stray(stray, message) => (stray.kind, message.is_some()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn each_kind_of_stray_output_is_told_apart() {
        assert_eq!(stray("starting"), (StrayKind::Text, false));
        assert_eq!(stray(""), (StrayKind::Blank, false));
        assert_eq!(stray(format!(r#"{{"sent":{REPLY}}}"#)), (StrayKind::Json, false));
        assert_eq!(stray(b"\xff\xfe"), (StrayKind::NotUtf8, false));
        assert_eq!(stray(format!("\u{feff}{REPLY}")), (StrayKind::ByteOrderMark, true));
        assert_eq!(stray(format!(r#"{{"id":"log"}}...{REPLY}"#)), (StrayKind::Glued, true));
    }

    #[test]
    fn a_carriage_return_after_a_message_is_white_space() {
        assert!(matches!(classify(format!("{REPLY}\r").as_bytes()), Ok(Incoming::Message(_))));
    }
}
