//! The results of what hosts do after a login: refreshing, registering and going through a proxy.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Login {
    /// Absent if the issuer gave no refresh token, or could not be reached.
    pub refresh: Option<Refresh>,
    /// Each host whose redirect addresses were tried.
    pub redirects: Vec<Redirects>,
    pub forwarded: Option<Forwarded>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Refresh {
    /// The issuer refused, in these words.
    Refused(String),
    Granted {
        /// Whether the server answered 401 to the new access token.
        is_useless: bool,
        /// A client without a secret has kept its refresh token.
        lacks_rotation: bool,
        /// Whether the old refresh token worked a second time.
        is_reusable: bool,
        /// The `error` for a refresh token that is no good, or else what came in its place.
        error: Option<String>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Redirects {
    /// The host's name, as `--hosts` spells it.
    pub host: String,
    pub addresses: Vec<String>,
    /// The issuer's words, if it refused the addresses.
    pub refusal: Option<String>,
}

/// The resource's metadata, as it is served through a proxy.
#[derive(Debug, Serialize, Deserialize)]
pub struct Forwarded {
    pub url: String,
    /// What `X-Forwarded-Host` said.
    pub host: String,
    pub resource: String,
}
