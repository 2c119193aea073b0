//! The authorization server, and its signing keys, found by discovery when the first token arrives.

use std::{
    str::FromStr,
    sync::Arc,
    time::{Duration, Instant},
};

use jsonwebtoken::jwk::JwkSet;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::sync::Mutex;
use url::Url;

/// A withdrawn key stops working within this time.
const KEY_LIFETIME: Duration = Duration::from_secs(600);
/// Forged tokens cannot make the server ask for new keys more often than this.
const ROTATION_COOLDOWN: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Issuer {
    /// As typed: issuers are compared as strings, and parsing would add a slash.
    pub name: String,
    url: Url,
}

impl FromStr for Issuer {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(name).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self { name: name.to_owned(), url: url.ok_or("expected an http or https URL")? })
    }
}

impl Issuer {
    /// RFC 8414 puts the issuer's path last, OpenID Connect first.
    fn metadata_urls(&self) -> [String; 2] {
        let (origin, path) =
            (self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'));
        [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ]
    }
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

pub struct KeyCache {
    issuer: Issuer,
    client: reqwest::Client,
    fetched: Mutex<Option<(Instant, Arc<JwkSet>)>>,
}

impl KeyCache {
    pub fn new(issuer: Issuer) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder().timeout(FETCH_TIMEOUT).build()?;
        Ok(Self { issuer, client, fetched: Mutex::default() })
    }

    pub async fn current(&self) -> Result<Arc<JwkSet>, String> {
        self.no_older_than(KEY_LIFETIME).await
    }

    /// For a token that no known key has signed.
    pub async fn after_rotation(&self) -> Result<Arc<JwkSet>, String> {
        self.no_older_than(ROTATION_COOLDOWN).await
    }

    async fn no_older_than(&self, age: Duration) -> Result<Arc<JwkSet>, String> {
        let mut fetched = self.fetched.lock().await;
        if let Some((_, keys)) = fetched.as_ref().filter(|(at, _)| at.elapsed() < age) {
            return Ok(keys.clone());
        }
        let keys = Arc::new(self.get::<JwkSet>(&self.discover().await?.jwks_uri).await?);
        *fetched = Some((Instant::now(), keys.clone()));
        Ok(keys)
    }

    async fn discover(&self) -> Result<Metadata, String> {
        let mut failures = Vec::new();
        for url in self.issuer.metadata_urls() {
            match self.get::<Metadata>(&url).await {
                Ok(metadata) if metadata.issuer == self.issuer.name => return Ok(metadata),
                Ok(metadata) => {
                    failures.push(format!("{url} is for the issuer {:?}", metadata.issuer))
                }
                Err(failure) => failures.push(failure),
            }
        }
        Err(failures.join("; "))
    }

    async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, String> {
        let document =
            async { self.client.get(url).send().await?.error_for_status()?.json().await };
        document.await.map_err(|error| error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metadata_is_sought_in_both_places() {
        let issuer: Issuer = "https://login.example/tenant/".parse().unwrap();
        assert_eq!(
            issuer.metadata_urls(),
            [
                "https://login.example/.well-known/oauth-authorization-server/tenant",
                "https://login.example/tenant/.well-known/openid-configuration"
            ]
        );
    }
}
