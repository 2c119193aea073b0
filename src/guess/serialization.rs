//! Whether a result's text is a value that was badly turned into text.

use serde::de::IgnoredAny;

use super::Confidence::*;
use super::Guess;
use crate::pattern;

/// A longer text may be a document that quotes such words.
const SHORT_BYTES: usize = 200;

/// What a language prints for a value that it has no text for.
pub(crate) fn raw_value(text: &str) -> Option<Guess> {
    let cue = pattern!(
        r"\[object (?:Object|Promise|Response)\]|<(?:(?:async_)?generator|coroutine) object |^<[\w.]+ object at 0x|^undefined$"
    );
    let found = cue.find(text)?;
    let is_all = text.len() <= SHORT_BYTES || found.start() == 0;
    Some(if is_all { High } else { Medium }.because_of(found.as_str().trim_end()))
}

/// Why a text that starts as JSON is none. It continues a sentence whose subject is the text.
pub(crate) fn broken_json(text: &str) -> Option<Guess> {
    let text = text.trim();
    if pattern!(r"^(?:\[\s*)?\{\s*'[^'\n]+': ").is_match(text) && text.ends_with(['}', ']']) {
        return Some(Medium.because_of("has Python's quotes"));
    }
    pattern!(r#"^(?:\[\s*)?\{\s*"[^"\n]+"\s*:"#).find(text)?;
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    let without_nan = pattern!(r"-?\b(?:NaN|Infinity)\b").replace_all(text, "0");
    if serde_json::from_str::<IgnoredAny>(&without_nan).is_ok() {
        return Some(Medium.because_of("holds NaN or Infinity, which JSON does not have"));
    }
    error.is_eof().then(|| Medium.because_of("is cut off"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_with_prose_or_on_several_lines_is_not_broken() {
        for text in [r#"{"a":NaN}"#, "[{'a': None}]", r#"{"a":"bc"#] {
            assert!(broken_json(text).is_some(), "{text}");
        }
        for text in [r#"{"a":"NaN"}"#, "{\"a\":1}\n{\"a\":2}", r#"{"a":1} and more"#, "[INFO] a"] {
            assert_eq!(broken_json(text), None, "{text}");
        }
    }
}
