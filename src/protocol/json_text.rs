//! Indents and compares compact JSON without making a tree of it, which takes many times its size.

use super::{exact, json};
use crate::limits::NESTING;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    AsTheyAre,
    Sorted,
}

/// A snapshot puts the JSON of a text inside its result, and each may be nested to the limit.
pub(crate) fn is_too_deep(text: &str) -> bool {
    let (brackets, mut depth) = (json::map_strings(text, |_| String::new().into()), 0_usize);
    brackets.bytes().any(|byte| {
        depth += usize::from(matches!(byte, b'[' | b'{'));
        depth = depth.saturating_sub(usize::from(matches!(byte, b']' | b'}')));
        depth > 2 * NESTING
    })
}

/// Lays `text` out as `serde_json` indents a tree.
pub(crate) fn indented(text: &str, keys: Keys) -> String {
    let mut written = String::new();
    indent(text, keys, 0, &mut written);
    written
}

fn indent(text: &str, keys: Keys, depth: usize, written: &mut String) {
    let parts: Vec<_> = match text.as_bytes() {
        [b'{', ..] => {
            let mut members = json::members(text);
            if keys == Keys::Sorted {
                members.sort_keys();
            }
            members.into_iter().map(|(key, value)| (Some(key), value)).collect()
        }
        [b'[', ..] => json::elements(text).into_iter().map(|item| (None, item)).collect(),
        _ => Vec::new(),
    };
    if parts.is_empty() {
        return written.push_str(text);
    }
    for (place, (key, value)) in parts.into_iter().enumerate() {
        written.extend([if place == 0 { &text[..1] } else { "," }, "\n"]);
        written.extend(std::iter::repeat_n("  ", depth + 1));
        written.extend(key.map(|key| json::quote(&key) + ": "));
        indent(value.get(), keys, depth + 1, written);
    }
    written.push('\n');
    written.extend(std::iter::repeat_n("  ", depth).chain([&text[text.len() - 1..]]));
}

/// Compares two texts as [`exact::is_equal`] compares trees.
pub(crate) fn is_equal(a: &str, b: &str) -> bool {
    match (a.as_bytes(), b.as_bytes()) {
        _ if a == b => true,
        ([b'[', ..], [b'[', ..]) => {
            let (a, b) = (json::elements(a), json::elements(b));
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a.get(), b.get()))
        }
        ([b'{', ..], [b'{', ..]) => {
            let (a, b) = (json::members(a), json::members(b));
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_equal(a.get(), b.get())))
        }
        ([b'[' | b'{', ..], _) | (_, [b'[' | b'{', ..]) => false,
        _ => exact::is_equal(&json::reparse(&exact::marked(a)), &json::reparse(&exact::marked(b))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_indented_and_compared_as_its_tree_is() {
        let text = r#"{"b":[1,{"c":"[{"},[],{}],"a":null}"#;
        assert_eq!(indented(text, Keys::AsTheyAre), format!("{:#}", json::reparse(text)));
        assert!(indented(text, Keys::Sorted).starts_with("{\n  \"a\""));
        assert!(is_equal(text, r#"{"a":null,"b":[1.0,{"c":"\u005b{"},[],{}]}"#));
        assert!(!is_equal(text, r#"{"a":null,"b":[1,{"c":"[{"},{},[]]}"#));
        assert!(!is_too_deep(&json::quote(&"[".repeat(300))));
        assert!(is_too_deep(&("[".repeat(300) + &"]".repeat(300))));
    }
}
