//! Holds a result against the file that keeps it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::Value;
use similar::TextDiff;

use super::failure;
use crate::caller::query::Query;
use crate::caller::step::Snapshot;
use crate::limits::{Held, Limit};
use crate::model::TestFailure;
use crate::protocol::exact::{self, is_equal};
use crate::protocol::{content, json};
use crate::transport::scratch;
use crate::{secrets, text};

const DIFF_LINES: usize = 200;
/// Past this, `similar` gives a correct diff that may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);
const REPEATED: &str = "[as structuredContent]";

/// The files that `--update` is to write, with their content.
pub(crate) type Pending = IndexMap<PathBuf, Value>;

#[derive(Default)]
pub(crate) struct Snapshots {
    updates: bool,
    /// Targets share the snapshots of the tests that they share, so the first to pass sets each.
    settled: Pending,
}

impl Snapshots {
    pub(crate) fn new(updates: bool) -> Self {
        Self { updates, settled: Pending::new() }
    }

    /// The text of each file that is missing or differs.
    pub(crate) fn to_write(&self) -> impl Iterator<Item = (&PathBuf, String)> {
        let is_current = |path: &Path, kept| saved(path).is_ok_and(|it| is_equal(&it, kept));
        let changed = self.settled.iter().filter(move |(path, kept)| !is_current(path, kept));
        changed.map(|(path, kept)| (path, exact::to_string_pretty(kept) + "\n"))
    }

    /// Only the results of a test that has passed are written.
    pub(super) fn keep(&mut self, pending: Pending) {
        self.settled.extend(pending);
    }

    pub(super) fn check(
        &self,
        snapshot: &Snapshot,
        outcome: &Value,
        pending: &mut Pending,
    ) -> Result<(), Box<TestFailure>> {
        let path = &snapshot.path;
        let actual = lasting_part(outcome, &snapshot.ignore).map_err(|limit| {
            let advice = "leave out a part with `ignore`, or ask for less";
            failure::saying(&format!(
                "gave a result that is too large for a snapshot ({limit}); {advice}"
            ))
        })?;
        let shown = path.strip_prefix(".").unwrap_or(path).display();
        let (expected, advice) = match self.settled.get(path) {
            Some(earlier) => (earlier.clone(), "an earlier target gave that one"),
            None if self.updates => {
                pending.insert(path.clone(), actual);
                return Ok(());
            }
            None => {
                let unusable = |problem| {
                    let message = format!(
                        "its snapshot {shown} {problem}; `mcpbench test --update` writes it"
                    );
                    Box::new(failure::saying(&message))
                };
                (saved(path).map_err(unusable)?, "`mcpbench test --update` accepts it")
            }
        };
        if is_equal(&expected, &actual) {
            return Ok(());
        }
        // The file may hold a word that is a secret here, or lack one that was a secret then.
        let [expected, actual] = [expected, actual]
            .map(|it| json::reparse(&exact::marked(&secrets::redact_json(&exact::to_string(&it)))));
        if is_equal(&expected, &actual) {
            return Ok(());
        }
        let message = format!("gave a result that differs from {shown}; {advice}");
        Err(TestFailure { diff: Some(diff(expected, actual)), ..failure::saying(&message) }.into())
    }
}

#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("is missing")]
    Missing,
    #[error("cannot be read ({0})")]
    Unreadable(#[from] text::ReadError),
    #[error("is nested more deeply than any result")]
    TooDeep,
    #[error("is not JSON ({0})")]
    NotJson(#[from] serde_json::Error),
}

fn saved(path: &Path) -> Result<Value, Unusable> {
    if !path.exists() {
        return Err(Unusable::Missing);
    }
    let text = text::read_file(path)?;
    serde_json::from_str::<IgnoredAny>(&text)?;
    match json::reparse(&exact::marked(&text)) {
        Value::Null if text.trim() != "null" => Err(Unusable::TooDeep),
        value => Ok(value),
    }
}

/// The result without secrets, and without what depends on the revision or the launch.
fn lasting_part(outcome: &Value, ignore: &[Query]) -> Result<Value, Limit> {
    let mut kept = outcome.clone();
    if let Some(members) = kept.as_object_mut() {
        if let Some(Value::Object(meta)) = members.get_mut("_meta") {
            meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
        }
        members.retain(|key, value| match &**key {
            "resultType" | "ttlMs" | "cacheScope" => false,
            "isError" => *value != false,
            "_meta" => json::entries(value).next().is_some(),
            _ => true,
        });
    }
    for (place, (pointer, _)) in content::located_blocks(outcome).enumerate() {
        if let Some(block) = kept.pointer_mut(&pointer) {
            let is_embedded = pointer.ends_with("/resource");
            simplify(
                block,
                place,
                if is_embedded { &Value::Null } else { &outcome["structuredContent"] },
            );
        }
    }
    let ignored: Vec<_> = ignore.iter().flat_map(|query| query.locate(&kept)).collect();
    remove(&mut kept, &mut String::new(), &ignored.iter().map(String::as_str).collect());
    let text = json::map_strings(&exact::to_string(&std::mem::take(&mut kept)), scratch::mask);
    let text = secrets::redact_stored_json(&text);
    Ok(json::parse(&exact::marked(&text), &mut Held::default())?.expect("it was written as JSON"))
}

/// Spells out JSON that a text holds, so that `ignore` reaches into it, and shortens binary data.
fn simplify(block: &mut Value, place: usize, structured: &Value) {
    if let Some(text) = block["text"].as_str() {
        // JSON that is past a limit is kept as the text that it is.
        let parsed = content::json_in(text, &mut Held::default()).ok().flatten();
        if content::repeats(text, parsed.as_ref(), structured, place) {
            block["text"] = REPEATED.into();
        } else if let Some(parsed) = parsed.filter(|it| it.is_object() || it.is_array()) {
            block["text"] = parsed;
        }
    }
    for key in ["data", "blob"] {
        if let Some(data) = block[key].as_str() {
            let bytes = text::count(content::decoded_bytes(data) as usize, "byte");
            block[key] = format!("[{bytes}, digest {}]", text::digest(data, 8)).into();
        }
    }
}

/// Takes out the members and items at these JSON pointers. `at` is the pointer of `value`.
fn remove(value: &mut Value, at: &mut String, ignored: &HashSet<&str>) {
    let mut stays = |name: &str, inner: &mut Value| {
        let length = at.len();
        at.push_str(&json::pointer_step(name));
        let stays = !ignored.contains(&**at);
        remove(inner, at, ignored);
        at.truncate(length);
        stays
    };
    match value {
        Value::Object(members) => members.retain(|key, inner| stays(key, inner)),
        Value::Array(items) => {
            let mut places = 0_usize..;
            items.retain_mut(|inner| places.next().is_some_and(|it| stays(&it.to_string(), inner)));
        }
        _ => {}
    }
}

fn diff(expected: Value, actual: Value) -> String {
    let [old, new] = [expected, actual].map(|mut value| {
        value.sort_all_objects();
        // A long text is compared line by line too.
        secrets::redact(&(exact::to_string_pretty(&value) + "\n")).replace("\\n", "\\n\n")
    });
    if old == new {
        return "(only a value that may be a secret differs, and it is not shown)".into();
    }
    let whole =
        TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new).unified_diff().to_string();
    let mut lines: Vec<_> =
        whole.lines().take(DIFF_LINES + 1).map(|it| text::clip(it, 500)).collect();
    lines.iter_mut().skip(DIFF_LINES).for_each(|line| *line = "…".into());
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ignored_field_is_gone_from_the_text_too() {
        let row = json!({"id": 1, "a/t": "noon"});
        let text = |value: &Value| json!({"type": "text", "text": format!("{value:#}")});
        let ignore = ["$..['a/t']", "$.structuredContent.tags[0,2]"].map(|it| it.parse().unwrap());
        let result = json!({"resultType": "complete", "isError": false,
            "_meta": {"io.modelcontextprotocol/serverInfo": {}},
            "content": [text(&row), text(&json!({"other": row}))],
            "structuredContent": {"result": [row], "tags": [1, 2, 3]}});
        let kept = json!({
            "content": [{"type": "text", "text": REPEATED}, {"type": "text", "text": {"other": {"id": 1}}}],
            "structuredContent": {"result": [{"id": 1}], "tags": [2]}});
        assert_eq!(lasting_part(&result, &ignore), Ok(kept));
    }

    #[test]
    fn a_result_of_any_shape_can_be_kept() {
        for odd in
            [json!(null), json!(7), json!({"content": [1, null, {"text": 2, "content": "a"}]})]
        {
            assert_eq!(lasting_part(&odd, &[]), Ok(odd));
        }
    }
}
