use std::time::Duration;

use crate::limits::Limit;

/// Why a request got no reply, in words for the report.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Launch(String),
    #[error("the server {0}")]
    Exited(String),
    #[error("timed out with no reply after {}", crate::text::millis(crate::text::to_ms(*.0)))]
    Silent(Duration),
    #[error("the server uses another framing: {0}; MCP puts each message on one line of its own")]
    Framing(&'static str),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error("{0}")]
    Network(String),
    /// An HTTP reply that held no JSON-RPC response.
    #[error("{0}")]
    NoMessage(String),
    #[error(
        "the server is busy: it still answered HTTP {0} after the retries that the time-out allows"
    )]
    Busy(u16),
}
