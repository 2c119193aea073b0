//! Requests to a server on Streamable HTTP or the older HTTP+SSE.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures::{StreamExt, stream};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use reqwest::{Client, Request};
use url::Url;

use super::Body;
use super::dialer::Listening;
use super::http::{Credentials, builder, execute, failure};
use super::trace::{Direction, Trace, spell_head};
use crate::record::{Exit, Failure, Head, HttpOptions, NetworkError, NoMessage, Spelling};

pub struct HttpLink {
    pub(super) client: Client,
    /// A probe that needs a client of its own trusts these too.
    pub(super) ca_certs: Vec<PathBuf>,
    pub(super) url: Url,
    /// `url` without its password; over HTTP+SSE, where the server has asked for messages.
    pub(super) address: Url,
    pub(super) headers: HeaderMap,
    pub(super) credentials: Option<Arc<dyn Credentials>>,
    /// How many requests in a row, on any connection, the server was too busy for.
    pub(super) busy_in_a_row: Arc<AtomicU32>,
    pub(super) server: Listening,
    pub trace: Trace,
}

impl HttpLink {
    /// Turns the link into HTTP+SSE: opens the stream and waits to be told where to post.
    pub(super) async fn open_stream(&mut self) -> Result<Body, Failure> {
        let get = HttpOptions { method: Some(Method::GET), ..HttpOptions::default() };
        let sent = self.authorization();
        let (mut head, mut stream) = self.send(self.request("", &get)).await?;
        if head.is_denied() && self.renew(&head, sent).await {
            (head, stream) = self.send(self.request("", &get)).await?;
        }
        if !head.status.is_success() || !head.is_event_stream() {
            return Err(NoMessage::NoStream(head.status).into());
        }
        while let Some(event) = stream.next_event().await? {
            if event.event.as_deref() == Some("endpoint") {
                let endpoint = self.address.join(event.data.unwrap_or_default().trim()).ok();
                let endpoint = endpoint.filter(|endpoint| endpoint.origin() == self.url.origin());
                self.address = endpoint.ok_or(NetworkError::ForeignEndpoint)?;
                return Ok(stream);
            }
        }
        Err(NoMessage::NoEndpoint.into())
    }

    /// The header that a request carries unless it changes it: the good token, or the user's own.
    pub fn authorization(&self) -> Option<HeaderValue> {
        let token = self.credentials.as_ref().and_then(|credentials| credentials.bearer(&self.url));
        let bearer = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        bearer.or_else(|| self.headers.get(AUTHORIZATION).cloned())
    }

    /// Asks for better credentials after `refusal` of `sent`, and tells whether there are any.
    pub async fn renew(&self, refusal: &Head, sent: Option<HeaderValue>) -> bool {
        let Some(credentials) = &self.credentials else { return false };
        let token = sent.as_ref().and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        credentials.renew(&self.url, refusal, token).await
    }

    pub fn busy_in_a_row(&self) -> u32 {
        self.busy_in_a_row.load(Ordering::Relaxed)
    }

    pub fn set_busy_in_a_row(&self, count: u32) {
        self.busy_in_a_row.store(count, Ordering::Relaxed);
    }

    /// Whether mcpbench has launched the server, and has had no response from it yet.
    pub fn is_starting(&self) -> bool {
        self.server.is_starting.load(Ordering::Relaxed)
    }

    /// Waits for a starting server that has dropped a connection. Many servers open their port for
    /// a moment, to see whether it is free, before they listen for good.
    pub async fn listens_again(&self, tries: u32, patience: Duration) -> bool {
        tokio::time::sleep(Duration::from_millis(50) * tries).await;
        self.server.accepts_within(patience).await
    }

    /// How the server has ended, if mcpbench launched it and it has.
    pub async fn server_exit(&self) -> Option<Exit> {
        self.server.exit().await
    }

    /// A lost socket to a server that mcpbench launched is better explained by its exit.
    pub async fn explain(&self, failure: Failure) -> Failure {
        match failure {
            Failure::Network(_) | Failure::NoMessage(NoMessage::StreamEnded) => {
                self.server.exit().await.map_or(failure, Failure::Exited)
            }
            other => other,
        }
    }

    pub fn request(&self, text: &str, options: &HttpOptions) -> Request {
        let method = options.method.clone().unwrap_or(Method::POST);
        let mut request = Request::new(method.clone(), self.address.clone());
        for (name, value) in &options.query {
            request.url_mut().query_pairs_mut().append_pair(name, value);
        }
        *request.body_mut() = (!text.is_empty()).then(|| text.to_owned().into());
        let headers = request.headers_mut();
        if method == Method::GET {
            headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        } else {
            headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        if method == Method::POST {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        headers.extend(self.headers.clone());
        if let Some(value) = self.authorization() {
            headers.insert(AUTHORIZATION, value);
        }
        for (name, value) in &options.headers {
            let Ok(name) = HeaderName::try_from(name) else { continue };
            match value.as_ref().and_then(|value| HeaderValue::try_from(value).ok()) {
                Some(value) => headers.insert(name, value),
                None => headers.remove(name),
            };
        }
        request
    }

    /// Dropping the body closes its stream.
    pub async fn send(&self, request: Request) -> Result<(Head, Body), Failure> {
        self.send_as(request, Spelling::Usual, self.trace.clone()).await
    }

    pub async fn send_as(
        &self,
        mut request: Request,
        spelling: Spelling,
        trace: Trace,
    ) -> Result<(Head, Body), Failure> {
        let first_line = || format!("{} {}", request.method(), request.url());
        trace_head(&trace, Direction::Sent, first_line, request.headers());
        if let Some(bytes) = request.body().and_then(reqwest::Body::as_bytes) {
            trace.record(Direction::Sent, bytes);
        }
        split_body(&mut request, spelling);
        let own_client = (spelling == Spelling::Capitalised).then(|| {
            builder(&self.url, &self.ca_certs)?.http1_title_case_headers().build().map_err(failure)
        });
        let (head, response) =
            execute(own_client.transpose()?.as_ref().unwrap_or(&self.client), request).await?;
        self.server.is_starting.store(false, Ordering::Relaxed);
        trace_head(&trace, Direction::Received, || format!("HTTP {}", head.status), &head.headers);
        let body = Body::new(response, &head, trace);
        Ok((head, body))
    }
}

fn trace_head(
    trace: &Trace,
    direction: Direction,
    first_line: impl Fn() -> String,
    all: &HeaderMap,
) {
    if trace.is_on() {
        trace.record(direction, spell_head(first_line(), all).as_bytes());
    }
}

/// Has the body written in two parts with a pause between them, if `spelling` asks for that.
fn split_body(request: &mut Request, spelling: Spelling) {
    let bytes = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
    let Some(at) = spelling.split_point(bytes) else { return };
    let (length, first, second) = (bytes.len(), bytes[..at].to_vec(), bytes[at..].to_vec());
    let later = async move {
        tokio::time::sleep(Spelling::PAUSE).await;
        second
    };
    let parts = stream::iter([first]).chain(stream::once(later)).map(std::io::Result::Ok);
    request.headers_mut().insert(CONTENT_LENGTH, length.into());
    *request.body_mut() = Some(reqwest::Body::wrap_stream(parts));
}
