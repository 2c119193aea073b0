//! The secrets that mcpbench knows by value: those it hands to a server, and those it obtains.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::escapes::Unescaped;
use super::shapes::looks_random;
use super::{Certainty, Found, MOST_LAYERS, is_placeholder};
use crate::protocol::json;

pub(super) const SHORTEST: usize = 6;
/// A log may show a single line of a long secret, so each line of this length is registered too.
const SHORTEST_LINE: usize = 20;

struct Registry {
    by_spelling: BTreeMap<String, Known>,
    /// The values of settings that are no secret, such as a user's name.
    public: BTreeSet<String>,
    /// Keys whose names say that they are meant for web pages.
    publishable: BTreeSet<String>,
}

#[derive(Clone)]
struct Known {
    value: Arc<str>,
    label: Arc<str>,
    certainty: Certainty,
    is_base64: bool,
}

static REGISTRY: RwLock<Registry> = RwLock::new(Registry {
    by_spelling: BTreeMap::new(),
    public: BTreeSet::new(),
    publishable: BTreeSet::new(),
});

/// Registers `value` under a label that is safe to print, such as "an access token".
pub fn add(label: &str, value: &str) {
    register(label, value, Certainty::Certain);
}

/// Registers what only looks like a key. It is redacted, and its echo is no leak.
pub(crate) fn add_guess(value: &str) {
    register("a possible key", value, Certainty::Guess);
}

/// One dummy value often serves as both the user and the password. Its echo then proves nothing.
pub(super) fn add_public(value: &str) {
    if !looks_random(value) {
        REGISTRY.write().unwrap_or_else(PoisonError::into_inner).public.insert(value.into());
    }
}

pub(super) fn add_publishable(value: &str) {
    REGISTRY.write().unwrap_or_else(PoisonError::into_inner).publishable.insert(value.into());
}

pub(super) fn is_publishable(value: &str) -> bool {
    REGISTRY.read().unwrap_or_else(PoisonError::into_inner).publishable.contains(value)
}

pub(super) fn register(label: &str, value: &str, certainty: Certainty) {
    let value = value.trim();
    if value.len() < SHORTEST || is_placeholder(value) {
        return;
    }
    if value.contains('\n') {
        let is_telling = |line: &&str| line.len() >= SHORTEST_LINE && looks_random(line);
        value.lines().filter(is_telling).for_each(|line| register(label, line, certainty));
    }
    let one_class =
        value.bytes().all(|b| b.is_ascii_lowercase()) || value.bytes().all(|b| b.is_ascii_digit());
    let may_be_chance = value.len() < if one_class { 14 } else { 7 };
    let certainty = if may_be_chance { Certainty::Coincidence } else { certainty };
    let known = Known { value: value.into(), label: label.into(), certainty, is_base64: false };
    let plain = plain_spellings(value).map(|spelling| (spelling, false));
    let encoded = base64_spellings(value).into_iter().map(|spelling| (spelling, true));
    let by_spelling = &mut REGISTRY.write().unwrap_or_else(PoisonError::into_inner).by_spelling;
    for (spelling, is_base64) in plain.into_iter().chain(encoded) {
        let is_news = by_spelling.get(&spelling).is_none_or(|before| before.certainty < certainty);
        if is_news && spelling.len() >= SHORTEST {
            by_spelling.insert(spelling, Known { is_base64, ..known.clone() });
        }
    }
}

/// Finds only registered secrets, and undoes no escapes.
pub(crate) fn find(text: &str) -> Vec<Found> {
    let registry = REGISTRY.read().unwrap_or_else(PoisonError::into_inner);
    let mut found = Vec::new();
    for (spelling, known) in registry.by_spelling.iter().filter(|(it, _)| it.len() <= text.len()) {
        found.extend(memchr::memmem::find_iter(text.as_bytes(), spelling).map(|start| {
            let range = start..start + spelling.len();
            let is_public = registry.public.contains(&*known.value);
            Found {
                range: if known.is_base64 { with_base64_around(text, range) } else { range },
                value: known.value.clone(),
                label: known.label.clone(),
                certainty: match is_public {
                    true => known.certainty.min(Certainty::Guess),
                    false => known.certainty,
                },
                field: None,
            }
        }));
    }
    found
}

/// Escapes need no spelling, since they are undone in the text. That leaves a form's `+` for a
/// space, and a value that itself holds what looks like an escape.
fn plain_spellings(value: &str) -> [String; 3] {
    let layers = std::iter::successors(Some(value.to_owned()), |it| Some(Unescaped::of(it)?.text));
    let unescaped = layers.take(MOST_LAYERS).last().unwrap_or_default();
    [value.to_owned(), value.replace(' ', "+"), unescaped]
}

/// The characters that `value` alone decides in a longer base64 text, at each of the three places
/// where it can start. That text may be JSON, or the form that OAuth puts in a Basic header.
fn base64_spellings(value: &str) -> BTreeSet<String> {
    let quoted = json::quote(value);
    let in_form: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut spellings = BTreeSet::new();
    for text in BTreeSet::from([value, &quoted[1..quoted.len() - 1], &in_form]) {
        for shift in 0..3 {
            let bytes = [&[0; 2][..shift], text.as_bytes()].concat();
            let own = (shift * 8).div_ceil(6)..bytes.len() * 8 / 6;
            for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
                spellings.insert(engine.encode(&bytes)[own.clone()].to_owned());
            }
        }
    }
    spellings
}

/// The characters on either side hold some bits of the secret too.
fn with_base64_around(text: &str, range: Range<usize>) -> Range<usize> {
    const REACH: usize = 64;
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let before = text[..range.start].bytes().rev().take(REACH).take_while(is_digit).count();
    let end = range.end + text[range.end..].bytes().take(REACH).take_while(is_digit).count();
    let padding = text[end..].bytes().take(2).take_while(|byte| *byte == b'=').count();
    range.start - before..end + padding
}
