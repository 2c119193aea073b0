//! What hosts do beyond a first login, done with mcpbench's own client and tokens.

use url::Url;

use super::Keyring;
use crate::auth::Token;
use crate::auth::error::{EndpointError, TokenError};
use crate::protocol::oauth::metadata::ResourceMetadata;
use crate::record::auth::{Forwarded, Redirects, Refresh};

const MADE_UP: &str = "mcpbench-is-not-a-refresh-token";

impl Keyring {
    /// Refreshes, has `is_refused` try the new access token, and offers the spent refresh token
    /// again. An issuer may then revoke the whole grant, so that a later request needs a new login.
    pub(crate) async fn try_refresh(
        &mut self,
        url: &Url,
        is_refused: impl AsyncFnOnce(&Token) -> bool,
    ) -> Option<Refresh> {
        let (client, audience) = (self.client.as_ref()?, self.audience(url));
        let spent = self.held.get(&audience)?.refresh.clone()?;
        let refresh = async |token: &str| client.refresh(&self.fetcher, &audience, token).await;
        let mut token = match refresh(&spent).await {
            Ok(token) => token,
            Err(error) => return answer_in(&error).map(|_| Refresh::Refused(error.to_string())),
        };
        let is_useless = is_refused(&token).await;
        let is_rotated = token.refresh.as_ref() != Some(&spent);
        let (mut is_reusable, mut refusal) = (false, None);
        if is_rotated {
            match refresh(&spent).await {
                Ok(newer) => (token, is_reusable) = (newer, true),
                Err(error) => refusal = Some(error),
            }
        }
        if refusal.is_none() {
            refusal = refresh(MADE_UP).await.err();
        }
        let (lacks_rotation, error) =
            (client.is_public && !is_rotated, refusal.as_ref().and_then(answer_in));
        self.held.insert(audience, token);
        Some(Refresh::Granted { is_useless, lacks_rotation, is_reusable, error })
    }

    pub(crate) async fn try_host_redirects(&self) -> Option<Vec<Redirects>> {
        self.client.as_ref()?.try_host_redirects(&self.fetcher).await
    }

    /// Asks for the resource's metadata as a proxy on another port of this machine would. The
    /// request goes to the server as always, and the proxy's address is only text in its headers.
    pub(crate) async fn try_forwarded(&self, url: &Url) -> Option<Forwarded> {
        let found = self.discovery.resource()?;
        // The server may have been launched again, on another port.
        let metadata = url.join(Url::parse(&found.url).ok()?.path()).ok()?;
        let host = format!("localhost:{}", url.port_or_known_default()? ^ 1);
        let headers = [
            ("x-forwarded-host", host.clone()),
            ("x-forwarded-proto", url.scheme().into()),
            ("forwarded", format!("host=\"{host}\";proto={}", url.scheme())),
        ];
        let seen: ResourceMetadata = self.fetcher.get_json_with(&metadata, &headers).await.ok()?;
        Some(Forwarded { url: metadata.into(), host, resource: seen.resource })
    }
}

/// The issuer's `error`, or what it sent in place of one. There is none if it was not reached.
fn answer_in(error: &TokenError) -> Option<String> {
    match error {
        TokenError::Exchange { cause: EndpointError::Refused(refusal), .. } => {
            let error = refusal.error().as_ref();
            (!matches!(error, "too_many_requests" | "slow_down" | "temporarily_unavailable"))
                .then(|| error.into())
        }
        TokenError::Exchange { cause: EndpointError::Fetch(_), .. } => None,
        _ => Some("no OAuth error".into()),
    }
}
