//! The content that the result of a tool call, a resource read or a prompt carries.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::{exact, json};
use crate::limits::{Held, Limit};

/// Content blocks and resource contents, with embedded resources unwrapped.
pub(crate) fn blocks(result: &Value) -> impl Iterator<Item = &Value> {
    located_blocks(result).map(|(_, block)| block)
}

/// The [`blocks`], each with its JSON pointer.
pub(crate) fn located_blocks(result: &Value) -> impl Iterator<Item = (String, &Value)> {
    let lists = ["content", "contents", "messages"].into_iter();
    let items = lists
        .flat_map(|key| json::items(&result[key]).iter().zip(0_usize..).map(move |it| (key, it)));
    items.map(|(key, (item, place))| {
        let (block, step) =
            if key == "messages" { (&item["content"], "/content") } else { (item, "") };
        match block["type"] == "resource" {
            true => (format!("/{key}/{place}{step}/resource"), &block["resource"]),
            false => (format!("/{key}/{place}{step}"), block),
        }
    })
}

/// The JSON that a block's text is, if any, with its numbers kept [`exact`].
pub(crate) fn json_in(text: &str, held: &mut Held) -> Result<Option<Value>, Limit> {
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    if is_json { json::parse(&exact::marked(text), held) } else { Ok(None) }
}

/// Whether `text` says the same as `structured`, or as its item at `place`. The Python SDK wraps
/// what is no object in `result`, and gives a list a block for each item.
pub(crate) fn repeats(
    text: &str,
    parsed: Option<&Value>,
    structured: &Value,
    place: usize,
) -> bool {
    let wrapped = &structured["result"];
    let is_same = |it: &Value| {
        *it == text || (!it.is_null() && parsed.is_some_and(|parsed| exact::is_equal(it, parsed)))
    };
    [structured, wrapped, &wrapped[place]].into_iter().any(is_same)
}

pub(crate) fn texts(result: &Value) -> impl Iterator<Item = &str> {
    blocks(result).filter_map(|block| block["text"].as_str())
}

/// What a model reads: the text blocks, or the structured content where there are none.
pub(crate) fn readable(result: &Value) -> Vec<Cow<'_, str>> {
    let texts: Vec<_> = texts(result).map(Cow::Borrowed).collect();
    match result.get("structuredContent") {
        Some(structured) if texts.is_empty() => vec![exact::to_string(structured).into()],
        _ => texts,
    }
}

pub(crate) fn decoded_bytes(base64: &str) -> u64 {
    base64.trim_end_matches('=').len() as u64 * 3 / 4
}

/// The base64 text of an image, a sound or a binary resource.
pub(crate) fn binary(block: &Value) -> Option<&str> {
    let is_media = block["type"] == "image" || block["type"] == "audio";
    block[if is_media { "data" } else { "blob" }].as_str()
}
