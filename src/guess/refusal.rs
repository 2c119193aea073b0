//! What a refusal says about the call that would work.

use serde_json::Value;

use super::Confidence::{self, *};
use super::spaced;
use crate::protocol::json;
use crate::{pattern, text};

const MOST_CHARS: usize = 4_000;

/// A refusal that is JSON, as sentences. Of its keys it keeps those of lists, which name choices.
pub(crate) fn in_prose(said: &str) -> String {
    fn add(key: &str, value: &Value, lines: &mut Vec<String>) {
        let items = json::items(value);
        match value {
            Value::String(text) => lines.push(text.clone()),
            Value::Array(_) if items.iter().all(Value::is_string) => {
                lines.push(format!("{}: {value}", text::words(key).join(" ")));
            }
            _ => {
                items.iter().for_each(|it| add(key, it, lines));
                json::entries(value).for_each(|(key, it)| add(key, it, lines));
            }
        }
    }
    let mut lines = Vec::new();
    if said.len() <= 16 * MOST_CHARS && said.trim_start().starts_with(['{', '[']) {
        add("", &json::reparse(said), &mut lines);
    }
    let prose = if lines.is_empty() { said.into() } else { lines.join(".\n") };
    text::clip(&prose, MOST_CHARS).into_owned()
}

/// What is left of a refusal without the words of the call and without numbers. Two calls that fail
/// in the same way have the same gist.
pub(crate) fn gist(said: &str, params: &Value) -> String {
    let mut sent = std::collections::HashSet::new();
    json::each_string(params, &mut |it| sent.extend(text::words(&text::clip(it, 200))));
    let mut words = text::words(&in_prose(said));
    words.retain(|it| {
        !sent.contains(it) && !it.contains(|it: char| it.is_ascii_digit()) && it.len() < 30
    });
    words.join(" ")
}

/// Whether it names the argument. It is `Low` if it only names the thing, as "order" for `order_id`.
pub(crate) fn mentions(said: &str, name: &str) -> Option<Confidence> {
    let (said, name) = (spaced(said), spaced(name));
    let stem =
        pattern!(r" (?:ids?|names?|path|index|idx|number|type|key|str) $").replace(&name, " ");
    let is_word = |it: &str| it.len() > 2 && said.contains(it);
    // Short words such as `to` and `a` are in many sentences.
    let is_common =
        pattern!("^ (?:a|to|from|in|for|of|on|by|is|as|or|and|with|all|error) $").is_match(&name);
    match () {
        () if is_word(&name) && !is_common => Some(High),
        // A name may be the start of the word, as `col` is of "column".
        () => (stem.len() > 4 && said.contains(stem.trim_end()) && !is_common).then_some(Low),
    }
}

/// Whether the thing that the call was to make is there already.
pub(crate) fn already_exists(said: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?i-u)\balready (?:exist|in use|taken|registered)|\bEEXIST\b|file exists|\bduplicate\b|unique constraint"
    );
    cue.is_match(said).then_some(High)
}

/// The limits that it states, as in "between 2 and 36" or "at least 5".
pub(crate) fn limits(said: &str) -> Vec<f64> {
    let cue = pattern!(
        r"(?i-u)(?:between|at least|at most|minimum(?: of)?|maximum(?: of)?|equal to|range:?|[<>]=) *\[?(-?\d+(?:\.\d+)?)"
    );
    let said = said.replace("least two", "least 2").replace("least three", "least 3");
    cue.captures_iter(&said).filter_map(|it| it[1].parse().ok()).take(3).collect()
}

/// The regular expression that it says a value must match.
pub(crate) fn pattern(said: &str) -> Option<&str> {
    Some(pattern!(r"\^\S{1,200}\$").find(said)?.as_str())
}

/// Whether a short result that is marked as a success may be a refusal all the same.
pub(crate) fn in_success(said: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?i-u)\b(?:not (?:be )?found|no such|not exist|(?:unknown|invalid|unsupported) \w+|is required|must be|not an? \w+)\b"
    );
    (said.len() <= 300 && cue.is_match(said)).then_some(Low)
}
