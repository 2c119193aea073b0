//! Streamable HTTP: sessions for the revisions that begin with `initialize`, none for the later ones.

use std::{error::Error, net::SocketAddr, sync::Arc};

use axum::{Router, serve::ListenerExt};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tokio::net::TcpListener;

use crate::{auth, issuer::Issuer, server::IncidentServer};

pub const PATH: &str = "/mcp";
pub const MAX_BODY_BYTES: usize = 1 << 20;

pub async fn serve(
    server: IncidentServer,
    address: SocketAddr,
    issuer: Option<Issuer>,
) -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let address = listener.local_addr()?;
    let mut router = endpoint(server.clone(), address);
    if let Some(issuer) = issuer {
        router = auth::protect(router, server, &format!("http://{address}"), issuer)?;
    }
    eprintln!("listening on http://{address}{PATH}");
    // An event stream is several small writes, which Nagle's algorithm would hold back. Failing costs only speed.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, router).await?)
}

fn endpoint(server: IncidentServer, address: SocketAddr) -> Router {
    // Checking both Host and Origin keeps web pages from reaching the server by DNS rebinding.
    let authorities = [address.to_string(), format!("localhost:{}", address.port())];
    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins(authorities.iter().map(|authority| format!("http://{authority}")))
        .with_allowed_hosts(authorities)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        .with_json_response(true)
        .with_sse_retry(None);
    // Every reply comes at once, so no stream needs the empty first event that lets a client resume it.
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.sse_retry = None;
    Router::new().route_service(
        PATH,
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(sessions), config),
    )
}
