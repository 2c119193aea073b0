//! What a test's step says about the server's backend, before captured values are put in.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use serde_json::Value;

use super::expect::Captured;
use crate::backend::{Answer, ExpectedRequest, PatternSyntax, Reaction, Reply};
use crate::protocol::exact;

/// One of a step's `backend` answers.
#[derive(Clone, Debug)]
pub struct WrittenAnswer {
    pub request: String,
    pub delay: Duration,
    pub content: Content,
    pub status: StatusCode,
    pub headers: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub enum Content {
    Text(String),
    Json(Value),
    Reset,
    Silence,
}

/// One of a step's `expect.requests`.
#[derive(Clone, Debug)]
pub struct WrittenRequest {
    pub request: String,
    pub headers: Vec<(String, String)>,
    pub json: Option<Value>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidForBackend {
    #[error(transparent)]
    Request(#[from] PatternSyntax),
    #[error("the header `{0}` has a name or a value that HTTP does not allow")]
    Header(String),
}

impl WrittenAnswer {
    pub(crate) fn fill(&self, captured: &Captured) -> Result<Answer, InvalidForBackend> {
        let reply = |media_type, body: String| {
            let mut headers = header_map(&self.headers, captured)?;
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
            Ok::<_, InvalidForBackend>(Reply { status: self.status, headers, body: body.into() })
        };
        let reaction = match &self.content {
            Content::Text(text) => Reaction::Reply(reply(
                "text/plain; charset=utf-8",
                captured.fill_text(text).into(),
            )?),
            Content::Json(value) => {
                Reaction::Reply(reply("application/json", exact::to_string(&captured.fill(value)))?)
            }
            Content::Reset => Reaction::Reset,
            Content::Silence => Reaction::Silence,
        };
        Ok(Answer {
            request: captured.fill_text(&self.request).parse()?,
            delay: self.delay,
            reaction,
        })
    }
}

impl WrittenRequest {
    pub(crate) fn fill(&self, captured: &Captured) -> Result<ExpectedRequest, InvalidForBackend> {
        Ok(ExpectedRequest {
            request: captured.fill_text(&self.request).parse()?,
            headers: header_map(&self.headers, captured)?,
            json: self.json.as_ref().map(|it| captured.fill(it)),
        })
    }
}

fn header_map(
    headers: &[(String, String)],
    captured: &Captured,
) -> Result<HeaderMap, InvalidForBackend> {
    let parse = |(name, value): &(String, String)| {
        let both = name.parse::<HeaderName>().ok().zip(captured.fill_text(value).parse().ok());
        both.ok_or_else(|| InvalidForBackend::Header(name.clone()))
    };
    headers.iter().map(parse).collect()
}
