//! What a step expects of its result, and what it keeps of it for later steps.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::query::Query;
use super::step::{Snapshot, Step};
use super::step_backend::WrittenRequest;
use crate::protocol::{content, exact, json};
use crate::record::{Exchange, Unmet};
use crate::{pattern, secrets};

const EXCERPT_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub enum Capture {
    /// The first group, or else the whole match, in the result's text.
    Text(Regex),
    Json(Query),
}

#[derive(Clone, Debug, Default)]
pub struct Expectation {
    /// Whether the call must fail, or must succeed.
    pub error: Option<bool>,
    pub status: Option<u16>,
    /// Texts that the result must contain.
    pub contains: Vec<String>,
    pub not_contains: Vec<String>,
    pub json: Vec<(Query, Value)>,
    pub max_tokens: Option<u64>,
    pub max_time: Option<Duration>,
    pub snapshot: Option<Snapshot>,
    /// All that the server sends to its backend.
    pub requests: Option<Vec<WrittenRequest>>,
}

/// The values that steps have kept, by name.
#[derive(Default)]
pub struct Captured(HashMap<String, Value>);

impl Expectation {
    pub fn is_stated(&self) -> bool {
        self.error.is_some()
            || self.status.is_some()
            || !self.contains.is_empty()
            || !self.not_contains.is_empty()
            || !self.json.is_empty()
    }

    pub fn is_failure(&self) -> bool {
        self.error.unwrap_or(self.status >= Some(400))
    }
}

fn reference() -> &'static regex::Regex {
    pattern!(r"\{([\w-]+)\}")
}

impl Captured {
    /// Whether it holds a `{name}`, such as `{scratch}`.
    pub(crate) fn has_reference(text: &str) -> bool {
        reference().is_match(text)
    }

    pub fn insert(&mut self, name: &str, value: Value) {
        self.0.insert(name.into(), value);
    }

    /// The name in a string that is `{name}` and nothing more.
    pub fn whole_reference(text: &str) -> Option<&str> {
        Some(pattern!(r"^\{([\w-]+)\}$").captures(text)?.get(1)?.as_str())
    }

    /// A string that is only a reference becomes the value, with its JSON type.
    pub fn fill(&self, written: &Value) -> Value {
        match written {
            Value::String(text) => {
                let whole = Self::whole_reference(text).and_then(|name| self.0.get(name));
                whole.cloned().unwrap_or_else(|| self.fill_text(text).into())
            }
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(_) => json::entries(written)
                .map(|(key, value)| (self.fill_text(key), self.fill(value)))
                .collect(),
            scalar => scalar.clone(),
        }
    }

    pub fn fill_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        reference().replace_all(text, |found: &regex::Captures<'_>| match self.0.get(&found[1]) {
            Some(value) => exact::to_text(value),
            None => found[0].to_owned(),
        })
    }
}

/// What a step's queries and snapshot see: the result, or else the JSON-RPC error. Its numbers are
/// kept [`exact`].
pub(crate) fn outcome(exchange: &Exchange) -> Cow<'_, Value> {
    let key = if exchange.result().is_some() { "result" } else { "error" };
    match exchange.reply.as_ref().map(|reply| exact::marked(&reply.text)) {
        Some(Cow::Owned(reply)) => {
            Cow::Owned(json::reparse(&reply).get_mut(key).map(Value::take).unwrap_or_default())
        }
        _ => Cow::Borrowed(exchange.result().or(exchange.error()).unwrap_or_default()),
    }
}

/// Looks in all that a host may show a model, and not only in the text blocks.
fn check_absence(unwanted: &str, words: &str, outcome: &Value) -> Result<(), Unmet> {
    let mut places = vec![Cow::Borrowed(words)];
    let parsed = content::texts(outcome).filter(|it| it.contains('\\')).map(json::reparse);
    let parsed = Vec::from_iter(parsed);
    for data in
        ["structuredContent", "data"].iter().filter_map(|key| outcome.get(key)).chain(&parsed)
    {
        places.push(exact::to_string(data).into());
        // In the text of JSON, a string may be spelled with escapes.
        json::each_string(data, &mut |text| places.push(text.into()));
    }
    let found = places.iter().find_map(|place| Some((place, place.find(unwanted)?)));
    found.map_or(Ok(()), |(place, offset)| {
        let around = secrets::excerpt(place, offset, EXCERPT_BYTES);
        Err(Unmet::HasText { text: unwanted.into(), around })
    })
}

impl Step {
    /// Holds the exchange against the expectations, and keeps what the step captures.
    pub(super) fn check(
        &self,
        exchange: &Exchange,
        outcome: &Value,
        captured: &mut Captured,
    ) -> Result<(), Unmet> {
        self.check_success(exchange)?;
        let words = match exchange.result() {
            Some(_) => content::readable(outcome).join("\n"),
            None => exchange.words(),
        };
        let words =
            if words.is_empty() && !outcome.is_null() { exact::to_string(outcome) } else { words };
        let mut wanted = self.expect.contains.iter().map(|text| captured.fill_text(text));
        if let Some(wanted) = wanted.find(|wanted| !words.contains(&**wanted)) {
            return Err(Unmet::LacksText(wanted.into()));
        }
        for unwanted in &self.expect.not_contains {
            check_absence(&captured.fill_text(unwanted), &words, outcome)?;
        }
        for (query, expected) in &self.expect.json {
            query.expect(outcome, captured.fill(expected))?;
        }
        for (name, capture) in &self.capture {
            let value = match capture {
                Capture::Json(query) => query.capture(outcome)?,
                Capture::Text(pattern) => {
                    let found = pattern.captures(&words);
                    let found = found.ok_or_else(|| Unmet::NoMatch(pattern.to_string()))?;
                    found.get(1).map_or(&found[0], |group| group.as_str()).into()
                }
            };
            captured.insert(name, value);
        }
        Ok(())
    }

    fn check_success(&self, exchange: &Exchange) -> Result<(), Unmet> {
        let expect = &self.expect;
        match (expect.status, exchange.status()) {
            (Some(wanted), Some(got)) if wanted != got => return Err(Unmet::Status(wanted)),
            (Some(400..), Some(_)) => return Ok(()),
            _ => {}
        }
        match (expect.is_failure(), exchange.success()) {
            (false, None) if exchange.head().is_some_and(|it| it.is_denied()) => Err(Unmet::Failed),
            _ if exchange.reply.is_none() => Err(Unmet::NoReply),
            _ if exchange.needs_input() => Err(Unmet::WantsInput),
            (true, Some(_)) => Err(Unmet::Succeeded),
            (false, None) => Err(Unmet::Failed),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_whole_reference_keeps_its_type() {
        let mut captured = Captured::default();
        captured.insert("id", json!(7));
        captured.insert("word", json!("{id}"));
        assert_eq!(
            captured.fill(&json!({"a": "{id}", "b": ["#{id} {other}"], "{id}": "{word}"})),
            json!({"a": 7, "b": ["#7 {other}"], "7": "{id}"})
        );
    }
}
