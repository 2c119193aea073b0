//! Values that results have given, for later arguments of the same name.

use std::collections::HashMap;

use serde_json::Value;

use super::found::{self, Found};
use crate::guess::{Confidence, effect, parameter};
use crate::record::{Link, Place};
use crate::text;

const ITEMS_OF_A_LIST: usize = 3;
const MOST_NAMES: usize = 10_000;
const MOST_OF_A_NAME: usize = 96;
/// The least score of a value that belongs to the thing that an argument names.
const BELONGS: usize = 2;

#[derive(Default)]
pub(crate) struct Memory(HashMap<String, Vec<Known>>);

pub(crate) struct Known {
    pub value: Value,
    /// What it belongs to: the words of the member around it, or else those of the giver's name.
    owner: Vec<String>,
    place: Place,
    pub giver: Giver,
}

/// The request whose result held a value.
#[derive(Clone)]
pub(crate) struct Giver {
    pub method: &'static str,
    /// The tool or the resource.
    pub name: String,
    /// The request's place among those that the memory has learned from.
    pub call: usize,
    pub is_read_only: bool,
}

impl Giver {
    /// A tool such as `open_file` may well give the id of data that was there before.
    pub(crate) fn makes_things(&self) -> bool {
        !self.is_read_only && effect::creates(&self.name) == Some(Confidence::High)
    }
}

/// The words of a name, in lower case and in the singular.
pub(crate) fn nouns(name: &str) -> Vec<String> {
    let singular = |word: String| match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if let Some(stem) = word.strip_suffix("lves") => format!("{stem}lf"),
        None if ["ches", "shes", "xes", "sses"].iter().any(|it| word.ends_with(it)) => {
            word[..word.len() - 2].into()
        }
        None => {
            word.strip_suffix('s').filter(|it| !it.ends_with('s')).map_or(word.clone(), Into::into)
        }
    };
    text::words(name).into_iter().map(singular).collect()
}

/// What a tool of this name deals with. Its verb would make every `get_…` seem related.
fn subject(tool: &str) -> Vec<String> {
    let mut words = nouns(tool);
    if let Some(place) = text::words(tool).iter().position(|it| effect::is_verb(it)) {
        words.remove(place);
    }
    words
}

/// The name of the member that holds the value at `pointer`, or its list.
pub(crate) fn name_at(pointer: &str) -> &str {
    pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default()
}

impl Memory {
    /// `echoes` are values that the call was given, and so has not made.
    pub(crate) fn learn(&mut self, result: &Value, giver: &Giver, echoes: &[&Value]) {
        let of_giver = subject(&giver.name);
        // Backwards, so that a list's first item is the latest.
        for Found { name, owner, value, place } in
            found::values_in(result, ITEMS_OF_A_LIST).into_iter().rev()
        {
            let owner = if found::is_wrapper(&owner) { of_giver.clone() } else { nouns(&owner) };
            if self.0.len() < MOST_NAMES && !echoes.contains(&&value) {
                let known = self.0.entry(nouns(&name).join(" ")).or_default();
                known.retain(|it| {
                    it.owner != owner || it.giver.name != giver.name || it.giver.call == giver.call
                });
                known.drain(..known.len().saturating_sub(MOST_OF_A_NAME - 1));
                known.push(Known { value, owner, place, giver: giver.clone() });
            }
        }
    }

    /// The values for an argument of `tool`, the best first. For `ticket_id` that may be the `id` of
    /// a ticket, for `ticket` the same, and for the `id` of `get_ticket` a `ticket_id`. Each comes
    /// with `High` if more than its name speaks for it.
    pub(crate) fn recall(&self, tool: &str, name: &str) -> Vec<(&Known, Confidence)> {
        let (wanted, of_tool) = (nouns(name), subject(tool));
        let Some((last, before)) = wanted.split_last() else { return Vec::new() };
        let named = |name: &str| self.0.get(name).into_iter().flatten();
        let shared = |known: &Known, words: &[String]| {
            known.owner.iter().filter(|it| words.contains(it)).count()
        };
        let identifiers = || ["slug", "key", "name", "uuid", "id"].into_iter().flat_map(named);
        let mut all = Vec::from_iter(
            identifiers().filter(|it| shared(it, &wanted) >= wanted.len()).map(|it| (BELONGS, it)),
        );
        if parameter::identifier(last).is_some() {
            let thing = if before.is_empty() { &of_tool[..] } else { before };
            all.extend(identifiers().filter(|it| shared(it, thing) > 0).map(|it| (1, it)));
            all.extend(
                thing
                    .last()
                    .into_iter()
                    .flat_map(|it| named(it))
                    .filter(|it| it.value.is_string())
                    .map(|it| (1, it)),
            );
            let prefixed = thing.iter().flat_map(|noun| named(&format!("{noun} {last}")));
            all.extend(prefixed.map(|it| (BELONGS, it)));
        }
        all.extend(named(last).map(|it| (2 * shared(it, before), it)));
        all.extend(
            named(&wanted.join(" ")).map(|it| (1 + before.len() + shared(it, &of_tool), it)),
        );
        all.retain(|(score, it)| *score > 0 && it.giver.name != tool);
        all.sort_by_key(|(score, it)| (*score, it.giver.call));
        let confidence = |score| if score >= BELONGS { Confidence::High } else { Confidence::Low };
        all.into_iter().rev().map(|(score, it)| (it, confidence(score))).collect()
    }

    /// What the latest result of `tool` gave for its own next page.
    pub(crate) fn cursor(&self, tool: &str) -> Option<&Known> {
        let cursors = self.0.iter().filter(|(name, _)| parameter::cursor(name).is_some());
        let own = cursors.flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
        let own = own.filter(|(_, it)| it.giver.name == tool);
        Some(own.max_by_key(|(name, it)| (it.giver.call, name.contains("next"), *name))?.1)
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

    /// Where it was found, given that it is sent as `sent`.
    pub(crate) fn link(&self, sent: &Value) -> Link {
        let (method, name) = (self.giver.method.into(), self.giver.name.clone());
        Link { method, name, place: self.place.clone(), is_converted: *sent != self.value }
    }
}
