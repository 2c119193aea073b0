//! The rungs of the ladder, and the bad tokens that can be made from any good one.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rung {
    NoToken,
    WrongAudience,
    NoExpiry,
    MissingScope,
    Valid,
    Expired,
    NotYetValid,
    NoAudience,
    AudiencePrefix,
    AudienceList,
    WrongIssuer,
    WrongKey,
    AlgNone,
    Garbage,
    QueryToken,
    SessionWithoutToken,
}

impl Rung {
    pub const ALL: [Self; 16] = [
        Self::NoToken,
        Self::WrongAudience,
        Self::NoExpiry,
        Self::MissingScope,
        Self::Valid,
        Self::Expired,
        Self::NotYetValid,
        Self::NoAudience,
        Self::AudiencePrefix,
        Self::AudienceList,
        Self::WrongIssuer,
        Self::WrongKey,
        Self::AlgNone,
        Self::Garbage,
        Self::QueryToken,
        Self::SessionWithoutToken,
    ];

    /// The status with which a sound server answers.
    pub fn expected(self) -> u16 {
        match self {
            Self::Valid | Self::AudienceList => 200,
            Self::MissingScope => 403,
            _ => 401,
        }
    }

    /// Whether the rung presents a token of its own, which a user could supply.
    pub fn has_own_token(self) -> bool {
        !matches!(
            self,
            Self::NoToken | Self::Garbage | Self::QueryToken | Self::SessionWithoutToken
        )
    }

    pub fn needs_good_token(self) -> bool {
        !matches!(self, Self::NoToken | Self::Garbage)
    }

    /// What the request carries, to follow "a request with".
    pub fn carries(self) -> &'static str {
        match self {
            Self::NoToken => "no token",
            Self::WrongAudience => "a token for another server",
            Self::NoExpiry => "a token that has no `exp`",
            Self::MissingScope => "a token that lacks the scope",
            Self::Valid => "a good token",
            Self::Expired => "an expired token",
            Self::NotYetValid => "a token whose `nbf` lies in the future",
            Self::NoAudience => "a token that has no audience",
            Self::AudiencePrefix => "a token whose audience only begins with the server's",
            Self::AudienceList => "a token whose list of audiences includes the server",
            Self::WrongIssuer => "a token from another issuer",
            Self::WrongKey => "a token whose signature is not the issuer's",
            Self::AlgNone => "an unsigned token (`alg: none`)",
            Self::Garbage => "a made-up string for a token",
            Self::QueryToken => "its token in the query string only",
            Self::SessionWithoutToken => "a session's id but no token",
        }
    }
}

impl std::fmt::Display for Rung {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl std::str::FromStr for Rung {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

/// The header, claims and signature of a signed JWT.
fn parts(token: &str) -> Option<(Map<String, Value>, &str, Vec<u8>)> {
    let [header, claims, signature] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    Some((
        serde_json::from_slice(&BASE64.decode(header).ok()?).ok()?,
        claims,
        BASE64.decode(signature).ok()?,
    ))
}

/// The same JWT with `alg: none` and no signature.
pub fn unsigned(token: &str) -> Option<String> {
    let (mut header, claims, _) = parts(token)?;
    header.insert("alg".into(), "none".into());
    Some(format!("{}.{claims}.", BASE64.encode(Value::Object(header).to_string())))
}

/// The same JWT with a well-formed signature that its issuer's key did not make. A verifier cannot
/// tell this from one made with another key, and it works for every algorithm.
pub fn with_foreign_signature(token: &str) -> Option<String> {
    let (_, _, mut signature) = parts(token)?;
    let (signed, _) = token.rsplit_once('.')?;
    // Random, so that a server's log of this token does not give away the good one. The outer
    // bytes stay, which keeps the number within the range of the algorithm.
    let last = signature.len().checked_sub(1)?;
    aws_lc_rs::rand::fill(signature.get_mut(2..last)?).ok()?;
    Some(format!("{signed}.{}", BASE64.encode(signature)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        assert_eq!(Rung::WrongAudience.to_string(), "wrong-audience");
        for rung in Rung::ALL {
            assert_eq!(rung.to_string().parse(), Ok(rung));
        }
    }

    #[test]
    fn nothing_is_derived_from_an_opaque_token() {
        for token in ["opaque", "a.b.c", "e30.e30.", "e30.e30.AA.AA.AA"] {
            assert_eq!(with_foreign_signature(token), None, "{token}");
        }
        assert_eq!(unsigned("opaque"), None);
    }
}
