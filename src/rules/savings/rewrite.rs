//! Writes a definition out again with edits, and with everything else exactly as it was sent.

use std::collections::HashMap;

use serde_json::Value;

use super::Kind;
use crate::measure::tokens;
use crate::protocol::json;

/// A change to one member of an object. An edit of an outer member hides those within it.
pub(crate) struct Edit<'a> {
    pub kind: Kind,
    /// The member's value, known by its address.
    pub node: &'a Value,
    /// The JSON that replaces the value. If it is absent, the member is removed.
    pub replacement: Option<String>,
}

impl<'a> Edit<'a> {
    pub(crate) fn remove(kind: Kind, node: &'a Value) -> Self {
        Self { kind, node, replacement: None }
    }

    pub(crate) fn replace(kind: Kind, node: &'a Value, json: String) -> Self {
        Self { kind, node, replacement: Some(json) }
    }
}

pub(crate) struct Original<'a> {
    value: &'a Value,
    text: &'a str,
    tokens: u64,
    /// The numbers as they were written, in order. A tree forgets whether it was `1.0`, `1.00` or `1e0`.
    numbers: Vec<&'a str>,
}

impl<'a> Original<'a> {
    /// `None` where the tree does not give the text back (a repeated key, half a surrogate pair),
    /// since a copy would then differ by more than its edits.
    pub(crate) fn new(value: &'a Value, text: &'a str, tokens: u64) -> Option<Self> {
        let numbers = json::numbers(text).collect();
        let original = Self { value, text, tokens, numbers };
        (original.with(&[]) == text).then_some(original)
    }

    pub(crate) fn with(&self, edits: &[&Edit]) -> String {
        let edits = edits.iter().map(|it| (std::ptr::from_ref(it.node), it.replacement.as_deref()));
        let mut writer = Writer {
            out: String::with_capacity(self.text.len()),
            numbers: self.numbers.iter(),
            edits: edits.collect(),
        };
        writer.write(self.value);
        writer.out
    }

    /// How much lighter `copy` is. Where the two differ only in a short stretch, that alone is weighed.
    pub(crate) fn saved_by(&self, copy: &str) -> u64 {
        let (old, new) = differing(self.text, copy);
        let weights = if old.len() + new.len() < copy.len() {
            tokens::count(old).ok().zip(tokens::count(new).ok())
        } else {
            tokens::count(copy).ok().map(|after| (self.tokens, after))
        };
        weights.map_or(0, |(before, after)| before.saturating_sub(after))
    }
}

/// Both texts without their common start and end, cut between a letter and a quote, which no token spans.
fn differing<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    let is_cut = |pair: &[u8]| pair[0].is_ascii_alphabetic() && pair[1] == b'"';
    let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = old.as_bytes()[..same].windows(2).rposition(is_cut).map_or(0, |at| at + 1);
    let (old, new) = (&old[start..], &new[start..]);
    let same = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    let tail = &old.as_bytes()[old.len() - same..];
    let end = tail.windows(2).position(is_cut).map_or(0, |at| same - at - 1);
    (&old[..old.len() - end], &new[..new.len() - end])
}

struct Writer<'a> {
    out: String,
    numbers: std::slice::Iter<'a, &'a str>,
    edits: HashMap<*const Value, Option<&'a str>>,
}

impl Writer<'_> {
    fn write(&mut self, value: &Value) {
        match value {
            Value::Number(_) => self.out += self.numbers.next().unwrap_or(&""),
            Value::String(text) => self.out += &json::quote(text),
            Value::Array(items) => {
                self.out.push('[');
                for item in items {
                    self.write(item);
                    self.out.push(',');
                }
                self.close(']');
            }
            Value::Object(members) => {
                self.out.push('{');
                members.iter().for_each(|(key, value)| self.write_member(key, value));
                self.close('}');
            }
            other => self.out += &other.to_string(),
        }
    }

    fn write_member(&mut self, key: &str, value: &Value) {
        let member_start = self.out.len();
        self.out += &json::quote(key);
        self.out.push(':');
        let value_start = self.out.len();
        // The value is written even if an edit removes it, so that its numbers are used up.
        self.write(value);
        match self.edits.get(&std::ptr::from_ref(value)) {
            Some(None) => return self.out.truncate(member_start),
            Some(Some(replacement)) => self.out.replace_range(value_start.., replacement),
            None => {}
        }
        self.out.push(',');
    }

    fn close(&mut self, bracket: char) {
        if self.out.ends_with(',') {
            self.out.pop();
        }
        self.out.push(bracket);
    }
}
