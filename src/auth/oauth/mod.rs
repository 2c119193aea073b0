//! mcpbench as the OAuth client of a real authorization server.

mod browser;
mod host_redirects;
mod registration;

use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet,
    PkceCodeChallenge, RedirectUrl, RefreshToken, RequestTokenError, Scope, TokenResponse,
    TokenUrl,
};

use self::browser::Callback;
use self::registration::Registration;
use super::error::{EndpointError, LoginError, TokenError};
use super::fetch::Fetcher;
use super::settings::{AuthSettings, secret_in};
use super::token::Token;
use super::{Announce, Grant};
use crate::protocol::oauth::metadata::IssuerMetadata;
use crate::record::auth::{FetchError, Redirects};
use crate::secrets;

type TokenClient =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// A registration with one issuer, which is never shown to another.
pub(crate) struct OAuthClient {
    pub issuer: IssuerMetadata,
    /// Whether it has no secret.
    pub is_public: bool,
    /// Whether it came from dynamic registration, which is thereby known to work.
    is_dynamic: bool,
    client: TokenClient,
    /// Only the authorization-code grant has one.
    callback: Option<Callback>,
    announce: Announce,
}

impl OAuthClient {
    pub(crate) async fn register(
        fetcher: &Fetcher,
        issuer: IssuerMetadata,
        settings: &AuthSettings,
        announce: Announce,
    ) -> Result<Self, TokenError> {
        let (mut callback, mut is_dynamic) = (None, false);
        if settings.grant == Some(Grant::AuthorizationCode) {
            if !issuer.offers_s256() {
                return Err(TokenError::NoPkce { issuer: issuer.issuer });
            }
            callback = Some(Callback::open(settings.redirect_port).await?);
        }
        let registration = match (&settings.client_id, &settings.client_metadata, &callback) {
            (Some(id), ..) => Registration::known(
                id.clone(),
                settings.client_secret_env.as_deref().map(secret_in).transpose()?,
            ),
            (_, Some(document), _) if issuer.takes_metadata_documents() => {
                Registration::known(document.to_string(), None)
            }
            (.., Some(callback)) => {
                is_dynamic = true;
                Registration::request(fetcher, &issuer, &[&callback.url()]).await?
            }
            _ => return Err(TokenError::NoClientId),
        };
        let mut client = BasicClient::new(ClientId::new(registration.client_id.clone()))
            .set_auth_type(registration.auth_type(&issuer))
            .set_token_uri(TokenUrl::from_url(issuer.token_endpoint.clone()));
        let is_public = registration.client_secret.is_none();
        if let Some(secret) = registration.client_secret {
            secrets::add("the client secret", &secret);
            client = client.set_client_secret(ClientSecret::new(secret));
        }
        Ok(Self { issuer, is_public, is_dynamic, client, callback, announce })
    }

    pub(crate) async fn try_host_redirects(&self, fetcher: &Fetcher) -> Option<Vec<Redirects>> {
        self.is_dynamic.then_some(())?;
        host_redirects::try_all(fetcher, &self.issuer).await
    }

    pub(crate) fn needs_browser(&self) -> bool {
        self.callback.is_some()
    }

    pub(crate) async fn authorize(
        &mut self,
        fetcher: &Fetcher,
        resource: &str,
        scopes: &[String],
    ) -> Result<Token, TokenError> {
        let scopes = scopes.iter().cloned().map(Scope::new).collect::<Vec<_>>();
        let Some(callback) = &mut self.callback else {
            let request = self.client.exchange_client_credentials().add_scopes(scopes);
            return self.token_in(
                request.add_extra_param("resource", resource).request_async(fetcher).await,
            );
        };
        let endpoint = self.issuer.authorization_endpoint.clone();
        let endpoint = endpoint
            .ok_or_else(|| LoginError::NoEndpoint { issuer: self.issuer.issuer.clone() })?;
        fetcher
            .check(&endpoint)
            .await
            .map_err(|refusal| LoginError::EndpointRefused(endpoint.to_string(), refusal))?;
        let redirect = RedirectUrl::new(callback.url()).map_err(LoginError::from)?;
        let client = self
            .client
            .clone()
            .set_auth_uri(AuthUrl::from_url(endpoint))
            .set_redirect_uri(redirect);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request = client.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
        let (page, state) = request.add_scopes(scopes).add_extra_param("resource", resource).url();

        (self.announce)(&format!("Log in to continue. If no browser opens, visit {page}"));
        let code = callback.log_in(&page, state.secret(), &self.issuer).await?;
        secrets::add("an authorization code", &code);
        let request =
            client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(verifier);
        self.token_in(request.add_extra_param("resource", resource).request_async(fetcher).await)
    }

    pub(crate) async fn refresh(
        &self,
        fetcher: &Fetcher,
        resource: &str,
        refresh: &str,
    ) -> Result<Token, TokenError> {
        let old = RefreshToken::new(refresh.to_owned());
        let request =
            self.client.exchange_refresh_token(&old).add_extra_param("resource", resource);
        let mut token = self.token_in(request.request_async(fetcher).await)?;
        token.refresh.get_or_insert_with(|| refresh.to_owned());
        Ok(token)
    }

    fn token_in(
        &self,
        answer: Result<BasicTokenResponse, RequestTokenError<FetchError, BasicErrorResponse>>,
    ) -> Result<Token, TokenError> {
        let answer = answer.map_err(|error| {
            let cause = match error {
                RequestTokenError::ServerResponse(it) => EndpointError::Refused(it.into()),
                RequestTokenError::Request(error) => error.into(),
                RequestTokenError::Parse(..) => EndpointError::Unparsable,
                RequestTokenError::Other(message) => EndpointError::Other(message),
            };
            TokenError::Exchange { endpoint: self.issuer.token_endpoint.to_string(), cause }
        })?;
        let refresh = answer.refresh_token().map(|token| token.secret().clone());
        refresh.iter().for_each(|token| secrets::add("a refresh token", token));
        Ok(Token {
            refresh,
            scopes: answer
                .scopes()
                .map(|scopes| scopes.iter().map(|scope| scope.to_string()).collect()),
            ..Token::new(answer.access_token().secret(), answer.expires_in())?
        })
    }
}
