//! The end of what a launched server has logged, and what it logged since a given moment.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::limits::STDERR_BYTES;
use crate::lock;

#[derive(Clone, Default)]
pub struct ServerLog(Arc<Mutex<Tail>>);

#[derive(Default)]
struct Tail {
    bytes: VecDeque<u8>,
    /// How many bytes came before them.
    dropped: usize,
}

impl ServerLog {
    pub(super) fn append(&self, chunk: &[u8]) {
        let mut tail = lock(&self.0);
        tail.bytes.extend(chunk);
        let excess = tail.bytes.len().saturating_sub(STDERR_BYTES);
        tail.bytes.drain(..excess);
        tail.dropped += excess;
    }

    /// How many bytes have been read so far.
    pub fn position(&self) -> usize {
        let tail = lock(&self.0);
        tail.dropped + tail.bytes.len()
    }

    /// What is kept of the log, from the start of the line that holds `position`. Not yet redacted.
    pub fn since(&self, position: usize) -> String {
        let mut tail = lock(&self.0);
        let dropped = tail.dropped;
        let bytes = tail.bytes.make_contiguous();
        let offset = position.saturating_sub(dropped);
        if offset >= bytes.len() {
            return String::new();
        }
        let start = match memchr::memrchr(b'\n', &bytes[..offset]) {
            Some(newline) => newline + 1,
            // The cut may have gone through a secret, whose rest redaction would not recognise.
            None if dropped > 0 => {
                bytes.iter().position(u8::is_ascii_whitespace).unwrap_or(bytes.len())
            }
            None => 0,
        };
        String::from_utf8_lossy(&bytes[start..]).into_owned()
    }

    /// Lets the task that drains the pipe read what is already in it.
    pub async fn catch_up(&self) {
        const ROUNDS: usize = 8;
        for _ in 0..ROUNDS {
            let before = self.position();
            // The first turn polls the pipe, and the second runs the task.
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            if self.position() == before {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_the_log_never_starts_within_a_word() {
        let log = ServerLog::default();
        log.append(b"ready\nkey=ab");
        let position = log.position();
        assert_eq!(log.since(position), "");
        log.append(b"cd\n");
        assert_eq!(log.since(position), "key=abcd\n");
        log.append(&[&[b'x'; STDERR_BYTES][..], b" end"].concat());
        assert_eq!(log.since(position), " end");
    }
}
