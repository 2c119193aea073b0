//! What was not measured, not called and not checked, each with its reason.

use indexmap::IndexMap;

use super::label;
use crate::report::document::Document;
use crate::report::{CallOutcome, Outcome, TargetReport};
use crate::text;

pub fn add(document: &mut Document, target: &TargetReport) {
    if !target.is_measured() {
        return;
    }
    document.list([not_measured(target), not_called(target), skipped_rules(target)].concat());
}

pub fn not_measured(target: &TargetReport) -> Vec<String> {
    let fields = by_reason(target.not_measured.iter().map(|(field, reason)| (&**reason, &**field)));
    fields
        .iter()
        .map(|(reason, fields)| format!("No {}: {reason}.", names(fields, usize::MAX)))
        .collect()
}

fn not_called(target: &TargetReport) -> Vec<String> {
    let unanswered = target.calls.iter().filter(|call| call.outcome == CallOutcome::Unanswered);
    let unanswered =
        unanswered.map(|call| ("no reply within --call-timeout, which is no fault", &*call.tool));
    let items = by_reason(target.not_called.iter().map(|it| (&*it.reason, &*it.name)));
    let not_made =
        items.iter().map(|(reason, items)| format!("Not called ({reason}): {}.", names(items, 3)));
    not_made
        .chain(
            by_reason(unanswered)
                .iter()
                .map(|(reason, tools)| format!("Unanswered ({reason}): {}.", names(tools, 3))),
        )
        .collect()
}

fn skipped_rules(target: &TargetReport) -> Vec<String> {
    let skipped = target.rules.iter().filter(|rule| rule.outcome == Outcome::Skip);
    let mut rules =
        by_reason(skipped.map(|rule| (rule.reason.as_deref().unwrap_or_default(), &*rule.id)));
    rules.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
    rules
        .iter()
        .map(|(reason, ids)| {
            format!("Skipped ({reason}): {}.", names(ids, if ids.len() > 3 { 1 } else { 3 }))
        })
        .collect()
}

fn by_reason<'a>(
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> IndexMap<&'a str, Vec<&'a str>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    pairs.for_each(|(reason, name)| groups.entry(reason).or_default().push(name));
    groups
}

fn names(names: &[&str], most: usize) -> String {
    text::some_of(&names.iter().map(|name| format!("`{}`", label(name))).collect::<Vec<_>>(), most)
}
