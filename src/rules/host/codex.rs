//! What Codex keeps of an input schema, and what a catalogue weighs there.
//!
//! `tests/interop/hosts.rs` holds this against the real Codex.

use serde_json::{Map, Value, json};

use super::names;
use crate::measure::tokens;
use crate::model::{ModeWeight, TargetReport};
use crate::protocol::{extensions, json, schema};
use crate::rules::savings::definitions::{self, CONTAINERS};

pub(super) const TYPES: [&str; 7] =
    ["string", "number", "boolean", "integer", "object", "array", "null"];
const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
/// The type that Codex gives to a schema without one, by the first of these keywords that it has.
const IMPLIED_TYPES: [(&str, &[&str]); 4] = [
    ("object", &["properties", "required", "additionalProperties"]),
    ("array", &["items", "prefixItems"]),
    ("string", &["enum", "const", "format"]),
    ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
];
/// The keywords that it keeps, in the order in which it writes them.
const KEPT: [&str; 15] = [
    "$ref",
    "type",
    "description",
    "encrypted",
    "enum",
    "items",
    "minItems",
    "properties",
    "required",
    "additionalProperties",
    "anyOf",
    "oneOf",
    "allOf",
    "$defs",
    "definitions",
];
/// A schema that is longer than this, once reduced, is shortened.
const SCHEMA_BYTES: usize = 5_000;

/// The keys that lead to a value that Codex cannot read. It then leaves the tool out.
pub(super) struct Unreadable(pub Vec<String>);

impl Unreadable {
    fn under(mut self, key: impl ToString) -> Self {
        self.0.insert(0, key.to_string());
        self
    }
}

/// An input schema without the keywords and the unused definitions that Codex drops.
pub(super) fn reduced(input: &Value) -> Result<Value, Unreadable> {
    let mut root = Map::from_iter(json::entries(input).map(|(key, it)| (key.clone(), it.clone())));
    for unused in definitions::of(input).iter().filter(|it| !it.is_used) {
        root[unused.container].as_object_mut().map(|all| all.swap_remove(unused.name));
    }
    root.retain(|key, it| !CONTAINERS.contains(&&**key) || json::entries(it).next().is_some());
    if root.get("properties").is_none_or(Value::is_null) {
        root.insert("properties".into(), json!({}));
    }
    reduce(&root.into())
}

/// The types that Codex takes `node` to have. `None` if it sees nothing there, and writes `{}`.
pub(super) fn types_of(node: &Value) -> Option<Vec<&str>> {
    let has = |keys: &[&str]| keys.iter().any(|key| node.get(key).is_some());
    let mut types = schema::types(node);
    types.retain(|name| TYPES.contains(name));
    if !types.is_empty() || has(&["$ref"]) || has(&UNIONS) {
        return Some(types);
    }
    IMPLIED_TYPES.iter().find(|(_, keywords)| has(keywords)).map(|(name, _)| vec![*name])
}

fn reduce(node: &Value) -> Result<Value, Unreadable> {
    match node {
        Value::Bool(_) => return Ok(json!({"type": "string"})),
        Value::Object(_) => {}
        _ => return Err(Unreadable(Vec::new())),
    }
    let Some(types) = types_of(node) else { return Ok(json!({})) };
    let mut kept = Map::new();
    for keyword in KEPT {
        let value = match (keyword, node.get(keyword)) {
            ("type", _) if types.len() == 1 => types[0].into(),
            ("type", _) if !types.is_empty() => json!(types),
            ("enum", _) if node.get("const").is_some() => json!([node["const"]]),
            ("items", None) if types.contains(&"array") => json!({"type": "string"}),
            ("properties", None) if types.contains(&"object") => json!({}),
            (_, None | Some(Value::Null)) => continue,
            ("$defs" | "definitions", Some(table)) if !table.is_object() => continue,
            (_, Some(value)) => reduce_keyword(keyword, value).map_err(|it| it.under(keyword))?,
        };
        kept.insert(keyword.into(), value);
    }
    Ok(kept.into())
}

fn reduce_keyword(keyword: &str, value: &Value) -> Result<Value, Unreadable> {
    match (keyword, value) {
        ("$ref" | "description" | "type", Value::String(_))
        | ("encrypted" | "additionalProperties", Value::Bool(_))
        | ("enum", Value::Array(_)) => Ok(value.clone()),
        ("minItems", _) if value.is_u64() => Ok(value.clone()),
        ("required", Value::Array(names)) if names.iter().all(Value::is_string) => {
            Ok(value.clone())
        }
        ("items" | "additionalProperties", _) => reduce(value),
        ("anyOf" | "oneOf" | "allOf", Value::Array(members)) => {
            let member = |(place, it)| reduce(it).map_err(|it| it.under(place));
            members.iter().enumerate().map(member).collect()
        }
        ("properties" | "$defs" | "definitions", Value::Object(members)) => {
            let member = |(name, it): (&String, _)| {
                Ok((name.clone(), reduce(it).map_err(|it| it.under(name))?))
            };
            let mut members: Map<_, _> = members.iter().map(member).collect::<Result<_, _>>()?;
            members.sort_keys();
            Ok(members.into())
        }
        _ => Err(Unreadable(Vec::new())),
    }
}

/// Takes more and more out of a reduced schema, until it is short enough.
fn shorten(reduced: &mut Value) {
    const DEEPEST: usize = 3;
    type Step = fn(&mut Map<String, Value>, usize);
    fn has(node: &Map<String, Value>, keywords: &[&str]) -> bool {
        keywords.iter().any(|it| node.contains_key(*it))
    }
    let steps: [Step; 4] = [
        |node, _| _ = node.shift_remove("description"),
        |node, _| {
            let is_reference = node.contains_key("$ref");
            node.retain(|key, _| !is_reference && !CONTAINERS.contains(&&**key));
        },
        |node, depth| {
            let is_nested =
                has(node, &["items", "properties", "additionalProperties"]) || has(node, &UNIONS);
            node.retain(|_, _| depth < DEEPEST || !is_nested);
        },
        |node, _| {
            let is_union = has(node, &UNIONS);
            node.retain(|_, _| !is_union);
        },
    ];
    for step in steps {
        if reduced.to_string().len() > SCHEMA_BYTES {
            edit_each(reduced, 0, step);
        }
    }
}

fn edit_each(node: &mut Value, depth: usize, edit: fn(&mut Map<String, Value>, usize)) {
    let Value::Object(node) = node else { return };
    edit(node, depth);
    for (keyword, value) in node {
        let inner: Vec<&mut Value> = match (&**keyword, value) {
            ("items" | "additionalProperties", one) => vec![one],
            ("anyOf" | "oneOf" | "allOf", Value::Array(all)) => all.iter_mut().collect(),
            (_, Value::Object(all)) => all.values_mut().collect(),
            _ => continue,
        };
        inner.into_iter().for_each(|it| edit_each(it, depth + 1, edit));
    }
}

/// What the server adds to the first request of a conversation, in each of Codex's modes.
pub(super) fn weights(report: &TargetReport) -> Option<Vec<ModeWeight>> {
    const SUMMARY_CHARS: usize = 250;
    report.tokens().filter(|it| it.tools > 0)?;
    let namespace = names::codex_namespace(&report.name);
    let instructions = report.instructions_text.as_deref().map(str::trim);
    let about = instructions.filter(|it| !it.is_empty());
    let about = about.map_or_else(|| format!("Tools in the {namespace} namespace."), Into::into);
    let mut summary = about.lines().next().unwrap_or_default().trim().to_owned();
    if summary.chars().count() > SUMMARY_CHARS {
        summary = summary.chars().take(SUMMARY_CHARS - 3).chain("...".chars()).collect();
    }
    let deferred = tokens::count(&format!("- {namespace}: {summary}")).ok()?;

    let own_names = Vec::from_iter(report.tools().iter().map(|tool| &*tool.name));
    let mut loaded = tokens::count(&about).ok()?;
    for (tool, name) in report.tools().iter().zip(names::in_codex(&report.name, &own_names)) {
        let tool = json::reparse(tool.definition.get());
        let Ok(mut parameters) = reduced(&tool["inputSchema"]) else { continue };
        if !extensions::is_app_only(&tool["_meta"]) {
            shorten(&mut parameters);
            let description = tool["description"].as_str().unwrap_or_default();
            let function = json!({"type": "function", "name": name, "description": description,
                "strict": false, "parameters": parameters});
            loaded += tokens::count(&function.to_string()).ok()?;
        }
    }
    let modes = [("code", deferred), ("search", deferred), ("definitions", loaded)];
    Some(modes.map(|(mode, tokens)| ModeWeight { mode: mode.into(), tokens }).into())
}
