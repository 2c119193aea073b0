//! Registers mcpbench as a client of an authorization server.

use serde::Deserialize;
use serde_json::json;

use crate::auth::error::{EndpointError, TokenError};
use crate::auth::fetch::{Fetcher, json_of};
use crate::protocol::oauth::metadata::IssuerMetadata;

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";

#[derive(Clone, Default, Deserialize)]
pub(crate) struct Registration {
    pub client_id: String,
    pub client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
    registration_client_uri: Option<String>,
    registration_access_token: Option<String>,
}

impl Registration {
    pub(crate) fn known(client_id: String, client_secret: Option<String>) -> Self {
        Self { client_id, client_secret, ..Self::default() }
    }

    /// Dynamic registration (RFC 7591).
    pub(crate) async fn request(
        fetcher: &Fetcher,
        issuer: &IssuerMetadata,
        redirects: &[&str],
    ) -> Result<Self, TokenError> {
        let Some(endpoint) = &issuer.registration_endpoint else {
            return Err(TokenError::NoRegistration {
                issuer: issuer.issuer.clone(),
                takes_documents: issuer.takes_metadata_documents(),
            });
        };
        let method = ["none", BASIC, POST]
            .into_iter()
            .find(|method| issuer.takes_client_authentication(method));
        let client = json!({
            "client_name": "mcpbench",
            "application_type": "native",
            "redirect_uris": redirects,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method.unwrap_or("none"),
        });
        let failed = |cause| TokenError::Registration { endpoint: endpoint.to_string(), cause };
        let response = fetcher.post_json(endpoint, &client).await.map_err(|e| failed(e.into()))?;
        json_of(&response).map_err(|error| {
            let refusal = serde_json::from_slice(response.body());
            failed(refusal.map_or(error.into(), EndpointError::Refused))
        })
    }

    /// Deletes the client, where the issuer offers that (RFC 7592).
    pub(crate) async fn withdraw(&self, fetcher: &Fetcher, issuer: &IssuerMetadata) -> Option<()> {
        let url = url::Url::parse(self.registration_client_uri.as_ref()?).ok()?;
        (url.origin() == issuer.registration_endpoint.as_ref()?.origin()).then_some(())?;
        fetcher.delete(&url, self.registration_access_token.as_ref()?).await.ok().map(drop)
    }

    pub(crate) fn auth_type(&self, issuer: &IssuerMetadata) -> oauth2::AuthType {
        let in_header = match &self.token_endpoint_auth_method {
            Some(method) => method == BASIC,
            None => {
                issuer.takes_client_authentication(BASIC)
                    || !issuer.takes_client_authentication(POST)
            }
        };
        if in_header { oauth2::AuthType::BasicAuth } else { oauth2::AuthType::RequestBody }
    }
}
