//! A request of the server's, and a reply to it, each read whole.

use std::borrow::Cow;
use std::io::Read;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use url::{Host, Position, Url};

use crate::limits::MESSAGE_BYTES;

/// The host of a request to `{upstream}`, unless the user has said what that stands for.
pub(super) const NAMELESS_UPSTREAM: &str = "upstream.invalid";

/// These describe one connection or one transfer, so they are never passed on or replayed.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    /// The body is as it was sent, so it may be compressed.
    pub body: Bytes,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// The body, decompressed.
    pub(super) fn content(&self) -> Cow<'_, [u8]> {
        decompressed(&self.headers, &self.body).unwrap_or(Cow::Borrowed(&self.body))
    }

    pub(super) fn path_and_query(&self) -> &str {
        &self.url[Position::BeforePath..Position::AfterQuery]
    }
}

impl Reply {
    pub(super) fn new(status: StatusCode, media_type: &'static str, body: &'static str) -> Self {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(media_type))]);
        Self { status, headers, body: body.into() }
    }
}

/// The host as a report shows it, with the port unless that is the usual one.
pub(super) fn host_of(url: &Url) -> &str {
    match &url[Position::BeforeHost..Position::AfterPort] {
        NAMELESS_UPSTREAM => "{upstream}",
        host => host,
    }
}

pub(super) fn is_loopback(host: &Host<impl AsRef<str>>) -> bool {
    match host {
        Host::Domain(name) => name.as_ref() == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

/// The host without its port. All names of loopback are one, since each client has its favourite.
pub(super) fn name_of(host: &Host<impl AsRef<str>>) -> String {
    if is_loopback(host) { "localhost".into() } else { host.to_string() }
}

pub(super) fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    HOP_BY_HOP.into_iter().for_each(|name| _ = headers.remove(name));
    headers
}

pub(super) fn content_type(headers: &HeaderMap) -> &str {
    headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default()
}

/// A parameter of the content type, such as `charset` or `boundary`.
pub(super) fn content_parameter<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut pairs = content_type(headers).split(';').filter_map(|it| it.split_once('='));
    let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim().trim_matches('"'))
}

/// Undoes `Content-Encoding`. Gives `None` for an unknown coding, for damage, and past the limit.
pub(crate) fn decompressed<'a>(headers: &HeaderMap, body: &'a [u8]) -> Option<Cow<'a, [u8]>> {
    let codings = headers.get_all(CONTENT_ENCODING).iter().filter_map(|it| it.to_str().ok());
    let codings = Vec::from_iter(codings.flat_map(|it| it.split(',')).take(4));
    codings.iter().rev().try_fold(Cow::Borrowed(body), |body, coding| {
        let plain = match &*coding.trim().to_lowercase() {
            _ if body.is_empty() => return Some(body),
            "" | "identity" => return Some(body),
            "gzip" | "x-gzip" => read_all(flate2::read::MultiGzDecoder::new(&*body)),
            "deflate" => read_all(flate2::read::ZlibDecoder::new(&*body)),
            "br" => read_all(brotli_decompressor::Decompressor::new(&*body, 4096)),
            "zstd" => read_all(ruzstd::decoding::StreamingDecoder::new(&*body).ok()?),
            _ => None,
        };
        plain.map(Cow::Owned)
    })
}

fn read_all(decoder: impl Read) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    decoder.take(MESSAGE_BYTES as u64 + 1).read_to_end(&mut plain).ok()?;
    (plain.len() <= MESSAGE_BYTES).then_some(plain)
}
