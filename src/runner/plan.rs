//! The work that the selected rules and measurements need, and no more.

use std::time::Duration;

use super::Target;
use crate::protocol::Revision;
use crate::record::ProbeSet;
use crate::record::auth::Rung;
use crate::rules::{Group, Measurement, Rule};
use crate::scenario::{self, Scenario};

#[derive(Clone, Default)]
pub struct Plan {
    /// In the order in which they run.
    pub scenarios: Vec<&'static Scenario>,
    pub rungs: Vec<Rung>,
    /// The one at which to weigh and time, if the user has chosen it.
    pub revision: Option<Revision>,
    /// Whether to try every revision, or only to find that one.
    pub every_revision: bool,
    pub starts_as_host: bool,
    /// Whether the user has chosen the server's working folder, as they would in a host.
    pub keeps_folder: bool,
    /// How long to leave a connection idle.
    pub idle: Option<Duration>,
    pub weighs: bool,
    pub times: bool,
}

impl Plan {
    pub fn new(target: &Target, selected: &[&'static Rule]) -> Self {
        let selection = &target.selection;
        let active = || selected.iter().filter(|rule| rule.is_asked_for(target.criteria()));
        let takes = |name, measurement| {
            let is_judged = active().any(|rule| rule.measurement == Some(measurement));
            selection.includes(name) || (is_judged && !selection.skips(name))
        };
        let mut needed = vec![ProbeSet::Lists, ProbeSet::Script];
        needed.extend(active().flat_map(|rule| rule.needs.sets()));
        if selection.includes("tokens") {
            needed.extend([ProbeSet::ToolCalls, ProbeSet::ResourceReads, ProbeSet::Prompts]);
        }
        let mut scenarios = Vec::from_iter(scenario::ALL);
        scenarios.retain(|scenario| needed.contains(&scenario.sends));
        scenarios.sort_by_key(|scenario| scenario.is_disruptive);
        Self {
            scenarios,
            rungs: selected.iter().flat_map(|rule| rule.rungs).copied().collect(),
            revision: target.connect.revision,
            every_revision: !target.budgets.revisions().is_empty()
                || active()
                    .any(|rule| Group::of(rule).needs_every_revision && !rule.awaits_timing()),
            starts_as_host: needed.contains(&ProbeSet::AsHost),
            keeps_folder: target.connect.cwd.is_some(),
            idle: target.audit.idle.map(|it| it.0).filter(|_| needed.contains(&ProbeSet::Idling)),
            weighs: takes("tokens", Measurement::Tokens),
            times: takes("cold-start", Measurement::ColdStart),
        }
    }
}
