//! What a host has left out of a tool's definition, or of a result.

use serde_json::{Value, json};

use super::ShownResult;
use crate::protocol::{content, exact, json, schema};

/// The pointers into `tool` of what `shown` lacks or has changed, and those into its input schema of
/// what `shown` has more.
pub(super) fn definition(tool: &Value, shown: &Value) -> (Vec<String>, Vec<String>) {
    let (mut lost, mut added) = (Vec::new(), Vec::new());
    let (input, description) =
        (&tool["inputSchema"], shown["description"].as_str().unwrap_or_default());
    if !description.contains(tool["description"].as_str().unwrap_or_default().trim()) {
        lost.push("/description".into());
    }
    match shown.get("parameters").or(shown.get("parametersJsonSchema")) {
        Some(parameters) => schemas(input, parameters, "/inputSchema", &mut lost, &mut added),
        None => lost.extend(in_declaration(input, description)),
    }
    (lost, added)
}

fn schemas(own: &Value, shown: &Value, at: &str, lost: &mut Vec<String>, added: &mut Vec<String>) {
    let under = |key: &str| format!("{at}{}", json::pointer_step(key));
    match (own, shown) {
        (Value::Object(members), Value::Object(others)) => {
            // These are other spellings of the same.
            let is_enum = members.get("const").is_some_and(|it| shown["enum"] == json!([it]));
            let is_nullable = shown["nullable"] == true && own["type"].is_array();
            let is_respelled = |key: &str| {
                (is_enum && ["const", "enum"].contains(&key))
                    || (is_nullable && ["type", "nullable"].contains(&key))
            };
            for (key, member) in members.iter().filter(|(key, _)| !is_respelled(key)) {
                match others.get(key) {
                    Some(other) => schemas(member, other, &under(key), lost, added),
                    None => lost.push(under(key)),
                }
            }
            let is_new = |key: &&String| !members.contains_key(*key) && !is_respelled(key);
            added.extend(others.keys().filter(is_new).map(|key| under(key)));
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            for (place, (item, other)) in items.iter().zip(others).enumerate() {
                schemas(item, other, &under(&place.to_string()), lost, added);
            }
        }
        _ if own == shown || (own.is_number() && own.as_f64() == shown.as_f64()) => {}
        _ => lost.push(at.into()),
    }
}

/// What a description that ends in a TypeScript declaration lacks of a schema. The types and the
/// structure are taken to be there wherever the names of the arguments are.
fn in_declaration(input: &Value, description: &str) -> Vec<String> {
    const STRUCTURE: &str = "type properties items required additionalProperties anyOf oneOf allOf $ref $defs definitions";
    let declaration = description.rsplit_once("declare const").map_or("", |(_, it)| it);
    let declaration =
        declaration.rsplit_once("): Promise<").map_or(declaration, |(arguments, _)| arguments);
    let declares = |name: &str| {
        let spellings = [format!(" {name}"), json::quote(name)];
        spellings
            .iter()
            .any(|it| [":", "?:"].iter().any(|end| declaration.contains(&format!("{it}{end}"))))
    };
    let (mut lost, mut missing) = (Vec::new(), None::<Vec<String>>);
    schema::walk(input, &mut |path, node| {
        if missing.as_ref().is_some_and(|it| path.starts_with(it)) {
            return;
        }
        let at = format!(
            "/inputSchema{}",
            String::from_iter(path.iter().map(|it| json::pointer_step(it)))
        );
        // What is under a keyword that is lost as a whole is not named again.
        if lost
            .iter()
            .rev()
            .take(50)
            .any(|it| at.strip_prefix(it).is_some_and(|it| it.is_empty() || it.starts_with('/')))
        {
            return;
        }
        if matches!(path, [.., keyword, name] if keyword == "properties" && (node.is_boolean() || !declares(name)))
        {
            missing = Some(path.into());
            return lost.push(at);
        }
        for (keyword, value) in json::entries(node) {
            let is_there = match &**keyword {
                "description" => value
                    .as_str()
                    .unwrap_or_default()
                    .lines()
                    .all(|it| declaration.contains(it.trim())),
                "const" => declaration.contains(&value.to_string()),
                "enum" => json::items(value).iter().all(|it| declaration.contains(&it.to_string())),
                _ => STRUCTURE.split(' ').any(|it| it == keyword),
            };
            lost.extend((!is_there).then(|| format!("{at}{}", json::pointer_step(keyword))));
        }
    });
    lost
}

/// The pointers to the parts of `result` that the model did not get whole, and how many characters
/// are missing from its texts.
pub(super) fn result(result: &Value, shown: &ShownResult) -> (Vec<String>, u64) {
    // A host may show a text as it is, or inside JSON.
    let has = |text: &str| {
        let quoted = || json::quote(text);
        shown.text.contains(text) || shown.text.contains(&quoted()[1..quoted().len() - 1])
    };
    let structured = result.get("structuredContent").filter(|it| !it.is_null());
    let has_structure = structured.is_some_and(|it| {
        let mut sorted = it.clone();
        sorted.sort_all_objects();
        has(&exact::to_string(it)) || has(&exact::to_string(&sorted))
    });
    let (mut lost, mut cut, mut is_repeated) = (Vec::new(), 0, false);
    for (place, (pointer, block)) in content::located_blocks(result).enumerate() {
        if let Some(text) = block["text"].as_str() {
            let parsed = serde_json::from_str(text).ok();
            let repeats =
                structured.is_some_and(|it| content::repeats(text, parsed.as_ref(), it, place));
            let missing =
                if repeats && has_structure { 0 } else { missing_chars(text.trim(), has) };
            is_repeated |= repeats && missing == 0;
            lost.extend((missing > 0).then_some(pointer));
            cut += missing as u64;
        } else if let Some(data) = content::binary(block) {
            lost.extend((shown.media == 0 && !has(data)).then_some(pointer));
        } else {
            lost.extend(block["uri"].as_str().filter(|uri| !has(uri)).map(|_| pointer));
        }
    }
    lost.extend(
        structured.filter(|_| !has_structure && !is_repeated).map(|_| "/structuredContent".into()),
    );
    (lost, cut)
}

/// Hosts keep the start of a long text, or both its ends.
fn missing_chars(text: &str, has: impl Fn(&str) -> bool) -> usize {
    /// A shorter piece may be there by chance.
    const LEAST_BYTES: usize = 32;
    if has(text) {
        return 0;
    }
    let longest = |is_there: &dyn Fn(usize) -> bool| {
        let (mut low, mut high) = (0, text.len());
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if is_there(middle) { &mut low } else { &mut high }) = middle;
        }
        if low < LEAST_BYTES { 0 } else { low }
    };
    let head =
        text.floor_char_boundary(longest(&|bytes| has(&text[..text.floor_char_boundary(bytes)])));
    let start_of = |bytes: usize| text.ceil_char_boundary(text.len() - bytes);
    let tail = start_of(longest(&|bytes| has(&text[start_of(bytes)..])));
    text.get(head..tail).map_or(1, |it| it.chars().count().max(1))
}
