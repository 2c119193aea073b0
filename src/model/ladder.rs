//! OAuth: what was discovered, and the ladder.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

use super::Outcome;

/// How a protected server tells clients to get in, and the token that mcpbench got.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(default)]
pub struct Auth {
    /// The protected-resource metadata that the challenge points to, if it could be read.
    pub metadata_by_header: Option<String>,
    /// The well-known URL at which that metadata was found.
    pub metadata_by_path: Option<String>,
    /// What the metadata says that the server is called.
    pub resource: Option<String>,
    /// The scopes that the server asks for at first.
    pub scopes: Vec<String>,
    pub issuers: Vec<AuthIssuer>,
    pub token: Option<GoodToken>,
}

/// An authorization server. What its metadata says is absent if that could not be read.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(default)]
pub struct AuthIssuer {
    pub issuer: String,
    /// Whether it is mcpbench's own.
    pub builtin: bool,
    /// Where its metadata was found.
    pub metadata: Option<String>,
    /// Whether it offers PKCE with S256.
    pub s256: Option<bool>,
    /// Whether it names itself in its answers to a login (RFC 9207).
    pub response_iss: Option<bool>,
    /// How a client can register by itself: `metadata-document`, `dynamic`.
    pub registration: Option<Vec<String>>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(default)]
pub struct GoodToken {
    /// `builtin`, `grant`, `supplied` or `header`.
    pub source: String,
    /// What mcpbench asked the issuer for.
    pub audience: Option<String>,
    pub scopes: Option<Vec<String>>,
}

/// One request with one kind of token, and the answer.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Rung {
    pub rung: String,
    pub status: Option<u16>,
    pub www_authenticate: Option<String>,
    pub expected: Option<u16>,
    pub outcome: Option<Outcome>,
    /// Why it was skipped.
    pub reason: Option<String>,
}
