//! Finds where a new output schema withdraws what the old one promised to a client.
//!
//! A result breaks in the opposite direction to arguments: a field may come, and its type may
//! narrow. Only fields and types are compared, not bounds or lists of values.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::{Addresses, MOST_DEPTH, MOST_NARROWINGS, step_to};
use crate::protocol::schema::normal::{self, Alternative, Kind, TooIntricate, Work};
use crate::text;

struct Comparison<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    work: Work,
    /// Each pair is compared once, which ends recursive references.
    seen: HashSet<(Addresses, Addresses)>,
    found: Vec<String>,
}

/// Describes each promise that is withdrawn.
pub(crate) fn withdrawals(old: &Value, new: &Value) -> Result<Vec<String>, TooIntricate> {
    if old == new || !old.is_object() {
        return Ok(Vec::new());
    }
    let work = Work::for_bytes(old.to_string().len() + new.to_string().len());
    let (seen, found) = (HashSet::new(), Vec::new());
    let mut comparison = Comparison { old_root: old, new_root: new, work, seen, found };
    comparison.compare("", &[vec![old]], &[vec![new]], 0)?;
    Ok(comparison.found)
}

impl<'a> Comparison<'a> {
    fn add(&mut self, path: &str, what: &str) {
        let subject = match path {
            "" => "the output".into(),
            _ => format!("output field `{}`", text::clip(path.trim_start_matches('.'), 120)),
        };
        if self.found.len() < MOST_NARROWINGS {
            self.found.push(format!("{subject} {what}"));
        }
    }

    /// Each side is a list of choices, and a choice is a list of schemas that all apply.
    fn compare(
        &mut self,
        path: &str,
        old: &[Vec<&'a Value>],
        new: &[Vec<&'a Value>],
        depth: usize,
    ) -> Result<(), TooIntricate> {
        let addresses = |side: &[Vec<&Value>]| {
            side.iter().flatten().map(|it| std::ptr::from_ref(*it)).collect()
        };
        if old.iter().any(Vec::is_empty) || !self.seen.insert((addresses(old), addresses(new))) {
            return Ok(());
        }
        if depth == MOST_DEPTH {
            return Err(TooIntricate);
        }
        let old = shapes(old, self.old_root, &mut self.work)?;
        let new = shapes(new, self.new_root, &mut self.work)?;
        if old.is_empty() || old.iter().chain(&new).any(|shape| shape.is_opaque) {
            return Ok(());
        }
        if new.is_empty() {
            self.add(path, "is removed");
            return Ok(());
        }
        let [before, after] = [&old, &new].map(|side| -> Vec<_> {
            Kind::ALL.into_iter().filter(|kind| side.iter().any(|it| it.takes(*kind))).collect()
        });
        // Generators leave out the `type` of a root, which every revision but the newest fixes.
        let is_open = after.len() == Kind::ALL.len();
        if after.iter().any(|kind| !before.contains(kind)) && !(is_open && depth == 0) {
            let after = if is_open { "of any type".into() } else { Kind::in_words(&after) };
            self.add(path, &format!("was {}, and is now {after}", Kind::in_words(&before)));
            return Ok(());
        }
        let of_kind = |kind| {
            let both = [&old, &new]
                .map(|side| side.iter().filter(|it| it.takes(kind)).collect::<Vec<_>>());
            Some(both).filter(|both| both.iter().all(|side| !side.is_empty()))
        };
        if let Some([old, new]) = of_kind(Kind::Object) {
            self.compare_fields(path, &old, &new, depth)?;
        }
        if let Some([old, new]) = of_kind(Kind::Array) {
            let prefix = old.iter().chain(&new).map(|it| it.prefix_length()).max().unwrap_or(0);
            for place in 0..=prefix {
                self.work.spend(old.iter().chain(&new).map(|it| it.parts.len()).sum())?;
                let [old, new] = [&old, &new]
                    .map(|side| side.iter().map(|it| it.item(place)).collect::<Vec<_>>());
                let step = if place == prefix { "[]".into() } else { format!("[{place}]") };
                self.compare(&format!("{path}{step}"), &old, &new, depth + 1)?;
            }
        }
        Ok(())
    }

    fn compare_fields(
        &mut self,
        path: &str,
        old: &[&Alternative<'a>],
        new: &[&Alternative<'a>],
        depth: usize,
    ) -> Result<(), TooIntricate> {
        let [always_before, always_now] = [old, new].map(always_required);
        let names: IndexSet<_> = old.iter().flat_map(|it| it.property_names()).collect();
        for name in names {
            self.work.spend(old.iter().chain(new).map(|it| it.parts.len()).sum())?;
            let path = format!("{path}{}", step_to(name));
            let [before, after] = [old, new].map(|side| -> Vec<_> {
                side.iter().filter(|it| it.names(name)).map(|it| it.property(name)).collect()
            });
            if after.is_empty() {
                if !new.iter().any(|it| it.may_name_more()) {
                    self.add(&path, "is removed");
                }
                continue;
            }
            // Generators leave a field with a default out of `required`, and still send it.
            let has_default = after.iter().flatten().any(|it| it.get("default").is_some());
            if always_before.contains(name) && !always_now.contains(name) && !has_default {
                self.add(&path, "may now be absent");
            }
            self.compare(&path, &before, &after, depth + 1)?;
        }
        let [before, after] =
            [old, new].map(|side| side.iter().map(|it| it.other_properties()).collect::<Vec<_>>());
        let is_map = |side: &[Vec<&Value>]| {
            side.iter().all(|choice| choice.iter().any(|schema| schema.is_object()))
        };
        if is_map(&before) && is_map(&after) {
            self.compare(&format!("{path}.*"), &before, &after, depth + 1)?;
        }
        Ok(())
    }
}

fn shapes<'a>(
    choices: &[Vec<&'a Value>],
    root: &'a Value,
    work: &mut Work,
) -> Result<Vec<Alternative<'a>>, TooIntricate> {
    let mut shapes = Vec::new();
    for choice in choices {
        shapes.extend(normal::alternatives(choice, root, work)?);
    }
    Ok(shapes)
}

fn always_required<'a>(shapes: &[&Alternative<'a>]) -> IndexSet<&'a str> {
    shapes.iter().map(|it| it.required()).reduce(|all, one| &all & &one).unwrap_or_default()
}
