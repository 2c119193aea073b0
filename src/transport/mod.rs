//! Moves bytes to and from a server, within the limits, and owns its processes.

mod as_host;
mod body;
mod child;
mod command;
mod dialer;
mod endpoint;
pub(crate) mod events;
pub(crate) mod framing;
pub(crate) mod http;
mod http_link;
mod jobs;
mod platform;
pub(crate) mod process;
pub(crate) mod scratch;
pub(crate) mod script;
mod server_log;
mod stand_in;
mod stdio;
pub(crate) mod trace;
pub(crate) mod tree;
pub(crate) mod words;

pub(crate) use body::{Body, Part};
pub use command::Command;
pub(crate) use command::CommandLineError;
pub use dialer::{Dialer, Surroundings};
pub use endpoint::Endpoint;
pub(crate) use endpoint::Placeholders;
pub(crate) use http_link::HttpLink;
pub(crate) use server_log::ServerLog;
pub(crate) use stand_in::sender_to_backend;
pub(crate) use stdio::{Stdin, Stdout};

/// One connection to a server.
pub enum Link {
    Stdio(Stdin, Box<Stdout>),
    /// Over HTTP+SSE, with the one stream on which every message comes.
    Http(Box<HttpLink>, Option<Body>),
}
