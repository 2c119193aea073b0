//! Arguments that are one step smaller than others, boldest step first.

use serde_json::Value;

use super::values::{WORD, number};

const MOST: usize = 200;

/// Each is strictly smaller, so that shrinking ends.
pub(crate) fn than(value: &Value) -> Vec<Value> {
    let mut all = match value {
        Value::Object(members) => {
            let without = members.keys().take(MOST).map(|name| {
                let mut rest = members.clone();
                rest.shift_remove(name);
                rest.into()
            });
            let inner = members.iter().flat_map(|(name, member)| within(value, name, member));
            without.chain(inner).take(MOST).collect()
        }
        Value::Array(items) => {
            let parts = lengths(items.len()).map(|length| items[..length].into());
            let rest = (items.len() > 1).then(|| items[items.len() / 2..].into());
            let inner =
                items.iter().enumerate().flat_map(|(place, item)| within(value, place, item));
            parts.chain(rest).chain(inner).take(MOST).collect()
        }
        // A date or an id would lose its form.
        Value::String(text) if text.contains(|it: char| it.is_ascii_punctuation()) => Vec::new(),
        Value::String(text) if text.len() > WORD.len() => {
            let letters = Vec::from_iter(text.chars());
            let starts = lengths(letters.len()).filter(|length| *length > 0);
            let starts = starts.map(|length| String::from_iter(&letters[..length]).into());
            [WORD.into()].into_iter().chain(starts).collect()
        }
        Value::Number(written) => toward_one(written.as_f64().unwrap_or(1.0)),
        _ => Vec::new(),
    };
    all.dedup();
    all
}

/// Copies of `whole` in which `part` is smaller.
fn within<'a>(
    whole: &'a Value,
    place: impl serde_json::value::Index + Copy + 'a,
    part: &Value,
) -> impl Iterator<Item = Value> + 'a {
    than(part).into_iter().map(move |smaller| {
        let mut whole = whole.clone();
        whole[place] = smaller;
        whole
    })
}

/// 0, a half, three quarters and so on, up to one less.
fn lengths(length: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(length), |cut| Some(cut / 2))
        .take_while(|cut| *cut > 0)
        .map(move |cut| length - cut)
}

/// A number shrinks toward 1, since 0 is an edge of its own.
fn toward_one(value: f64) -> Vec<Value> {
    let whole = (value.fract() != 0.0 && value.abs() > 1.0).then(|| value.trunc());
    let sizes = lengths((value.abs() as usize).saturating_sub(1));
    sizes.map(|size| (size as f64 + 1.0).copysign(value)).chain(whole).map(number).collect()
}
