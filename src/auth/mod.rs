//! OAuth: discovery, sources of tokens, the built-in issuer, and the ladder of bad tokens.

mod rung;
mod settings;

pub use rung::Rung;
pub use settings::{AuthSettings, check};
