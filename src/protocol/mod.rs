//! What the specification defines: revisions, messages and their shapes.

mod revision;

pub use revision::Revision;
