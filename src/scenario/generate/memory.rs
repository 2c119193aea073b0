//! Values that results have given, for later arguments of the same name.

use std::collections::HashMap;

use serde_json::Value;

use crate::guess::{Confidence, effect, parameter};
use crate::protocol::{content, json};
use crate::{pattern, text};

const MOST_VALUES_OF_A_RESULT: usize = 200;
const MOST_TEXT_BYTES: usize = 64 * 1024;
const MOST_VALUE_BYTES: usize = 200;
const MOST_NAMES: usize = 10_000;
const MOST_OF_A_NAME: usize = 32;

#[derive(Default)]
pub(crate) struct Memory(HashMap<String, Vec<Known>>);

pub(crate) struct Known {
    pub value: Value,
    /// What it belongs to: the words of the member around it, or else those of the tool's name.
    owner: Vec<String>,
    pub source: Source,
}

#[derive(Clone)]
pub(crate) struct Source {
    pub tool: String,
    /// The call's place among the generated ones.
    pub call: usize,
    pub is_read_only: bool,
}

impl Source {
    /// A tool such as `open_file` may well give the id of data that was there before.
    pub(crate) fn makes_things(&self) -> bool {
        !self.is_read_only && effect::creates(&self.tool) == Some(Confidence::High)
    }
}

/// The words of a name, in lower case and in the singular.
pub(crate) fn nouns(name: &str) -> Vec<String> {
    let singular = |word: String| match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => word.strip_suffix('s').map_or(word.clone(), Into::into),
    };
    text::words(name).into_iter().map(singular).collect()
}

/// The name of the member that holds the value at `pointer`, or its list.
pub(crate) fn name_at(pointer: &str) -> &str {
    pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default()
}

impl Memory {
    /// `echoes` are values that the call was given from here, and so has not made.
    pub(crate) fn learn(&mut self, result: &Value, source: &Source, echoes: &[&Value]) {
        let mut found = Vec::new();
        match result.get("structuredContent") {
            Some(structured) => collect(structured, "", "", &mut found),
            None => {
                content::texts(result).take(4).for_each(|text| collect_text(text, "", &mut found))
            }
        }
        let of_tool = nouns(&source.tool);
        // Backwards, so that a list's first item is the latest.
        for (name, owner, value) in found.into_iter().rev().filter(|it| !echoes.contains(&&it.2)) {
            let is_wrapper =
                pattern!("(?i-u)^(?:|results?|data|items?|content|values?)$").is_match(&owner);
            let owner = if is_wrapper { of_tool.clone() } else { nouns(&owner) };
            if self.0.len() < MOST_NAMES {
                let known = self.0.entry(nouns(&name).join(" ")).or_default();
                known.retain(|it| it.owner != owner || it.source.tool != source.tool);
                known.drain(..known.len().saturating_sub(MOST_OF_A_NAME - 1));
                known.push(Known { value, owner, source: source.clone() });
            }
        }
    }

    /// The best value for an argument of `tool`. For `ticket_id` that may be the `id` of a ticket,
    /// for `ticket` the same, and for the `id` of `get_ticket` a `ticket_id`.
    pub(crate) fn recall(
        &self,
        tool: &str,
        name: &str,
        may_use: impl Fn(&Source) -> bool,
    ) -> Option<&Known> {
        let (wanted, of_tool) = (nouns(name), nouns(tool));
        let (last, before) = wanted.split_last()?;
        let named = |name: &str| self.0.get(name).into_iter().flatten();
        let shared = |known: &Known, words: &[String]| {
            known.owner.iter().filter(|it| words.contains(it)).count()
        };
        let same = named(&wanted.join(" ")).map(|it| (1 + before.len() + shared(it, &of_tool), it));
        let owned = named(last).map(|it| (2 * shared(it, before), it));
        let prefixed = of_tool.iter().filter(|_| before.is_empty());
        let prefixed = prefixed.flat_map(|noun| named(&format!("{noun} {last}"))).map(|it| (2, it));
        let stands_for_it = named("id").chain(named("name")).filter(|it| it.owner == wanted);
        let all = same.chain(owned).chain(prefixed).chain(stands_for_it.map(|it| (1, it)));
        let usable =
            all.filter(|(score, it)| *score > 0 && it.source.tool != tool && may_use(&it.source));
        usable.max_by_key(|(score, it)| (*score, it.source.call)).map(|(_, it)| it)
    }
}

impl Known {
    /// The value as a string or a number, whichever `other` is.
    pub(crate) fn like(&self, other: &Value) -> Option<Value> {
        match (&self.value, other.is_string()) {
            (Value::Number(number), true) => Some(number.to_string().into()),
            (Value::String(text), false) => text.parse::<i64>().ok().map(Into::into),
            (value, _) => Some(value.clone()),
        }
    }
}

/// Each value with its name and the name around that.
type Found = Vec<(String, String, Value)>;

fn collect(value: &Value, name: &str, owner: &str, found: &mut Found) {
    if found.len() >= MOST_VALUES_OF_A_RESULT || name.len() > MOST_VALUE_BYTES {
        return;
    }
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| collect(it, key, name, found))
        }
        Value::Array(items) => items.iter().take(3).for_each(|it| collect(it, name, owner, found)),
        // Some SDKs wrap a tool's text in one member.
        Value::String(text) if owner.is_empty() && matches!(name, "result" | "content") => {
            collect_text(text, name, found);
        }
        Value::String(text) if !is_ordinary(text) => {}
        Value::Number(number) if !number.is_i64() => {}
        Value::String(_) | Value::Number(_) => {
            found.push((name.into(), owner.into(), value.clone()))
        }
        Value::Bool(_) | Value::Null => {}
    }
}

/// Reads JSON, or an id in prose, as in "Created ticket T-1" or "ticket_id: 7".
fn collect_text(text: &str, name: &str, found: &mut Found) {
    let text = &text[..text.floor_char_boundary(MOST_TEXT_BYTES)];
    if text.trim_start().starts_with(['{', '['])
        && let Ok(parsed) = serde_json::from_str::<Value>(text)
    {
        let items = json::items(&parsed).iter().take(3);
        let objects = items.chain([&parsed]).filter(|it| it.is_object());
        return objects.for_each(|it| collect(it, name, "", found));
    }
    let labelled =
        pattern!(r#"(?-u)\b([A-Za-z_]{2,40})(?:["'*]*(?: ?[:=] ?| )["'`*#]*)([\w-]*\d[\w-]*)"#);
    for groups in labelled.captures_iter(text).take(20).filter(|it| is_ordinary(&it[2])) {
        let (label, value) = (groups[1].to_owned(), Value::from(&groups[2]));
        found.push(if parameter::id(&label).is_some() {
            (label, String::new(), value)
        } else {
            ("id".into(), label, value)
        });
    }
}

/// An address that a server gave is no safer to send than one that is made up.
fn is_ordinary(text: &str) -> bool {
    (1..=MOST_VALUE_BYTES).contains(&text.len())
        && !text.contains("://")
        && !text.contains(char::is_control)
}
