//! The OAuth resource server: its metadata, and a bearer check on every request. A session id is no credential.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest};
use serde_json::json;

use crate::{
    http::{MAX_BODY_BYTES, PATH},
    issuer::{Issuer, KeyCache},
    server::IncidentServer,
    token::{Grant, Rejection, Verifier},
};

const READ: &str = "incidents:read";
const WRITE: &str = "incidents:write";
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

struct Guard {
    server: IncidentServer,
    verifier: Verifier,
    keys: KeyCache,
    metadata_url: String,
}

enum Denial {
    NoToken,
    InvalidToken,
    Lacks(&'static [&'static str]),
    UnreadableBody,
    IssuerDown,
}

pub fn protect(
    endpoint: Router,
    server: IncidentServer,
    origin: &str,
    issuer: Issuer,
) -> reqwest::Result<Router> {
    let resource = format!("{origin}{PATH}");
    let metadata = Json(json!({
        "resource": resource,
        "authorization_servers": [issuer.name],
        "scopes_supported": [READ, WRITE],
        "bearer_methods_supported": ["header"],
    }));
    let guard = Guard {
        server,
        verifier: Verifier::new(&issuer.name, &resource),
        keys: KeyCache::new(issuer)?,
        metadata_url: format!("{origin}{METADATA_PATH}{PATH}"),
    };
    Ok(endpoint
        .route_layer(middleware::from_fn_with_state(Arc::new(guard), admit))
        .route(&format!("{METADATA_PATH}{PATH}"), get(metadata)))
}

async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    match guard.authorize(request).await {
        Ok(request) => next.run(request).await,
        Err(denial) => guard.refuse(denial),
    }
}

impl Guard {
    async fn authorize(&self, request: Request) -> Result<Request, Denial> {
        let (head, body) = request.into_parts();
        let grant = self.authenticate(bearer(&head.headers).ok_or(Denial::NoToken)?).await?;
        let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| Denial::UnreadableBody)?;
        let needed: &[&str] = if self.writes(&body) { &[READ, WRITE] } else { &[READ] };
        if !needed.iter().all(|scope| grant.allows(scope)) {
            return Err(Denial::Lacks(needed));
        }
        Ok(Request::from_parts(head, Body::from(body)))
    }

    async fn authenticate(&self, token: &str) -> Result<Grant, Denial> {
        let issuer_down = |error| {
            eprintln!("cannot get the issuer's keys: {error}");
            Denial::IssuerDown
        };
        let mut verdict =
            self.verifier.verify(token, &*self.keys.current().await.map_err(issuer_down)?);
        if matches!(verdict, Err(Rejection::UnknownKey)) {
            verdict = self
                .verifier
                .verify(token, &*self.keys.after_rotation().await.map_err(issuer_down)?);
        }
        verdict.map_err(|_| Denial::InvalidToken)
    }

    /// Reads the body as rmcp will, so that the two cannot disagree on which tool is called.
    fn writes(&self, body: &[u8]) -> bool {
        let Ok(ClientJsonRpcMessage::Request(message)) = serde_json::from_slice(body) else {
            return false;
        };
        matches!(message.request, ClientRequest::CallToolRequest(call) if self.server.tool_writes(&call.params.name))
    }

    fn refuse(&self, denial: Denial) -> Response {
        let challenge = |status: StatusCode, error: Option<&str>, scopes: &[&str]| {
            let error = error.map(|code| format!("error=\"{code}\", ")).unwrap_or_default();
            let value = format!(
                "Bearer {error}scope=\"{}\", resource_metadata=\"{}\"",
                scopes.join(" "),
                self.metadata_url
            );
            (status, [(header::WWW_AUTHENTICATE, value)]).into_response()
        };
        match denial {
            Denial::NoToken => challenge(StatusCode::UNAUTHORIZED, None, &[READ]),
            Denial::InvalidToken => {
                challenge(StatusCode::UNAUTHORIZED, Some("invalid_token"), &[READ])
            }
            Denial::Lacks(scopes) => {
                challenge(StatusCode::FORBIDDEN, Some("insufficient_scope"), scopes)
            }
            Denial::UnreadableBody => (
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("Send a whole body of at most {MAX_BODY_BYTES} bytes."),
            )
                .into_response(),
            Denial::IssuerDown => (
                StatusCode::SERVICE_UNAVAILABLE,
                "Tokens cannot be checked just now. Try again shortly.",
            )
                .into_response(),
        }
    }
}

/// Only the header counts: a token in a query string ends up in logs.
fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
