//! HTTP as every part of mcpbench uses it: one kind of client, bounded bodies, named causes.

use std::cell::RefCell;
use std::error::Error;
use std::path::{Path, PathBuf};

use futures::future::BoxFuture;
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Certificate, Client, ClientBuilder, Request, Response};
use url::{Host, Url};

use crate::limits::{Held, Limit, MESSAGE_BYTES};
use crate::record::{Failure, Head, LaunchError, NetworkError, Redirect};

tokio::task_local! {
    /// reqwest tells of redirects only through its policy, which runs within the request's future.
    static REDIRECTS: RefCell<Vec<Redirect>>;
}

/// Supplies the bearer token for a protected server.
pub trait Credentials: Send + Sync {
    /// Asked before a server is launched at `url`, so that its token costs no timed launch anything.
    fn prepare<'a>(&'a self, _url: &'a Url) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }

    fn bearer(&self, url: &Url) -> Option<String>;

    /// Asked after a 401 or 403 to the token `sent`. `true` means that there is another to try.
    fn renew<'a>(&'a self, _: &'a Url, _: &'a Head, _sent: Option<&'a str>) -> BoxFuture<'a, bool> {
        Box::pin(async { false })
    }
}

/// A client for `url`. It follows redirects within that origin only, so that no credential
/// can leave it, and takes proxies from the environment except for loopback.
pub(crate) fn client(url: &Url, ca_certs: &[PathBuf]) -> Result<Client, Failure> {
    builder(url, ca_certs)?.build().map_err(failure)
}

pub(crate) fn builder(url: &Url, ca_certs: &[PathBuf]) -> Result<ClientBuilder, Failure> {
    let mut builder = Client::builder()
        .user_agent(concat!("mcpbench/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::custom(same_origin_only))
        .referer(false);
    for path in ca_certs {
        builder = builder.tls_certs_merge(read_certificates(path)?);
    }
    if url.scheme() == "http" {
        // reqwest copies each request for a retry, which only HTTP/2 can ask for.
        builder = builder.retry(reqwest::retry::never().max_retries_per_request(0));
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

pub(crate) fn read_certificates(path: &Path) -> Result<Vec<Certificate>, LaunchError> {
    let pem = std::fs::read(path)
        .map_err(|error| LaunchError::Unreadable { path: path.into(), cause: error.to_string() })?;
    let found = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| LaunchError::NoCertificate(path.into()))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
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
        attempt.error(NetworkError::ForeignRedirect(place))
    } else if attempt.previous().len() > MOST {
        attempt.error(NetworkError::RedirectLoop(MOST))
    } else {
        let redirect = Redirect { status: attempt.status().as_u16(), to: next };
        let _ = REDIRECTS.try_with(|followed| followed.borrow_mut().push(redirect));
        attempt.follow()
    }
}

/// Sends `request`. The response's headers move into the head.
pub(crate) async fn execute(
    client: &Client,
    request: Request,
) -> Result<(Head, Response), Failure> {
    let sending = async {
        let mut response = client.execute(request).await.map_err(failure)?;
        let headers = std::mem::take(response.headers_mut());
        let redirects = REDIRECTS.with(RefCell::take);
        Ok((Head { status: response.status(), headers, redirects }, response))
    };
    REDIRECTS.scope(RefCell::default(), sending).await
}

/// The whole body, after decompression, up to the limit for one message.
pub(crate) async fn read_body(mut response: Response) -> Result<Vec<u8>, Failure> {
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
pub(crate) fn failure(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let mut root: &(dyn Error + 'static) = &error;
    // An `io::Error` does not give the error that it wraps as its source.
    while let Some(inner) = match root.downcast_ref::<std::io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => root.source(),
    } {
        root = inner;
    }
    let cause = root.to_string();
    Failure::Network(match (root.downcast_ref::<NetworkError>(), root.downcast_ref()) {
        (Some(own), _) => own.clone(),
        (_, Some(rustls::Error::InvalidCertificate(_))) => NetworkError::Certificate(cause),
        _ if error.is_connect() => NetworkError::Connect(cause),
        _ => NetworkError::Lost(cause),
    })
}
