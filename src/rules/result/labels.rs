//! Content against what it says that it is: its media type, or the JSON that it starts as.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::guess::{Confidence, serialization};
use crate::model::Level;
use crate::protocol::content;
use crate::record::Role;
use crate::rules::Needs::Passive;
use crate::rules::{CALLS, Judge, Rule};
use crate::{pattern, secrets};

/// Model APIs accept these types, and check that the bytes match the type.
const CHECKED: [&str; 5] =
    ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

pub(super) static RULES: &[Rule] = &[
    Rule {
        id: "result/mime-type",
        needs: Passive(CALLS),
        spec: "server/prompts#image-content",
        summary: "a mimeType is not a MIME type, or not that of its content",
        why: "Model APIs refuse content of a type that they do not know, and an image whose bytes are of another type. It stays in the conversation, so every later turn fails too.",
        fix: "Name the type of the bytes that are sent, in full, such as `image/png`.",
        idle: "no result held content with a MIME type",
        check: mime_type,
        ..Rule::WARNING
    },
    Rule {
        id: "result/serialization",
        needs: Passive(CALLS),
        spec: "server/tools#text-content",
        summary: "a tool's text is a value that was not turned into text, or JSON that is not valid",
        why: "`[object Object]` and `<coroutine object …>` tell the model nothing. Text that only looks like JSON, with `NaN`, Python's quotes or no end, is a note: a model reads it, and a program cannot.",
        fix: "Await the value, and write it with `JSON.stringify` or `json.dumps(..., allow_nan=False)`. Shorten the data, not its JSON.",
        idle: "no tool gave text",
        check: text_of_values,
        ..Rule::WARNING
    },
];

fn mime_type(j: &mut Judge) {
    for (exchange, result) in j.results() {
        for block in content::blocks(result) {
            let Some(label) = block["mimeType"].as_str() else { continue };
            let (name, shown) = (exchange.subject(), secrets::brief(label));
            let is_media = block["type"] == "image" || block["type"] == "audio";
            let is_sound =
                pattern!(r"^[A-Za-z0-9.+-]+/[A-Za-z0-9!#$&^_.+-]+ *(?:;|$)").is_match(label);
            j.expect(is_sound || !is_media, exchange, "type", || {
                format!("`{name}` returned the MIME type `{shown}`")
            });
            let label = label.split(';').next().unwrap_or_default().trim().to_lowercase();
            if let Some(truth) = other_type(&label, block).filter(|_| is_sound) {
                j.fail("content", format!("What `{name}` labels `{shown}` is {truth}"))
                    .showing_part(exchange, block, "/mimeType")
                    .on(exchange);
            }
        }
    }
}

/// What the content is, if it is not what `label` says.
fn other_type(label: &str, block: &Value) -> Option<String> {
    if let Some(text) = block["text"].as_str() {
        let is_wrong =
            label == "application/json" && serde_json::from_str::<IgnoredAny>(text).is_err();
        return is_wrong.then(|| "not JSON".into());
    }
    let data = content::binary(block).filter(|it| super::content::is_base64(it))?;
    let mut head = Vec::from_iter(data.bytes().filter(|it| !it.is_ascii_whitespace()).take(512));
    head.truncate(head.len() / 4 * 4);
    let head = BASE64_STANDARD.decode(head).ok()?;
    // An animated PNG is a PNG.
    let actual = infer::get(&head).map(|it| it.mime_type()).filter(|_| label != "image/apng");
    let is_media = label.starts_with("image/") || label.starts_with("audio/");
    match actual {
        Some(actual) if actual == label => None,
        Some(actual) if CHECKED.contains(&label) || (is_media && CHECKED.contains(&actual)) => {
            Some(format!("`{actual}`"))
        }
        _ => CHECKED.contains(&label).then(|| "not of that type".into()),
    }
}

fn text_of_values(j: &mut Judge) {
    for (exchange, result) in j.results().filter(|(x, _)| x.role() == Role::ToolCall) {
        let blocks = content::blocks(result).filter(|it| it["type"] == "text");
        for (block, text) in blocks.filter_map(|it| Some((it, it["text"].as_str()?))) {
            j.pass();
            let name = exchange.subject();
            let draft = if let Some(guess) = serialization::raw_value(text) {
                let (words, is_sure) = (guess.words, guess.confidence == Confidence::High);
                let (key, level) =
                    if is_sure { ("value", Level::Warning) } else { ("within", Level::Note) };
                j.fail(key, format!("`{name}` returned `{words}` in place of a value"))
                    .at_most(level)
            } else if let Some(guess) = serialization::broken_json(text) {
                j.fail("json", format!("The text of `{name}` looks like JSON, but {}", guess.words))
                    .at_most(Level::Note)
            } else {
                continue;
            };
            draft.showing_part(exchange, block, "/text").on(exchange);
        }
    }
}
