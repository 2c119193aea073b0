//! A `[[test]]`.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::entry::Text;
use super::error::{Cause, Mistake};
use super::spanned::Spanned;
use super::step::{self, StepEntry};
use crate::caller::Step;
use crate::caller::expect::Captured;
use crate::protocol::json;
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
    #[serde(default)]
    step: Vec<Spanned<StepEntry>>,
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
    let mut snapshots = folder.join(SNAPSHOTS);
    snapshots.extend(owner.map(|owner| file_name(owner.get_ref())));
    let steps = entry.step.iter().zip(1..).map(|(step, number)| {
        step::test_step(step, snapshots.join(format!("{}.{number}.json", file_name(name))))
    });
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

/// The same on every file system, whatever its rules for case, length and reserved names.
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
