//! What a step expects of its result, and what it keeps of it for later steps.

use std::borrow::Cow;
use std::collections::HashMap;
use std::str::FromStr;

use regex::Regex;
use serde_json::Value;
use serde_json_path::{JsonPath, ParseError};

use super::step::{Snapshot, Step};
use crate::pattern;
use crate::protocol::json;
use crate::record::{Exchange, Unmet};

/// A JSONPath query (RFC 9535), as the user wrote it.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    pub path: JsonPath,
}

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
    /// Text that the result must contain.
    pub contains: Option<String>,
    pub json: Vec<(Query, Value)>,
    pub max_tokens: Option<u64>,
    pub snapshot: Option<Snapshot>,
}

/// The values that steps have kept, by name.
#[derive(Default)]
pub struct Captured(HashMap<String, Value>);

impl FromStr for Query {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Ok(Self { text: text.into(), path: text.parse()? })
    }
}

impl Query {
    /// Whether it has only names and indices, and so selects at most one value.
    fn is_singular(&self) -> bool {
        let names = pattern!(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#);
        !pattern!(r"[*?:,]|\.\.").is_match(&names.replace_all(&self.text, ""))
    }

    /// The one value that it selects, or the list of them if there are several.
    fn select(&self, result: &Value) -> Result<Value, Unmet> {
        match self.path.query(result).all()[..] {
            [] => Err(Unmet::Absent { query: self.text.clone(), expected: None }),
            [one] => Ok(one.clone()),
            ref several => Ok(several.iter().copied().cloned().collect()),
        }
    }

    fn expect(&self, result: &Value, expected: Value) -> Result<(), Unmet> {
        let (selected, query) = (self.path.query(result).all(), self.text.clone());
        let is_that_list = expected.as_array().is_some_and(|list| {
            list.len() == selected.len() && list.iter().zip(&selected).all(|(a, b)| is_equal(a, b))
        });
        match self.select(result) {
            _ if is_that_list && !self.is_singular() => Ok(()),
            Ok(actual) if is_equal(&actual, &expected) => Ok(()),
            Ok(actual) => Err(Unmet::Differs { query, expected, actual: actual.into() }),
            Err(_) => Err(Unmet::Absent { query, expected: Some(expected) }),
        }
    }
}

/// As JSON has it: 1 and 1.0 are one number, and the order of keys does not matter.
pub(crate) fn is_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_equal(a, b)))
        }
        _ => a == b,
    }
}

impl Expectation {
    pub fn is_stated(&self) -> bool {
        self.error.is_some()
            || self.status.is_some()
            || self.contains.is_some()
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
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => found[0].to_owned(),
        })
    }
}

/// What a step's queries and snapshot see: the result, or else the JSON-RPC error.
pub(crate) fn outcome(exchange: &Exchange) -> &Value {
    exchange.result().or(exchange.error()).unwrap_or_default()
}

impl Step {
    /// Holds the exchange against the expectations, and keeps what the step captures.
    pub fn check(
        &self,
        exchange: &Exchange,
        outcome: &Value,
        captured: &mut Captured,
    ) -> Result<(), Unmet> {
        self.check_success(exchange)?;
        let words = match exchange.words() {
            words if words.is_empty() && !outcome.is_null() => outcome.to_string(),
            words => words,
        };
        let wanted = self.expect.contains.as_ref().map(|text| captured.fill_text(text));
        if let Some(wanted) = wanted.filter(|wanted| !words.contains(&**wanted)) {
            return Err(Unmet::LacksText(wanted.into()));
        }
        for (query, expected) in &self.expect.json {
            query.expect(outcome, captured.fill(expected))?;
        }
        for (name, capture) in &self.capture {
            let value = match capture {
                Capture::Json(query) => query.select(outcome)?,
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
    fn a_query_stands_for_its_one_value_or_for_the_list_of_them() {
        let result = json!({"rows": [{"id": 1.0, "a:b": []}, {"id": 2}], "one": [7]});
        let holds =
            |query: &str, value| query.parse::<Query>().unwrap().expect(&result, value).is_ok();
        assert!(holds("$.rows[0].id", json!(1)) && !holds("$.rows[0].id", json!("1")));
        assert!(holds("$.rows[*].id", json!([1, 2])) && !holds("$.rows[*].id", json!(1)));
        assert!(holds("$.one[*]", json!([7])) && holds("$.one[*]", json!(7)));
        assert!(holds("$.rows[?@.id > 2]", json!([])) && holds("$.rows[0]['a:b']", json!([])));
        assert!(!holds("$.rows[1]['a:b']", json!([])) && !holds("$.one[0]", json!([7])));
    }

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
