//! Weighs each tool again under each rewrite that changes it, and under their combinations.

use serde_json::Value;

use super::Kind::{self, *};
use super::Tally;
use super::rewrite::{Edit, Original};
use super::waste::Finder;
use crate::model::{SavingScope, SavingsTotal, Tool};

pub(crate) const KINDS: [Kind; 9] = [
    UnusedDefinitions,
    TwinDefinitions,
    DefaultDialect,
    GeneratedTitles,
    SharedDefinitions,
    OtherDialect,
    DerivedOutput,
    RepeatedText,
    FormatPatterns,
];

/// `values` and `tools` are the same definitions, as trees and as the text that was weighed.
pub(crate) fn measure<'a>(
    values: impl Iterator<Item = &'a Value>,
    tools: &[Tool],
    kinds: &[Kind],
    tally: &mut Tally,
) -> Option<SavingsTotal> {
    if kinds.is_empty() || tools.is_empty() {
        return None;
    }
    let (mut finder, mut total) = (Finder::default(), SavingsTotal::default());
    for (value, tool) in values.zip(tools) {
        let tokens = tool.tokens?;
        total.before += tokens;
        let mut edits = finder.edits(value);
        edits.retain(|edit| kinds.contains(&edit.kind));
        if edits.is_empty() {
            continue;
        }
        let Some(original) = Original::new(value, tool.definition.get(), tokens) else {
            tally.not_rewritten.push(tool.name.clone());
            continue;
        };
        let mut worthwhile = Vec::new();
        for &kind in kinds {
            let saved = saved_together(&original, &edits, &[kind]);
            if saved > 0 {
                tally.add(kind, SavingScope::Catalogue, &tool.name, saved);
                worthwhile.push((kind, saved));
            }
        }
        let together = |parts: &[(Kind, u64)]| match parts {
            [(_, saved)] => *saved,
            _ => {
                let kinds: Vec<_> = parts.iter().map(|(kind, _)| *kind).collect();
                saved_together(&original, &edits, &kinds)
            }
        };
        let mut lossless = worthwhile.clone();
        lossless.retain(|(kind, _)| kind.is_lossless());
        let saved = together(&lossless);
        total.lossless += saved;
        total.combined += if lossless == worthwhile { saved } else { together(&worthwhile) };
    }
    Some(total)
}

fn saved_together(original: &Original, edits: &[Edit], kinds: &[Kind]) -> u64 {
    let chosen: Vec<_> = edits.iter().filter(|edit| kinds.contains(&edit.kind)).collect();
    if chosen.is_empty() { 0 } else { original.saved_by(&original.with(&chosen)) }
}
