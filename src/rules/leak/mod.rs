//! What a server discloses.

mod internals;
mod secret;
#[cfg(test)]
mod tests;

use super::Group;

pub(crate) static GROUP: Group = Group {
    rules: &[internals::RULES, secret::RULES],
    is_confirmed: false,
    judges_tests: true,
    ..Group::CONDUCT
};
