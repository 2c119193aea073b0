//! Gets tokens from whichever source the user chose, and better ones when the server asks.

mod as_hosts;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use url::Url;

use super::discovery;
use super::error::{NoBadToken, TokenError};
use super::fetch::Fetcher;
use super::forgery;
use super::issuer::{self, Issuer};
use super::oauth::OAuthClient;
use super::token::Token;
use super::{Announce, AuthSettings, Grant, supplied};
use crate::protocol::oauth::metadata::{self, IssuerMetadata};
use crate::record::auth::Rung;
use crate::record::auth::{Discovery, NamedIssuer};

/// How often a server may ask for more scopes. With a real issuer each time may be a login.
const STEP_UPS: u32 = 3;
const BUILTIN_STEP_UPS: u32 = 32;
/// How often a token that is refused before its time is replaced.
const REPLACEMENTS: u32 = 2;

/// Everything that is known once a server has asked for a token.
pub struct Keyring {
    settings: AuthSettings,
    fetcher: Fetcher,
    pub discovery: Discovery,
    issuer: Option<Arc<Issuer>>,
    announce: Announce,
    client: Option<OAuthClient>,
    /// The scopes that the server has asked for since its first challenge.
    added_scopes: Vec<String>,
    /// The good token for each audience: a launch on a new port has an audience of its own.
    held: HashMap<String, Token>,
    step_ups: u32,
    replacements: u32,
}

impl Keyring {
    pub fn new(
        settings: AuthSettings,
        issuer: Option<Arc<Issuer>>,
        fetcher: Fetcher,
        discovery: Discovery,
        announce: Announce,
    ) -> Self {
        let (client, added_scopes, held, step_ups, replacements) = Default::default();
        Self {
            settings,
            fetcher,
            discovery,
            issuer,
            announce,
            client,
            added_scopes,
            held,
            step_ups,
            replacements,
        }
    }

    /// The audience of the server at `url`: the `resource` that it gives itself, if that fits it.
    pub fn audience(&self, url: &Url) -> String {
        let first = &self.discovery.server;
        let own = self.discovery.resource().map(|found| &found.content.resource);
        match (
            &self.settings.audience,
            own.filter(|resource| metadata::identifies(resource, first)),
        ) {
            (Some(given), _) => given.replace("{port}", &port_of(url)),
            (None, Some(own)) => {
                own.replacen(&format!(":{}", port_of(first)), &format!(":{}", port_of(url)), 1)
            }
            (None, None) => metadata::canonical(url),
        }
    }

    pub fn scopes(&self) -> Vec<String> {
        let first = if self.settings.scope.is_empty() {
            self.discovery.scopes()
        } else {
            &self.settings.scope
        };
        let all: IndexSet<_> = first.iter().chain(&self.added_scopes).cloned().collect();
        all.into_iter().collect()
    }

    pub fn has_tokens(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn held(&self, url: &Url) -> Option<&Token> {
        self.held.get(&self.audience(url))
    }

    /// Gets a good token for `url`, if the user has given any way to get one.
    pub async fn provide(&mut self, url: &Url) -> Result<(), TokenError> {
        if self.held(url).is_none_or(Token::is_stale) {
            self.replace(url, true).await
        } else {
            Ok(())
        }
    }

    /// Gets a token that also has `scopes`, which a 403 has named.
    pub async fn step_up(&mut self, url: &Url, scopes: &[String]) -> Result<(), TokenError> {
        let (had, before) = (IndexSet::<String>::from_iter(self.scopes()), self.added_scopes.len());
        let most = if self.issuer.is_some() { BUILTIN_STEP_UPS } else { STEP_UPS };
        if self.step_ups == most || scopes.iter().all(|scope| had.contains(scope)) {
            return Ok(());
        }
        self.step_ups += 1;
        self.added_scopes.extend_from_slice(scopes);
        self.replace(url, false).await.inspect_err(|_| self.added_scopes.truncate(before))
    }

    /// Replaces the good token after a 401. It may have expired, been revoked or outlived its issuer.
    pub async fn recover(
        &mut self,
        url: &Url,
        www_authenticate: Option<&str>,
    ) -> Result<(), TokenError> {
        if self.held(url).is_some_and(Token::is_stale) {
            return self.replace(url, true).await;
        }
        if self.replacements == REPLACEMENTS || self.issuer.is_some() {
            return Ok(());
        }
        self.replacements += 1;
        let Some(client) = &self.client else { return self.replace(url, false).await };
        let now = discovery::discover(&self.fetcher, url, www_authenticate).await;
        if !now.issuers.is_empty()
            && now.issuers.iter().all(|named| named.name != client.issuer.issuer)
        {
            (self.discovery, self.client) = (now, None);
            self.held.clear();
        } else if client.needs_browser()
            && self.held(url).is_some_and(|token| token.refresh.is_none())
        {
            // Logging in again would only give the same kind of token.
            return Ok(());
        }
        self.replace(url, true).await
    }

    async fn replace(&mut self, url: &Url, may_refresh: bool) -> Result<(), TokenError> {
        let (audience, scopes) = (self.audience(url), self.scopes());
        let refresh = self
            .held
            .get(&audience)
            .and_then(|token| token.refresh.as_ref())
            .filter(|_| may_refresh);
        let mut token = match (&self.client, refresh) {
            (Some(client), Some(refresh)) => {
                client.refresh(&self.fetcher, &audience, refresh).await.ok()
            }
            _ => self.local(Rung::Valid, &audience).await?,
        };
        if token.is_none() && self.settings.grant.is_some() {
            token = Some(self.authorize(&audience, &scopes).await?);
        }
        if token.is_none() && self.settings.token_command.is_some() {
            return Err(TokenError::CommandPrintedNothing);
        }
        self.held.extend(token.map(|token| (audience, token)));
        Ok(())
    }

    /// A token that is wrong in the way of `rung` and otherwise like `good`, or why there is none.
    pub async fn bad_token(
        &mut self,
        rung: Rung,
        url: &Url,
        good: &Token,
    ) -> Result<Token, NoBadToken> {
        let (audience, scopes) = (self.audience(url), self.scopes());
        let asked = self.discovery.scopes().to_vec();
        if rung == Rung::MissingScope && asked.is_empty() && scopes.is_empty() {
            return Err(NoBadToken::NoScope);
        }
        match self.local(rung, &audience).await? {
            Some(token) if token.value == good.value => return Err(NoBadToken::SameAsGood),
            Some(token) => return Ok(token),
            None => {}
        }
        let derived =
            |token: Option<String>| Ok(Token::new(&token.ok_or(NoBadToken::NotJwt)?, None)?);
        match (rung, self.settings.other_audience.clone()) {
            (Rung::WrongKey, _) => derived(forgery::with_foreign_signature(&good.value)),
            (Rung::AlgNone, _) => derived(forgery::unsigned(&good.value)),
            (Rung::WrongAudience, Some(other)) => Some(self.authorize(&other, &scopes).await?)
                .filter(|token| token.is_for_other_than(good))
                .ok_or(NoBadToken::SameAudience),
            (Rung::WrongAudience, None) if self.client.is_some() => {
                Err(NoBadToken::NoOtherAudience)
            }
            (Rung::MissingScope, _) if self.settings.grant == Some(Grant::ClientCredentials) => {
                Some(self.authorize(&audience, &[]).await?)
                    .filter(|token| {
                        token.lacks_any(if asked.is_empty() { &scopes } else { &asked })
                    })
                    .ok_or(NoBadToken::ScopeGranted)
            }
            _ => Err(NoBadToken::NoSource),
        }
    }

    /// A token from the user or from the built-in issuer.
    async fn local(&self, rung: Rung, audience: &str) -> Result<Option<Token>, TokenError> {
        let scopes = self.scopes();
        let supplied =
            supplied::token(&self.settings, rung, audience, &scopes, self.fetcher.timeout).await?;
        match &self.issuer {
            Some(issuer)
                if supplied.is_none() && !matches!(rung, Rung::WrongKey | Rung::AlgNone) =>
            {
                let lifetime = Duration::from_secs(issuer::LIFETIME);
                Token::new(&issuer.mint(rung, audience, &scopes).await?, Some(lifetime)).map(Some)
            }
            _ => Ok(supplied),
        }
    }

    async fn authorize(&mut self, audience: &str, scopes: &[String]) -> Result<Token, TokenError> {
        let client = match self.client.take() {
            Some(client) => client,
            None => {
                let issuer = match self.default_issuer() {
                    Some(assumed) => assumed,
                    None => self
                        .choose_issuer()
                        .await?
                        .trusted()
                        .map_err(TokenError::UntrustedIssuer)?
                        .clone(),
                };
                OAuthClient::register(&self.fetcher, issuer, &self.settings, self.announce).await?
            }
        };
        self.client.insert(client).authorize(&self.fetcher, audience, scopes).await
    }

    /// The server's own origin, if it has no metadata and the user has named no other issuer.
    fn default_issuer(&self) -> Option<IssuerMetadata> {
        let assumed = IssuerMetadata::at_default_paths(&self.discovery.server)?;
        let chosen = self.settings.named_issuer();
        let is_meant = chosen.is_none_or(|it| it.trim_end_matches('/') == assumed.issuer);
        (is_meant && !self.discovery.shows_oauth()).then_some(assumed)
    }

    async fn choose_issuer(&self) -> Result<NamedIssuer, TokenError> {
        let Discovery { server, issuers, .. } = &self.discovery;
        // Otherwise a server could collect tokens that are meant for another.
        if let (Some(found), None) = (self.discovery.resource(), &self.settings.audience)
            && !metadata::identifies(&found.content.resource, server)
        {
            return Err(TokenError::OtherResource(found.content.resource.clone()));
        }
        let Some(chosen) = self.settings.named_issuer() else {
            let usable = issuers.iter().find(|named| named.trusted().is_ok()).or(issuers.first());
            return usable.cloned().ok_or(TokenError::NoIssuer);
        };
        match issuers
            .iter()
            .find(|named| named.name.trim_end_matches('/') == chosen.trim_end_matches('/'))
        {
            Some(named) if named.trusted().is_ok() => Ok(named.clone()),
            None if !issuers.is_empty() => Err(TokenError::OtherIssuer {
                named: issuers[0].name.clone(),
                chosen: chosen.into(),
            }),
            _ => Ok(discovery::look_up_issuer(&self.fetcher, chosen).await),
        }
    }
}

fn port_of(url: &Url) -> String {
    url.port_or_known_default().unwrap_or_default().to_string()
}
