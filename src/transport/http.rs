//! HTTP as every part of mcpbench uses it: one kind of client, bounded bodies, named causes.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use http::{HeaderMap, Method, StatusCode};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Certificate, Client, ClientBuilder, Response};
use url::{Host, Url};

use super::Failure;
use crate::limits::{Held, Limit, MESSAGE_BYTES};

/// Supplies the bearer token for a protected server.
pub trait Credentials: Send + Sync {
    /// Asked before a server is launched at `url`, so that its token costs no timed launch anything.
    fn prepare<'a>(&'a self, url: &'a Url) -> BoxFuture<'a, ()>;

    fn bearer(&self, url: &Url) -> Option<String>;

    /// Asked after a 401 or 403 to the token `sent`. `true` means that there is another to try.
    fn renew<'a>(
        &'a self,
        url: &'a Url,
        refusal: &'a Head,
        sent: Option<&'a str>,
    ) -> BoxFuture<'a, bool>;
}

/// How one request differs from a plain POST with the link's own headers.
#[derive(Clone, Debug, Default)]
pub struct HttpOptions {
    /// POST where absent.
    pub method: Option<Method>,
    /// Applied in order; `None` removes the header.
    pub headers: Vec<(String, Option<String>)>,
    pub query: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Head {
    pub status: StatusCode,
    pub headers: HeaderMap,
}

impl Head {
    pub fn of(response: &Response) -> Self {
        Self { status: response.status(), headers: response.headers().clone() }
    }

    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    }

    /// The content type in lower case, without parameters.
    pub fn media_type(&self) -> String {
        let value = self.header("content-type").unwrap_or_default();
        value.split(';').next().unwrap_or_default().trim().to_lowercase()
    }

    pub fn is_event_stream(&self) -> bool {
        self.media_type() == "text/event-stream"
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.status.as_u16(), 429 | 503)
    }

    pub fn is_denied(&self) -> bool {
        matches!(self.status.as_u16(), 401 | 403)
    }

    /// How long to wait before try number `tries + 1`: what the server asks, else a backoff.
    pub fn retry_after(&self, tries: u32) -> Duration {
        let asked = self.header("retry-after").and_then(|value| match value.trim().parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => Some(
                httpdate::parse_http_date(&value)
                    .ok()?
                    .duration_since(SystemTime::now())
                    .unwrap_or_default(),
            ),
        });
        asked.unwrap_or(Duration::from_millis(250) * 2u32.pow(tries.min(6)))
    }
}

/// A client for `url`. It follows redirects within that origin only, so that no credential
/// can leave it, and takes proxies from the environment except for loopback.
pub fn client(url: &Url, ca_certs: &[PathBuf]) -> Result<Client, Failure> {
    builder(url, ca_certs)?.build().map_err(failure)
}

pub fn builder(url: &Url, ca_certs: &[PathBuf]) -> Result<ClientBuilder, Failure> {
    let mut builder = Client::builder()
        .user_agent(concat!("mcpbench/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::custom(same_origin_only))
        .referer(false);
    for path in ca_certs {
        builder = builder.tls_certs_merge(read_certificates(path).map_err(Failure::Launch)?);
    }
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Spares reading the system's trust store, which nothing here will use.
            builder = builder.tls_certs_only([]);
        }
    }
    Ok(builder)
}

pub fn read_certificates(path: &Path) -> Result<Vec<Certificate>, String> {
    let pem = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let found = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| format!("{} holds no PEM certificate", path.display()))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn same_origin_only(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    const MOST: usize = 5;
    let next = attempt.url().clone();
    if attempt.previous().first().is_some_and(|first| first.origin() != next.origin()) {
        let place = format!("{}{}", next.origin().ascii_serialization(), next.path());
        attempt.error(format!("a redirect to another origin, {place}, is not followed; if the server has moved, give that URL"))
    } else if attempt.previous().len() > MOST {
        attempt.error(format!("a redirect loop: more than {MOST} redirects"))
    } else {
        attempt.follow()
    }
}

/// The whole body, after decompression, up to the limit for one message.
pub async fn read_body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let (mut body, mut held) = (Vec::new(), Held::default());
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        if body.len() + chunk.len() > MESSAGE_BYTES {
            return Err(Limit::Message.into());
        }
        held.grow(chunk.len())?;
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Names the root cause, which reqwest keeps at the end of a chain.
pub fn failure(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let mut root: &dyn Error = &error;
    while let Some(source) = root.source() {
        root = source;
    }
    let cause = root.to_string();
    Failure::Network(match cause {
        _ if error.is_redirect() => cause,
        _ if cause.contains("certificate") => {
            format!(
                "the server's TLS certificate is not accepted ({cause}); --ca-cert adds a private authority"
            )
        }
        _ if error.is_connect() => format!("could not connect: {cause}"),
        _ => format!("the connection failed: {cause}"),
    })
}
