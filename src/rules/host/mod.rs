//! What is legal, yet breaks a named host. Who refuses what is data, in `limits`.

mod conduct;
pub(crate) mod limits;
mod schemas;
mod sizes;
#[cfg(test)]
mod tests;
pub(crate) mod verdicts;

use std::ops::{Deref, DerefMut};

use indexmap::IndexMap;
use serde_json::Value;

use self::limits::Limit;
use super::judge::Draft;
use super::{Group, Judge, Rule};
use crate::model::Level;
use crate::protocol::{ListKind, Revision};
use crate::secrets;

pub(crate) static GROUP: Group =
    Group { rules: &[schemas::RULES, sizes::RULES, conduct::RULES], ..Group::CONTENT };

/// A judge that knows which of the chosen hosts a rule concerns.
struct HostJudge<'j, 'a> {
    judge: &'j mut Judge<'a>,
    limits: Vec<&'static Limit>,
}

/// A finding's key, and what the tool does, to follow its name.
type Offence = (&'static str, String);

/// A `catalogue/` rule, and its test of one tool.
type Overlap = (&'static str, fn(Revision, &Value) -> bool);

/// Runs `check` if the rule concerns one of the chosen hosts.
fn for_hosts(judge: &mut Judge, check: fn(&mut HostJudge)) {
    let (id, chosen) = (judge.rule.id, judge.criteria.hosts);
    let limits: Vec<_> = verdicts::limits_of(chosen).filter(|limit| limit.rule == id).collect();
    if limits.is_empty() {
        judge.skip("it concerns no host that --hosts names");
    } else if judge.measured.is_measured {
        check(&mut HostJudge { judge, limits });
    }
}

impl HostJudge<'_, '_> {
    /// Fails with `fact` and what each host makes of it, unless no chosen host minds this case.
    fn hit(&mut self, key: &str, fact: &str) -> Option<&mut Draft> {
        let limits: Vec<_> = self.limits.iter().filter(|limit| limit.covers(key)).collect();
        let rejection = limits.iter().find(|limit| limit.rejects());
        let source = &rejection.or(limits.first())?.source;
        let mut by_outcome: IndexMap<String, Vec<&str>> = IndexMap::new();
        for limit in &limits {
            by_outcome.entry(limit.outcome()).or_default().push(limit.host_name());
        }
        let outcomes: Vec<_> = by_outcome
            .iter()
            .map(|(outcome, hosts)| format!("{} {outcome}", hosts.join(", ")))
            .collect();
        let draft = self.judge.fail(key, format!("{fact}: {}", outcomes.join("; "))).link(source);
        Some(if rejection.is_some() { draft } else { draft.at_most(Level::Note) })
    }

    /// The most that all the chosen hosts take in this case.
    fn most(&self, key: &str) -> Option<u64> {
        self.limits.iter().filter(|limit| limit.covers(key)).filter_map(|limit| limit.over).min()
    }

    /// Judges each tool. One that a selected rule among `overlaps` calls invalid is left to that rule.
    fn each_tool(&mut self, overlaps: &[Overlap], offences: impl Fn(&Value) -> Vec<Offence>) {
        let (record, measured, selection) = (self.record, self.measured, self.criteria.selection);
        let is_shown = |tool: &&Value| !measured.hides(ListKind::Tools.identity(tool));
        let Some(listing) = record.listing(ListKind::Tools).filter(|it| it.is_complete()) else {
            return;
        };
        for page in &listing.pages {
            for tool in listing.items_on(page).iter().filter(is_shown) {
                self.pass();
                for (key, deed) in offences(tool) {
                    let name = secrets::excerpt_of_identifier(ListKind::Tools.identity(tool), 200);
                    let mut selected = overlaps.iter().filter(|(id, _)| selection.includes(id));
                    if let Some((id, _)) =
                        selected.find(|(_, is_invalid)| is_invalid(page.revision, tool))
                    {
                        self.leave_to(id);
                    } else if let Some(draft) = self.hit(key, &format!("`{name}` {deed}")) {
                        draft.on_item(page, ListKind::Tools, tool);
                    }
                }
            }
        }
    }
}

impl<'a> Deref for HostJudge<'_, 'a> {
    type Target = Judge<'a>;

    fn deref(&self) -> &Judge<'a> {
        self.judge
    }
}

impl DerefMut for HostJudge<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.judge
    }
}

const NO_TOOLS: &str = "there is no finished list of tools";
