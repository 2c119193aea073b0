//! The result of one call, read or prompt.

use serde_json::{Value, json};

use super::lines::{DIM, Lines};
use crate::limits::Held;
use crate::measure::weights;
use crate::protocol::json_text::{Keys, indented};
use crate::protocol::{content, json};
use crate::record::Exchange;
use crate::{secrets, text};

/// The result as a person reads it, followed by its time and its weight.
pub(crate) fn as_text(exchange: &Exchange) -> String {
    let mut lines = Lines::default();
    let mut facts = Vec::from_iter(exchange.elapsed().map(|it| text::millis(text::to_ms(it))));
    match exchange.result() {
        Some(result) => {
            add_result(&mut lines, result);
            let tokens = weights::size_of_result(result, true).tokens;
            facts.extend(tokens.map(|tokens| text::count(tokens as usize, "token")));
            facts.extend(exchange.is_tool_error().then(|| "marked isError".into()));
        }
        None => {
            lines.push(&format!("{}: {}", exchange.outcome(), exchange.words()));
            let data = exchange.error().and_then(|error| error.get("data"));
            data.iter().for_each(|data| lines.push(&format!("{data:#}")));
        }
    }
    lines.gap();
    lines.styled(DIM, &facts.join(", "));
    lines.0
}

fn add_result(lines: &mut Lines, result: &Value) {
    let structured = result.get("structuredContent");
    let (messages, contents) = (json::items(&result["messages"]), json::items(&result["contents"]));
    for block in json::items(&result["content"]) {
        let parsed = |text| json::parse(text, &mut Held::default()).ok().flatten();
        let repeats = |text| structured.is_some() && parsed(text).as_ref() == structured;
        if !block["text"].as_str().is_some_and(repeats) {
            add_block(lines, block);
        }
    }
    for resource in contents {
        add_resource(lines, resource, contents.len() > 1);
    }
    for message in messages {
        lines.gap();
        lines.styled(DIM, &format!("[{}]", message["role"].as_str().unwrap_or("no role")));
        add_block(lines, &message["content"]);
    }
    match structured {
        Some(structured) => {
            lines.gap();
            lines.styled(DIM, "[structured content]");
            lines.push(&format!("{structured:#}"));
        }
        // There is no content, or it is in a shape that no revision has.
        None if lines.0.is_empty() => lines.push(&format!("{result:#}")),
        None => {}
    }
}

fn add_block(lines: &mut Lines, block: &Value) {
    match (block["type"].as_str().unwrap_or_default(), block["text"].as_str()) {
        ("text", Some(text)) => lines.push(text),
        ("resource", _) => add_resource(lines, &block["resource"], true),
        ("resource_link", _) => lines.styled(DIM, &label("link", block)),
        (kind @ ("image" | "audio"), _) => lines.styled(DIM, &label(kind, block)),
        _ => lines.push(&format!("{block:#}")),
    }
}

fn add_resource(lines: &mut Lines, resource: &Value, is_labelled: bool) {
    let text = resource["text"].as_str();
    if is_labelled || text.is_none() {
        lines.styled(DIM, &label("resource", resource));
    }
    text.iter().for_each(|text| lines.push(text));
}

/// "[image: image/png, 1,024 bytes]".
fn label(kind: &str, block: &Value) -> String {
    let named = ["uri", "mimeType"].into_iter().filter_map(|key| block[key].as_str());
    let named = named.map(|it| text::printable(&secrets::excerpt(it, 0, 300)).into_owned());
    let bytes = content::binary(block).map(content::decoded_bytes);
    let parts: Vec<_> = named.chain(bytes.map(|it| text::count(it as usize, "byte"))).collect();
    format!("[{kind}: {}]", parts.join(", "))
}

/// The result object, or `{"error": …}`.
pub(crate) fn as_json(exchange: &Exchange) -> String {
    let members = json::members(exchange.reply.as_ref().map_or("", |reply| &reply.text));
    let written = match members.get("result") {
        Some(result) => result.get().to_owned(),
        None => json!({"error": exchange.error()}).to_string(),
    };
    faithful_json(&secrets::redact_json(&written))
}

/// Indents the JSON, and keeps the spelling of each number.
pub(super) fn faithful_json(text: &str) -> String {
    super::json::inert(&indented(&json::compact(text), Keys::AsTheyAre))
}
