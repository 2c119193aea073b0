//! What is legal, yet breaks a named host. Who refuses what is data, in `limits`.

mod codex;
mod conduct;
pub(crate) mod limits;
mod losses;
pub(crate) mod names;
mod schemas;
mod sizes;
#[cfg(test)]
mod tests;
pub(crate) mod verdicts;

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde_json::Value;

use self::limits::Limit;
use super::{Draft, Group, Judge, Rule};
use crate::model::{HostEffect, Level};
use crate::protocol::{ListKind, Revision};
use crate::record::{Exchange, Listing};
use crate::secrets;

pub(crate) static GROUP: Group = Group {
    rules: &[schemas::RULES, losses::RULES, sizes::RULES, conduct::RULES],
    // Some hosts know only `initialize`, and a server may list other tools there.
    needs_every_revision: true,
    ..Group::CONTENT
};

/// The defaults of a rule that judges the list of tools.
const WARNING: Rule = Rule { idle: "there is no finished list of tools", ..Rule::WARNING };
const NOTE: Rule = Rule { level: Level::Note, ..WARNING };

/// A finding's key, and words that say what the tool does. They follow its name in the message.
type Offence = (&'static str, String);

/// A `catalogue/` rule, and its test of one tool.
type Overlap = (&'static str, fn(Revision, &Value) -> bool);

/// Runs `check` if the rule concerns one of the chosen hosts.
fn for_hosts(j: &mut Judge, check: fn(&mut Judge)) {
    if j.host_limits().next().is_none() {
        j.skip("it concerns no host that --hosts names");
    } else if j.measured.is_measured {
        check(j);
    }
}

/// One offence of one tool, with the limits that it meets.
struct Offender<'a> {
    page: &'a Exchange,
    tool: &'a Value,
    deed: String,
    limits: Vec<&'static Limit>,
}

/// Only the `host/` rules can call these.
impl<'a> Judge<'a> {
    /// The limits of the chosen hosts that the rule checks.
    fn host_limits(&self) -> impl Iterator<Item = &'static Limit> + use<'a> {
        let id = self.rule.id;
        verdicts::limits_of(self.criteria.hosts).filter(move |limit| limit.rule == id)
    }

    /// Fails with `fact` and what each host makes of it, unless no chosen host minds this case.
    fn hit(&mut self, key: &str, fact: &str) -> Option<&mut Draft> {
        let limits = Vec::from_iter(self.host_limits().filter(|it| it.covers(key)));
        self.hit_limits(&limits, key, fact)
    }

    /// Fails with `fact` and what the hosts of `limits` make of it, unless there are none.
    fn hit_limits(
        &mut self,
        limits: &[&'static Limit],
        key: &str,
        fact: &str,
    ) -> Option<&mut Draft> {
        self.note_effects(limits, None);
        let gravest = limits.iter().find(|limit| limit.is_serious());
        let source = &gravest.or(limits.first())?.source;
        let mut by_outcome: IndexMap<String, Vec<&str>> = IndexMap::new();
        for limit in limits {
            by_outcome.entry(limit.outcome()).or_default().push(limit.host_name());
        }
        let outcomes: Vec<_> = by_outcome
            .iter()
            .map(|(outcome, hosts)| format!("{} {outcome}", hosts.join(", ")))
            .collect();
        let draft = self.fail(key, format!("{fact}: {}", outcomes.join("; "))).link(source);
        Some(if gravest.is_some() { draft } else { draft.at_most(Level::Note) })
    }

    /// Records the effects for the hosts' verdicts, even where another rule reports the fault.
    fn note_effects(&mut self, limits: &[&'static Limit], tool: Option<&str>) {
        self.seen.host_effects.extend(limits.iter().map(|limit| HostEffect {
            host: &limit.host,
            rejects: limit.rejects(),
            loses_all: limit.rejects() && limit.is_measured(),
            lost_tool: tool.filter(|_| limit.loses_tool).map(Into::into),
        }));
    }

    /// The lowest limit that any chosen host has for this case.
    fn most(&self, key: &str) -> Option<u64> {
        self.host_limits().filter(|limit| limit.covers(key)).filter_map(|limit| limit.over).min()
    }

    /// The tools at the revision that is weighed.
    fn weighed_listing(&self) -> Option<&'a Listing> {
        self.record.listing(ListKind::Tools).filter(|it| it.is_complete())
    }

    /// The tools that a client gets with `initialize`, if those that are weighed came without it.
    fn legacy_listing(&self) -> Option<&'a Listing> {
        self.record.revision.filter(|it| it.is_modern())?;
        let legacy = self.record.plain_transcripts().filter(|it| !it.revision.is_modern());
        legacy.filter_map(|it| it.listing(ListKind::Tools)).find(|it| it.is_complete())
    }

    /// Judges each tool. One that a selected rule among `overlaps` calls invalid is left to that rule.
    fn each_tool(&mut self, overlaps: &[Overlap], offences: impl Fn(&Value) -> Vec<Offence>) {
        self.each_tool_where(overlaps, offences, |_, _| true);
    }

    /// Like [`Self::each_tool`], where an offending tool meets only the limits that `meets` names.
    fn each_tool_where(
        &mut self,
        overlaps: &[Overlap],
        offences: impl Fn(&Value) -> Vec<Offence>,
        meets: impl Fn(&Limit, &Value) -> bool,
    ) {
        let selection = self.criteria.selection;
        let mut by_key: IndexMap<&str, Vec<Offender>> = IndexMap::new();
        for ((key, name), offender) in self.offenders(offences, meets) {
            self.note_effects(&offender.limits, Some(name));
            let mut selected = overlaps.iter().filter(|(id, _)| selection.includes(id));
            match selected.find(|(_, is_invalid)| is_invalid(offender.page.revision, offender.tool))
            {
                Some((id, _)) => self.leave_to(id),
                None => by_key.entry(key).or_default().push(offender),
            }
        }
        for (key, mut offenders) in by_key {
            // The finding quotes the tool that does the most harm.
            let is_serious = |it: &Offender| it.limits.iter().any(|limit| limit.is_serious());
            offenders.sort_by_key(|it| Reverse((is_serious(it), it.limits.len())));
            let Offender { tool, deed, limits, .. } = &offenders[0];
            let name = secrets::excerpt_of_identifier(ListKind::Tools.identity(tool), 200);
            if let Some(draft) = self.hit_limits(limits, key, &format!("`{name}` {deed}")) {
                offenders
                    .iter()
                    .for_each(|it| _ = draft.on_item(it.page, ListKind::Tools, it.tool));
            }
        }
    }

    /// The offences by their key and tool. Each host is judged on the list that it would get.
    fn offenders(
        &mut self,
        offences: impl Fn(&Value) -> Vec<Offence>,
        meets: impl Fn(&Limit, &Value) -> bool,
    ) -> IndexMap<(&'static str, &'a str), Offender<'a>> {
        let (mut found, measured, legacy) = (IndexMap::new(), self.measured, self.legacy_listing());
        let gets_legacy = |limit: &&Limit| legacy.is_some() && limit.needs_handshake();
        let (of_legacy, others): (Vec<_>, Vec<_>) = self.host_limits().partition(gets_legacy);
        for (listing, limits) in [(self.weighed_listing(), others), (legacy, of_legacy)] {
            let listing = listing.filter(|_| !limits.is_empty());
            for (page, tool) in listing.into_iter().flat_map(Listing::items_with_pages) {
                let name = ListKind::Tools.identity(tool);
                if measured.hides(name) {
                    continue;
                }
                self.pass();
                for (key, deed) in offences(tool) {
                    let met = limits.iter().copied().filter(|it| it.covers(key) && meets(it, tool));
                    let met = Vec::from_iter(met);
                    if !met.is_empty() {
                        let new = Offender { page, tool, deed, limits: Vec::new() };
                        let known = &mut found.entry((key, name)).or_insert(new).limits;
                        let is_new = |it: &&Limit| known.iter().all(|other| other.host != it.host);
                        known.extend(Vec::from_iter(met.into_iter().filter(is_new)));
                    }
                }
            }
        }
        found
    }
}
