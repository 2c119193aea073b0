//! JSON in which nothing can drive a terminal or a CI log.

use serde_json::value::RawValue;

use crate::pattern;
use crate::protocol::json;

/// The fields of a target that hold timings, and so differ in every run.
const TIMED: [&str; 7] = ["hangs", "calls", "tests", "cold_start", "latency", "footprint", "load"];

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    inert(&serde_json::to_string_pretty(value).expect("reports have only text keys"))
}

/// Laid out for the diff of a committed baseline. Each tool and each rule is one line, and what is
/// timed stands together at the end of its target, one line for each field.
pub(super) fn in_lines(report: &impl serde::Serialize) -> String {
    let whole = serde_json::value::to_raw_value(report).expect("reports have only text keys");
    let mut text = String::new();
    write(&whole, "", 0, &mut text);
    inert(&text)
}

/// `key` is the name of the value, or of the list that holds it.
fn write(value: &RawValue, key: &str, depth: usize, text: &mut String) {
    let is_target = key == "targets";
    let is_timed = |name: &str| is_target && TIMED.contains(&name);
    let (parts, brackets): (Vec<(Option<String>, &RawValue)>, _) = match value.get().as_bytes() {
        [b'{', b'"', ..] => {
            let mut members = json::members(value.get());
            members.sort_by_key(|name, _| is_timed(name));
            (members.into_iter().map(|(name, part)| (Some(name), part)).collect(), ['{', '}'])
        }
        [b'[', b'{', ..] => {
            (json::elements(value.get()).into_iter().map(|part| (None, part)).collect(), ['[', ']'])
        }
        _ => return text.push_str(value.get()),
    };
    text.push(brackets[0]);
    for (place, (name, part)) in parts.iter().enumerate() {
        *text += if place == 0 { "\n" } else { ",\n" };
        *text += &"  ".repeat(depth + 1);
        text.extend(name.as_ref().map(|name| json::quote(name) + ": "));
        match name {
            Some(name) if !is_timed(name) => write(part, name, depth + 1, text),
            None if is_target => write(part, key, depth + 1, text),
            _ => *text += part.get(),
        }
    }
    *text += &format!("\n{}{}", "  ".repeat(depth), brackets[1]);
}

pub(super) fn inert(json: &str) -> String {
    let escape = |found: &regex::Captures<'_>| {
        found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>()
    };
    let unsafe_text = pattern!(r"[\x7f-\x9f\x{2028}-\x{202e}\x{2066}-\x{2069}]|##(?:vso)?\[");
    unsafe_text.replace_all(json, escape).into_owned() + "\n"
}
