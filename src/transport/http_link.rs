//! A conversation over Streamable HTTP or the older HTTP+SSE.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use reqwest::{Client, Response};
use url::Url;

use super::events::{self, Events};
use super::http::{Credentials, Head, HttpOptions, failure, read_body};
use super::trace::Trace;
use super::{Failure, Incoming, Transport, framing};
use crate::secrets;

pub struct HttpLink {
    client: Client,
    url: Url,
    headers: HeaderMap,
    credentials: Option<Arc<dyn Credentials>>,
    /// HTTP+SSE: where to post, and the one stream on which every reply comes.
    channel: Option<(Url, Events)>,
    body: Body,
    /// The ids of the events in the reply that is being read.
    pub event_ids: Vec<String>,
    /// How long the server asked a client to wait before it resumes a stream.
    pub retry: Option<Duration>,
    trace: Trace,
}

enum Body {
    Done,
    Whole(BoxFuture<'static, Result<Vec<u8>, Failure>>),
    Events(Events),
    OnChannel,
}

impl HttpLink {
    pub fn new(
        client: Client,
        url: Url,
        headers: HeaderMap,
        credentials: Option<Arc<dyn Credentials>>,
        trace: Trace,
    ) -> Self {
        let (channel, body, event_ids, retry) = (None, Body::Done, Vec::new(), None);
        let mut link =
            Self { client, url, headers, credentials, channel, body, event_ids, retry, trace };
        link.take_token();
        link
    }

    pub fn transport(&self) -> Transport {
        if self.channel.is_some() { Transport::Sse } else { Transport::StreamableHttp }
    }

    /// Turns the link into HTTP+SSE: opens the stream and waits to be told where to post.
    pub async fn open_channel(&mut self) -> Result<(), Failure> {
        let get = HttpOptions { method: Some(Method::GET), ..HttpOptions::default() };
        let mut response = self.request(self.url.clone(), "", &get).await?;
        let first = Head::of(&response);
        if first.is_denied() && self.renew(&first).await {
            response = self.request(self.url.clone(), "", &get).await?;
        }
        let head = Head::of(&response);
        if !head.status.is_success() || !head.is_event_stream() {
            return Err(Failure::NoMessage(format!(
                "GET got HTTP {} and no event stream",
                head.status
            )));
        }
        let mut stream = Events::new(response.bytes_stream().map_err(failure));
        while let Some(event) = stream.next().await? {
            self.trace.record("received", events::spell(&event).as_bytes());
            if event.event.as_deref() == Some("endpoint") {
                let endpoint = self.url.join(event.data.unwrap_or_default().trim()).ok();
                let endpoint = endpoint.filter(|endpoint| endpoint.origin() == self.url.origin());
                let elsewhere = || {
                    Failure::Network(
                        "the endpoint event names another origin, which is not followed".into(),
                    )
                };
                self.channel = Some((endpoint.ok_or_else(elsewhere)?, stream));
                return Ok(());
            }
        }
        Err(Failure::NoMessage("the event stream ended without an endpoint event".into()))
    }

    /// Asks for better credentials after `refusal`, and tells whether there are any.
    pub async fn renew(&mut self, refusal: &Head) -> bool {
        let Some(credentials) = &self.credentials else { return false };
        let sent = self
            .headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let renewed = credentials.renew(&self.url, refusal, sent).await;
        self.take_token();
        renewed
    }

    pub async fn send(&mut self, text: &str, options: &HttpOptions) -> Result<Head, Failure> {
        self.hang_up();
        self.event_ids.clear();
        let response = self.request(self.post_url(), text, options).await?;
        let head = Head::of(&response);
        self.body = if self.channel.is_some() && head.status.is_success() {
            Body::OnChannel
        } else if head.is_event_stream() {
            Body::Events(Events::new(response.bytes_stream().map_err(failure)))
        } else {
            Body::Whole(read_body(response).boxed())
        };
        Ok(head)
    }

    pub async fn send_aside(&mut self, text: &str, options: &HttpOptions) -> Result<(), Failure> {
        self.request(self.post_url(), text, options).await.map(drop)
    }

    /// Drops the reply that is being read, which is how a modern request is cancelled.
    pub fn hang_up(&mut self) {
        self.body = Body::Done;
    }

    pub async fn next(&mut self) -> Result<(Incoming, Instant), Failure> {
        let (payload, arrived) = self.next_payload().await?;
        Ok((payload.map_or(Ok(Incoming::End), |bytes| framing::classify(&bytes))?, arrived))
    }

    /// The next body or event, not yet parsed; `None` once the reply is over.
    pub async fn next_payload(&mut self) -> Result<(Option<Vec<u8>>, Instant), Failure> {
        loop {
            let event = match (&mut self.body, &mut self.channel) {
                (Body::Whole(reading), _) => {
                    let bytes = reading.await;
                    self.body = Body::Done;
                    let (bytes, arrived) = (bytes?, Instant::now());
                    if bytes.is_empty() {
                        continue;
                    }
                    self.trace.record("received", &bytes);
                    return Ok((Some(bytes), arrived));
                }
                (Body::Events(stream), _) | (Body::OnChannel, Some((_, stream))) => {
                    stream.next().await
                }
                _ => return Ok((None, Instant::now())),
            };
            let arrived = Instant::now();
            let Ok(Some(event)) = event else {
                self.body = Body::Done;
                event?;
                continue;
            };
            if self.trace.is_on() {
                self.trace.record("received", events::spell(&event).as_bytes());
            }
            self.retry = event.retry.map(Duration::from_millis).or(self.retry);
            self.keep_event_id(event.id);
            // An event without data only primes the client to reconnect.
            let is_message = matches!(event.event.as_deref(), None | Some("message" | ""));
            if let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) {
                return Ok((Some(data.into_bytes()), arrived));
            }
        }
    }

    /// Keeps the first ids and the latest, which is the one to resume from.
    fn keep_event_id(&mut self, id: Option<String>) {
        const MOST: usize = 100;
        const LONGEST: usize = 1024;
        if let Some(id) = id.filter(|id| (1..=LONGEST).contains(&id.len())) {
            self.event_ids.truncate(MOST - 1);
            self.event_ids.push(id);
        }
    }

    fn post_url(&self) -> Url {
        self.channel.as_ref().map_or(&self.url, |(endpoint, _)| endpoint).clone()
    }

    fn take_token(&mut self) {
        let token = self.credentials.as_ref().and_then(|credentials| credentials.bearer(&self.url));
        if let Some(value) =
            token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok())
        {
            self.headers.insert(AUTHORIZATION, value);
        }
    }

    async fn request(
        &mut self,
        mut url: Url,
        text: &str,
        options: &HttpOptions,
    ) -> Result<Response, Failure> {
        let method = options.method.clone().unwrap_or(Method::POST);
        let mut headers = HeaderMap::new();
        if method == Method::GET {
            headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        } else {
            headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        if method == Method::POST {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        headers.extend(self.headers.clone());
        for (name, value) in &options.headers {
            let Ok(name) = HeaderName::try_from(name) else { continue };
            match value.as_ref().and_then(|value| HeaderValue::try_from(value).ok()) {
                Some(value) => headers.insert(name, value),
                None => headers.remove(name),
            };
        }
        for (name, value) in &options.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        self.trace_head("sent", || format!("{method} {url}"), &headers);
        let mut request = self.client.request(method, url).headers(headers);
        if !text.is_empty() {
            self.trace.record("sent", text.as_bytes());
            request = request.body(text.to_owned());
        }
        let response = request.send().await.map_err(failure)?;
        self.trace_head("received", || format!("HTTP {}", response.status()), response.headers());
        Ok(response)
    }

    fn trace_head(
        &self,
        direction: &'static str,
        first_line: impl Fn() -> String,
        headers: &HeaderMap,
    ) {
        if !self.trace.is_on() {
            return;
        }
        let lines =
            headers.iter().map(|(name, value)| match secrets::is_secret_name(name.as_str()) {
                true => format!("\n{name}: {}", secrets::REDACTED),
                false => format!("\n{name}: {}", String::from_utf8_lossy(value.as_bytes())),
            });
        self.trace.record(direction, (first_line() + &lines.collect::<String>()).as_bytes());
    }
}
