//! Redacts a result that is stored, and compared with later ones on other machines.

use std::collections::HashSet;

use super::shapes::looks_random;
use super::{Certainty, Found, find, is_secret_name, redact_json_except};
use crate::pattern;

/// How far in front of a value a word can mark it as a credential.
const REACH: usize = 60;

/// Like [`super::redact_json`], but keeps an ordinary word that a variable of this shell happens
/// to hold, such as "tickets" under `DB_PASSWORD=tickets`. Another shell would not know the word.
pub(crate) fn redact_stored_json(text: &str) -> String {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let (named, others): (Vec<_>, Vec<_>) = variables.partition(|(name, _)| is_secret_name(name));
    let is_inherited = |word: &str| {
        named.iter().any(|(_, value)| value.trim() == word)
            || others.iter().any(|(_, url)| url.contains(&format!(":{word}@")))
    };
    let (mut words, mut credentials) = (HashSet::new(), HashSet::new());
    for found in find(text) {
        let may_be_chance = found.certainty <= Certainty::Guess && !looks_random(&found.value);
        let is_word = may_be_chance && !is_used_as_credential(text, &found);
        if is_word { &mut words } else { &mut credentials }.insert(found.value);
    }
    words.retain(|word| !credentials.contains(word) && is_inherited(word));
    redact_json_except(text, |found| words.contains(&found.value))
}

/// Whether the text itself gives the word away, as `password: word` and `user:word@host` do, or
/// holds it in an encoding.
fn is_used_as_credential(text: &str, found: &Found) -> bool {
    let (start, end) = (found.range.start, found.range.end);
    let before = &text[text.floor_char_boundary(start.saturating_sub(REACH))..start];
    let label = pattern!(
        r"(?i)(?:pass(?:w|phrase|\b)|pwd|secret|token|credential|bearer|(?:api|access).?key)\w*\W+(?:is |was )?\W*$"
    );
    label.is_match(before)
        || (before.ends_with(':') && text[end..].starts_with('@'))
        || text[start..end] != *found.value
}
