//! What a parameter takes, by its name and its description.

use serde_json::Value;

use super::Confidence::{self, *};
use super::by_cues;
use crate::{pattern, text};

/// Whether it takes a URL, a host name or the like. It is `Low` for a name such as `link_type`, and
/// for a description that mentions a URL.
pub(crate) fn address(name: &str, property: &Value) -> Option<Confidence> {
    let field = |key: &str| property[key].as_str().unwrap_or_default();
    let cues = [
        (
            High,
            pattern!(
                "^(?:.*url|uri|href|host|hostname|endpoint|domain|ip|fqdn|website|webhook|origin|dsn)s?$"
            ),
        ),
        (Low, pattern!("^(?:links?|site|server|address|addr|emails?)$")),
    ];
    let words = text::words(name);
    let last = words.last().map_or("", String::as_str);
    let is_named =
        !matches!(last, "id" | "ids") && words.iter().any(|word| by_cues(word, &cues).is_some());
    let is_described = pattern!("^(?:uri|url|iri|hostname|idn-|email|ipv)").is_match(field("format"))
        || field("pattern").contains("http")
        || pattern!(r"(?i-u)\b(?:urls?|uris?|host ?names?|domain names?|ip address|web address)\b|^https?://").is_match(field("description"));
    let has_form = property["format"].is_string() || property["pattern"].is_string();
    let confidence = if has_form { High } else { by_cues(last, &cues).unwrap_or(Low) };
    (is_named || is_described).then_some(confidence)
}

/// Whether it refers to something that an earlier call made or listed.
pub(crate) fn id(name: &str) -> Option<Confidence> {
    let cues =
        [(High, pattern!("^(?:i?id|uuid|guid)s?$")), (Low, pattern!("^(?:key|handle|number)s?$"))];
    by_cues(&text::words(name).pop()?, &cues)
}

/// Whether another number would only make the tool wait, or aim it at another process or port.
pub(crate) fn delay_or_target(name: &str) -> Option<Confidence> {
    let cue = pattern!(
        "^(?:duration|timeout|sleep|delay|wait|interval|time|ms|millis|(?:milli)?sec(?:ond)?s?|minutes|pids?|process|signal|ports?)$"
    );
    text::words(name).iter().any(|word| cue.is_match(word)).then_some(Low)
}

/// Whether it holds a credential. `token` and `key` alone are too often something else.
pub(crate) fn credential(name: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?x)(?:^|\ )(?:pass\ ?(?:word|phrase)|passwd|cvv|cvc|(?:credit|debit)\ card|card\ number
          |(?:api|secret|private|access)\ ?key|(?:api|access|auth|bearer|refresh|session)\ ?token
          |(?:api|client)\ secret)$"
    );
    cue.is_match(&text::words(name).join(" ")).then_some(High)
}

/// Whether it tells one thing from others of its kind.
pub(crate) fn identifier(name: &str) -> Option<Confidence> {
    let cue = pattern!("^(?:name|slug|title|path)s?$");
    id(name).or_else(|| cue.is_match(&text::words(name).pop()?).then_some(Low))
}

/// Whether it says where the next page begins.
pub(crate) fn cursor(name: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?:^| )cursor$|^(?:next |(?:next )?page |continuation |pagination )token$|^(?:next page|next offset|after)$"
    );
    cue.is_match(&text::words(name).join(" ")).then_some(High)
}

/// Whether a tool, a file or a thing of this name may hold secrets. A hidden file counts too.
pub(crate) fn private(name: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"\b(?:secret|credential|password|passwd|token|(?:api|private|access|ssh) ?key|vault|env|pem|rsa)s?\b"
    );
    let is_hidden = pattern!(r"(?:^|[/\\])\.\w").is_match(name);
    (is_hidden || cue.is_match(&text::words(name).join(" "))).then_some(Low)
}
