//! Takes the shape of a tool's result.

use std::mem::discriminant;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::guess::Confidence::{High, Medium};
use crate::guess::key::is_field_name;
use crate::limits::Held;
use crate::model::{MOST_FIELDS, PlainShape, Shape};
use crate::protocol::{content, json};
use crate::secrets;

const DEEPEST: usize = 6;
/// Only this many items of a list or a map are looked at.
const MOST_ITEMS: usize = 100;
/// After so many values, a list or an object is taken as empty.
const MOST_VALUES: usize = 10_000;

/// The shape of the texts that are JSON, or else of the structured content. The Python SDK gives
/// each item of a list a text of its own, so all texts get one shape.
pub(crate) fn of_result(result: &Value, tool: &str) -> Option<Shape> {
    let mut reader = Reader { tool, values_left: MOST_VALUES };
    let mut texts = content::texts(result).take(MOST_ITEMS).peekable();
    let plain = texts.peek().map(|_| Shape::TEXT);
    let mut shapes = Vec::new();
    for text in texts.filter(|text| text.trim_start().starts_with(['{', '['])) {
        // JSON past a limit has no known shape, and must not pass for plain text.
        let parsed = json::parse(text, &mut Held::default()).ok()?;
        shapes.extend(parsed.map(|value| reader.shape(&value, 0)));
    }
    let structured = result.get("structuredContent").filter(|it| it.is_object() || it.is_array());
    let of_texts = shapes.into_iter().reduce(Shape::merge);
    of_texts.or_else(|| structured.map(|value| reader.shape(value, 0))).or(plain)
}

struct Reader<'a> {
    tool: &'a str,
    values_left: usize,
}

impl Reader<'_> {
    fn shape(&mut self, value: &Value, depth: usize) -> Shape {
        self.values_left = self.values_left.saturating_sub(1);
        let goes_in = depth < DEEPEST && (self.values_left > 0 || depth == 0);
        match value {
            Value::Null => Shape::UNKNOWN,
            Value::Bool(_) => Shape::Plain(PlainShape::Boolean),
            Value::Number(_) => Shape::Plain(PlainShape::Number),
            Value::String(_) => Shape::Plain(PlainShape::String),
            Value::Array(items) if goes_in => {
                let items = items.iter().take(MOST_ITEMS).map(|item| self.shape(item, depth + 1));
                Shape::List(items.reduce(Shape::merge).into_iter().collect())
            }
            Value::Array(_) => Shape::List(Vec::new()),
            Value::Object(members) if goes_in => self.object(members, depth),
            Value::Object(_) => Shape::map_of([]),
        }
    }

    fn object(&mut self, members: &Map<String, Value>, depth: usize) -> Shape {
        let Some(names) = self.field_names(members) else {
            let values = members.values().take(MOST_ITEMS);
            return Shape::map_of(values.map(|value| self.shape(value, depth + 1)));
        };
        let fields = names.into_iter().map(|it| (it.clone(), self.shape(&members[it], depth + 1)));
        Shape::Object(IndexMap::from_iter(fields))
    }

    /// `None` for a map, whose keys may change from one call to the next.
    fn field_names<'v>(&self, members: &'v Map<String, Value>) -> Option<Vec<&'v String>> {
        let keys = members.keys().take(MOST_VALUES);
        let keys = keys.filter_map(|key| Some((key, is_field_name(key, self.tool)?)));
        let named = keys.filter(|(key, _)| secrets::redact(key) == **key);
        let named = Vec::from_iter(named.take(MOST_FIELDS + 1));
        let count = |least| named.iter().filter(|(_, confidence)| *confidence >= least).count();
        let are_most_named = 2 * named.len() > members.len();
        // Among many ids or words, one may look like a field's name by chance.
        let has_field = count(High) > 0 || (count(Medium) > 0 && are_most_named);
        let is_record = match are_alike(members) {
            _ if named.len() > MOST_FIELDS => false,
            true => has_field && 4 * count(Medium) >= named.len(),
            false => count(Medium) > 0 || are_most_named,
        };
        is_record.then(|| named.into_iter().map(|(key, _)| key).collect())
    }
}

/// Whether all values have one type, and objects among them have a key in common.
fn are_alike(members: &Map<String, Value>) -> bool {
    let mut values = members.values().take(MOST_ITEMS).filter(|value| !value.is_null());
    let Some(first) = values.next() else { return true };
    values.all(|other| {
        let shares_a_key = || json::entries(other).any(|(key, _)| first.get(key).is_some());
        discriminant(first) == discriminant(other) && (!first.is_object() || shares_a_key())
    })
}
