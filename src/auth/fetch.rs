//! Requests to URLs that a server supplied: within the policy, and bounded in time and size.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderValue, Method};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use serde::de::DeserializeOwned;
use url::{Origin, Url};

use crate::lock;
use crate::protocol::oauth::zones::{Policy, Refusal, Zone};
use crate::record::auth::FetchError;
use crate::transport::http::{self as web, failure};

const MAX_BODY: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;
const JSON: HeaderValue = HeaderValue::from_static("application/json");

type Response = http::Response<Vec<u8>>;

/// The addresses that were judged for each host. Connections use these, so that a name cannot
/// resolve one way for the policy and another way for the request.
#[derive(Clone, Default)]
struct Pins(Arc<Mutex<HashMap<String, Vec<SocketAddr>>>>);

impl Pins {
    fn get(&self, host: &str) -> Option<Vec<SocketAddr>> {
        lock(&self.0).get(host).cloned()
    }

    /// The zones of the URL's host. A name that only a proxy can resolve counts as public.
    async fn zones(&self, url: &Url) -> Vec<Zone> {
        let mut addresses = Vec::new();
        if let Some(host) = url.domain() {
            if self.get(host).is_none() {
                let found = look_up(host).await.unwrap_or_default();
                lock(&self.0).entry(host.to_owned()).or_insert(found);
            }
            addresses = self.get(host).unwrap_or_default();
        }
        if addresses.is_empty() {
            return vec![Zone::written_in(url).unwrap_or(Zone::Public)];
        }
        addresses.iter().map(|address| Zone::of(address.ip())).collect()
    }
}

async fn look_up(host: &str) -> std::io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host((host, 0)).await?.collect())
}

impl Resolve for Pins {
    fn resolve(&self, name: Name) -> Resolving {
        let pinned = self.get(name.as_str());
        Box::pin(async move {
            let addresses = match pinned {
                Some(addresses) if addresses.is_empty() => {
                    return Err("the name does not resolve".into());
                }
                Some(addresses) => addresses,
                // Only the user's proxy is reached without having been judged.
                None => look_up(name.as_str()).await?,
            };
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

pub struct Fetcher {
    /// There is a client for each origin, since loopback takes neither a proxy nor the system's trust store.
    clients: Mutex<HashMap<Origin, reqwest::Client>>,
    ca_certs: Vec<PathBuf>,
    pins: Pins,
    policy: Policy,
    /// Origins that the user chose, which need no judging.
    chosen: Vec<Origin>,
    /// A sandboxed server must not reach through mcpbench what it cannot reach itself.
    pub is_confined: bool,
    pub timeout: Duration,
}

impl Fetcher {
    pub async fn new(
        server: &Url,
        issuer: Option<&Url>,
        ca_certs: &[PathBuf],
        timeout: Duration,
    ) -> Self {
        let pins = Pins::default();
        let zone = pins.zones(server).await.into_iter().min().unwrap_or(Zone::Public);
        Self {
            clients: Mutex::default(),
            ca_certs: ca_certs.into(),
            pins,
            policy: Policy { zone, plain_http: server.scheme() == "http" },
            chosen: [server].into_iter().chain(issuer).map(Url::origin).collect(),
            is_confined: false,
            timeout,
        }
    }

    async fn client(&self, url: &Url) -> Result<reqwest::Client, FetchError> {
        let is_local = self.pins.zones(url).await.iter().all(|zone| *zone == Zone::Loopback);
        let mut clients = lock(&self.clients);
        if let Some(client) = clients.get(&url.origin()) {
            return Ok(client.clone());
        }
        let builder = web::builder(url, &self.ca_certs)?;
        let builder =
            builder.dns_resolver(self.pins.clone()).redirect(reqwest::redirect::Policy::none());
        let client =
            if is_local { builder.no_proxy() } else { builder }.build().map_err(unreachable)?;
        Ok(clients.entry(url.origin()).or_insert(client).clone())
    }

    pub async fn check(&self, url: &Url) -> Result<(), Refusal> {
        if self.chosen.contains(&url.origin()) {
            return Ok(());
        }
        if self.is_confined {
            return Err(Refusal::OutsideSandbox);
        }
        self.pins.zones(url).await.into_iter().try_for_each(|zone| self.policy.permits(url, zone))
    }

    /// Gets a JSON document, judging every redirect on the way.
    pub async fn get_json<T: DeserializeOwned>(&self, url: &str) -> Result<T, FetchError> {
        let mut url = Url::parse(url).map_err(not_a_url)?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.execute(json_request(Method::GET, &url, &[])).await?;
            let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            match location {
                Some(next) if response.status().is_redirection() => {
                    url = url.join(next).map_err(not_a_url)?
                }
                _ => return json_of(&response),
            }
        }
        Err(FetchError::Redirects(MAX_REDIRECTS))
    }

    /// Gets a JSON document with these headers, which follow no redirect.
    pub async fn get_json_with<T: DeserializeOwned>(
        &self,
        url: &Url,
        headers: &[(&'static str, String)],
    ) -> Result<T, FetchError> {
        json_of(&self.execute(json_request(Method::GET, url, headers)).await?)
    }

    pub async fn delete(&self, url: &Url, token: &str) -> Result<Response, FetchError> {
        let headers = [("authorization", format!("Bearer {token}"))];
        self.execute(json_request(Method::DELETE, url, &headers)).await
    }

    /// The status of a GET, whose redirect is not followed.
    pub async fn status_of(&self, url: Url) -> Result<u16, FetchError> {
        Ok(self.execute(reqwest::Request::new(Method::GET, url)).await?.status().as_u16())
    }

    pub async fn post_json(
        &self,
        url: &Url,
        body: &serde_json::Value,
    ) -> Result<Response, FetchError> {
        let mut request = json_request(Method::POST, url, &[]);
        request.headers_mut().insert(CONTENT_TYPE, JSON);
        *request.body_mut() = Some(body.to_string().into());
        self.execute(request).await
    }

    /// Sends one request. A redirect is returned, so credentials never follow one.
    async fn execute(&self, request: reqwest::Request) -> Result<Response, FetchError> {
        let exchange = async {
            self.check(request.url()).await?;
            let client = self.client(request.url()).await?;
            let mut reply = client.execute(request).await.map_err(unreachable)?;
            let mut response = Response::default();
            *response.status_mut() = reply.status();
            *response.headers_mut() = reply.headers().clone();
            while let Some(chunk) = reply.chunk().await.map_err(unreachable)? {
                if response.body().len() + chunk.len() > MAX_BODY {
                    return Err(FetchError::TooLarge);
                }
                response.body_mut().extend_from_slice(&chunk);
            }
            Ok(response)
        };

        tokio::time::timeout(self.timeout, exchange)
            .await
            .map_err(|_| FetchError::TimedOut(self.timeout))?
    }
}

impl<'c> oauth2::AsyncHttpClient<'c> for Fetcher {
    type Error = FetchError;
    type Future = BoxFuture<'c, Result<Response, FetchError>>;

    fn call(&'c self, request: oauth2::HttpRequest) -> Self::Future {
        Box::pin(async { self.execute(request.try_into().map_err(unreachable)?).await })
    }
}

fn json_request(method: Method, url: &Url, headers: &[(&'static str, String)]) -> reqwest::Request {
    let mut request = reqwest::Request::new(method, url.clone());
    request.headers_mut().insert(ACCEPT, JSON);
    for (name, value) in headers {
        value.parse().into_iter().for_each(|it| _ = request.headers_mut().insert(*name, it));
    }
    request
}

pub(crate) fn json_of<T: DeserializeOwned>(response: &Response) -> Result<T, FetchError> {
    if !response.status().is_success() {
        return Err(FetchError::Status(response.status().as_u16()));
    }
    serde_json::from_slice(response.body())
        .map_err(|error| FetchError::Malformed(error.to_string()))
}

fn not_a_url(error: url::ParseError) -> FetchError {
    FetchError::NotAUrl(error.to_string())
}

fn unreachable(error: reqwest::Error) -> FetchError {
    failure(error).into()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use axum::Router;
    use axum::response::Redirect;
    use axum::routing::get;
    use serde_json::Value;

    use super::*;
    use crate::auth::listener::Listener;

    async fn serve(router: Router) -> Listener {
        Listener::start(None, |_| router).await.unwrap()
    }

    async fn fetcher_for(server: &Listener, timeout: Duration) -> Fetcher {
        Fetcher::new(&server.url.parse().unwrap(), None, &[], timeout).await
    }

    #[tokio::test]
    async fn the_policy_holds_for_addresses_names_and_redirects() {
        static VISITS: AtomicUsize = AtomicUsize::new(0);
        let inner = serve(
            Router::new().fallback(async || VISITS.fetch_add(1, Ordering::SeqCst).to_string()),
        )
        .await;
        let redirect = Redirect::temporary(&inner.url);
        let server = serve(Router::new().fallback(async || redirect)).await;
        let routes =
            [inner.url.clone(), inner.url.replace("127.0.0.1", "localhost"), server.url.clone()];

        let mut fetcher = fetcher_for(&server, Duration::from_secs(30)).await;
        for url in &routes {
            assert!(fetcher.get_json::<Value>(url).await.is_ok(), "{url}");
        }
        fetcher.policy.zone = Zone::Public;
        for url in &routes {
            assert_eq!(fetcher.get_json::<Value>(url).await, Err(Refusal::Inward.into()), "{url}");
        }
        assert_eq!(VISITS.load(Ordering::SeqCst), routes.len());
    }

    #[tokio::test]
    async fn a_name_is_judged_and_reached_at_the_addresses_it_first_had() {
        let server = serve(Router::new().fallback(async || "1")).await;
        let mut fetcher = fetcher_for(&server, Duration::from_secs(30)).await;
        fetcher
            .pins
            .0
            .lock()
            .unwrap()
            .insert("auth.invalid".into(), vec![([127, 0, 0, 1], 0).into()]);
        let url = server.url.replace("127.0.0.1", "auth.invalid");
        assert_eq!(fetcher.get_json::<u8>(&url).await, Ok(1));
        fetcher.policy.zone = Zone::Public;
        assert_eq!(fetcher.get_json::<u8>(&url).await, Err(Refusal::Inward.into()));
    }

    #[tokio::test]
    async fn bad_documents_have_named_causes() {
        let router = Router::new()
            .route("/loop", get(async || Redirect::temporary("/loop")))
            .route("/huge", get(async || " ".repeat(MAX_BODY + 1)))
            .route("/deep", get(async || "[".repeat(100_000)))
            .route("/silent", get(std::future::pending::<()>));
        let server = serve(router).await;
        let cases = [
            ("loop", 30_000, "redirects"),
            ("huge", 30_000, "1 MiB"),
            ("deep", 30_000, "recursion limit"),
            ("absent", 30_000, "HTTP 404"),
            ("silent", 50, "within 50ms"),
        ];
        for (path, timeout, cause) in cases {
            let fetcher = fetcher_for(&server, Duration::from_millis(timeout)).await;
            let error =
                fetcher.get_json::<Value>(&format!("{}/{path}", server.url)).await.unwrap_err();
            assert!(error.to_string().contains(cause), "{path}: {error}");
        }
    }
}
