//! What a snapshot keeps of a result.

use std::collections::HashSet;

use serde_json::Value;

use crate::caller::query::Query;
use crate::limits::Held;
use crate::protocol::{content, exact, json};
use crate::transport::scratch;
use crate::{secrets, text};

const STRUCTURED: &str = "structuredContent";
const REPEATED: &str = "[as structuredContent]";

/// The result as compact JSON, without secrets, and without what depends on the revision or the launch.
pub(super) fn lasting_part(outcome: &Value, ignore: &[Query]) -> String {
    let rest = rest_of(outcome);
    let in_structured = ignore.iter().flat_map(|query| query.locate(outcome));
    let in_structured =
        in_structured.filter(|pointer| pointer.split('/').nth(1) == Some(STRUCTURED));
    let ignored =
        ignore.iter().flat_map(|query| query.locate(&rest)).chain(in_structured).collect();
    let structured = &outcome[STRUCTURED];
    let mut writer = Writer { ignored, structured, pointer: String::new(), text: String::new() };
    writer.write(&rest);
    let masked = json::map_strings(&std::mem::take(&mut writer.text), scratch::mask);
    secrets::redact_stored_json(&masked)
}

/// A simplified copy. Its structured content is null, since that may be too large to copy.
fn rest_of(outcome: &Value) -> Value {
    let Some(members) = outcome.as_object() else { return outcome.clone() };
    let copied = members.iter().filter_map(|(key, value)| {
        let copy = match &**key {
            "resultType" | "ttlMs" | "cacheScope" => return None,
            "isError" if *value == false => return None,
            "_meta" => {
                let own =
                    json::entries(value).filter(|it| !it.0.starts_with("io.modelcontextprotocol/"));
                let own: Value = own.map(|(key, value)| (key.clone(), value.clone())).collect();
                json::entries(&own).next()?;
                own
            }
            STRUCTURED => Value::Null,
            _ => value.clone(),
        };
        Some((key.clone(), copy))
    });
    let mut rest: Value = copied.collect();
    for (place, (pointer, _)) in content::located_blocks(outcome).enumerate() {
        if let Some(block) = rest.pointer_mut(&pointer) {
            let is_embedded = pointer.ends_with("/resource");
            simplify(block, place, if is_embedded { &Value::Null } else { &outcome[STRUCTURED] });
        }
    }
    rest
}

/// Spells out JSON that a text holds, so that `ignore` reaches into it, and shortens binary data.
fn simplify(block: &mut Value, place: usize, structured: &Value) {
    if let Some(text) = block["text"].as_str() {
        // JSON that is past a limit is kept as the text that it is.
        let parsed = content::json_in(text, &mut Held::default()).ok().flatten();
        if content::repeats(text, parsed.as_ref(), structured, place) {
            block["text"] = REPEATED.into();
        } else if let Some(parsed) = parsed.filter(|it| it.is_object() || it.is_array()) {
            block["text"] = parsed;
        }
    }
    for key in ["data", "blob"] {
        if let Some(data) = block[key].as_str() {
            let bytes = text::count(content::decoded_bytes(data) as usize, "byte");
            block[key] = format!("[{bytes}, digest {}]", text::digest(data, 8)).into();
        }
    }
}

struct Writer<'a> {
    /// The JSON pointers of the members and items to leave out.
    ignored: HashSet<String>,
    structured: &'a Value,
    pointer: String,
    text: String,
}

impl Writer<'_> {
    fn write(&mut self, value: &Value) {
        let (open, close) = match value {
            Value::Object(_) => ('{', '}'),
            Value::Array(_) => ('[', ']'),
            scalar => return self.text.push_str(&exact::to_string(scalar)),
        };
        self.text.push(open);
        for (key, inner) in json::entries(value) {
            let is_structured = self.pointer.is_empty() && key == STRUCTURED;
            let inner = if is_structured { self.structured } else { inner };
            self.write_part(key, &(json::quote(key) + ":"), inner);
        }
        for (place, item) in json::items(value).iter().enumerate() {
            self.write_part(&place.to_string(), "", item);
        }
        self.text.truncate(self.text.trim_end_matches(',').len());
        self.text.push(close);
    }

    fn write_part(&mut self, name: &str, label: &str, value: &Value) {
        let length = self.pointer.len();
        self.pointer += &json::pointer_step(name);
        if !self.ignored.contains(&self.pointer) {
            self.text += label;
            self.write(value);
            self.text.push(',');
        }
        self.pointer.truncate(length);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ignored_field_is_gone_from_the_text_too() {
        let row = json!({"id": 1, "a/t": "noon"});
        let text = |value: &Value| json!({"type": "text", "text": format!("{value:#}")});
        let ignore = ["$..['a/t']", "$.structuredContent.tags[0,2]"].map(|it| it.parse().unwrap());
        let result = json!({"resultType": "complete", "isError": false,
            "_meta": {"io.modelcontextprotocol/serverInfo": {}},
            "content": [text(&row), text(&json!({"other": row}))],
            "structuredContent": {"result": [row], "tags": [1, 2, 3]}});
        let kept = json!({
            "content": [{"type": "text", "text": REPEATED}, {"type": "text", "text": {"other": {"id": 1}}}],
            "structuredContent": {"result": [{"id": 1}], "tags": [2]}});
        assert_eq!(lasting_part(&result, &ignore), kept.to_string());
    }

    #[test]
    fn a_result_of_any_shape_can_be_kept() {
        for odd in
            [json!(null), json!(7), json!({"content": [1, null, {"text": 2, "content": "a"}]})]
        {
            assert_eq!(lasting_part(&odd, &[]), odd.to_string());
        }
    }
}
