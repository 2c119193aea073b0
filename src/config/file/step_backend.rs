//! A step's `backend` and `expect.requests`.

use http::StatusCode;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::error::{Cause, Mistake};
use super::spanned::Spanned;
use super::step::{Any, to_json};
use crate::caller::expect::Captured;
use crate::caller::step_backend::{Content, WrittenAnswer, WrittenRequest};
use crate::config::expand_variables;
use crate::setting::TimeSpan;

/// What the stand-in for the server's backend does with a request.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BackendAnswer")]
pub(super) struct AnswerEntry {
    /// Such as "GET /orders/7". A path alone matches any host, and other parameters may come too.
    request: String,
    /// The HTTP status. The default is 200.
    status: Option<u16>,
    #[serde(default)]
    headers: IndexMap<String, Any>,
    /// The body, as JSON.
    json: Option<Any>,
    /// The body, as text.
    body: Option<String>,
    /// How long the answer is held back, such as "2s".
    delay: Option<TimeSpan>,
    /// What happens in place of an answer.
    fault: Option<FaultEntry>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum FaultEntry {
    Reset,
    Silence,
}

/// A request that the server must send.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BackendRequest")]
pub(super) struct RequestEntry {
    /// Such as "GET /orders/7". A path alone matches any host, and other parameters may come too.
    request: String,
    /// Headers that it has, among others.
    #[serde(default)]
    headers: IndexMap<String, Any>,
    /// Its whole body.
    json: Option<Any>,
}

/// Reads each item of a list, and places a mistake at its item.
pub(super) fn each<E, T>(
    entries: &[Spanned<E>],
    read: fn(&E) -> Result<T, Cause>,
) -> Result<Vec<T>, Mistake> {
    entries.iter().map(|it| read(it.get_ref()).map_err(|cause| Mistake::at(it, cause))).collect()
}

pub(super) fn answer(entry: &AnswerEntry) -> Result<WrittenAnswer, Cause> {
    let has_head = entry.status.is_some() || !entry.headers.is_empty();
    let content = match (&entry.json, &entry.body, entry.fault) {
        (Some(Any(value)), None, None) => Content::Json(to_json(value)?),
        (None, text, None) => Content::Text(expand_variables(text.as_deref().unwrap_or_default())?),
        (None, None, Some(FaultEntry::Reset)) if !has_head => Content::Reset,
        (None, None, Some(FaultEntry::Silence)) if !has_head => Content::Silence,
        _ => return Err(Cause::AnswerContent),
    };
    let status = StatusCode::from_u16(entry.status.unwrap_or(200)).ok();
    let written = WrittenAnswer {
        request: expand_variables(&entry.request)?,
        delay: entry.delay.map(|it| it.0).unwrap_or_default(),
        status: status.filter(|it| (200..600).contains(&it.as_u16())).ok_or(Cause::Status)?,
        headers: headers(&entry.headers)?,
        content,
    };
    written.fill(&Captured::default())?;
    Ok(written)
}

pub(super) fn request(entry: &RequestEntry) -> Result<WrittenRequest, Cause> {
    let written = WrittenRequest {
        request: expand_variables(&entry.request)?,
        headers: headers(&entry.headers)?,
        json: entry.json.as_ref().map(|it| to_json(&it.0)).transpose()?,
    };
    written.fill(&Captured::default())?;
    Ok(written)
}

/// A number stands for its digits, as in `retry-after = 1`.
fn headers(table: &IndexMap<String, Any>) -> Result<Vec<(String, String)>, Cause> {
    let read = |(name, Any(value)): (&String, &Any)| match to_json(value)? {
        Value::String(text) => Ok((name.clone(), text)),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Ok((name.clone(), scalar.to_string())),
        _ => Err(Cause::NotAString(name.clone())),
    };
    table.iter().map(read).collect()
}
