//! Whether the catalogues match, and where their weights differ.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::super::weights::{REMAINDER, key_totals, sizes};
use super::super::{joined, label, names, signed};
use super::{Grid, MOST_COLUMNS, by_text};
use crate::model::{Size, TargetReport};
use crate::protocol::{json, schema};
use crate::render::document::Document;
use crate::text::{self, thousands};

const MOST_SHARED: usize = 12;

/// What must be alike for two tools to be the same to a model, however their SDKs spell a schema.
#[derive(PartialEq)]
struct Gist {
    description: String,
    /// Each argument's name, and whether it is required.
    arguments: BTreeSet<(String, bool)>,
}

pub(crate) fn add(document: &mut Document, targets: &[TargetReport]) {
    add_match(document, targets);
    add_keys(document, targets);
    add_shared_content(document, targets);
}

fn gists(target: &TargetReport) -> BTreeMap<&str, Gist> {
    let gist = |definition: serde_json::Value| {
        let input = &definition["inputSchema"];
        let required: BTreeSet<_> = schema::required(input).collect();
        let arguments = json::entries(&input["properties"])
            .map(|(name, _)| (name.clone(), required.contains(name.as_str())));
        Gist { description: definition["description"].to_string(), arguments: arguments.collect() }
    };
    target.tools().iter().map(|tool| (&*tool.name, gist(tool.parsed()))).collect()
}

fn add_match(document: &mut Document, targets: &[TargetReport]) {
    let Some(first) = targets.iter().find(|target| !target.tools().is_empty()) else { return };
    let (ours, name) = (gists(first), label(&first.name));
    let lines = by_text(targets, |target| {
        let theirs = gists(target);
        // Unrelated servers are not expected to match.
        if std::ptr::eq(target, first) || !theirs.keys().any(|tool| ours.contains_key(tool)) {
            return None;
        }
        let differing = |differ: fn(&Gist, &Gist) -> bool| -> Vec<_> {
            let differs =
                |tool: &&&str| theirs.get(*tool).is_some_and(|it| differ(&ours[*tool], it));
            ours.keys().filter(differs).collect()
        };
        let differences = [
            ("lacks", ours.keys().filter(|tool| !theirs.contains_key(*tool)).collect()),
            ("adds", theirs.keys().filter(|tool| !ours.contains_key(*tool)).collect()),
            ("other arguments for", differing(|a, b| a.arguments != b.arguments)),
            ("another description for", differing(|a, b| a.description != b.description)),
        ];
        let found = differences.iter().filter(|(_, tools)| !tools.is_empty());
        let said = found.map(|(how, tools)| format!("{how} {}", names(tools, 3)));
        Some(match joined(said, "; ") {
            Some(said) => format!("the catalogue differs from that of {name}: {said}."),
            None => format!(
                "the catalogue matches that of {name} in tools, descriptions and arguments."
            ),
        })
    });
    document.list(lines);
}

fn add_keys(document: &mut Document, targets: &[TargetReport]) {
    let totals = key_totals(targets);
    let is_transposed = targets.len() > MOST_COLUMNS;
    let keys: Vec<_> = totals.keys().take(if is_transposed { 4 } else { 10 }).collect();
    let mut grid = Grid::new(targets);
    for key in &keys {
        grid.row(label(key), |target| {
            Some(thousands(target.tokens()?.by_key.get(**key).copied().unwrap_or(0)))
        });
    }
    let rest = if keys.len() < totals.len() || is_transposed { "The rest" } else { REMAINDER };
    grid.row(rest, |target| {
        let tokens = target.tokens()?;
        let shown = keys.iter().filter_map(|key| tokens.by_key.get(**key));
        Some(signed(i128::from(tokens.tools) - shown.map(|it| i128::from(*it)).sum::<i128>()))
    });
    if !is_transposed {
        grid.row("Total", |target| Some(thousands(target.tokens()?.tools)));
    }
    grid.row("Model-facing", |target| Some(thousands(target.tokens()?.model_facing)));
    grid.row("Deferred", |target| Some(thousands(target.tokens()?.deferred?)));
    grid.add_to(document, "Tokens by key");
}

/// The resources, prompts and calls that several servers have.
fn add_shared_content(document: &mut Document, targets: &[TargetReport]) {
    let mut rows: IndexMap<String, Vec<Option<Size>>> = IndexMap::new();
    for (index, target) in targets.iter().enumerate() {
        for (name, size) in sizes(target).into_iter().filter(|(_, size)| size.chars.is_some()) {
            rows.entry(name).or_insert_with(|| vec![None; targets.len()])[index]
                .get_or_insert(size);
        }
    }
    let cell = |size: &Option<Size>| {
        let (chars, tokens) = (text::count((*size)?.chars? as usize, "char"), (*size)?.tokens);
        joined([chars].into_iter().chain(tokens.map(|it| text::count(it as usize, "token"))), ", ")
    };
    let mut grid = Grid::new(targets);
    for (name, sizes) in
        rows.iter().filter(|(_, sizes)| sizes.iter().flatten().count() > 1).take(MOST_SHARED)
    {
        grid.cells(name, sizes.iter().map(cell).collect());
    }
    grid.add_to(document, "The same content");
}
