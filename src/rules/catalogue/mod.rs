//! The lists of tools, resources and prompts.

mod content;
mod pages;
mod schemas;
mod shapes;
mod stability;
mod tools;

use super::Rule;

pub fn rules() -> Vec<&'static Rule> {
    [shapes::RULES, pages::RULES, stability::RULES, tools::RULES, schemas::RULES, content::RULES]
        .into_iter()
        .flatten()
        .collect()
}
