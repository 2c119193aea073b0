//! Which arguments choose a part of a list, and where a result holds that list.

use serde_json::Value;

use super::Confidence::{self, *};
use crate::limits::Held;
use crate::protocol::{content, json};
use crate::{pattern, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Paging {
    Limit,
    Page,
    Offset,
    Cursor,
}

/// What an argument of this name does. Names such as `count` and `size` mean too many things.
pub(crate) fn argument(name: &str) -> Option<(Paging, Confidence)> {
    let paging = match &*text::words(name).join(" ") {
        "limit" | "max results" | "max items" | "page size" | "per page" | "top k" => Paging::Limit,
        "page" | "page number" => Paging::Page,
        "offset" | "skip" => Paging::Offset,
        "cursor" | "page token" | "start cursor" => Paging::Cursor,
        _ => return None,
    };
    Some((paging, High))
}

/// The JSON that a tool's result is, as structured content or as its only text.
pub(crate) fn data(result: &Value) -> Option<Value> {
    let parsed = match Vec::from_iter(content::texts(result))[..] {
        [text] => content::json_in(text, &mut Held::default()).ok().flatten(),
        _ => None,
    };
    parsed.or_else(|| result.get("structuredContent").cloned())
}

/// The list of records, if `data` has one list and no other that the arguments could be about.
pub(crate) fn records(data: &Value) -> Option<&[Value]> {
    fn collect<'a>(value: &'a Value, lists: &mut Vec<&'a [Value]>) {
        match value {
            Value::Array(items) => lists.push(items),
            _ => json::entries(value).for_each(|(_, it)| collect(it, lists)),
        }
    }
    let mut lists = Vec::new();
    collect(data, &mut lists);
    // A limit may be meant for the lists within the items, such as the rows of each table.
    let is_flat = |items: &[Value]| {
        !items
            .iter()
            .all(|it| json::entries(it).any(|(_, it)| json::items(it).iter().any(Value::is_object)))
    };
    lists.pop().filter(|it| lists.is_empty() && is_flat(it))
}

/// What `data` gives for asking for its next page.
pub(crate) fn next_cursor(data: &Value) -> Option<&Value> {
    let is_next =
        |name| pattern!("^next (?:cursor|page token)$").is_match(&text::words(name).join(" "));
    let found = json::entries(data).find(|(name, _)| is_next(name));
    found.map(|(_, it)| it).filter(|it| it.as_str().is_some_and(|it| !it.is_empty()))
}
