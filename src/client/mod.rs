//! One multiplexed connection for both protocol eras, over raw JSON-RPC.

mod call;
mod connection;

mod handshake;
mod http;
mod inbox;
mod meanwhile;
mod profile;
mod reader;
mod renewal;
pub(crate) mod replay;
mod reuse;
mod shutdown;
mod task;
mod wire;

pub use connection::Connection;
pub(crate) use profile::{Profile, Responder, Response};
pub(crate) use shutdown::Shutdown;
pub(crate) use wire::Prepared;
