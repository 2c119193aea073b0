//! What the rules of one group have in common. The group is the first part of a rule's id.

use super::{GROUPS, Rule};
use crate::protocol::Transport;

pub(crate) struct Group {
    /// The rules of each of the group's files, in the order of the report.
    pub rules: &'static [&'static [Rule]],
    /// Gives the reason to skip the group on a transport that it does not concern.
    pub excludes: fn(Transport) -> Option<&'static str>,
    /// Whether mcpbench itself could cause one of its errors, which must then happen a second time.
    pub is_confirmed: bool,
    /// Whether the audit must try every revision for it, and not only the one that is measured.
    pub needs_every_revision: bool,
    /// Whether its rules may pass on a server that refuses every request for want of a token.
    pub judges_refusals: bool,
    /// Whether its passive rules also judge the user's own tests and single calls.
    pub judges_tests: bool,
    /// Whether `--only` leaves out its rules even where the user has asked for them.
    pub obeys_only: bool,
}

impl Group {
    /// A group that judges how a conversation went.
    pub(crate) const CONDUCT: Self =
        Self { is_confirmed: true, needs_every_revision: true, ..Self::CONTENT };
    /// A group that judges what the server offers at the measured revision.
    pub(crate) const CONTENT: Self = Self {
        rules: &[],
        excludes: |_| None,
        is_confirmed: false,
        needs_every_revision: false,
        judges_refusals: false,
        judges_tests: false,
        obeys_only: false,
    };

    pub(crate) fn of(rule: &Rule) -> &'static Self {
        let prefix = &rule.id[..=rule.group().len()];
        let is_own = |group: &&&Self| group.rules[0][0].id.starts_with(prefix);
        GROUPS.iter().find(is_own).expect("each rule is registered in its group")
    }
}

pub(super) fn all_but_http(transport: Transport) -> Option<&'static str> {
    (transport == Transport::Stdio).then_some("the server is not on HTTP")
}

pub(super) fn all_but_stdio(transport: Transport) -> Option<&'static str> {
    (transport != Transport::Stdio).then_some("the server is not on stdio")
}
