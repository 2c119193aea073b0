//! Whether a key of a JSON result names a field, or is itself data, as an id or a user's name is.

use super::Confidence::{self, High, Low, Medium};
use crate::{pattern, text};

/// Gives `None` for a key that is data, and `Low` for an unusual single word, which may be either.
/// `tool` is the name of the tool that gave the result.
pub(crate) fn is_field_name(key: &str, tool: &str) -> Option<Confidence> {
    if !pattern!(r"^[$@_]{0,2}\p{L}[\p{L}_-]*$").is_match(key) || key.len() > 64 {
        return None;
    }
    let is_compound = pattern!(r"^[$@_]|^[a-z]{2,}(?:_[a-z]+|[A-Z][a-z]+)+$").is_match(key);
    let is_usual = pattern!(
        r"(?ix-u)^(?:
            account|address|amount|answer|author|body|category|children|city|code|content|count|country
          | created|currency|cursor|data|date|description|detail|duration|email|entries|entry|error|file
          | format|found|from|height|hit|humidity|id|index|input|item|key|kind|label|language|lat|latitude
          | length|level|limit|line|link|list|location|lon|longitude|match(?:es)?|max|mean|message|meta
          | metadata|min|name|next|object|offset|ok|output|owner|page|path|payload|price|quantity|query
          | record|response|result|role|row|score|size|source|state|status|success|sum|summary|tag
          | temperature|text|time|timestamp|title|total|type|unit|updated|uri|url|user|valid|value|version
          | warning|weight|width
        )s?$"
    );
    let singular = key.trim_end_matches('s').to_lowercase();
    let is_in_name = || text::words(tool).iter().any(|word| word.trim_end_matches('s') == singular);
    Some(match () {
        () if is_usual.is_match(key) || is_in_name() => High,
        () if is_compound => Medium,
        () => Low,
    })
}
