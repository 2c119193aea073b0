//! What the specification defines: revisions, messages and their shapes.

pub mod codes;
pub mod content;
pub mod headers;
pub mod json;
mod list;
mod message;
pub mod meta;
mod revision;
pub mod schema;
pub mod shape;
pub mod validate;

pub use list::ListKind;
pub use message::Message;
pub use revision::Revision;
