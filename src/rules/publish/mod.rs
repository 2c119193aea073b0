//! What a registry or a directory requires. Who requires what is data, in `requirements`.

mod access;
mod agreement;
mod apps;
mod bundle_file;
mod package;
mod registry_file;
mod requirements;
#[cfg(test)]
mod tests;
mod tools;
mod variables;

use serde_json::Value;

pub use self::requirements::Directory;
pub(crate) use self::requirements::checklists;
use super::{Criteria, Draft, Group, Judge, Rule};
use crate::model::Level;
use crate::package::Document;

pub(crate) static GROUP: Group = Group {
    rules: &[
        registry_file::RULES,
        bundle_file::RULES,
        package::RULES,
        agreement::RULES,
        variables::RULES,
        tools::RULES,
        access::RULES,
        apps::RULES,
    ],
    // The files can be judged whether or not the server answers.
    judges_refusals: true,
    obeys_only: true,
    ..Group::CONTENT
};

const ERROR: Rule = Rule {
    idle: "--for names no directory that requires it",
    asked: Some(is_required),
    ..Rule::ERROR
};
const WARNING: Rule = Rule { level: Level::Warning, ..ERROR };
const NOTE: Rule = Rule { level: Level::Note, ..ERROR };

const NO_ENTRY: &str = "there is no server.json";
const NO_MANIFEST: &str = "there is no manifest.json";
const NO_PACKAGE: &str = "no package was installed; --package gives one";
const NOT_MEASURED: &str = "the server could not be measured";

/// Whether the rule judges a `server.json` or a manifest alone.
pub(crate) fn reads_only_files(rule: &Rule) -> bool {
    registry_file::RULES.iter().chain(bundle_file::RULES).any(|it| it.id == rule.id)
}

fn is_required(rule: &Rule, criteria: Criteria) -> bool {
    requirements::checked_by(rule.id, criteria.directories).next().is_some()
}

/// Fails, unless no chosen directory minds this case. What is known only second-hand is a note.
fn unmet<'j>(j: &'j mut Judge, key: &str, message: impl AsRef<str>) -> Option<&'j mut Draft> {
    let requirements = requirements::checked_by(j.rule.id, j.criteria.directories);
    let best = requirements.filter(|it| it.covers(key)).min_by_key(|it| it.second_hand)?;
    let draft = j.fail(key, message).link(&best.source);
    Some(if best.second_hand { draft.at_most(Level::Note) } else { draft })
}

/// Without the file, the rule is skipped.
fn entry<'a>(j: &mut Judge<'a>) -> Option<&'a Document> {
    j.or_skip(j.criteria.release.entry.as_ref(), NO_ENTRY)
}

fn manifest<'a>(j: &mut Judge<'a>) -> Option<&'a Document> {
    j.or_skip(j.criteria.release.manifest.as_ref(), NO_MANIFEST)
}

/// Skips the rule unless the server could be listed.
fn is_listed(j: &mut Judge) -> bool {
    j.or_skip(j.measured.catalogue.filter(|_| j.measured.is_measured), NOT_MEASURED).is_some()
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Both kinds of file are read by programs that take nothing but plain JSON in UTF-8.
fn check_syntax(j: &mut Judge, document: &Document, file: &str) {
    if let Some(error) = &document.syntax_error {
        j.fail("syntax", format!("{file} is not plain JSON: {error}")).fix(
            "Save it as UTF-8 without a byte-order mark, with no comment and no trailing comma.",
        );
    }
}
