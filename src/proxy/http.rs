//! Listens for a host's HTTP requests, and passes each on to the server's origin.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::{AUTHORIZATION, CONNECTION, HOST, ORIGIN};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::Client;
use reqwest::redirect::Policy;
use tokio::net::TcpListener;
use url::Url;

use super::tap::ReplyTap;
use crate::limits::MESSAGE_BYTES;
use crate::record::{Failure, Head, NetworkError};
use crate::secrets;
use crate::transport::Dialer;
use crate::transport::http::{self as web, Credentials};
use crate::transport::trace::{Direction, SessionTrace, spell_head};

/// A request must carry [`Relay::key`] in this header, which is not passed on.
pub(crate) const KEY_HEADER: &str = "x-mcpbench-key";
/// They are about one connection, and not about the message (RFC 9110, section 7.6.1).
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(crate) struct Relay {
    /// The server's own endpoint.
    pub url: Url,
    /// Keeps other programs on the machine from using the credentials that the proxy adds.
    pub key: Option<String>,
    client: Client,
    /// The headers that the user gave with `-H`.
    headers: HeaderMap,
    tokens: Option<Arc<dyn Credentials>>,
    is_on_loopback: bool,
    trace: SessionTrace,
    trips: AtomicU64,
}

impl Relay {
    /// Launches the server if it is ours. `gets_tokens` says that the user has named a source of them.
    pub(crate) async fn to(
        dialer: &Dialer,
        gets_tokens: bool,
        trace: &SessionTrace,
    ) -> Result<Self, Failure> {
        let url = dialer.url().await?;
        let builder = web::builder(&url, &dialer.endpoint.ca_certs)?;
        Ok(Self {
            url,
            key: None,
            client: builder.redirect(Policy::none()).no_gzip().build().map_err(web::failure)?,
            headers: dialer.endpoint.header_map(),
            tokens: dialer.surroundings.credentials.clone().filter(|_| gets_tokens),
            is_on_loopback: true,
            trace: trace.clone(),
            trips: AtomicU64::new(1),
        })
    }

    /// Serves until it is dropped.
    pub(crate) async fn serve(mut self, listener: TcpListener) -> io::Result<()> {
        self.is_on_loopback = listener.local_addr()?.ip().is_loopback();
        let routes = axum::Router::new().fallback(pass_on).with_state(Arc::new(self));
        axum::serve(listener.tap_io(|socket| _ = socket.set_nodelay(true)), routes).await
    }

    /// The server sees the proxy's `Host` and credentials, so it cannot make these checks itself.
    fn refusal(&self, headers: &HeaderMap) -> Option<&'static str> {
        let text = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        let is_foreign = |url: &str| !url.parse().is_ok_and(|url| web::is_loopback(&url));
        let adds_credentials = !self.headers.is_empty()
            || self.tokens.is_some()
            || self.url.query().is_some()
            || !self.url.username().is_empty();
        if self.key.as_deref().is_some_and(|key| text(KEY_HEADER) != Some(key)) {
            Some("this proxy serves only the host that mcpbench has started")
        } else if self.is_on_loopback
            && text(HOST.as_str()).is_some_and(|it| is_foreign(&format!("http://{it}")))
        {
            Some("this proxy serves only localhost")
        } else if adds_credentials && text(ORIGIN.as_str()).is_some_and(is_foreign) {
            Some("this proxy adds credentials, and so serves no page from another machine")
        } else {
            None
        }
    }

    fn is_endpoint(&self, path: &str) -> bool {
        path.trim_end_matches('/') == self.url.path().trim_end_matches('/')
    }

    fn request(&self, parts: &Parts, body: reqwest::Body) -> Result<reqwest::Request, Failure> {
        let (mut url, mut headers) = (self.url.clone(), end_to_end(parts.headers.clone()));
        url.set_path(parts.uri.path());
        if parts.uri.query().is_some() || !self.is_endpoint(url.path()) {
            url.set_query(parts.uri.query());
        }
        headers.remove(HOST);
        headers.remove(KEY_HEADER);
        headers.extend(self.headers.clone());
        let bearer = self.token().and_then(|it| HeaderValue::try_from(format!("Bearer {it}")).ok());
        headers.extend(bearer.map(|value| (AUTHORIZATION, value)));
        let mut request = self.client.request(parts.method.clone(), url).headers(headers);
        if body.as_bytes().is_none_or(|bytes| !bytes.is_empty()) {
            request = request.body(body);
        }
        request.build().map_err(web::failure)
    }

    fn token(&self) -> Option<String> {
        self.tokens.as_ref()?.bearer(&self.url)
    }

    /// Records an MCP request. Others, such as those of a login, are only passed on.
    fn record(&self, request: &reqwest::Request, body: &[u8]) -> Option<SessionTrace> {
        let is_for_endpoint = self.is_endpoint(request.url().path());
        let is_mcp = match *request.method() {
            Method::POST => is_for_endpoint || memchr::memmem::find(body, b"\"jsonrpc\"").is_some(),
            Method::GET | Method::DELETE => is_for_endpoint,
            _ => false,
        };
        let trace = is_mcp.then(|| self.trace.for_trip(self.trips.fetch_add(1, Relaxed)))?;
        for (name, value) in request.headers() {
            let value = value.to_str().unwrap_or_default();
            if secrets::is_secret_name(name.as_str()) && trace.admits_secret(value) {
                secrets::add_header(name.as_str(), value);
            }
        }
        let head = spell_head(format!("{} {}", request.method(), request.url()), request.headers());
        trace.record(Direction::Sent, head.as_bytes());
        if request.method() == Method::POST {
            trace.record(Direction::Sent, body);
        }
        Some(trace)
    }

    async fn send(
        &self,
        parts: &Parts,
        body: Body,
        tap: &mut ReplyTap,
    ) -> Result<(Head, reqwest::Response), Failure> {
        let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let lost = |error: axum::Error| NetworkError::Lost(error.to_string());
            whole.extend_from_slice(&chunk.map_err(lost)?);
            if whole.len() > MESSAGE_BYTES {
                let all = stream::iter([Ok(Bytes::from(whole))]).chain(chunks);
                let request = self.request(parts, reqwest::Body::wrap_stream(all))?;
                return web::execute(&self.client, request).await;
            }
        }
        let (whole, sent) = (Bytes::from(whole), self.token());
        let request = self.request(parts, whole.clone().into())?;
        *tap = ReplyTap::new(self.record(&request, &whole));
        let reply = web::execute(&self.client, request).await?;
        match &self.tokens {
            Some(tokens)
                if reply.0.is_denied()
                    && tokens.renew(&self.url, &reply.0, sent.as_deref()).await =>
            {
                web::execute(&self.client, self.request(parts, whole.into())?).await
            }
            _ => Ok(reply),
        }
    }
}

async fn pass_on(State(relay): State<Arc<Relay>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    if let Some(refusal) = relay.refusal(&parts.headers) {
        return (StatusCode::FORBIDDEN, format!("mcpbench: {refusal}\n")).into_response();
    }
    let mut tap = ReplyTap::new(None);
    let (head, reply) = match relay.send(&parts, body, &mut tap).await {
        Ok(reply) => reply,
        Err(failure) => {
            let said = format!("mcpbench: {}\n", secrets::brief(&failure.to_string()));
            tap.fail(failure);
            return (StatusCode::BAD_GATEWAY, said).into_response();
        }
    };
    tap.take_head(&head);
    let chunks = stream::unfold((reply, tap), |(mut reply, mut tap)| async move {
        let chunk = reply.chunk().await.map_err(web::failure).transpose();
        match &chunk {
            Some(Ok(chunk)) => tap.take(chunk),
            Some(Err(failure)) => tap.fail(failure.clone()),
            None => tap.end(),
        }
        Some((chunk?, (reply, tap)))
    });
    let mut response = Response::new(Body::from_stream(chunks));
    (*response.status_mut(), *response.headers_mut()) = (head.status, end_to_end(head.headers));
    response
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    let named =
        headers.get(CONNECTION).and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned();
    for name in named.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    headers
}
