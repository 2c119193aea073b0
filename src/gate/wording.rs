//! The texts and hints that a model reads, where they differ.

use indexmap::{IndexMap, IndexSet};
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
    reworded.chain(dropped).map(rewording).chain(hints(old, new)).collect()
}

pub(crate) fn of_text(part: &str, old: Option<&str>, new: Option<&str>) -> Option<Rewording> {
    let [old, new] = [old, new].map(|text| text.map(String::from));
    (old != new).then(|| Rewording { part: part.into(), old, new })
}

/// Each annotation of a tool that has changed. A tool that is new has none.
pub(crate) fn hints(old: &Value, new: &Value) -> Vec<Rewording> {
    let [before, after] = [old, new].map(|tool| &tool["annotations"]);
    let keys: IndexSet<_> =
        json::entries(after).chain(json::entries(before)).map(|it| it.0).collect();
    let compare = |key: &String| {
        let [old, new] = [before, after].map(|side| side.get(key).map(Value::to_string));
        of_text(&text::clip(key, 60), old.as_deref(), new.as_deref())
    };
    keys.into_iter().filter(|_| !old.is_null()).filter_map(compare).collect()
}

/// Each description under its place: "" for the tool's own, and `filter.state` for an argument's.
fn descriptions(tool: &Value) -> IndexMap<String, &str> {
    let mut found = IndexMap::new();
    found.extend(tool["description"].as_str().map(|text| (String::new(), text)));
    found.extend(tool["title"].as_str().map(|text| ("(title)".into(), text)));
    collect(&tool["inputSchema"], "", &mut found);
    collect(&tool["outputSchema"], "(output)", &mut found);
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
