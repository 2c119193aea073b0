//! OAuth: discovery, sources of tokens, the built-in issuer, and bad tokens for the ladder.

mod authority;
mod discovery;
mod error;
mod fetch;
mod forgery;
mod issuer;
mod keyring;
mod listener;
mod oauth;
mod settings;
mod supplied;
mod token;

pub use authority::Authority;
pub(crate) use error::{SetupError, TokenError};
pub(crate) use keyring::Keyring;
pub(crate) use settings::{AuthSettings, Grant, secret_in};
pub(crate) use token::Token;

/// Tells the user something that cannot wait for the report, such as where to log in.
pub(crate) type Announce = fn(&str);
