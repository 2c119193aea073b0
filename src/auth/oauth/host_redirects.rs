//! Registers with the redirect addresses that hosts use. Nobody is ever sent to one of them.

use super::registration::Registration;
use crate::auth::error::{EndpointError, TokenError};
use crate::auth::fetch::Fetcher;
use crate::protocol::oauth::metadata::IssuerMetadata;
use crate::record::auth::Redirects;

type Host = (&'static str, &'static [&'static str]);

/// The host whose addresses issuers refuse most often comes last.
const HOSTS: [Host; 6] = [
    // `fetchDynamicRegistration` in src/vs/base/common/oauth.ts.
    (
        "vscode",
        &[
            "https://insiders.vscode.dev/redirect",
            "https://vscode.dev/redirect",
            "http://127.0.0.1/",
            "http://127.0.0.1:33418/",
        ],
    ),
    // packages/core/src/mcp/oauth-provider.ts. The port is any free one.
    ("gemini", &["http://localhost:7777/oauth/callback"]),
    // packages/opencode/src/mcp/oauth-provider.ts.
    ("opencode", &["http://127.0.0.1:19876/mcp/oauth/callback"]),
    // The source of these is not public. Their makers or their users' reports give the addresses.
    ("claude-desktop", &["https://claude.ai/api/mcp/auth_callback"]),
    ("chatgpt", &["https://chatgpt.com/connector_platform_oauth_redirect"]),
    ("cursor", &["cursor://anysphere.cursor-mcp/oauth/callback"]),
];

/// Registers one client with all addresses. If the issuer refuses that, further registrations find
/// out which host's addresses are the cause.
pub(super) async fn try_all(fetcher: &Fetcher, issuer: &IssuerMetadata) -> Option<Vec<Redirects>> {
    let (mut together, mut found) = (&HOSTS[..], Vec::new());
    let describe = |(host, addresses): &Host, refusal| Redirects {
        host: (*host).into(),
        addresses: addresses.iter().map(|it| (*it).into()).collect(),
        refusal,
    };
    while let Some((last, others)) = together.split_last() {
        let Some(refusal) = refusal_of(fetcher, issuer, together).await? else { break };
        let alone = match others.is_empty() {
            true => Some(refusal),
            false => refusal_of(fetcher, issuer, std::slice::from_ref(last)).await?,
        };
        found.push(describe(last, alone));
        together = others;
    }
    found.extend(together.iter().map(|it| describe(it, None)));
    Some(found)
}

/// The outer `None` stands for an answer that says nothing of the addresses, such as a rate limit.
async fn refusal_of(
    fetcher: &Fetcher,
    issuer: &IssuerMetadata,
    hosts: &[Host],
) -> Option<Option<String>> {
    let addresses = Vec::from_iter(hosts.iter().flat_map(|(_, addresses)| *addresses).copied());
    match Registration::request(fetcher, issuer, &addresses).await {
        Ok(registration) => {
            registration.withdraw(fetcher, issuer).await;
            Some(None)
        }
        Err(TokenError::Registration { cause: EndpointError::Refused(refusal), .. }) => {
            let is_meant = refusal.error().as_ref().starts_with("invalid_");
            is_meant.then(|| Some(refusal.to_string()))
        }
        Err(_) => None,
    }
}
