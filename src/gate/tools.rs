//! Changes in the catalogue of tools.

use indexmap::IndexSet;
use serde_json::Value;

use super::offerings::{Pair, growth, pairs};
use super::{schema, wording};
use crate::model::{Change, Offering, Rewording, TargetDiff, TargetReport, Tool};
use crate::protocol::{Revision, json};
use crate::text;

const TOO_INTRICATE: &str = "which is too intricate";
const OTHER_REVISION: &str = "since the two sides were measured at different revisions";
/// The revisions that introduced annotations and output schemas.
const ANNOTATIONS: Revision = Revision::V2025_03_26;
const OUTPUT_SCHEMAS: Revision = Revision::V2025_06_18;

/// Returns the tokens gained by tools in which only the order of keys or a default's value moved,
/// at the same length, as they do from launch to launch in some servers.
pub(crate) fn compare(old: &TargetReport, new: &TargetReport, diff: &mut TargetDiff) -> i64 {
    if old.whole_catalogue().is_none() || new.whole_catalogue().is_none() {
        diff.not_compared.push(TargetDiff::TOOLS_NOT_COMPARED.into());
        let cause = new.catalogue.as_ref().and_then(|it| it.unfinished.as_ref());
        if let Some(cause) = cause.filter(|_| !old.tools().is_empty()) {
            let mut change = Change::changed(Offering::Capability, "tools", None);
            change.breaking.push(format!("the list can no longer be finished: {cause}"));
            diff.changes.push(change);
        }
        return 0;
    }
    let moved_to = new.revision.as_deref().filter(|_| old.revision != new.revision);
    let mut jitter = 0_i64;
    for pair in pairs(old.tools(), new.tools(), |tool| &tool.name) {
        match pair {
            Pair::Removed(it) => {
                diff.changes.push(Change::removed(Offering::Tool, &it.name, it.tokens))
            }
            Pair::Added(it) => {
                let rewordings = wording::compare(&Value::Null, &it.parsed());
                let change = Change::added(Offering::Tool, &it.name, it.tokens);
                diff.changes.push(Change { rewordings, ..change });
            }
            Pair::Kept(old, new) => {
                jitter = jitter.saturating_add(compare_tool(old, new, moved_to, diff))
            }
        }
    }
    jitter
}

/// `moved_to` is the new side's revision, if the old side was measured at another.
fn compare_tool(old: &Tool, new: &Tool, moved_to: Option<&str>, diff: &mut TargetDiff) -> i64 {
    let texts = [old, new].map(|tool| json::compact(tool.definition.get()));
    if texts[0] == texts[1] {
        return 0;
    }
    let tokens = growth(old.tokens, new.tokens);
    let [before, after] = [&texts[0], &texts[1]].map(|text| json::reparse(text));
    let mut change = Change::changed(Offering::Tool, &new.name, tokens);
    let only_defaults = same_but_for_defaults(&before, &after, false);
    if only_defaults {
        change.details.push("default values".into());
    } else {
        change.details = details(&before, &after);
        change.rewordings = wording::compare(&before, &after);
        let mut leave_out = |part: &str, why: &str| {
            diff.not_compared
                .push(format!("The {part} of `{}`, {why}.", text::clip(&new.name, 60)));
            Vec::new()
        };
        let narrowed = schema::narrowings(&before["inputSchema"], &after["inputSchema"]);
        change.breaking = narrowed.unwrap_or_else(|_| leave_out("input schema", TOO_INTRICATE));
        change.breaking.extend(match (&before["outputSchema"], &after["outputSchema"]) {
            (old, _) if !old.is_object() => Vec::new(),
            (_, Value::Null) if predates(moved_to, OUTPUT_SCHEMAS) => {
                leave_out("output schema", OTHER_REVISION)
            }
            (_, Value::Null) => vec!["the output schema is removed".into()],
            // Before 2026-07-28, SDKs wrap any other output in an object.
            (old, new)
                if moved_to.is_some() && (old["type"] == "object") != (new["type"] == "object") =>
            {
                leave_out("output schema", OTHER_REVISION)
            }
            (old, new) => schema::withdrawals(old, new)
                .unwrap_or_else(|_| leave_out("output schema", TOO_INTRICATE)),
        });
        change.breaking.extend(
            match riskier_hints(&before["annotations"], &after["annotations"]) {
                Some(_) if after["annotations"].is_null() && predates(moved_to, ANNOTATIONS) => {
                    leave_out("annotations", OTHER_REVISION)
                }
                found => found.into_iter().map(Into::into).collect(),
            },
        );
    }
    diff.changes.extend((before != after).then_some(change));
    tokens.filter(|_| only_defaults && texts[0].len() == texts[1].len()).unwrap_or(0)
}

fn predates(revision: Option<&str>, other: Revision) -> bool {
    revision.is_some_and(|revision| revision < other.as_str())
}

/// Hosts run a tool without asking on the strength of its hints. Unless it says otherwise, a tool
/// that is not read-only is destructive.
fn riskier_hints(old: &Value, new: &Value) -> Option<&'static str> {
    let hints = |it: &Value| (it["readOnlyHint"] == true, it["destructiveHint"] != false);
    match (hints(old), hints(new)) {
        ((true, _), (false, true)) => Some("was read-only, and may now be destructive"),
        ((true, _), (false, false)) => Some("is no longer read-only"),
        ((false, false), (false, true)) => Some("may now be destructive"),
        _ => None,
    }
}

/// `are_names` tells that the keys at this level are names of properties, not keywords.
fn same_but_for_defaults(old: &Value, new: &Value, are_names: bool) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) if old.len() == new.len() => {
            old.iter().all(|(key, old)| match new.get(key) {
                Some(_) if key == "default" && !are_names => true,
                Some(new) => {
                    let holds_names = crate::protocol::schema::NAMED_SUBSCHEMAS.contains(&&**key);
                    same_but_for_defaults(old, new, holds_names && !are_names)
                }
                None => false,
            })
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).all(|(old, new)| same_but_for_defaults(old, new, false))
        }
        _ => old == new,
    }
}

/// The top-level keys that differ, with the arguments in place of `inputSchema` where they do.
fn details(old: &Value, new: &Value) -> Vec<String> {
    let [before, after] = [old, new].map(|tool| &tool["inputSchema"]["properties"]);
    let moved = |old: &Value, new: &Value, name: &String| {
        let what = match (old.get(name), new.get(name)) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        format!("{} {what}", text::clip(name, 60))
    };
    let arguments: Vec<_> =
        differing_keys(before, after).map(|it| moved(before, after, it)).collect();
    let keys = differing_keys(old, new).filter(|key| *key != "inputSchema" || arguments.is_empty());
    let hint = |it: Rewording| {
        let [old, new] = [it.old, it.new]
            .map(|it| text::clip(it.as_deref().unwrap_or("unset"), 40).into_owned());
        format!("{} from {old} to {new}", it.part)
    };
    let hints = Vec::from_iter(wording::hints(old, new).into_iter().map(hint));
    let keys = keys.filter(|key| *key != "annotations" || hints.is_empty());
    let keys: Vec<_> = keys.map(|key| moved(old, new, key)).collect();
    [hints, keys, arguments].concat()
}

fn differing_keys<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a String> {
    let keys: IndexSet<_> = json::entries(new).chain(json::entries(old)).map(|it| it.0).collect();
    keys.into_iter().filter(move |key| old.get(key) != new.get(key))
}
