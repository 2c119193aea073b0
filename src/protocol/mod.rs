//! What the specification defines: revisions, messages and their shapes.

pub(crate) mod bundle_manifest;
pub(crate) mod codes;
pub(crate) mod content;
pub(crate) mod exact;
pub(crate) mod extensions;
pub(crate) mod headers;
pub(crate) mod json;
pub(crate) mod json_text;
mod list;
mod message;
pub(crate) mod meta;
pub(crate) mod oauth;
mod revision;
pub(crate) mod schema;
pub(crate) mod server_entry;
pub(crate) mod shape;
mod transport;
pub(crate) mod validate;

pub use list::ListKind;
pub(crate) use message::Message;
pub use revision::Revision;
pub(crate) use revision::{LEGACY, MODERN, since};
pub(crate) use transport::Transport;
