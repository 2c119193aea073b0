//! The texts of a tool that a model reads, where they differ.

use indexmap::IndexMap;
use serde_json::Value;

use crate::model::Rewording;
use crate::protocol::{json, schema};
use crate::text;

/// `old` is null for a tool that is new.
pub(crate) fn compare(old: &Value, new: &Value) -> Vec<Rewording> {
    let (before, after) = (descriptions(old), descriptions(new));
    let reworded = after.iter().filter(|(part, text)| before.get(*part) != Some(text));
    let dropped = before.iter().filter(|(part, _)| !after.contains_key(*part));
    let rewording = |(part, _): (&String, _)| {
        let [old, new] = [&before, &after].map(|side| side.get(part).map(|it| (*it).to_owned()));
        Rewording { part: part.clone(), old, new }
    };
    reworded.chain(dropped).map(rewording).collect()
}

/// Each description under its place: "" for the tool's own, and `filter.state` for an argument's.
fn descriptions(tool: &Value) -> IndexMap<String, &str> {
    let mut found = IndexMap::new();
    found.extend(tool["description"].as_str().map(|text| (String::new(), text)));
    collect(&tool["inputSchema"], "", &mut found);
    found
}

/// The parser has bounded the depth.
fn collect<'a>(node: &'a Value, path: &str, found: &mut IndexMap<String, &'a str>) {
    let below = |step: &str| match path {
        "" => text::clip(step, 60).into_owned(),
        _ => format!("{}.{}", text::clip(path, 200), text::clip(step, 60)),
    };
    for (keyword, value) in json::entries(node) {
        match (&**keyword, value) {
            ("description", Value::String(text)) => {
                let mut part = if path.is_empty() { "inputSchema" } else { path }.to_owned();
                if found.contains_key(&part) {
                    part = format!("{part} ({})", found.len());
                }
                found.insert(part, text);
            }
            ("default" | "const" | "enum" | "examples", _) => {}
            (keyword, _) if schema::NAMED_SUBSCHEMAS.contains(&keyword) => {
                json::entries(value).for_each(|(name, it)| collect(it, &below(name), found));
            }
            (_, Value::Array(choices)) => {
                for (place, choice) in choices.iter().enumerate() {
                    collect(choice, &below(&format!("{keyword}[{place}]")), found);
                }
            }
            _ => collect(value, &below(keyword), found),
        }
    }
}
