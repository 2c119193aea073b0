//! The HTTP around a message.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::secrets;

/// How one request differs from a plain POST with the link's own headers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HttpOptions {
    /// If it is absent, the method is POST.
    #[serde(with = "http_serde::option::method")]
    pub method: Option<Method>,
    /// They are applied in order, and `None` removes a header.
    pub headers: Vec<(String, Option<String>)>,
    pub query: Vec<(String, String)>,
}

/// Why an HTTP request is made within an exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// The exchange's own request, or another try of it.
    Request,
    /// A GET for the rest of a stream that was closed early.
    Resume,
    /// The client's answer to a request of the server's.
    Answer,
}

/// An HTTP request without its body.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Envelope {
    #[serde(with = "http_serde::method")]
    pub method: Method,
    pub url: Url,
    #[serde(serialize_with = "redacted", deserialize_with = "http_serde::header_map::deserialize")]
    pub headers: HeaderMap,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Redirect {
    pub status: u16,
    pub to: Url,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpReply {
    pub head: Arc<Head>,
    pub event_ids: Vec<String>,
    /// Whether the body was read to its end.
    pub ended: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Head {
    #[serde(with = "http_serde::status_code")]
    pub status: StatusCode,
    #[serde(serialize_with = "redacted", deserialize_with = "http_serde::header_map::deserialize")]
    pub headers: HeaderMap,
    /// The redirects that were followed on the way to this reply.
    pub redirects: Vec<Redirect>,
}

/// `headers` without the value of any whose name says that it is a secret.
pub(crate) fn without_secrets(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    let secret = headers.iter_mut().filter(|(name, _)| secrets::is_secret_name(name.as_str()));
    secret.for_each(|(_, value)| *value = HeaderValue::from_static(secrets::REDACTED));
    headers
}

fn redacted<S: serde::Serializer>(headers: &HeaderMap, out: S) -> Result<S::Ok, S::Error> {
    http_serde::header_map::serialize(&without_secrets(headers), out)
}

impl Head {
    /// Every value of `WWW-Authenticate`, as one list.
    pub fn www_authenticate(&self) -> Option<String> {
        let values = self.headers.get_all(http::header::WWW_AUTHENTICATE).iter();
        let values: Vec<_> =
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        (!values.is_empty()).then(|| values.join(", "))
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
