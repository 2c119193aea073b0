//! HAR 1.2, as mcpbench writes it and as browsers and proxies really save it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderName, Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::message::{self, Reply, Request};
use super::scrub::Scrubber;
use crate::limits::MIB;
use crate::protocol::json::{self, items};
use crate::text::{self, ReadError};

pub(super) const MOST_BYTES: usize = 128 * MIB;
/// HAR lets a tool add fields whose names start with an underscore.
const TEST: &str = "_test";
const IS_SCRUBBED: &str = "_scrubbed";
const BACKEND_URL: &str = "_backendUrl";
/// In another tool's file, a shorter value under a name such as `key` is taken for a record's name.
const SHORTEST_FOREIGN_KEY: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum HarError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{0} is over the limit of 128 MiB for a recording")]
    TooLarge(PathBuf),
    #[error("{0} is not a HAR file: {1}")]
    NotJson(PathBuf, serde_json::Error),
    #[error("{0} is not a HAR file: it has no list under `log.entries`")]
    NoEntries(PathBuf),
    #[error("{path}: entry {number} has {lack}")]
    Entry { path: PathBuf, number: usize, lack: &'static str },
}

/// A whole file. What mcpbench does not read in it is kept.
pub(super) struct Har(Value);

pub(super) struct Entry {
    /// It holds no credential.
    pub request: Request,
    /// Whether the request had a body that the file lacks. Any body then matches.
    pub lacks_request_body: bool,
    /// Absent if the reply had a body that the file lacks.
    pub reply: Option<Reply>,
    /// The test during which it was recorded.
    pub test: Option<String>,
}

impl Default for Har {
    fn default() -> Self {
        let creator = json!({"name": "mcpbench", "version": env!("CARGO_PKG_VERSION")});
        Self(json!({"log": {"version": "1.2", "creator": creator, "entries": []}}))
    }
}

impl Har {
    pub(super) fn read(path: &Path) -> Result<Self, HarError> {
        if path.metadata().is_ok_and(|it| it.len() > MOST_BYTES as u64) {
            return Err(HarError::TooLarge(path.into()));
        }
        let text = text::read_file(path)?;
        // Browsers write half a character where they have cut a text.
        let parsed = serde_json::from_str::<Value>(&json::without_lone_surrogates(&text));
        let file = parsed.map_err(|error| HarError::NotJson(path.into(), error))?;
        match file["log"]["entries"].is_array() {
            true => Ok(Self(file)),
            false => Err(HarError::NoEntries(path.into())),
        }
    }

    /// What `{upstream}` stood for.
    pub(super) fn backend_url(&self) -> Option<Url> {
        self.0["log"][BACKEND_URL].as_str()?.parse().ok()
    }

    /// One item for each of the file's entries. It is `None` for what got no HTTP reply.
    pub(super) fn entries(&self, path: &Path) -> Result<Vec<Option<Entry>>, HarError> {
        let read = |(entry, number)| {
            read_entry(entry).map_err(|lack| HarError::Entry { path: path.into(), number, lack })
        };
        items(&self.0["log"]["entries"]).iter().zip(1..).map(read).collect()
    }

    /// The file's text with the entries that `kept` marks, and then `new`.
    pub(super) fn rewritten(mut self, kept: &[bool], new: Vec<Value>, url: Option<&Url>) -> String {
        let (log, mut kept) = (&mut self.0["log"], kept.iter());
        if let Value::Array(entries) = &mut log["entries"] {
            entries.retain(|_| kept.next() == Some(&true));
            entries.extend(new);
        }
        if let Some(url) = url {
            log[BACKEND_URL] = Scrubber::STRICT.url(url).as_str().into();
        }
        format!("{:#}\n", self.0)
    }
}

/// `Err` continues "the entry has".
fn read_entry(entry: &Value) -> Result<Option<Entry>, &'static str> {
    let (asked, answered) = (&entry["request"], &entry["response"]);
    let url = asked["url"].as_str().ok_or("no `request.url`")?;
    let method = asked["method"].as_str().and_then(|it| it.to_uppercase().parse::<Method>().ok());
    let method = method.ok_or("no valid `request.method`")?;
    let status = answered["status"].as_u64().and_then(|it| u16::try_from(it).ok());
    let status = status.filter(|it| *it >= 200).and_then(|it| StatusCode::from_u16(it).ok());
    // A browser also saves `data:` URLs, WebSockets, and requests that were blocked or cancelled.
    let url = Url::parse(url).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
    let (Some(url), Some(status)) = (url, status.filter(|_| method != Method::CONNECT)) else {
        return Ok(None);
    };
    let mut headers = read_headers(asked, &asked["postData"]);
    headers.remove(CONTENT_ENCODING);
    let body = request_body(&asked["postData"])?;
    let lacks_request_body = body.is_none() && !method.is_safe() && asked["bodySize"] != 0;
    let reply = read_reply(status, answered, &method)?;
    let mut request = Request { method, url, headers, body: body.unwrap_or_default() };
    if entry[IS_SCRUBBED] != true {
        let scrubber = Scrubber { is_data: &|value| value.len() < SHORTEST_FOREIGN_KEY };
        (request.url, request.body) =
            (scrubber.url(&request.url), scrubber.body(&request.body).into());
    }
    let test = entry[TEST].as_str().map(Into::into);
    Ok(Some(Entry { request, lacks_request_body, reply, test }))
}

/// Leaves out HTTP/2's pseudo-headers. Firefox joins the values of one name with line breaks.
fn read_headers(message: &Value, content: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for header in items(&message["headers"]) {
        let Some(Ok(name)) = header["name"].as_str().map(str::parse::<HeaderName>) else {
            continue;
        };
        let values = header["value"].as_str().unwrap_or_default().split('\n');
        values.flat_map(str::parse).for_each(|value| _ = headers.try_append(&name, value));
    }
    let media_type = content["mimeType"].as_str().filter(|it| it.contains('/'));
    if let Some(Ok(media_type)) = media_type.map(str::parse)
        && !headers.contains_key(CONTENT_TYPE)
    {
        _ = headers.try_insert(CONTENT_TYPE, media_type);
    }
    message::end_to_end(headers)
}

fn request_body(posted: &Value) -> Result<Option<Bytes>, &'static str> {
    let is_form = posted["mimeType"].as_str().is_some_and(|it| it.contains("urlencoded"));
    match (posted["text"].as_str(), items(&posted["params"])) {
        (Some(text), _) if posted["_encoding"] == "base64" => from_base64(text).map(Some),
        (None | Some(""), params @ [_, ..]) if is_form => {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let pairs = params.iter().map(|it| (text(&it["name"]), text(&it["value"])));
            let mut form = url::form_urlencoded::Serializer::new(String::new());
            Ok(Some(form.extend_pairs(pairs).finish().into()))
        }
        (None | Some(""), _) => Ok(None),
        (Some(text), _) => Ok(Some(text.to_owned().into())),
    }
}

fn read_reply(
    mut status: StatusCode,
    answered: &Value,
    method: &Method,
) -> Result<Option<Reply>, &'static str> {
    let content = &answered["content"];
    let mut headers = read_headers(answered, content);
    let has_no_body = method == Method::HEAD || status.is_redirection();
    let body = match content["text"].as_str() {
        None if content["size"].as_i64() > Some(0) && !has_no_body => return Ok(None),
        None => Bytes::new(),
        // HAR holds the decompressed body, but some tools save the bytes that came.
        Some(text) if content["encoding"] == "base64" => {
            let saved = from_base64(text)?;
            message::decompressed(&headers, &saved).map_or(saved.clone(), |it| it.to_vec().into())
        }
        Some(text) => charset(&headers).encode(text).0.into_owned().into(),
    };
    // A browser saves the body from its cache beside a 304, and the server has no such cache.
    if status == StatusCode::NOT_MODIFIED && !body.is_empty() {
        status = StatusCode::OK;
    }
    if let Some(Ok(target)) = answered["redirectURL"].as_str().map(str::parse)
        && status.is_redirection()
        && !headers.contains_key(LOCATION)
    {
        _ = headers.try_insert(LOCATION, target);
    }
    headers.remove(CONTENT_ENCODING);
    if method != Method::HEAD {
        headers.remove(CONTENT_LENGTH);
    }
    Ok(Some(Reply { status, headers, body }))
}

fn from_base64(text: &str) -> Result<Bytes, &'static str> {
    let decoded = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
    decoded.map(Into::into).or(Err("a body that is marked as base64, and is not"))
}

fn charset(headers: &HeaderMap) -> &'static Encoding {
    let label = message::content_parameter(headers, "charset").unwrap_or_default();
    Encoding::for_label(label.as_bytes()).unwrap_or(UTF_8)
}

/// When a recorded request was sent, and how long its reply took.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub started: SystemTime,
    pub took: Duration,
}

/// Both messages are already decompressed and scrubbed.
pub(super) fn entry(request: &Request, reply: &Reply, timing: Timing, test: Option<&str>) -> Value {
    let query =
        request.url.query_pairs().map(|(name, value)| json!({"name": name, "value": value}));
    let mut asked = json!({
        "method": request.method.as_str(),
        "url": request.url,
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": write_headers(&request.headers),
        "queryString": Vec::from_iter(query),
        "headersSize": -1,
        "bodySize": request.body.len(),
    });
    if !request.body.is_empty() {
        asked["postData"] = write_content(&request.headers, &request.body, "_encoding");
    }
    let mut content = write_content(&reply.headers, &reply.body, "encoding");
    content["size"] = reply.body.len().into();
    let ms = timing.took.as_millis() as u64;
    let mut entry = json!({
        "startedDateTime": humantime::format_rfc3339_millis(timing.started).to_string(),
        "time": ms,
        "request": asked,
        "response": {
            "status": reply.status.as_u16(),
            "statusText": reply.status.canonical_reason().unwrap_or_default(),
            "httpVersion": "HTTP/1.1",
            "cookies": [],
            "headers": write_headers(&reply.headers),
            "content": content,
            "redirectURL": reply.headers.get(LOCATION).and_then(|it| it.to_str().ok()).unwrap_or(""),
            "headersSize": -1,
            "bodySize": -1,
        },
        "cache": {},
        "timings": {"send": 0, "wait": ms, "receive": 0},
        IS_SCRUBBED: true,
    });
    test.into_iter().for_each(|name| entry[TEST] = name.into());
    entry
}

fn write_headers(headers: &HeaderMap) -> Value {
    let write = |(name, value): (&HeaderName, &http::HeaderValue)| json!({"name": name.as_str(), "value": String::from_utf8_lossy(value.as_bytes())});
    headers.iter().map(write).collect()
}

/// `marker` is the field that says that the text is base64. HAR has one only for replies.
fn write_content(headers: &HeaderMap, body: &[u8], marker: &str) -> Value {
    let media_type = message::content_type(headers);
    match str::from_utf8(body).ok().filter(|it| it.is_ascii() || charset(headers) == UTF_8) {
        Some(text) => json!({"mimeType": media_type, "text": text}),
        None => {
            json!({"mimeType": media_type, "text": BASE64_STANDARD.encode(body), marker: "base64"})
        }
    }
}
