//! Opening a conversation: revisions and capabilities.

mod calls;
mod capabilities;
mod clients;
mod idle;
mod opening;
mod stateless;
#[cfg(test)]
mod tests;
mod versions;

pub(crate) use calls::{EVIDENCE as EVIDENCE_OF_CALLS, spoken};

use super::Group;

pub(crate) static GROUP: Group = Group {
    rules: &[
        opening::RULES,
        versions::RULES,
        stateless::RULES,
        capabilities::RULES,
        calls::RULES,
        clients::RULES,
        idle::RULES,
    ],
    ..Group::CONDUCT
};
