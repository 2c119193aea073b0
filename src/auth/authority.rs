//! One target's side of OAuth for a whole run: its listeners, and the transport's source of tokens.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, PoisonError, RwLock};

use futures::future::BoxFuture;
use http::StatusCode;
use tokio::sync::Mutex;
use url::Url;

use super::discovery;
use super::error::{SetupError, TokenError};
use super::fetch::Fetcher;
use super::issuer::Issuer;
use super::keyring::Keyring;
use super::token::Token;
use super::{Announce, AuthSettings};
use crate::protocol::oauth::Challenge;
use crate::record::Head;
use crate::record::auth::{Refresh, Rung};
use crate::secrets;
use crate::transport::http::Credentials;
use crate::transport::{Endpoint, Surroundings};

pub struct Authority {
    pub settings: AuthSettings,
    endpoint: Endpoint,
    /// A bearer token that the user sends with `-H`.
    pub header_token: Option<Token>,
    pub issuer: Option<Arc<Issuer>>,
    pub state: Mutex<State>,
    announce: Announce,
    /// The good token for each URL, readable while `state` is busy with a login.
    current: RwLock<HashMap<Url, String>>,
}

#[derive(Default)]
pub struct State {
    pub keyring: Option<Keyring>,
    /// Why no good token could be had. It is not tried again.
    pub failure: Option<TokenError>,
}

impl Authority {
    /// Starts the listeners that the target's settings ask for.
    pub async fn start(
        settings: &AuthSettings,
        endpoint: &Endpoint,
        announce: Announce,
    ) -> Result<Arc<Self>, SetupError> {
        let mut issuer = None;
        if settings.is_builtin() {
            issuer = Some(
                Issuer::shared(settings.issuer_address, settings.issuer_key.as_deref()).await?,
            );
        }
        let header = own_header(endpoint).and_then(|value| value.split_once(' '));
        let header_token = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let header_token = header_token.and_then(|(_, token)| Token::new(token, None).ok());
        if let (Some(backend), Some(token)) = (&endpoint.backend, &header_token) {
            backend.watch_for(&token.value);
        }
        Ok(Arc::new(Self {
            header_token,
            settings: settings.clone(),
            endpoint: endpoint.clone(),
            issuer,
            state: Mutex::default(),
            announce,
            current: RwLock::default(),
        }))
    }

    /// Adds `{issuer}` and the source of tokens.
    pub fn surround(self: &Arc<Self>, mut surroundings: Surroundings) -> Surroundings {
        if let Some(url) = self.issuer_url() {
            surroundings.placeholders = surroundings.placeholders.with("issuer", url.to_owned());
        }
        let own = self.issuer.as_deref().map(Issuer::url);
        let address = |url: &str| url.strip_prefix("http://")?.parse::<SocketAddr>().ok();
        surroundings.listeners = own.into_iter().filter_map(address).collect();
        Surroundings { credentials: Some(self.clone()), ..surroundings }
    }

    /// The issuer that the user chose.
    fn issuer_url(&self) -> Option<&str> {
        self.issuer.as_deref().map(Issuer::url).or(self.settings.named_issuer())
    }

    /// Whether the user sends a credential with `-H`, be it a token or a key of the server's own.
    pub fn has_own_header(&self) -> bool {
        self.endpoint.headers.iter().any(|(name, _)| secrets::is_secret_name(name))
    }

    /// Follows the server's first challenge to its metadata.
    pub async fn discover(&self, state: &mut State, url: &Url, challenge: Option<&str>) {
        if state.keyring.is_none() {
            state.keyring = Some(self.new_keyring(url, challenge).await);
        }
    }

    /// A token of the built-in issuer with exactly these scopes, which no refusal replaces.
    pub async fn limited_to(
        &self,
        scopes: &[String],
        url: &Url,
    ) -> Result<Arc<dyn Credentials>, TokenError> {
        let issuer = self.issuer.as_ref().ok_or(TokenError::NoIssuer)?;
        let audience = match &self.state.lock().await.keyring {
            Some(keyring) => keyring.audience(url),
            // It is not kept, since the server's first challenge may name other metadata.
            None => self.new_keyring(url, None).await.audience(url),
        };
        let token = Token::new(&issuer.mint(Rung::Valid, &audience, scopes).await?, None)?;
        self.endpoint.backend.iter().for_each(|backend| backend.watch_for(&token.value));
        Ok(Arc::new(token))
    }

    /// See [`Keyring::try_refresh`]. `is_refused` must not ask this authority for a better token.
    pub(crate) async fn try_refresh(
        &self,
        url: &Url,
        is_refused: impl AsyncFnOnce(&Token) -> bool,
    ) -> Option<Refresh> {
        let mut state = self.state.lock().await;
        let keyring = state.keyring.as_mut()?;
        let refresh = keyring.try_refresh(url, is_refused).await;
        self.publish(keyring, url);
        refresh
    }

    async fn new_keyring(&self, url: &Url, challenge: Option<&str>) -> Keyring {
        let Endpoint { ca_certs, timeout, .. } = &self.endpoint;
        let chosen = self.issuer_url().and_then(|name| Url::parse(name).ok());
        let mut fetcher = Fetcher::new(url, chosen.as_ref(), ca_certs, *timeout).await;
        fetcher.is_confined = self.endpoint.sandbox().is_some();
        let mut found = discovery::discover(&fetcher, url, challenge).await;
        // No client asks for that page without parameters, so it is left alone where no rule needs it.
        if self.settings.is_builtin() || !(self.settings.has_source() || self.has_own_header()) {
            found.default_login = discovery::default_login(&fetcher, &found).await;
        }
        Keyring::new(self.settings.clone(), self.issuer.clone(), fetcher, found, self.announce)
    }

    async fn react_to_refusal(&self, url: &Url, refusal: &Head, sent: Option<&str>) {
        let mut state = self.state.lock().await;
        let is_unauthorized = refusal.status == StatusCode::UNAUTHORIZED;
        let header = refusal.www_authenticate();
        // A refusal of the user's own header is not the challenge that a client first meets.
        if self.settings.has_source() || (is_unauthorized && self.header_token.is_none()) {
            self.discover(&mut state, url, header.as_deref()).await;
        }
        let State { keyring: Some(keyring), failure: failure @ None, .. } = &mut *state else {
            return;
        };
        let challenge = Challenge::parse(header.as_deref()).unwrap_or_default();
        match keyring.held(url) {
            None => *failure = keyring.provide(url).await.err(),
            // Another connection has already replaced the token that was refused.
            Some(held) if Some(held.value.as_str()) != sent => {}
            Some(_) if challenge.is_insufficient_scope() || !is_unauthorized => {
                if let Err(cause) = keyring.step_up(url, &challenge.scopes).await {
                    (self.announce)(&format!(
                        "Going on without the scope that the server asks for: {}",
                        secrets::brief(&cause.to_string())
                    ));
                }
            }
            Some(_) => *failure = keyring.recover(url, header.as_deref()).await.err(),
        }
        self.publish(keyring, url);
    }

    fn publish(&self, keyring: &Keyring, url: &Url) {
        let Some(token) = keyring.held(url) else { return };
        self.endpoint.backend.iter().for_each(|backend| backend.watch_for(&token.value));
        self.current
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(url.clone(), token.value.clone());
    }
}

impl Credentials for Authority {
    fn prepare<'a>(&'a self, url: &'a Url) -> BoxFuture<'a, ()> {
        Box::pin(async {
            if let State { keyring: Some(keyring), failure: failure @ None, .. } =
                &mut *self.state.lock().await
            {
                *failure = keyring.provide(url).await.err();
                self.publish(keyring, url);
            }
        })
    }

    fn bearer(&self, url: &Url) -> Option<String> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).get(url).cloned()
    }

    fn renew<'a>(
        &'a self,
        url: &'a Url,
        refusal: &'a Head,
        sent: Option<&'a str>,
    ) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            self.react_to_refusal(url, refusal, sent).await;
            self.bearer(url).is_some_and(|token| Some(token.as_str()) != sent)
        })
    }
}

/// Sends this one token, and never replaces it.
impl Credentials for Token {
    fn bearer(&self, _: &Url) -> Option<String> {
        Some(self.value.clone())
    }
}

fn own_header(endpoint: &Endpoint) -> Option<&str> {
    let found =
        endpoint.headers.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    found.map(|(_, value)| value.as_str())
}
