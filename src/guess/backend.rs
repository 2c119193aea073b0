//! Guesses about a server's requests to its backend, and about what a tool makes of the answers.

use serde_json::Value;

use super::Confidence::{self, *};
use crate::{pattern, text};

/// Whether a result speaks of trouble at all. It is asked only where the backend is known to have failed.
pub(crate) fn mentions_failure(said: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?i-u)error|fail|unable|cannot|can't|could not|couldn't|unavailable|unauthori[sz]ed|authenticat|rate[ _-]?limit|too many|timed? ?out|try again|\b(?:401|429|500)\b"
    );
    cue.is_match(&text::clip(said, 2_000)).then_some(Medium)
}

/// Whether the state of the backend is what a tool of this name is asked for.
pub(crate) fn reports_health(tool: &str) -> Option<Confidence> {
    let cue = pattern!(
        "(?:^|_)(?:health(?:check|z)?|ping|doctor|diagnos[a-z]+|(?:test|check|verify|validate)_(?:[a-z]+_)?(?:connection|connectivity|auth[a-z]*|credentials|token|key|url|link)|(?:api|server|service|connection|auth[a-z]*)_status)(?:_|$)"
    );
    cue.is_match(&text::words(tool).join("_")).then_some(Low)
}

/// Whether an argument is meant to be a URL or a part of one, with its separators.
pub(crate) fn is_part_of_a_url(name: &str, property: &Value) -> Option<Confidence> {
    let names_one = pattern!("^(?:url|uri|href|link|endpoint|route)s?$");
    let describes_one = pattern!(r"(?i-u)\b(?:url|uri|endpoint|api path|query string)\b");
    let is_one = text::words(name).iter().any(|word| names_one.is_match(word))
        || property["description"].as_str().is_some_and(|it| describes_one.is_match(it));
    is_one.then_some(Low)
}

/// Whether an argument may be meant to span several parts of a path.
pub(crate) fn may_hold_slashes(name: &str, property: &Value) -> Option<Confidence> {
    let cue = pattern!("(?i-u)/|path|file|dir|folder|repo|branch|ref|prefix|key|name|slug");
    (cue.is_match(name) || property["description"].as_str().is_some_and(|it| it.contains('/')))
        .then_some(Low)
}

/// Whether a request to this path gets or verifies a token.
pub(crate) fn is_for_tokens(path: &str) -> Option<Confidence> {
    pattern!("(?i-u)token|oauth|login|signin|introspect|userinfo|verify")
        .is_match(path)
        .then_some(Low)
}

/// Whether two hosts seem to have one owner, as `api.github.com` and `raw.githubusercontent.com` do.
pub(crate) fn have_one_owner(a: &str, b: &str) -> Option<Confidence> {
    let (a, b) = (site(a), site(b));
    (a.starts_with(b) || b.starts_with(a)).then_some(Low)
}

/// The label that an owner has registered: `example` in `api.example.com` and in `example.co.uk`.
fn site(host: &str) -> &str {
    let name = host.split(':').next().unwrap_or(host);
    match Vec::from_iter(name.split('.'))[..] {
        [.., last] if last.bytes().all(|byte| byte.is_ascii_digit()) => name,
        [.., own, second, last] if second.len() <= 3 && last.len() == 2 => own,
        [.., own, _] => own,
        _ => name,
    }
}
