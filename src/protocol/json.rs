//! JSON from a server: parsing within the limits, and rewriting text without disturbing
//! key order or the spelling of numbers.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::limits::{Held, Limit, NESTING};
use crate::pattern;

const NUMBER: &str = "-?[0-9][0-9.eE+-]*";

/// Parses `text`, charging `held` as the tree grows. `None` means that it is not JSON.
pub(crate) fn parse(text: &str, held: &mut Held) -> Result<Option<Value>, Limit> {
    parse_within(text, Some(held))
}

/// Parses text that has been through [`parse`] before, such as a definition in a report. It was
/// within the limits then, so memory that is held for other replies must not make it `null` now.
pub fn reparse(text: &str) -> Value {
    parse_within(text, None).ok().flatten().unwrap_or_default()
}

fn parse_within(text: &str, mut held: Option<&mut Held>) -> Result<Option<Value>, Limit> {
    match parse_strictly(text, held.as_deref_mut())? {
        None if serde_json::from_str::<IgnoredAny>(text).is_ok() => {
            parse_strictly(&representable(text), held)
        }
        parsed => Ok(parsed),
    }
}

fn parse_strictly(text: &str, held: Option<&mut Held>) -> Result<Option<Value>, Limit> {
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    // A snapshot puts the JSON of a text inside its result, and each may be nested to the limit.
    let levels_left = if held.is_some() { NESTING } else { 2 * NESTING };
    let mut passed = None;
    let value = Bounded { levels_left, held, passed: &mut passed }.deserialize(&mut reader);
    passed.map_or_else(|| Ok(value.ok().filter(|_| reader.end().is_ok())), Err)
}

/// Puts the replacement character for each escape of half a surrogate pair.
pub(crate) fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let escape = pattern!(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..");
    escape.replace_all(text, |found: &regex::Captures<'_>| {
        found.get(1).map_or(r"\ufffd", |sound| sound.as_str()).to_owned()
    })
}

/// Half a surrogate pair and `1e999` are legal JSON that Rust's types cannot hold.
fn representable(text: &str) -> String {
    let largest = |number: &str| {
        let sign = if number.starts_with('-') { "-" } else { "" };
        number.parse().is_ok_and(f64::is_infinite).then(|| format!("{sign}1e308"))
    };
    map_numbers(&without_lone_surrogates(text), largest)
}

/// Valid JSON in which `change` has replaced the numbers for which it gives a text.
pub(super) fn map_numbers(text: &str, change: impl Fn(&str) -> Option<String>) -> String {
    let replace = |found: &regex::Captures<'_>| change(&found[0]).unwrap_or(found[0].into());
    let map = |piece| match piece {
        Piece::String(literal) => Cow::Borrowed(literal),
        Piece::Between(rest) => pattern!(NUMBER).replace_all(rest, &replace),
    };
    pieces(text).map(map).collect()
}

/// Valid JSON without white space or needless escapes. Keys and numbers stay as they were sent.
pub fn compact(text: &str) -> String {
    rewrite(text, Space::Drop, |literal| literal.contains('\\'))
}

pub(crate) fn without_white_space(text: &str) -> String {
    rewrite(text, Space::Drop, |_| false)
}

pub(crate) fn without_unicode_escapes(text: &str) -> String {
    rewrite(text, Space::Keep, |literal| literal.contains("\\u"))
}

#[derive(PartialEq)]
enum Space {
    Keep,
    Drop,
}

fn rewrite(text: &str, space: Space, is_respelled: fn(&str) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for piece in pieces(text) {
        match piece {
            Piece::Between(rest) if space == Space::Drop => {
                out.extend(rest.split_ascii_whitespace())
            }
            Piece::String(literal) if is_respelled(literal) => {
                out.push_str(&decode(literal).map_or(literal.into(), |text| quote(&text)));
            }
            Piece::Between(kept) | Piece::String(kept) => out.push_str(kept),
        }
    }
    out
}

/// The numbers of valid JSON as they are spelled, in order.
pub(crate) fn numbers(text: &str) -> impl Iterator<Item = &str> {
    let between = pieces(text).filter_map(|piece| match piece {
        Piece::Between(rest) => Some(rest),
        Piece::String(_) => None,
    });
    between.flat_map(|rest| pattern!(NUMBER).find_iter(rest)).map(|found| found.as_str())
}

/// Valid JSON with every string, keys included, passed through `change`.
pub fn map_strings(text: &str, change: impl Fn(&str) -> Cow<'_, str>) -> String {
    let changed = |literal| {
        let decoded = decode(literal).or_else(|| decode(&representable(literal)))?;
        match change(&decoded) {
            Cow::Owned(new) => Some(quote(&new)),
            Cow::Borrowed(_) => None,
        }
    };
    let map = |piece| match piece {
        Piece::String(literal) => changed(literal).map_or(Cow::Borrowed(literal), Cow::Owned),
        Piece::Between(rest) => Cow::Borrowed(rest),
    };
    pieces(text).map(map).collect()
}

/// The members of an object, each as the text that was sent. Empty for anything else.
pub(crate) fn members(text: &str) -> IndexMap<String, &RawValue> {
    serde_json::from_str(text).unwrap_or_default()
}

/// The elements of an array, each as the text that was sent. Empty for anything else.
pub(crate) fn elements(text: &str) -> Vec<&RawValue> {
    serde_json::from_str(text).unwrap_or_default()
}

/// One step of a JSON pointer, with its slash.
pub(crate) fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Counts `value` and every value inside it.
pub(crate) fn count_values(value: &Value) -> usize {
    let children = items(value).iter().chain(entries(value).map(|(_, it)| it));
    1 + children.map(count_values).sum::<usize>()
}

pub fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

/// Calls `visit` on every string in `value`, keys included.
pub(crate) fn each_string<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, visit)),
        Value::Object(map) => map.iter().for_each(|(key, item)| {
            visit(key);
            each_string(item, visit);
        }),
        _ => {}
    }
}

pub(crate) fn change_strings(value: &mut Value, change: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|it| change_strings(it, change)),
        Value::Object(members) => members.values_mut().for_each(|it| change_strings(it, change)),
        _ => {}
    }
}

/// The elements of an array; none for anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object; none for anything else.
pub(crate) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn decode(literal: &str) -> Option<String> {
    serde_json::from_str(literal).ok()
}

enum Piece<'a> {
    /// A string literal, with its quotes.
    String(&'a str),
    Between(&'a str),
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        if *bytes.first()? != b'"' {
            let between;
            (between, rest) = rest.split_at(memchr::memchr(b'"', bytes).unwrap_or(bytes.len()));
            return Some(Piece::Between(between));
        }
        let mut end = 1;
        while let Some(step) = bytes.get(end..).and_then(|tail| memchr::memchr2(b'"', b'\\', tail))
        {
            end += step + 1;
            if bytes[end - 1] == b'"' {
                break;
            }
            end += 1;
        }
        let literal;
        (literal, rest) = rest.split_at(rest.ceil_char_boundary(end));
        Some(Piece::String(literal))
    })
}

/// Builds a `Value` like serde_json does, but counts depth and memory on the way: a tree can
/// take forty times the space of its text.
struct Bounded<'a> {
    levels_left: usize,
    /// It is absent where memory is not counted.
    held: Option<&'a mut Held>,
    passed: &'a mut Option<Limit>,
}

/// What the allocator adds to each block.
const BLOCK_OVERHEAD: usize = 24;

impl Bounded<'_> {
    fn within<E: de::Error>(&mut self, check: Result<(), Limit>) -> Result<(), E> {
        check.map_err(|limit| E::custom(self.passed.insert(limit)))
    }

    fn charge<E: de::Error>(&mut self, bytes: usize) -> Result<(), E> {
        let grown = self.held.as_mut().map_or(Ok(()), |held| held.grow(bytes));
        self.within(grown)
    }

    fn enter<E: de::Error>(&mut self) -> Result<(), E> {
        self.within(if self.levels_left > 0 { Ok(()) } else { Err(Limit::Nesting) })?;
        self.charge(3 * BLOCK_OVERHEAD)
    }

    fn child(&mut self) -> Bounded<'_> {
        let (levels_left, held) = (self.levels_left - 1, self.held.as_deref_mut());
        Bounded { levels_left, held, passed: self.passed }
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(mut self, reader: D) -> Result<Value, D::Error> {
        self.charge(size_of::<Value>())?;
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: de::Error>(mut self, value: &str) -> Result<Value, E> {
        self.charge(value.len() + BLOCK_OVERHEAD)?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut reader: A) -> Result<Value, A::Error> {
        self.enter()?;
        let mut items = Vec::new();
        while let Some(item) = reader.next_element_seed(self.child())? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut reader: A) -> Result<Value, A::Error> {
        self.enter()?;
        let mut members = Vec::new();
        while let Some(key) = reader.next_key::<String>()? {
            self.charge(key.len() + 2 * size_of::<String>() + BLOCK_OVERHEAD)?;
            members.push((key, reader.next_value_seed(self.child())?));
        }
        // The members exist twice while they move into a map of just their size.
        if self.held.is_some() {
            let moving = Held::default().grow(members.len() * size_of::<(String, Value, usize)>());
            self.within(moving)?;
        }
        Ok(Value::Object(Map::from_iter(members)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn compacting_keeps_order_and_numbers_and_unescapes_text() {
        let sent = r#"{ "b": [1.0, 1E5, -0, 12345678901234567890123], "a": "\u00e9 \/ \"\n" }"#;
        assert_eq!(compact(sent), r#"{"b":[1.0,1E5,-0,12345678901234567890123],"a":"é / \"\n"}"#);
    }

    #[test]
    fn nesting_is_refused_only_past_the_limit() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse(&nested(128), &mut Held::default()).unwrap().is_some());
        assert_eq!(parse(&nested(129), &mut Held::default()), Err(Limit::Nesting));
    }

    #[test]
    fn legal_json_that_rust_cannot_hold_still_parses() {
        let parsed = reparse(r#"["cut \ud83d", "\ud83d\ude00 \\ud83d", 1e999]"#);
        assert_eq!(parsed, json!(["cut \u{fffd}", "😀 \\ud83d", 1e308]));
    }

    #[test]
    fn text_that_is_not_json_is_no_limit() {
        assert_eq!(parse("{} trailing", &mut Held::default()), Ok(None));
    }
}
