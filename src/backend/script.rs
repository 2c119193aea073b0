//! Answers that come before any recording: those of a test's step, and the audit's faults.

use std::collections::HashMap;
use std::str::FromStr;
use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;
use url::Url;

use super::message::{self, Reply, Request};
use crate::record::backend::{AnsweredBy, Fault};

const JSON: &str = "application/json";
/// After this many tries of one request a fault becomes silence, which ends a storm.
const MOST_TRIES: usize = 50;

/// `METHOD /path`, or `METHOD` and a whole URL. A request may have more parameters than it names.
#[derive(Clone, Debug)]
pub(crate) struct RequestPattern {
    pub method: Method,
    url: Url,
    has_host: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(r#"a request is a method and a path or a URL, such as "GET /orders/7""#)]
pub(crate) struct PatternSyntax;

/// What the stand-in does with a request.
#[derive(Clone, Debug)]
pub(crate) enum Reaction {
    Reply(Reply),
    Reset,
    Silence,
}

/// One of a step's answers.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub request: RequestPattern,
    pub delay: Duration,
    pub reaction: Reaction,
}

#[derive(Default)]
pub(super) enum Script {
    #[default]
    Nothing,
    /// Each answer comes with whether it has been used.
    Answers(Vec<(Answer, bool)>),
    Fault {
        fault: Fault,
        /// How many more requests are answered as usual.
        spared: usize,
        tries: HashMap<Url, usize>,
    },
}

impl FromStr for RequestPattern {
    type Err = PatternSyntax;

    fn from_str(text: &str) -> Result<Self, PatternSyntax> {
        let (method, target) = text.trim().split_once(char::is_whitespace).ok_or(PatternSyntax)?;
        let target = target.trim().trim_start_matches("{upstream}");
        let has_host = !target.starts_with('/');
        let url = Url::parse(&if has_host { target.into() } else { format!("http://any{target}") });
        let url = url.ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let method = method.to_uppercase().parse().or(Err(PatternSyntax))?;
        Ok(Self { method, url: url.ok_or(PatternSyntax)?, has_host })
    }
}

impl RequestPattern {
    pub(super) fn matches(&self, request: &Request) -> bool {
        let host = |url: &Url| (url.host().map(|it| message::name_of(&it)), url.port());
        let segments = |url: &Url| -> Vec<Vec<u8>> {
            url.path().split('/').map(|it| percent_decode_str(it).collect()).collect()
        };
        self.method == request.method
            && (!self.has_host || host(&self.url) == host(&request.url))
            && segments(&self.url) == segments(&request.url)
            && self.url.query_pairs().all(|pair| request.url.query_pairs().any(|it| it == pair))
    }
}

impl std::fmt::Display for RequestPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let start =
            if self.has_host { url::Position::BeforeHost } else { url::Position::BeforePath };
        write!(f, "{} {}", self.method, &self.url[start..])
    }
}

impl Script {
    pub(super) fn react(&mut self, request: &Request) -> Option<(AnsweredBy, Duration, Reaction)> {
        match self {
            Self::Nothing => None,
            Self::Answers(answers) => {
                let fits = |it: &(Answer, bool)| it.0.request.matches(request);
                let unused = answers.iter().position(|it| !it.1 && fits(it));
                let place = unused.or_else(|| answers.iter().rposition(fits))?;
                let (answer, is_used) = &mut answers[place];
                *is_used = true;
                Some((AnsweredBy::Test, answer.delay, answer.reaction.clone()))
            }
            Self::Fault { spared: spared @ 1.., .. } => {
                *spared -= 1;
                None
            }
            Self::Fault { fault, tries, .. } => {
                let is_full = tries.len() > MOST_TRIES * MOST_TRIES;
                let is_storm = is_full
                    || *tries.entry(request.url.clone()).and_modify(|it| *it += 1).or_insert(1)
                        > MOST_TRIES;
                let reaction = if is_storm { Reaction::Silence } else { reaction_to(*fault) };
                Some((AnsweredBy::Fault, Duration::ZERO, reaction))
            }
        }
    }

    /// The step's answer that is most like `request`.
    pub(super) fn nearest(&self, request: &Request) -> Option<String> {
        let Self::Answers(answers) = self else { return None };
        let path = crate::text::clip(request.url.path(), 200);
        let patterns = answers.iter().map(|(answer, _)| &answer.request);
        let nearest = patterns.min_by_key(|it| strsim::levenshtein(it.url.path(), &path))?;
        Some(format!("the step's `{nearest}`"))
    }
}

/// What `{upstream}` answers when there is no recording.
pub(super) fn empty_object() -> Reaction {
    Reaction::Reply(Reply::new(StatusCode::OK, JSON, "{}"))
}

/// Each body holds [`Fault::MARK`], by which a rule sees that a result repeats it.
fn reaction_to(fault: Fault) -> Reaction {
    let (status, media_type, body) = match fault {
        Fault::Reset => return Reaction::Reset,
        Fault::Silence => return Reaction::Silence,
        Fault::EmptyObject => return empty_object(),
        Fault::Unauthorized => (
            StatusCode::UNAUTHORIZED,
            JSON,
            r#"{"error":"unauthorized","message":"The credentials are not valid (simulated by mcpbench)."}"#,
        ),
        Fault::RateLimited => (
            StatusCode::TOO_MANY_REQUESTS,
            JSON,
            r#"{"error":"rate_limited","message":"Too many requests (simulated by mcpbench)."}"#,
        ),
        Fault::ServerError => (
            StatusCode::INTERNAL_SERVER_ERROR,
            JSON,
            r#"{"error":"server_error","message":"Internal server error (simulated by mcpbench)."}"#,
        ),
        Fault::Page => (
            StatusCode::OK,
            "text/html",
            "<!DOCTYPE html><html><body><h1>Down for maintenance</h1>(simulated by mcpbench)</body></html>",
        ),
        Fault::CutJson => {
            (StatusCode::OK, JSON, r#"{"note":"(simulated by mcpbench)","items":[{"id":1,"na"#)
        }
    };
    let mut reply = Reply::new(status, media_type, body);
    if fault == Fault::RateLimited {
        reply.headers.insert(RETRY_AFTER, HeaderValue::from(Fault::RETRY_AFTER.as_secs()));
    }
    Reaction::Reply(reply)
}
