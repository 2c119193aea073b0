//! OAuth: discovery, sources of tokens, the built-in issuer, and the ladder of bad tokens.

mod authority;
mod challenge;
mod describe;
mod discovery;
mod fetch;
mod issuer;
mod keyring;
mod ladder;
mod listener;
pub mod metadata;
mod oauth;
pub mod policy;
mod record;
mod rung;
mod settings;
mod supplied;
mod token;
mod upstream;

pub use authority::{Authority, www_authenticate};
pub use challenge::{BadChallenge, Challenge};
pub use describe::describe;
pub use discovery::{Discovery, Document, Misses, NamedIssuer};
pub use fetch::FetchError;
pub use ladder::{climb, explain_refusal};
pub use record::{AuthRecord, Source, Verdict};
pub use rung::Rung;
pub use settings::{AuthSettings, Grant, IssuerChoice, check};

/// Tells the user something that cannot wait for the report, such as where to log in.
pub type Announce = fn(&str);
