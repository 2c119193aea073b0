//! Finds where a new input schema refuses or drops arguments that the old one took.
//!
//! Inclusion of JSON Schemas is too hard to decide in general, and a false alarm costs more than a
//! miss, so only narrowings that are certain are reported: `not`, `if`, `format` and a `pattern`
//! that replaces another are passed over.

mod output;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use crate::protocol::schema::normal::{
    self, Alternative, Kind, MEASURES, TooIntricate, Work, canonical,
};
use crate::text;
pub(crate) use output::withdrawals;

const MOST_DEPTH: usize = 64;
const MOST_NARROWINGS: usize = 20;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Narrowing {
    /// The way from the schema that was compared, such as `.filter.tags[]`.
    path: String,
    what: String,
}

type Found = Result<Vec<Narrowing>, TooIntricate>;
type Addresses = Vec<*const Value>;

struct Comparison<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    work: Work,
    depth: usize,
    /// A pair that is still being compared is held as equal, which ends recursive references.
    seen: HashMap<(Addresses, Addresses), Vec<Narrowing>>,
}

/// Describes each narrowing. The work is linear in the size of the schemas.
pub(crate) fn narrowings(old: &Value, new: &Value) -> Result<Vec<String>, TooIntricate> {
    if old == new || !old.is_object() {
        return Ok(Vec::new());
    }
    let work = Work::for_bytes(old.to_string().len() + new.to_string().len());
    let mut comparison =
        Comparison { old_root: old, new_root: new, work, depth: 0, seen: HashMap::new() };
    // Arguments are always an object, whether or not the schema says so.
    let found = comparison.compare_kinds(&[old], &[new], &[Kind::Object])?;
    let in_words = |Narrowing { path, what }| match path.strip_prefix('.') {
        Some(path) => format!("`{}` {what}", text::clip(path, 120)),
        None => format!("the input {what}"),
    };
    Ok(found.into_iter().map(in_words).collect())
}

fn here(what: impl Into<String>) -> Narrowing {
    Narrowing { path: String::new(), what: what.into() }
}

fn below(step: &str, found: Vec<Narrowing>) -> impl Iterator<Item = Narrowing> {
    found.into_iter().map(move |it| Narrowing { path: format!("{step}{}", it.path), ..it })
}

fn step_to(name: &str) -> String {
    format!(".{}", text::clip(name, 60))
}

impl<'a> Comparison<'a> {
    /// Each side is a list of schemas that all apply.
    fn compare(&mut self, old: &[&'a Value], new: &[&'a Value]) -> Found {
        if new.is_empty() {
            return Ok(Vec::new());
        }
        let addresses = |side: &[&Value]| side.iter().map(|it| std::ptr::from_ref(*it)).collect();
        let key = (addresses(old), addresses(new));
        if let Some(found) = self.seen.get(&key) {
            return Ok(found.clone());
        }
        if self.depth == MOST_DEPTH {
            return Err(TooIntricate);
        }
        self.seen.insert(key.clone(), Vec::new());
        self.depth += 1;
        let found = self.compare_kinds(old, new, &Kind::ALL)?;
        self.depth -= 1;
        self.seen.insert(key, found.clone());
        Ok(found)
    }

    fn compare_kinds(&mut self, old: &[&'a Value], new: &[&'a Value], kinds: &[Kind]) -> Found {
        let old = normal::alternatives(old, self.old_root, &mut self.work)?;
        let new = normal::alternatives(new, self.new_root, &mut self.work)?;
        if new.is_empty() && !old.is_empty() {
            return Ok(vec![here("is no longer taken")]);
        }
        let (old, new): (Vec<_>, Vec<_>) =
            (old.iter().filter(|it| !it.is_opaque).collect(), new.iter().collect());
        let (mut found, mut lost) = (Vec::new(), Vec::new());
        for &kind in kinds {
            let [old, new] = [&old, &new]
                .map(|side| side.iter().copied().filter(|it| it.takes(kind)).collect::<Vec<_>>());
            match (&*old, &*new) {
                ([], _) => {}
                (_, []) => lost.push(kind),
                _ => {
                    found.extend(self.compare_kind(kind, &old, &new)?);
                    if kind == Kind::Object {
                        self.add_removed(&old, &new, &mut found)?;
                    }
                }
            }
        }
        if !lost.is_empty() {
            let kept = Kind::ALL.into_iter().filter(|kind| new.iter().any(|it| it.takes(*kind)));
            let [lost, kept] = [lost, kept.collect()].map(|kinds| Kind::in_words(&kinds));
            found.insert(0, here(format!("no longer takes {lost}, only {kept}")));
        }
        Ok(IndexSet::<_>::from_iter(found).into_iter().take(MOST_NARROWINGS).collect())
    }

    /// An argument that the schema no longer names is ignored, even where it is not refused.
    fn add_removed(
        &mut self,
        old: &[&Alternative<'a>],
        new: &[&Alternative<'a>],
        found: &mut Vec<Narrowing>,
    ) -> Result<(), TooIntricate> {
        // Below the root, an object that names no property is a free-form one, which takes any.
        let is_free_form = |it: &Alternative| self.depth > 0 && !it.has("properties");
        if new.iter().any(|it| it.may_name_more() || is_free_form(it)) {
            return Ok(());
        }
        let [before, after] = [old, new]
            .map(|side| side.iter().flat_map(|it| it.property_names()).collect::<IndexSet<_>>());
        self.work.spend(before.len() + after.len())?;
        for name in before.difference(&after).take(MOST_NARROWINGS) {
            let was_taken = |it: &&Alternative| {
                it.names(name) && it.property(name).iter().all(|it| **it != false)
            };
            let path = step_to(name);
            if old.iter().any(was_taken) && found.iter().all(|it| it.path != path) {
                found.push(Narrowing { path, what: "is removed".into() });
            }
        }
        Ok(())
    }

    /// Every old alternative must fit within some new one.
    fn compare_kind(
        &mut self,
        kind: Kind,
        old: &[&Alternative<'a>],
        new: &[&Alternative<'a>],
    ) -> Found {
        let listed: HashSet<_> = new.iter().flat_map(|it| it.values(kind)).flatten().collect();
        let listed: HashSet<_> = listed.into_iter().map(canonical).collect();
        let open: Vec<_> = new.iter().filter(|it| it.values(kind).is_none()).collect();
        let (mut found, mut refused) = (Vec::new(), Vec::new());
        for (position, shape) in old.iter().enumerate() {
            if let Some(values) = shape.values(kind) {
                self.work
                    .spend(values.len() * (1 + open.iter().map(|it| it.size()).sum::<usize>()))?;
                let is_taken = |value: &&Value| {
                    listed.contains(&canonical(value))
                        || open.iter().any(|it| it.bounds_hold(value))
                };
                refused.extend(values.into_iter().filter(|value| !is_taken(value)));
                continue;
            }
            // The alternative in the same place is the likeliest to be the same one.
            let mut nearest: Option<Vec<_>> = None;
            for candidate in open.iter().cycle().skip(position % open.len().max(1)).take(open.len())
            {
                let narrowed = self.compare_shapes(kind, shape, candidate)?;
                nearest = nearest.filter(|it| it.len() <= narrowed.len()).or(Some(narrowed));
                if nearest.as_ref().is_some_and(Vec::is_empty) {
                    break;
                }
            }
            match nearest {
                Some(narrowed) => found.extend(narrowed),
                // A list may spell out all that bounds or a pattern allowed.
                None if shape.may_be_finite(kind) => {}
                None => found.push(here("is now limited to a list of values")),
            }
        }
        if !refused.is_empty() {
            let shown = |value: &&Value| format!("`{}`", text::clip(&value.to_string(), 40));
            let refused: Vec<_> = refused.iter().map(shown).collect();
            found.push(here(format!("no longer takes {}", text::some_of(&refused, 3))));
        }
        Ok(found)
    }

    fn compare_shapes(
        &mut self,
        kind: Kind,
        old: &Alternative<'a>,
        new: &Alternative<'a>,
    ) -> Found {
        self.work.spend(old.size() + new.size())?;
        let mut found = Vec::new();
        for measure in MEASURES.iter().filter(|measure| measure.kinds.contains(&kind)) {
            let (before, after) = (old.bound(measure, kind), new.bound(measure, kind));
            if let Some(after) = after.filter(|after| before.is_none_or(|it| after.is_tighter(&it)))
            {
                found.push(here(format!("now has {} {}", after.keyword, after.limit)));
            }
        }
        let gains = |keyword| new.has(keyword) && !old.has(keyword);
        match kind {
            // Generators spell out as a pattern what a format already said.
            Kind::String if gains("pattern") && !old.has("format") => {
                found.push(here("must now match a pattern"));
            }
            Kind::Integer | Kind::Fraction if gains("multipleOf") => {
                let step = new.get("multipleOf").find(|step| kind == Kind::Fraction || **step != 1);
                found.extend(step.map(|step| here(format!("must now be a multiple of {step}"))));
            }
            Kind::Array => found.extend(self.compare_items(old, new)?),
            Kind::Object => found.extend(self.compare_properties(old, new)?),
            _ => {}
        }
        Ok(found)
    }

    fn compare_items(&mut self, old: &Alternative<'a>, new: &Alternative<'a>) -> Found {
        let is_unique = |shape: &Alternative| shape.get("uniqueItems").any(|it| *it == true);
        let mut found = Vec::new();
        if is_unique(new) && !is_unique(old) {
            found.push(here("must now hold no duplicates"));
        }
        let prefix = old.prefix_length().max(new.prefix_length());
        let most = old.get("maxItems").filter_map(Value::as_u64).min().unwrap_or(u64::MAX);
        for place in (0..=prefix).take_while(|place| (*place as u64) < most) {
            self.work.spend(old.parts.len() + new.parts.len())?;
            let step = if place == prefix { "[]".into() } else { format!("[{place}]") };
            found.extend(below(&step, self.compare(&old.item(place), &new.item(place))?));
        }
        Ok(found)
    }

    fn compare_properties(&mut self, old: &Alternative<'a>, new: &Alternative<'a>) -> Found {
        let mut found = Vec::new();
        let required = old.required();
        for name in new.required().difference(&required) {
            found.push(Narrowing { path: step_to(name), what: "is now required".into() });
        }
        // A property that the old schema did not name is new, and no caller sends it yet.
        for name in old.property_names() {
            self.work.spend(old.parts.len() + new.parts.len())?;
            let narrowed = self.compare(&old.property(name), &new.property(name))?;
            found.extend(below(&step_to(name), narrowed));
        }
        let [before, after] = [old, new].map(Alternative::other_properties);
        let is_closed = |schemas: &[&Value]| schemas.iter().any(|schema| **schema == false);
        match (is_closed(&before), is_closed(&after)) {
            (true, _) => {}
            (false, true) => found.push(here("now refuses properties that it does not name")),
            (false, false) => found.extend(below(".*", self.compare(&before, &after)?)),
        }
        Ok(found)
    }
}
