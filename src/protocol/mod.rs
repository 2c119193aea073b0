//! What the specification defines: revisions, messages and their shapes.

mod revision;
pub mod shape;

pub use revision::Revision;
