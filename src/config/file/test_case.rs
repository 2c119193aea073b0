//! A `[[test]]`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use walkdir::WalkDir;

use super::entry::{self, Entry, Text, Variables};
use super::error::{Cause, Mistake};
use super::spanned::Spanned;
use super::step::{self, StepEntry};
use crate::caller::Step;
use crate::caller::expect::Captured;
use crate::protocol::json;
use crate::runner::References;
use crate::scenario::test_case::TestCase;
use crate::text;

const SNAPSHOTS: &str = "mcpbench.snapshots";

/// Steps that are made in order, on a connection of their own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Test")]
pub(crate) struct TestEntry {
    name: Text,
    /// The scopes of this test's token. It needs `issuer = "builtin"`.
    scopes: Option<Vec<String>>,
    /// Variables for this test's launch, beside the target's own.
    #[serde(default)]
    env: Variables,
    #[serde(default)]
    step: Vec<Spanned<StepEntry>>,
}

impl TestEntry {
    /// Each step, with the place where its snapshot would be.
    fn steps(
        &self,
        owner: Option<&Text>,
        folder: &Path,
    ) -> impl Iterator<Item = (&Spanned<StepEntry>, PathBuf)> {
        let mut snapshots = folder.join(SNAPSHOTS);
        snapshots.extend(owner.map(|owner| file_name(owner.get_ref())));
        let name = file_name(self.name.get_ref());
        let places = (1..).map(move |number| snapshots.join(format!("{name}.{number}.json")));
        self.step.iter().zip(places)
    }
}

/// The snapshots in `folder` that belong to no step of `entries`.
pub(super) fn unused_snapshots<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    folder: &Path,
) -> Vec<PathBuf> {
    let tests = entries.flat_map(|entry| entry.test.iter().map(|test| (test, entry.name.as_ref())));
    let steps = tests.flat_map(|(test, owner)| test.steps(owner, folder));
    let used: HashSet<_> =
        steps.filter(|(step, _)| step.get_ref().has_snapshot()).map(|(_, path)| path).collect();
    let saved = WalkDir::new(folder.join(SNAPSHOTS)).sort_by_file_name().into_iter().flatten();
    let saved = saved.map(walkdir::DirEntry::into_path);
    saved.filter(|it| it.extension().is_some_and(|it| it == "json") && !used.contains(it)).collect()
}

/// `owner` is the target under which it is written, and `folder` that of the file.
pub(crate) fn add(
    tests: &mut Vec<TestCase>,
    entry: &TestEntry,
    owner: Option<&Text>,
    folder: &Path,
) -> Result<(), Mistake> {
    let name = entry.name.get_ref();
    let at_name = |cause| Err(Mistake::at(&entry.name, cause));
    let steps = entry.steps(owner, folder).map(|(step, snapshot)| step::test_step(step, snapshot));
    let steps: Vec<_> = steps.collect::<Result<_, _>>()?;
    let shares_a_snapshot = |other: &&TestCase| {
        let both = other
            .steps
            .iter()
            .zip(&steps)
            .map(|(a, b)| a.expect.snapshot.as_ref().zip(b.expect.snapshot.as_ref()));
        both.flatten().any(|(a, b)| a.path == b.path)
    };
    if name.trim().is_empty() {
        return at_name(Cause::EmptyTestName);
    } else if steps.is_empty() {
        return at_name(Cause::NoStep);
    } else if tests.iter().any(|other| other.name == *name) {
        return at_name(Cause::DuplicateTest(name.clone()));
    } else if let Some(other) = tests.iter().find(shares_a_snapshot) {
        return at_name(Cause::SharedSnapshot(other.name.clone()));
    }
    for (place, written) in entry.step.iter().enumerate() {
        check_references(&steps, place).map_err(|cause| Mistake::at(written, cause))?;
    }
    tests.push(TestCase {
        name: name.clone(),
        scopes: entry.scopes.clone(),
        env: entry::variables(&entry.env, &mut References::default())?,
        steps,
        folder: folder.into(),
    });
    Ok(())
}

/// Text in braces is often meant as it stands, so only a near miss of a capture is refused.
fn check_references(steps: &[Step], place: usize) -> Result<(), Cause> {
    let names = |steps: &[Step]| -> Vec<String> {
        steps.iter().flat_map(|it| it.capture.keys().cloned()).collect()
    };
    let (earlier, all) = (names(&steps[..place]), names(steps));
    let mut texts = Vec::new();
    json::each_string(&steps[place].call.arguments, &mut |text| texts.push(text));
    for name in texts.into_iter().filter_map(Captured::whole_reference) {
        let is_near = !text::suggestion(name, all.iter().map(String::as_str)).is_empty();
        if is_near && name != "scratch" && earlier.iter().all(|it| it != name) {
            return Err(Cause::NotCaptured { name: name.into(), earlier });
        }
    }
    Ok(())
}

/// The name works on every file system, whatever its rules for case, length and reserved names.
fn file_name(name: &str) -> String {
    const LONGEST: usize = 80;
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let plain = Vec::from_iter(words).join("-").to_lowercase();
    let is_reserved = crate::pattern!(r"^(?:con|prn|aux|nul|com\d|lpt\d|)$").is_match(&plain);
    if name.is_ascii() && plain.len() <= LONGEST && !is_reserved {
        return plain;
    }
    format!("{}_{}", &plain[..plain.len().min(LONGEST)], text::digest(name, 4))
}
