//! An access token. Its constructor registers it for redaction.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::error::TokenError;
use crate::protocol::json;
use crate::protocol::oauth::split_scopes;
use crate::secrets;

const MAX_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub struct Token {
    pub value: String,
    /// Whether it came from the user. It may then not be what they say it is.
    pub is_supplied: bool,
    pub refresh: Option<String>,
    /// What the issuer said that it granted, if it said.
    pub scopes: Option<Vec<String>>,
    /// A little before the end of its lifetime, since the server's clock rounds.
    pub stale_at: Option<Instant>,
}

impl Token {
    pub fn new(value: &str, lifetime: Option<Duration>) -> Result<Self, TokenError> {
        let value = value.trim().trim_start_matches("Bearer ");
        if value.is_empty()
            || value.len() > MAX_BYTES
            || !value.bytes().all(|byte| byte.is_ascii_graphic())
        {
            return Err(TokenError::Malformed);
        }
        secrets::add("an access token", value);
        let stale_at = lifetime.and_then(|span| {
            Instant::now().checked_add(span.saturating_sub(Duration::from_secs(2)))
        });
        Ok(Self {
            value: value.to_owned(),
            is_supplied: false,
            refresh: None,
            scopes: None,
            stale_at,
        })
    }

    pub fn is_stale(&self) -> bool {
        self.stale_at.is_some_and(|at| at <= Instant::now())
    }

    /// Whether the token is known to lack one of `needed`. An issuer may grant more than it is asked for.
    pub fn lacks_any(&self, needed: &[String]) -> bool {
        let claimed = || Some([self.claim("scope")?, self.claim("scp")?].concat());
        let granted = self.scopes.clone().or_else(claimed).map(HashSet::<String>::from_iter);
        granted.is_some_and(|has| needed.iter().any(|scope| !has.contains(scope)))
    }

    /// Whether the two are known to share no audience. An issuer may ignore `resource`.
    pub fn is_for_other_than(&self, good: &Self) -> bool {
        let both = self.claim("aud").zip(good.claim("aud").map(HashSet::<String>::from_iter));
        both.is_some_and(|(own, right)| {
            !own.is_empty() && !own.iter().any(|audience| right.contains(audience))
        })
    }

    /// The words of a claim, if the token is a JWT.
    fn claim(&self, name: &str) -> Option<Vec<String>> {
        let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(&self.value).ok()?;
        let values = json::items(&claims[name]).iter().chain([&claims[name]]);
        Some(values.filter_map(Value::as_str).flat_map(split_scopes).collect())
    }
}
