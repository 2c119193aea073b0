//! The lists of tools, resources and prompts.

mod claims;
mod content;
mod hidden_text;
mod pages;
mod schemas;
mod shapes;
mod side_effects;
mod stability;
#[cfg(test)]
mod tests;
mod tools;

use super::Group;
pub(crate) use schemas::is_invalid_schema;
pub(crate) use shapes::has_wrong_shape;
pub(crate) use tools::has_invalid_name;

pub(crate) static GROUP: Group = Group {
    rules: &[
        shapes::RULES,
        pages::RULES,
        stability::RULES,
        tools::RULES,
        schemas::RULES,
        hidden_text::RULES,
        content::RULES,
        claims::RULES,
        side_effects::RULES,
    ],
    ..Group::CONDUCT
};
