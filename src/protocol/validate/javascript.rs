//! Patterns that JavaScript takes and the validator's own engine refuses, such as `[\w-.]`.
//!
//! That engine comes first, because it counts its steps. `regress` cannot be stopped, so after one
//! match has outlasted the time limit, it gets no other.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use jsonschema::{Keyword, ValidationError};
use serde_json::Value;

use crate::pattern;
use crate::protocol::{json, schema};

/// The custom keyword that stands in for `pattern`.
pub(super) const PATTERN: &str = "mcpbench-pattern";
const MOST_BYTES: usize = 4_000;
/// Each repetition that a pattern demands takes memory, even of an empty text.
const MOST_REPETITIONS: f64 = 1e6;

pub(super) static IS_STUCK: AtomicBool = AtomicBool::new(false);

pub(super) struct Pattern {
    source: String,
    compiled: regress::Regex,
}

impl Pattern {
    /// JSON Schema asks for the flag `u`. Many patterns are legal only without it.
    pub(super) fn new(source: &str) -> Option<Self> {
        // Only the counts of groups can multiply.
        let counts = pattern!(r"(\))?\{([0-9]+)").captures_iter(source);
        let counts = counts.map(|it| (it.get(1).is_some(), it[2].parse().unwrap_or(f64::MAX)));
        let demanded = counts.fold(1.0, |all: f64, (is_of_group, count)| match is_of_group {
            true => all * count.max(1.0),
            false => all.max(count),
        });
        if source.len() > MOST_BYTES || demanded > MOST_REPETITIONS {
            return None;
        }
        let compiled =
            regress::Regex::with_flags(source, "u").or_else(|_| regress::Regex::new(source));
        // Without the flag, Python's anchors would be read as letters.
        let is_foreign = pattern!(r"^\\A|\\[Zz]$").is_match(source);
        Some(Self { source: source.into(), compiled: compiled.ok().filter(|_| !is_foreign)? })
    }
}

impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        match self.is_valid(value) {
            true => Ok(()),
            false => Err(ValidationError::custom(format!("does not match \"{}\"", self.source))),
        }
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        value.as_str().is_none_or(|text| self.compiled.find(text).is_some())
    }
}

/// The validator's engine takes `\<` and `\>` for the ends of a word, and JavaScript for themselves.
pub(super) fn is_misread(source: &str) -> bool {
    source.contains(r"\<") || source.contains(r"\>")
}

/// Replaces each pattern of `schema` that `is_refused`. `None` if JavaScript refuses one too.
pub(super) fn replace(
    schema: &Value,
    instance: &Value,
    is_refused: impl Fn(&str) -> bool,
) -> Option<Value> {
    let (mut copy, mut pointers) = (schema.clone(), Vec::<String>::new());
    schema::walk(schema, &mut |path, _| {
        pointers.push(path.iter().map(|step| json::pointer_step(step)).collect());
    });
    // Inner schemas come first, since the pointers to them may hold a pattern.
    for pointer in pointers.iter().rev() {
        let Some(node) = copy.pointer_mut(pointer)?.as_object_mut() else { continue };
        if node.get("pattern").and_then(Value::as_str).is_some_and(&is_refused) {
            let source = node.shift_remove("pattern")?;
            node.insert(PATTERN.into(), source);
        }
        if let Some(Value::Object(by_pattern)) = node.get_mut("patternProperties") {
            for (place, (source, member)) in std::mem::take(by_pattern).into_iter().enumerate() {
                let source = match is_refused(&source) {
                    true => matching_names(&Pattern::new(&source)?, instance, place),
                    false => source,
                };
                by_pattern.insert(source, member);
            }
        }
    }
    Some(copy)
}

/// `patternProperties` cannot be replaced, since other keywords depend on it. So it gets a pattern
/// that spells out the names in `instance` that match. `place` keeps two such patterns apart.
fn matching_names(pattern: &Pattern, instance: &Value, place: usize) -> String {
    let (mut open, mut names) = (vec![instance], BTreeSet::new());
    while let Some(value) = open.pop() {
        names.extend(json::entries(value).map(|(name, _)| name));
        open.extend(json::items(value).iter().chain(json::entries(value).map(|(_, it)| it)));
    }
    names.retain(|name| pattern.compiled.find(name).is_some());
    let names = names.into_iter().map(|name| format!("|^{}$", regress::escape(name)));
    format!("{place}^{}", String::from_iter(names))
}
