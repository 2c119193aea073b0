//! From `--only` and `--skip` to the rules to judge and the work that they need.

use super::{Rule, all};
use crate::client::Probe;
use crate::probe::Plan;
use crate::target::{Selection, Target};
use crate::text;

/// The groups that judge one revision only, and so need no search for the others.
const AT_ONE_REVISION: [&str; 4] = ["auth", "host", "savings", "budget"];

/// A budget or an expectation that the user states is checked even if `--only` does not name it.
pub fn selected(target: &Target) -> Vec<&'static Rule> {
    let selection = &target.settings.selection;
    let is_asked =
        |rule: &Rule| rule.asked.is_some_and(|asked| asked(target)) && !selection.skips(rule.id);
    all().iter().copied().filter(|rule| selection.includes(rule.id) || is_asked(rule)).collect()
}

pub fn plan(target: &Target, rules: &[&Rule]) -> Plan {
    let settings = &target.settings;
    let active: Vec<_> =
        rules.iter().filter(|rule| rule.asked.is_none_or(|asked| asked(target))).collect();
    let mut plan = Plan {
        probes: active
            .iter()
            .flat_map(|rule| rule.needs)
            .copied()
            .chain([Probe::List, Probe::Scripted])
            .collect(),
        every_revision: !settings.budgets.revisions.is_empty()
            || active.iter().any(|rule| !AT_ONE_REVISION.contains(&rule.group())),
    };
    if settings.selection.includes("tokens") {
        plan.probes.extend([Probe::Weights, Probe::Call, Probe::Read, Probe::GetPrompt]);
    }
    if settings.selection.includes("cold-start") {
        plan.probes.insert(Probe::ColdStart);
    }
    for (probe, measurement) in [(Probe::Weights, "tokens"), (Probe::ColdStart, "cold-start")] {
        if settings.selection.skips(measurement) {
            plan.probes.remove(&probe);
        }
    }
    plan
}

/// Refuses a name that selects nothing, since a typing mistake would switch a check off unseen.
pub fn check_selection(selection: &Selection) -> Result<(), String> {
    let known =
        || all().iter().flat_map(|rule| [rule.id, rule.group()]).chain(Selection::MEASUREMENTS);
    match selection.only.iter().chain(&selection.skip).find(|name| !known().any(|it| it == *name)) {
        Some(name) => Err(format!(
            "`{name}` is not a rule, a group or a measurement{}; `mcpbench rules` lists them",
            text::suggestion(name, known())
        )),
        None => Ok(()),
    }
}
