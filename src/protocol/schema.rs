//! Reads a JSON Schema without compiling it.

pub(crate) mod normal;

use indexmap::IndexSet;
use serde_json::Value;

use self::normal::{Kind, Work};
use super::json;

/// Keywords whose value maps names to schemas.
pub(crate) const NAMED_SUBSCHEMAS: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/// Keywords whose value is a schema or a list of schemas.
pub(crate) const SUBSCHEMAS: [&str; 16] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "contentSchema",
];

/// Visits `schema` and each subschema with the keys that lead to it. Data, such as `default`
/// or a property that happens to be called `$ref`, is not mistaken for a schema.
pub(crate) fn walk<'a>(schema: &'a Value, visit: &mut impl FnMut(&[String], &'a Value)) {
    descend(schema, &mut Vec::new(), visit);
}

fn descend<'a>(
    node: &'a Value,
    path: &mut Vec<String>,
    visit: &mut impl FnMut(&[String], &'a Value),
) {
    if !node.is_object() && !node.is_boolean() {
        return;
    }
    visit(path, node);
    for (keyword, value) in json::entries(node) {
        let named = NAMED_SUBSCHEMAS.contains(&&**keyword);
        if !named && !SUBSCHEMAS.contains(&&**keyword) {
            continue;
        }
        path.push(keyword.clone());
        let mut enter = |step: String, child| {
            path.push(step);
            descend(child, path, visit);
            path.pop();
        };
        match value {
            _ if named => json::entries(value).for_each(|(name, child)| enter(name.clone(), child)),
            Value::Array(list) => {
                list.iter().enumerate().for_each(|(i, child)| enter(i.to_string(), child))
            }
            child => descend(child, path, visit),
        }
        path.pop();
    }
}

pub(crate) fn has_properties(schema: &Value) -> bool {
    json::entries(&schema["properties"]).next().is_some()
}

/// The names under `type`, whether it is one or a list.
pub(crate) fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        list => json::items(list).iter().filter_map(Value::as_str).collect(),
    }
}

/// The types that `schema` names, through references, unions and enums. Empty if it names none.
pub(crate) fn possible_types(schema: &Value, root: &Value) -> Vec<&'static str> {
    let all = normal::alternatives(&[schema], root, &mut Work::for_bytes(10_000));
    let kinds = all.iter().flatten().flat_map(|it| match it.named_kinds() {
        none if none.is_empty() => it.lists().flatten().map(Kind::of).collect(),
        named => named,
    });
    IndexSet::<_>::from_iter(kinds).into_iter().map(Kind::type_name).collect()
}

pub(crate) fn required(schema: &Value) -> impl Iterator<Item = &str> {
    json::items(&schema["required"]).iter().filter_map(Value::as_str)
}

/// What a `#/…` reference points at within `root`.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8_lossy())
}
