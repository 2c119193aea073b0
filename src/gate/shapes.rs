//! How the shape of a result has changed, in words, leaving out what other data could explain.

use std::collections::HashSet;

use crate::guess::Confidence;
use crate::guess::key::is_field_name;
use crate::model::{Field, Shape};
use crate::text;

/// A text up to this length may be a message such as "No orders found", in place of the JSON.
const LONGEST_MESSAGE: u64 = 200;
const MOST_DIFFERENCES: usize = 10;

pub(super) struct Comparison<'a> {
    /// The names that some object of either run was seen to lack, or to hold null under.
    optional: HashSet<&'a str>,
}

/// Each difference comes with whether it is a breaking change.
type Differences = Vec<(bool, String)>;

impl<'a> Comparison<'a> {
    pub(super) fn among(shapes: impl Iterator<Item = &'a Shape>) -> Self {
        let (mut waiting, mut optional) = (Vec::from_iter(shapes), HashSet::new());
        while let Some(shape) = waiting.pop() {
            for (name, field) in shape.fields() {
                optional.extend(may_be_absent(field).then_some(name));
                waiting.push(field.shape);
            }
            waiting.extend(inner(shape));
        }
        Self { optional }
    }

    /// `chars` is the length of the new result.
    pub(super) fn differences(
        &self,
        tool: &str,
        old: &Shape,
        new: &Shape,
        chars: u64,
    ) -> Differences {
        let mut found = Vec::new();
        if let Some((was, is)) = other_type(old, new) {
            let may_be_no_data = *old == Shape::TEXT
                || (*new == Shape::TEXT && chars <= LONGEST_MESSAGE)
                || old.is_empty()
                || new.is_empty();
            return vec![(!may_be_no_data, format!("its result was {was}, and is now {is}"))];
        }
        for name in gone(old, new, tool) {
            let words = format!("its result no longer has `{}`", text::clip(name, 64));
            found.push((!self.optional.contains(name), words));
        }
        within(old, new, tool, "", &mut found);
        found.sort_by_key(|(is_breaking, _)| !is_breaking);
        found.truncate(MOST_DIFFERENCES);
        found
    }
}

fn may_be_absent(field: Field) -> bool {
    field.is_optional || *field.shape == Shape::UNKNOWN
}

/// The shape of a list's items, or of a map's values.
fn inner(shape: &Shape) -> Option<&Shape> {
    if let Shape::List(items) = shape { items.first() } else { shape.map_values() }
}

fn other_type(old: &Shape, new: &Shape) -> Option<(&'static str, &'static str)> {
    old.type_in_words().zip(new.type_in_words()).filter(|(old, new)| old != new)
}

/// The fields that `old` always has, and that `new` is known to lack.
fn gone<'a>(old: &'a Shape, new: &Shape, tool: &str) -> Vec<&'a str> {
    let kept = new.fields();
    let is_gone = |(name, field): &(&str, Field)| match new.map_values() {
        _ if may_be_absent(*field) || !matches!(new, Shape::Object(_)) => false,
        None => !kept.contains_key(name),
        // A map's keys are not kept. But a usual name would have made it a record.
        Some(values) => {
            other_type(field.shape, values).is_some()
                || (is_field_name(name, tool) >= Some(Confidence::Medium)
                    && values.type_in_words().is_some())
        }
    };
    old.fields().into_iter().filter(is_gone).map(|(name, _)| name).collect()
}

/// Adds the changes below `path`, none of which is a breaking one.
fn within(old: &Shape, new: &Shape, tool: &str, path: &str, found: &mut Differences) {
    let at = |name: &str| {
        let dot = if path.is_empty() { "" } else { "." };
        format!("{path}{dot}{}", text::clip(name, 64))
    };
    let added = gone(new, old, tool).into_iter();
    found.extend(added.map(|name| (false, format!("its result now has `{}`", at(name)))));
    let fields = new.fields();
    let shared = old.fields().into_iter();
    let shared =
        shared.filter_map(|(name, it)| Some((at(name), it.shape, fields.get(name)?.shape)));
    let step = if matches!(old, Shape::List(_)) { format!("{path}[]") } else { at("*") };
    let items = inner(old).zip(inner(new)).map(|(old, new)| (step, old, new));
    for (path, old, new) in shared.chain(items) {
        if let Some((was, is)) = other_type(old, new) {
            if !old.is_empty() && !new.is_empty() {
                found.push((false, format!("`{path}` in its result was {was}, and is now {is}")));
            }
            continue;
        }
        let lost = |name| format!("its result no longer has `{path}.{}`", text::clip(name, 64));
        found.extend(gone(old, new, tool).into_iter().map(|name| (false, lost(name))));
        within(old, new, tool, &path, found);
    }
}
