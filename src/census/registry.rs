//! `GET /v0.1/servers` of the MCP registry API: one page at a time, with bounded retries.

use std::path::PathBuf;
use std::time::Duration;

use http::{HeaderMap, StatusCode, header};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use url::Url;

use super::error::{CensusError, PageError};
use crate::limits::{CURSOR_BYTES, Limit};
use crate::protocol::json;
use crate::record::NetworkError;
use crate::record::{Failure, Head};
use crate::secrets;
use crate::transport::http::{client, execute, failure, read_body};

pub(crate) const OFFICIAL: &str = "https://registry.modelcontextprotocol.io";

/// The most that the official registry gives.
const PAGE_SIZE: &str = "100";
const INCLUDE_DELETED: &str = "include_deleted";
const TRIES: u32 = 6;
const TRIES_AFTER_TIMEOUT: u32 = 2;
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub(crate) const ALL_WAITS: Duration = Duration::from_secs(600);

pub(crate) struct Registry {
    client: reqwest::Client,
    list: Url,
    headers: HeaderMap,
    timeout: Duration,
    /// `include_deleted` is the official registry's extension of the API, so another may refuse it.
    asks_for_deleted: bool,
    waited: Duration,
    pub(super) retries: u64,
}

impl Registry {
    pub(crate) fn new(
        address: &str,
        mut headers: HeaderMap,
        ca_certs: &[PathBuf],
        timeout: Duration,
    ) -> Result<Self, CensusError> {
        let list = list_url(address).ok_or_else(|| CensusError::Address(address.into()))?;
        let client = client(&list, ca_certs)?;
        headers.entry(header::ACCEPT).or_insert(http::HeaderValue::from_static("application/json"));
        let asks_for_deleted = list.query_pairs().all(|(name, _)| name != INCLUDE_DELETED);
        Ok(Self {
            client,
            list,
            headers,
            timeout,
            asks_for_deleted,
            waited: Duration::ZERO,
            retries: 0,
        })
    }

    /// The address of the list, as it may be shown.
    pub(super) fn address(&self) -> String {
        let mut url = self.list.clone();
        let _ = (url.set_username(""), url.set_password(None));
        secrets::redact(url.as_str()).into_owned()
    }

    /// The body of the page at `cursor`.
    pub(super) async fn get(&mut self, cursor: Option<&str>) -> Result<Vec<u8>, PageError> {
        let mut tries = 0;
        loop {
            let mut head = Head::default();
            let answer = tokio::time::timeout(self.timeout, self.request(cursor, &mut head)).await;
            let (cause, most_tries) = match answer.unwrap_or(Err(Failure::Silent(self.timeout))) {
                Ok(body) if head.status.is_success() => return Ok(body),
                Ok(body) if is_transient(head.status) => (refusal(&head, &body), TRIES),
                Ok(_) if self.asks_for_deleted && cursor.is_none() && is_bad_query(head.status) => {
                    self.asks_for_deleted = false;
                    continue;
                }
                Ok(body) => return Err(refusal(&head, &body)),
                Err(silence @ Failure::Silent(_)) => (silence.into(), TRIES_AFTER_TIMEOUT),
                Err(
                    network @ Failure::Network(
                        NetworkError::Connect(_)
                        | NetworkError::Lost(_)
                        | NetworkError::Certificate(_),
                    ),
                ) => (network.into(), TRIES),
                Err(other) => return Err(other.into()),
            };
            let wait = head.retry_after(tries);
            tries += 1;
            if tries >= most_tries {
                return Err(PageError::OutOfTries(cause.into(), tries));
            }
            if wait > LONGEST_WAIT {
                return Err(PageError::WaitTooLong { cause: cause.into(), wait });
            }
            self.waited += wait;
            if self.waited > ALL_WAITS {
                return Err(PageError::TooManyWaits(cause.into()));
            }
            self.retries += 1;
            tokio::time::sleep(wait).await;
        }
    }

    async fn request(&self, cursor: Option<&str>, head: &mut Head) -> Result<Vec<u8>, Failure> {
        let mut url = self.list.clone();
        url.query_pairs_mut()
            .extend_pairs([("version", "latest"), ("limit", PAGE_SIZE)])
            .extend_pairs(self.asks_for_deleted.then_some((INCLUDE_DELETED, "true")))
            .extend_pairs(cursor.map(|cursor| ("cursor", cursor)));
        let request =
            self.client.get(url).headers(self.headers.clone()).build().map_err(failure)?;
        let response;
        (*head, response) = execute(&self.client, request).await?;
        read_body(response).await
    }
}

fn is_transient(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
}

fn is_bad_query(status: StatusCode) -> bool {
    status == StatusCode::BAD_REQUEST || status == StatusCode::UNPROCESSABLE_ENTITY
}

fn refusal(head: &Head, body: &[u8]) -> PageError {
    let excerpt = Some(secrets::brief(&String::from_utf8_lossy(body)))
        .filter(|text| !text.is_empty() && head.media_type() != "text/html");
    PageError::Status { status: head.status.as_u16(), excerpt }
}

/// Takes a registry's base URL, with or without the API's version and `/servers`.
fn list_url(address: &str) -> Option<Url> {
    let mut url =
        Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let path = url.path().trim_end_matches('/');
    let rest = match crate::pattern!(r"/v[0-9.]+(/servers)?$").captures(path) {
        Some(found) if found.get(1).is_some() => "",
        Some(_) => "/servers",
        None => "/v0.1/servers",
    };
    url.set_path(&format!("{path}{rest}"));
    url.set_fragment(None);
    let mut query: Vec<_> = url.query_pairs().into_owned().collect();
    query.retain(|(name, _)| !["version", "limit", "cursor"].contains(&&**name));
    url.set_query(None);
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    Some(url)
}

/// Entries stay text until each is counted, so that a large page costs little more than its bytes.
pub(super) struct Page<'a> {
    pub entries: Vec<&'a RawValue>,
    pub next_cursor: Result<Option<String>, PageError>,
}

impl<'a> Page<'a> {
    pub(crate) fn parse(body: &'a str) -> Result<Self, PageError> {
        let members = json::members(body);
        let Some(servers) = members.get("servers").filter(|list| list.get().starts_with('['))
        else {
            let excerpt = secrets::brief(body);
            return Err(match serde_json::from_str::<IgnoredAny>(body) {
                Ok(_) => PageError::NoServers { excerpt },
                Err(error) => PageError::NotJson { error, excerpt },
            });
        };
        let metadata = members.get("metadata").map_or("null", |metadata| metadata.get());
        Ok(Self { entries: json::elements(servers.get()), next_cursor: next_cursor(metadata) })
    }
}

fn next_cursor(metadata: &str) -> Result<Option<String>, PageError> {
    if metadata != "null" && !metadata.starts_with('{') {
        return Err(PageError::MetadataType);
    }
    let members = json::members(metadata);
    // Older registries spell it `next_cursor`, and their first page must not count as the whole list.
    let cursor = members.get("nextCursor").or(members.get("next_cursor"));
    match serde_json::from_str::<Option<String>>(cursor.map_or("null", |cursor| cursor.get())) {
        Ok(Some(cursor)) if cursor.len() > CURSOR_BYTES => Err(Limit::Cursor.into()),
        Ok(cursor) => Ok(cursor.filter(|cursor| !cursor.is_empty())),
        Err(_) => Err(PageError::CursorType),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_found_from_any_part_of_its_address() {
        for (given, list) in [
            ("http://r.test", "http://r.test/v0.1/servers"),
            ("http://r.test/team/", "http://r.test/team/v0.1/servers"),
            ("http://r.test/v0", "http://r.test/v0/servers"),
            ("http://r.test/v0.1/servers/?limit=5#a", "http://r.test/v0.1/servers"),
            ("http://r.test?search=git&cursor=a", "http://r.test/v0.1/servers?search=git"),
        ] {
            assert_eq!(list_url(given).unwrap().as_str(), list);
        }
        assert_eq!(list_url("r.test:8080"), None);
    }
}
