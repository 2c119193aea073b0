//! Takes the secrets out of every string of a report, and leaves the words of its format alone.

use std::borrow::Cow;
use std::ops::ControlFlow;

use serde_json::value::RawValue;
use traversable::function::visitor_enter_mut;
use traversable::{TraversableMut, VisitorMut};

use super::{HostView, TargetReport};
use crate::protocol::json;
use crate::secrets;

impl TargetReport {
    pub fn redacted(self) -> Self {
        redacted(self)
    }
}

impl HostView {
    pub(crate) fn redacted(self) -> Self {
        redacted(self)
    }
}

/// A last pass over every string, so that no field depends on its author having remembered.
fn redacted<T: TraversableMut>(mut report: T) -> T {
    let _ = report.traverse_mut(&mut visitor_enter_mut(|text: &mut String| {
        if let Cow::Owned(redacted) = secrets::redact_identifier(text) {
            *text = redacted;
        }
        ControlFlow::<()>::Continue(())
    }));
    report
}

pub(super) fn in_optional_json<V: VisitorMut>(
    raw: &mut Option<Box<RawValue>>,
    visitor: &mut V,
) -> ControlFlow<V::Break> {
    raw.iter_mut().try_for_each(|raw| in_json(raw, visitor))
}

/// Visits a set, or a map with its keys. A key cannot change in place, so the whole is built anew.
pub(super) fn with_keys<C, V>(collection: &mut C, visitor: &mut V) -> ControlFlow<V::Break>
where
    C: Default + IntoIterator<Item: TraversableMut> + FromIterator<C::Item>,
    V: VisitorMut,
{
    let mut items = Vec::from_iter(std::mem::take(collection));
    items.iter_mut().try_for_each(|item| item.traverse_mut(visitor))?;
    *collection = items.into_iter().collect();
    ControlFlow::Continue(())
}

/// Redacts the strings of a server's own JSON. Its numbers keep their spelling.
pub(super) fn in_json<V: VisitorMut>(raw: &mut Box<RawValue>, _: &mut V) -> ControlFlow<V::Break> {
    let redacted = json::map_strings(raw.get(), secrets::redact_identifier);
    *raw = RawValue::from_string(redacted).expect("JSON stays valid when only its strings change");
    ControlFlow::Continue(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn redacted(report: Value) -> Value {
        json!(serde_json::from_str::<TargetReport>(&report.to_string()).unwrap().redacted())
    }

    #[test]
    fn a_secret_goes_from_values_keys_and_definitions() {
        let secret = "unit-report-8d1f4c";
        secrets::add("a test's secret", secret);
        let saved = include_str!("../../fixtures/compat/report-format-1.json");
        let mut report = serde_json::from_str::<Value>(saved).unwrap()["targets"][0].take();
        report["name"] = secret.into();
        report["warnings"] = json!([secret]);
        report["not_measured"] = json!({secret: secret});
        report["catalogue"]["hidden"] = json!([secret]);
        report["catalogue"]["tools"][0]["definition"] = json!({secret: [secret]});
        let written = redacted(report).to_string();
        assert_eq!(
            (written.matches(secret).count(), written.matches("[redacted]").count()),
            (0, 7)
        );
    }

    #[test]
    fn a_secret_that_is_a_word_of_the_format_costs_no_field() {
        secrets::add("a test's secret", "revisions_incomplete");
        let name = "revisions_incomplete";
        let report = redacted(json!({"name": name, "status": "measured", name: true}));
        assert_eq!((&report["name"], &report[name]), (&json!("[redacted]"), &json!(true)));
    }
}
