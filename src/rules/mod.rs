//! The rules: pure functions of the record.

mod app;
mod auth;
mod backend;
mod blame;
mod budget;
mod catalogue;
mod criteria;
mod evidence;
mod finding;
mod group;
pub(crate) mod host;
mod http;
mod input;
mod judge;
mod judgement;
mod leak;
mod lifecycle;
mod measurements;
pub(crate) mod publish;
mod reproduce;
mod result;
mod rpc;
mod rule;
pub(crate) mod savings;
mod selection;
mod shape;
mod stdio;
mod task;
#[cfg(test)]
mod testing;
mod usage;

use std::sync::LazyLock;

pub(crate) use criteria::{Budgets, Criteria};
use finding::Draft;
pub(crate) use group::Group;
pub(crate) use judge::Judge;
pub use judgement::judge;
pub(crate) use judgement::{Judgement, UnconfirmedFinding};
pub(crate) use lifecycle::spoken;
pub(crate) use measurements::Measurements;
pub(crate) use rule::{CALLS, Measurement, Needs, Rule, TRAFFIC};
pub use selection::selected;
pub(crate) use selection::{Selection, UnknownSelection, check_selection};

static GROUPS: &[&Group] = &[
    &stdio::GROUP,
    &rpc::GROUP,
    &lifecycle::GROUP,
    &catalogue::GROUP,
    &result::GROUP,
    &input::GROUP,
    &task::GROUP,
    &app::GROUP,
    &leak::GROUP,
    &backend::GROUP,
    &http::GROUP,
    &auth::GROUP,
    &host::GROUP,
    &publish::GROUP,
    &savings::checks::GROUP,
    &budget::GROUP,
];

pub fn all() -> &'static [&'static Rule] {
    static ALL: LazyLock<Vec<&Rule>> =
        LazyLock::new(|| GROUPS.iter().flat_map(|group| group.rules).copied().flatten().collect());
    &ALL
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().iter().find(|rule| rule.id == id).copied()
}
