//! Opening a conversation: revisions and capabilities.

mod capabilities;
mod opening;
mod stateless;
mod versions;

use super::Rule;

pub fn rules() -> Vec<&'static Rule> {
    [opening::RULES, versions::RULES, stateless::RULES, capabilities::RULES]
        .into_iter()
        .flatten()
        .collect()
}
