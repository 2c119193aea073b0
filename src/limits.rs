//! How much a server may send, and the memory and connections that are held on its behalf.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const MESSAGE_BYTES: usize = 32 * MIB;
pub(crate) const NESTING: usize = 128;
pub(crate) const PAGES: usize = 1_000;
pub(crate) const ITEMS: usize = 50_000;
pub(crate) const CURSOR_BYTES: usize = 16 * 1024;
pub(crate) const STDERR_BYTES: usize = 64 * 1024;
pub(crate) const UNREQUESTED_PER_REQUEST: usize = 100_000;
/// The replies to one connection's calls that stay in memory. Later large ones wait in a file.
pub(crate) const CALL_RESULT_BYTES: usize = 24 * MIB;
/// The largest size of the file in which those replies wait.
pub(crate) const SET_ASIDE_BYTES: usize = 2047 * MIB;
/// What mcpbench keeps of a request beside its text: its tree, its exchange and its row in the report.
pub(crate) const BYTES_FOR_A_REQUEST: usize = 2304;
/// What it keeps of a tool beside the server's message: its entry in the report, and rules' findings.
pub(crate) const BYTES_FOR_A_TOOL: usize = 1792;
/// Leaves room under 256 MiB for the program, the tokenizer and the allocator's slack.
const HELD_BYTES: usize = 180 * MIB;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, thiserror::Error,
)]
pub enum Limit {
    #[error("a message or line is over the limit of 32 MiB")]
    Message,
    #[error("JSON nesting is deeper than the limit of 128")]
    Nesting,
    #[error("the list is over the limit of 1,000 pages")]
    Pages,
    #[error("the list is over the limit of 50,000 items")]
    Items,
    #[error("a cursor is over the limit of 16 KiB")]
    Cursor,
    #[error("a flood of output passed the limit of 100,000 lines or messages ahead of one reply")]
    Flood,
    #[error("holding the server's replies would pass the memory limit of 256 MiB")]
    Memory,
    #[error("--max-time ran out")]
    Time,
}

/// glibc keeps freed pages for small allocations, but maps new ones for a large text.
pub(crate) fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes an integer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

static HELD: AtomicUsize = AtomicUsize::new(0);

/// A share of the memory for servers' data, given back on drop.
#[derive(Debug, Default)]
pub(crate) struct Held(usize);

impl Held {
    pub(crate) fn grow(&mut self, bytes: usize) -> Result<(), Limit> {
        self.0 += bytes;
        let total = HELD.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if total > HELD_BYTES { Err(Limit::Memory) } else { Ok(()) }
    }

    /// Counts mcpbench's own records. It never fails: past the limit, the next reply is refused.
    pub(crate) fn of(bytes: usize) -> Self {
        let mut held = Self::default();
        _ = held.grow(bytes);
        held
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// Serves each connection in a task of its own. While `most` are open, further ones wait.
pub(crate) async fn serve_at_most<F>(
    most: usize,
    listener: TcpListener,
    serve: impl Fn(TcpStream) -> F,
) where
    F: Future<Output: Send> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= most {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => _ = connections.spawn(serve(stream)),
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}
