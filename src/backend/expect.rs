//! Holds the requests that a step has caused against `expect.requests`.

use std::cmp::Reverse;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::Watch;
use super::launch::Arrival;
use super::message::Request;
use super::script::RequestPattern;
use super::scrub::Scrubber;
use crate::limits::Held;
use crate::protocol::{exact, json};
use crate::secrets::{self, REDACTED};
use crate::{lock, text};

const LONGEST_BODY: usize = 300;

#[derive(Clone, Debug)]
pub(crate) struct ExpectedRequest {
    pub request: RequestPattern,
    /// The request may have others too.
    pub headers: HeaderMap,
    /// The whole body.
    pub json: Option<Value>,
}

/// Both lists, with a line for each request and without credentials.
pub(crate) struct OtherRequests {
    pub expected: Vec<String>,
    pub actual: Vec<String>,
}

impl ExpectedRequest {
    fn matches(&self, arrival: &Arrival) -> bool {
        let Some((request, _)) = &arrival.whole else { return false };
        let has = |(name, value)| request.headers.get_all(name).iter().any(|it| it == value);
        self.request.matches(request)
            && self.headers.iter().all(has)
            && self
                .json
                .as_ref()
                .is_none_or(|it| json_of(request).is_some_and(|sent| exact::is_expected(&sent, it)))
    }

    fn in_words(&self) -> String {
        let headers = self.headers.iter().map(|(name, value)| header_in_words(name, value));
        let body = self.json.iter().map(|it| body_in_words(&exact::to_string(it)));
        let line = Scrubber::STRICT.text(&self.request.to_string());
        Vec::from_iter([line].into_iter().chain(headers).chain(body)).join(", ")
    }
}

fn json_of(request: &Request) -> Option<Value> {
    let content = request.content();
    json::parse(&exact::marked(str::from_utf8(&content).ok()?), &mut Held::default()).ok()?
}

fn header_in_words(name: &HeaderName, value: &HeaderValue) -> String {
    let value = match secrets::is_secret_name(name.as_str()) {
        true => REDACTED.into(),
        false => secrets::brief(&String::from_utf8_lossy(value.as_bytes())),
    };
    format!("{name}: {value}")
}

fn body_in_words(body: &str) -> String {
    let scrubbed = Scrubber::STRICT.text(&text::clip(body, 16 * LONGEST_BODY));
    text::clip(&scrubbed, LONGEST_BODY).into()
}

impl Watch {
    /// Writes keep their order. Reads between two writes may come in any, as they do when a server
    /// sends them at once.
    pub(crate) fn expect(&self, expected: &[ExpectedRequest]) -> Result<(), OtherRequests> {
        let arrivals = self.arrivals();
        let is_read = |it: &ExpectedRequest| it.request.method.is_safe();
        let mut rest = &arrivals[..];
        let has_come = |run: &[ExpectedRequest]| {
            let Some(own) = rest.split_off(..run.len()) else { return false };
            let (mut run, mut own) = (Vec::from_iter(run), Vec::from_iter(own));
            // A loose pattern must not take the request that a strict one needs.
            run.sort_by_cached_key(|it| Reverse(it.in_words().len()));
            run.iter().all(|it| {
                own.iter().position(|own| it.matches(own)).map(|at| own.remove(at)).is_some()
            })
        };
        if arrivals.len() == expected.len()
            && expected.chunk_by(|a, b| is_read(a) && is_read(b)).all(has_come)
        {
            return Ok(());
        }
        Err(OtherRequests {
            expected: expected.iter().map(ExpectedRequest::in_words).collect(),
            actual: arrivals.iter().map(|it| as_expected(it, expected)).collect(),
        })
    }
}

/// Shows of a request what the expectations look at.
fn as_expected(arrival: &Arrival, expected: &[ExpectedRequest]) -> String {
    let line = lock(&arrival.summary).to_string();
    let Some((request, _)) = &arrival.whole else { return line };
    let Some(nearest) = expected.iter().find(|it| it.request.matches(request)) else { return line };
    let mut parts = vec![line];
    for (name, wanted) in &nearest.headers {
        parts.push(match request.headers.get(name) {
            Some(value) if value == wanted => header_in_words(name, value),
            Some(value) => format!("{} (differs)", header_in_words(name, value)),
            None => format!("no {name} header"),
        });
    }
    if nearest.json.is_some() {
        parts.push(body_in_words(&String::from_utf8_lossy(&request.content())));
    }
    parts.join(", ")
}
