//! Numbers that a `Value` would round, such as integers above 64 bits.
//!
//! A test must see such a number change, and must send a captured one back unchanged. So in the
//! values that tests work on, it is a string that starts with [`MARK`], until it is written again.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use super::json;
use crate::pattern;

/// A character for private use.
const MARK: char = '\u{10FFFD}';
/// No double needs more digits than this, so a number with more was not one.
const DIGITS_OF_A_DOUBLE: usize = 17;

/// Valid JSON, with each number that would be rounded turned into a marked string.
pub(crate) fn marked(text: &str) -> Cow<'_, str> {
    if !pattern!(r"[0-9.]{18}|[0-9][eE]\+?[0-9]{3}").is_match(text) {
        return text.into();
    }
    let quoted = |number: &str| would_be_rounded(number).then(|| json::quote(&mark(number)));
    Some(json::map_numbers(text, quoted)).filter(|it| it != text).map_or(text.into(), Cow::Owned)
}

/// The string that stands for `number`.
pub(crate) fn mark(number: &str) -> String {
    format!("{MARK}{number}")
}

fn would_be_rounded(number: &str) -> bool {
    if is_integer(number) {
        return number.parse::<i64>().is_err() && number.parse::<u64>().is_err();
    }
    let digits = number.split(['e', 'E']).next().unwrap_or_default().replace(['-', '.'], "");
    digits.trim_matches('0').len() > DIGITS_OF_A_DOUBLE
        || number.parse().is_ok_and(f64::is_infinite)
}

fn is_integer(number: &str) -> bool {
    !number.contains(['.', 'e', 'E'])
}

/// The number that `value` stands for, if it is a marked string.
fn digits(value: &Value) -> Option<&str> {
    let is_number = |it: &&str| {
        pattern!(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$").is_match(it)
    };
    value.as_str()?.strip_prefix(MARK).filter(is_number)
}

/// `value` as the rest of mcpbench reads it, with the nearest double for each marked number.
pub(crate) fn rounded(value: &Value) -> Cow<'_, Value> {
    let mut has_marks = false;
    json::each_string(value, &mut |text| has_marks |= text.starts_with(MARK));
    if has_marks { Cow::Owned(json::reparse(&to_string(value))) } else { Cow::Borrowed(value) }
}

/// Serialises a value with each marked number as the number that it is.
pub(crate) struct Unmarked<'a>(pub &'a Value);

impl Serialize for Unmarked<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.0, digits(self.0).and_then(|it| serde_json::from_str::<&RawValue>(it).ok())) {
            (_, Some(number)) => number.serialize(out),
            (Value::Array(items), _) => out.collect_seq(items.iter().map(Unmarked)),
            (Value::Object(members), _) => {
                out.collect_map(members.iter().map(|(key, value)| (key, Unmarked(value))))
            }
            (scalar, _) => scalar.serialize(out),
        }
    }
}

pub(crate) fn to_string(value: &Value) -> String {
    serde_json::to_string(&Unmarked(value)).expect("a value has only text keys")
}

/// A string without its quotes, or any other value as JSON.
pub(crate) fn to_text(value: &Value) -> String {
    digits(value).or(value.as_str()).map_or_else(|| to_string(value), Into::into)
}

/// Compares as JSON does: 1 and 1.0 are one number, and the order of keys does not matter.
pub(crate) fn is_equal(a: &Value, b: &Value) -> bool {
    is_alike(a, b, &|_, _| false)
}

/// Like [`is_equal`], for a value from TOML. TOML promises only signed 64-bit integers, so a
/// larger one may be written as a string.
pub(crate) fn is_expected(actual: &Value, expected: &Value) -> bool {
    is_alike(actual, expected, &|actual, expected| {
        let beyond_toml = actual.as_number().filter(|it| it.is_u64() && !it.is_i64());
        let number = beyond_toml.map(Number::to_string).or(digits(actual).map(Into::into));
        number.is_some_and(|number| digits(expected).or(expected.as_str()) == Some(&number))
    })
}

fn is_alike(a: &Value, b: &Value, also: &dyn Fn(&Value, &Value) -> bool) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_alike(a, b, also))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_alike(a, b, also)))
        }
        _ => a == b || is_its_double(a, b) || is_its_double(b, a) || also(a, b),
    }
}

/// Whether `double` is a way to write `number`. Many large integers share their nearest double,
/// so an integer must have the same digits.
fn is_its_double(number: &Value, double: &Value) -> bool {
    let Some(double) = double.as_f64().filter(|_| double.is_f64()) else { return false };
    let integer = number.as_number().filter(|it| !it.is_f64()).map(Number::to_string);
    match integer.as_deref().or(digits(number)) {
        Some("0") => double == 0.0,
        Some(it) if is_integer(it) => {
            double.fract() == 0.0 && (it == double.to_string() || it == format!("{double:.0}"))
        }
        Some(decimal) => decimal.parse() == Ok(double),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Value {
        json::reparse(&marked(text))
    }

    #[test]
    fn a_long_number_is_written_as_it_was_read() {
        let text = r#"{"a":[100000000000000000001,-9223372036854775809,1e999,12345678901234567890.12],"100000000000000000001":"100000000000000000001","b":0.5}"#;
        assert_eq!(to_string(&read(text)), text);
        assert_eq!(*rounded(&read(text)), json::reparse(text));
        let forged = json!({format!("{MARK}1"): format!("{MARK}1,\"b\":2")});
        assert_eq!(to_string(&forged), forged.to_string());
    }

    #[test]
    fn numbers_that_share_a_double_are_told_apart() {
        for (a, b, is_same) in [
            ("100000000000000000001", "100000000000000000999", false),
            ("100000000000000000001", "1e20", false),
            ("100000000000000000001", "\"100000000000000000001\"", false),
            ("9007199254740993", "9007199254740992.0", false),
            ("12345678901234567890.12", "12345678901234567890.13", false),
            ("1000000000000000000000000000000", "1e30", true),
            ("18446744073709551616", "1.8446744073709552e19", true),
            ("0.10000000000000000555", "0.1", true),
            ("1", "1.0", true),
            ("1", "1.04", false),
            ("0", "-0.0", true),
        ] {
            assert_eq!(
                [is_equal(&read(a), &read(b)), is_equal(&read(b), &read(a))],
                [is_same; 2],
                "{a} {b}"
            );
        }
    }

    #[test]
    fn only_a_number_that_toml_cannot_hold_may_be_expected_as_a_string() {
        let holds = |number: &str| is_expected(&read(number), &json!(number));
        assert!(holds("100000000000000000001") && holds("18446744073709551615") && !holds("7"));
    }
}
