//! Where one server's tokens go.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::{figure, joined, label, labels, signed};
use crate::model::{CallOutcome, CatalogueTokens, Size, TargetReport};
use crate::render::document::{BLANK, Block, Document, Table};
use crate::text::{self, thousands};

const HEAVIEST: usize = 10;
const HEAVIEST_IN_BRIEF: usize = 3;
pub(crate) const REMAINDER: &str = "(key names, punctuation)";

pub(crate) fn add(document: &mut Document, target: &TargetReport) {
    document.section("Tokens", |document| {
        if let Some(tokens) = target.tokens().filter(|tokens| tokens.tools > 0) {
            document.table(shares("Tool", &heaviest_first(target), HEAVIEST, tokens));
            let keys: Vec<_> =
                tokens.by_key.iter().map(|(key, weight)| (&**key, *weight)).collect();
            let mut table = shares("Key", &keys, HEAVIEST, tokens);
            let remainder = tokens.remainder();
            table.row([REMAINDER.into(), signed(remainder), share(remainder, tokens)]);
            document.table(table);
        }
        document.paragraphs(gains(target));
        document.table(content(target));
    });
}

fn gains(target: &TargetReport) -> Option<String> {
    let gains = target.capable_client.as_ref()?;
    let list = |names: &[String], noun: &str| {
        let count = text::count(names.len(), noun);
        (!names.is_empty()).then(|| format!("{count} ({})", labels(names, HEAVIEST_IN_BRIEF)))
    };
    let weight = gains.tokens.map(|it| format!(" of {} tokens", thousands(it))).unwrap_or_default();
    let changes = [
        list(&gains.tools, "more tool").map(|it| format!("gets {it}{weight}")),
        list(&gains.resources, "more resource").map(|it| format!("gets {it}")),
        list(&gains.prompts, "more prompt").map(|it| format!("gets {it}")),
        list(&gains.lost_tools, "tool").map(|it| format!("loses {it}")),
    ];
    let changes = joined(changes.into_iter().flatten(), ", and ")?;
    Some(format!("A client with the capabilities of current hosts {changes}."))
}

/// The one table of a short report.
pub(crate) fn add_heaviest(document: &mut Document, target: &TargetReport) {
    if let Some(tokens) = target.tokens().filter(|tokens| tokens.tools > 0) {
        let table = shares("Heaviest tools", &heaviest_first(target), HEAVIEST_IN_BRIEF, tokens);
        document.push(Block::Spare(table));
    }
}

pub(crate) fn heaviest_first(target: &TargetReport) -> Vec<(&str, u64)> {
    let mut tools: Vec<_> =
        target.tools().iter().map(|tool| (&*tool.name, tool.tokens.unwrap_or(0))).collect();
    tools.sort_by_key(|(_, weight)| Reverse(*weight));
    tools
}

/// Each key's weight over all the targets, heaviest first.
pub(crate) fn key_totals(targets: &[TargetReport]) -> IndexMap<&str, u128> {
    let mut totals: IndexMap<&str, u128> = IndexMap::new();
    for (key, weight) in targets.iter().filter_map(TargetReport::tokens).flat_map(|it| &it.by_key) {
        *totals.entry(key).or_default() += u128::from(*weight);
    }
    totals.sort_by(|_, a, _, b| b.cmp(a));
    totals
}

/// The heaviest get a row each, and the rest share one, so that the column adds up.
fn shares(noun: &str, weights: &[(&str, u64)], most: usize, tokens: &CatalogueTokens) -> Table {
    let mut table = Table::new([noun, "Tokens", "Share"]);
    let (heaviest, rest) =
        weights.split_at(if weights.len() > most + 1 { most } else { weights.len() });
    let mut row =
        |name: String, weight: i128| table.row([name, signed(weight), share(weight, tokens)]);
    heaviest.iter().for_each(|(name, weight)| row(label(name), (*weight).into()));
    if !rest.is_empty() {
        row(
            format!("({} more)", thousands(rest.len() as u64)),
            rest.iter().map(|(_, weight)| i128::from(*weight)).sum(),
        );
    }
    table
}

fn share(weight: i128, tokens: &CatalogueTokens) -> String {
    format!("{:.0}%", 100.0 * weight as f64 / tokens.tools as f64)
}

/// Everything that is weighed apart from the catalogue, by a name that is the same on any server.
pub(crate) fn sizes(target: &TargetReport) -> Vec<(String, Size)> {
    let instructions = target.instructions.map(|size| ("instructions".to_owned(), size));
    let resources =
        target.resources.iter().map(|it| (format!("resource {}", label(&it.uri)), it.size));
    let prompts = target.prompts.iter().map(|it| (format!("prompt {}", label(&it.name)), it.size));
    let calls = target.calls.iter().filter(|call| call.arguments.should_work());
    let calls = calls.map(|call| match call.outcome {
        CallOutcome::Ok => (format!("call {}", label(&call.tool)), call.size),
        other => (format!("call {} ({})", label(&call.tool), other.title()), call.size),
    });
    instructions
        .into_iter()
        .chain(resources)
        .chain(prompts)
        .chain(calls)
        .filter(|(_, size)| *size != Size::default())
        .collect()
}

fn content(target: &TargetReport) -> Table {
    let mut sizes = sizes(target);
    sizes.sort_by_key(|(_, size)| Reverse((size.tokens, size.chars)));
    let has_binary = sizes.iter().take(HEAVIEST).any(|(_, size)| size.binary_bytes.is_some());
    let mut table = Table::new(
        ["Apart from the catalogue", "Characters", "Tokens"]
            .into_iter()
            .chain(has_binary.then_some("Binary bytes")),
    );
    for (name, size) in sizes.iter().take(HEAVIEST) {
        table.row([
            name.clone(),
            figure(size.chars),
            figure(size.tokens),
            figure(size.binary_bytes),
        ]);
    }
    if sizes.len() > HEAVIEST {
        table.row([
            format!("({} in the JSON report)", text::count(sizes.len() - HEAVIEST, "lighter one")),
            BLANK.into(),
            BLANK.into(),
        ]);
    }
    table
}
