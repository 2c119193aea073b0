//! Holds a result against the file that keeps it.
//!
//! Both are handled as text, since a second tree of a large result would pass the memory limit.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::Value;
use similar::TextDiff;

use super::failure;
use super::lasting_part::lasting_part;
use crate::caller::step::Snapshot;
use crate::model::TestFailure;
use crate::protocol::json;
use crate::protocol::json_text::{self, Keys, indented, is_equal};
use crate::{secrets, text};

const DIFF_LINES: usize = 200;
/// Past this, `similar` gives a correct diff that may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// The diff of a long result compares only this many lines around the first difference.
const COMPARED_LINES: usize = 10_000;

/// The files that `--update` is to write, with their content.
pub(crate) type Pending = IndexMap<PathBuf, String>;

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
        let is_current = |path: &Path, kept: &str| saved(path).is_ok_and(|it| is_equal(&it, kept));
        let changed = self.settled.iter().filter(move |(path, kept)| !is_current(path, kept));
        changed.map(|(path, kept)| (path, indented(kept, Keys::AsTheyAre) + "\n"))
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
        let actual = lasting_part(outcome, &snapshot.ignore);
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
        let [expected, actual] = [expected, actual].map(|it| secrets::redact_json(&it));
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

fn saved(path: &Path) -> Result<String, Unusable> {
    if !path.exists() {
        return Err(Unusable::Missing);
    }
    let text = text::read_file(path)?;
    serde_json::from_str::<IgnoredAny>(&text)?;
    let text = json::compact(&text);
    if json_text::is_too_deep(&text) { Err(Unusable::TooDeep) } else { Ok(text) }
}

fn diff(expected: String, actual: String) -> String {
    let [old, new] = [expected, actual].map(|text| indented(&text, Keys::Sorted) + "\n");
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let [old, new] = [old, new].map(|text| {
        let lines = text.split_inclusive('\n').skip(same.saturating_sub(COMPARED_LINES / 2));
        // A long text is compared line by line too.
        secrets::redact(&String::from_iter(lines.take(COMPARED_LINES))).replace("\\n", "\\n\n")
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
