//! What each directory requires, as `requirements.toml` gives it, and the checklist that follows.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Checklist, ChecklistItem, ChecklistStatus, Outcome, TargetReport};
use crate::rules::Criteria;

/// A place where servers are published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Directory {
    Registry,
    Mcpb,
    Claude,
    Openai,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Requirement {
    #[serde(rename = "for")]
    directory: Directory,
    text: String,
    /// The rules that check it. Without one, only a person can judge it.
    #[serde(default)]
    pub rules: Vec<String>,
    /// The findings that concern it, by the part of their key before any colon. If it is absent,
    /// all findings concern it.
    cases: Option<Vec<String>>,
    pub source: String,
    read: String,
    #[serde(default)]
    pub second_hand: bool,
    /// Its rules run, but no directory insists on it, so it is on no checklist.
    #[serde(default)]
    is_advice: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    requirement: Vec<Requirement>,
}

pub(super) fn all() -> &'static [Requirement] {
    static DATA: LazyLock<Data> = LazyLock::new(|| {
        toml::from_str(include_str!("requirements.toml")).expect("a valid requirements.toml")
    });
    &DATA.requirement
}

impl Directory {
    pub(super) const ALL: [Self; 4] = [Self::Registry, Self::Mcpb, Self::Claude, Self::Openai];

    /// Reads one item of `--for`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|it| it.id().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| format!("the directories are {}", Self::ALL.map(Self::id).join(", ")))
    }

    fn id(self) -> &'static str {
        ["registry", "mcpb", "claude", "openai"][self as usize]
    }

    fn name(self) -> &'static str {
        ["the MCP Registry", "an MCP bundle", "Claude's directory", "OpenAI's directory"]
            [self as usize]
    }
}

/// The requirements of the chosen directories that the rule with this id checks.
pub(super) fn checked_by<'a>(
    id: &'a str,
    chosen: &'a [Directory],
) -> impl Iterator<Item = &'static Requirement> + 'a {
    // An ordinary audit does not pay for reading the data.
    let all = if chosen.is_empty() { &[] } else { all() };
    all.iter()
        .filter(move |it| chosen.contains(&it.directory) && it.rules.iter().any(|it| it == id))
}

impl Requirement {
    pub(super) fn covers(&self, key: &str) -> bool {
        let case = key.split(':').next().unwrap_or_default();
        self.cases.as_ref().is_none_or(|cases| cases.iter().any(|it| it == case))
    }

    fn item(&self, criteria: Criteria, report: &TargetReport) -> ChecklistItem {
        let results = self.rules.iter().map(|id| (id, report.rule(id)));
        let has_failed = |id: &&String| {
            report.rule(id).is_some_and(|it| it.findings.iter().any(|it| self.covers(&it.key)))
        };
        let failed = Vec::from_iter(self.rules.iter().filter(has_failed).cloned());
        let lacks_file = match self.directory {
            Directory::Registry if criteria.release.entry.is_none() => Some(super::NO_ENTRY),
            Directory::Mcpb if criteria.release.manifest.is_none() => Some(super::NO_MANIFEST),
            _ => None,
        };
        let skipped = results.into_iter().find_map(|(id, result)| match result {
            None => Some(format!("{id} is not selected")),
            Some(result) => result.reason.clone().filter(|_| result.outcome == Outcome::Skip),
        });
        let (status, reason) = match lacks_file.map(Into::into) {
            _ if self.rules.is_empty() => (ChecklistStatus::NeedsAPerson, None),
            reason @ Some(_) => (ChecklistStatus::NotChecked, reason),
            None if !failed.is_empty() => (ChecklistStatus::NotMet, None),
            None if skipped.is_some() => (ChecklistStatus::NotChecked, skipped),
            None => (ChecklistStatus::Met, None),
        };
        ChecklistItem {
            requirement: self.text.clone(),
            rules: if status == ChecklistStatus::NotMet { failed } else { self.rules.clone() },
            status,
            reason,
            source: self.source.clone(),
            read: self.read.clone(),
            second_hand: self.second_hand,
        }
    }
}

/// A checklist for each chosen directory, from the results of the rules in `report`.
pub(crate) fn checklists(criteria: Criteria, report: &TargetReport) -> Vec<Checklist> {
    // A run that `--only` limits to something else has nothing to put on a list.
    let is_about_it = |directory: &Directory| {
        let mut own = report.rules.iter().filter(|it| it.id.starts_with("publish/"));
        own.any(|it| checked_by(&it.id, &[*directory]).next().is_some())
    };
    let checklist = |directory: Directory| {
        let own = all().iter().filter(|it| it.directory == directory && !it.is_advice);
        let items = own.map(|requirement| requirement.item(criteria, report)).collect();
        Checklist { directory: directory.id().into(), name: directory.name().into(), items }
    };
    Directory::ALL
        .into_iter()
        .filter(|it| criteria.directories.contains(it) && is_about_it(it))
        .map(checklist)
        .collect()
}
