//! From the outcomes of the `host/` rules to a verdict for each host.

use indexmap::IndexSet;

use super::codex;
use super::limits::{self, Host, Limit};
use crate::model::{HostFit, Outcome, RuleResult, TargetReport, Verdict};
use crate::text;

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a known host{hint}; the hosts are {known}",
    hint = text::suggestion(.0, host_ids()),
    known = host_ids().join(", ")
)]
pub(crate) struct UnknownHost(String);

fn host_ids() -> Vec<&'static str> {
    limits::hosts().iter().map(|host| &*host.id).collect()
}

/// Refuses a name in `--hosts` that is not a known host.
pub(crate) fn check_hosts(names: &[String]) -> Result<(), UnknownHost> {
    let unknown = names.iter().find(|name| !host_ids().contains(&name.as_str()));
    unknown.map_or(Ok(()), |name| Err(UnknownHost(name.clone())))
}

/// The limits of the hosts in `chosen`, or of all if it is empty.
pub(crate) fn limits_of(chosen: &[String]) -> impl Iterator<Item = &'static Limit> {
    limits::all().iter().filter(|limit| is_chosen(&limit.host, chosen))
}

pub(crate) fn is_chosen(host: &str, chosen: &[String]) -> bool {
    chosen.is_empty() || chosen.iter().any(|id| id == host)
}

pub(crate) fn conclude(chosen: &[String], report: &mut TargetReport) {
    if report.is_measured() && report.rules.iter().any(is_host_rule) {
        let hosts = limits::hosts().iter().filter(|host| is_chosen(&host.id, chosen));
        report.hosts = hosts.map(|host| fit(host, report)).collect();
    }
}

fn is_host_rule(result: &RuleResult) -> bool {
    result.id.starts_with("host/")
}

fn fit(host: &Host, report: &TargetReport) -> HostFit {
    let (mut rules, mut unchecked, mut effects) = (IndexSet::new(), Vec::new(), Vec::new());
    let mut is_checked = false;
    let own = limits::all().iter().filter(|limit| limit.host == host.id);
    for id in IndexSet::<_>::from_iter(own.map(|limit| &limit.rule)) {
        let result = report.rule(id);
        let all = result.iter().flat_map(|it| &it.host_effects);
        let of_rule = Vec::from_iter(all.filter(|it| it.host == host.id));
        if !of_rule.is_empty() {
            rules.insert(result.and_then(|it| it.left_to).unwrap_or(id).to_owned());
            effects.extend(of_rule);
        } else if result.is_some_and(|it| it.outcome != Outcome::Skip || it.left_to.is_some()) {
            is_checked = true;
        } else {
            unchecked.push(id.clone());
        }
    }
    let verdict = match (effects.iter().any(|it| it.rejects), rules.is_empty(), is_checked) {
        (true, ..) => Verdict::Rejected,
        (false, false, _) => Verdict::Caveat,
        (false, true, true) => Verdict::Fits,
        (false, true, false) => Verdict::Unchecked,
    };
    let lost_tools: IndexSet<_> = match effects.iter().any(|it| it.loses_all) {
        true => report.tools().iter().map(|tool| tool.name.clone()).collect(),
        false => effects.iter().filter_map(|it| it.lost_tool.clone()).collect(),
    };
    let has_modes = host.id == "codex" && verdict != Verdict::Rejected;
    HostFit {
        host: host.id.clone(),
        name: host.name.clone(),
        measured_on: host.measured.clone(),
        verdict,
        rules: rules.into_iter().collect(),
        unchecked,
        lost_tools: lost_tools.into_iter().collect(),
        loads: host.loads.as_ref().map(|loading| loading.what),
        weights: has_modes.then(|| codex::weights(report)).flatten().unwrap_or_default(),
    }
}
