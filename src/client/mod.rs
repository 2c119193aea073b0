//! Both protocol eras over raw JSON-RPC, keeping a transcript of everything.

mod connection;
mod handshake;
mod inbox;
mod listing;
mod outcome;
mod request;
mod shutdown;
mod transcript;

pub use connection::{Connection, answer_to};
pub use listing::{Listing, Unfinished};
pub use request::{Await, Probe, Request};
pub use shutdown::Shutdown;
pub use transcript::{Ending, Exchange, HttpReply, StrayOutput, Transcript};
