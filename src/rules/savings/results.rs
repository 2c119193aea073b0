//! JSON within the text of results, weighed again without white space and without `\u` escapes.

use std::collections::HashSet;

use serde::de::IgnoredAny;

use super::Kind::{self, Indentation, UnicodeEscapes};
use super::Tally;
use crate::measure::tokens;
use crate::model::{Arguments, CallOutcome, SavingScope, SavingsTotal};
use crate::protocol::{content, json};
use crate::record::{Exchange, Record};
use crate::rules::{Measurements, blame};

pub(crate) const KINDS: [Kind; 2] = [Indentation, UnicodeEscapes];

/// The calls, reads and prompts that did what was asked.
pub(crate) fn fetched(record: &Record) -> impl Iterator<Item = &Exchange> {
    record.exchanges().filter(|x| blame::is_plain_call(x) && !x.late && x.success().is_some())
}

pub(crate) fn measure(
    record: &mut Record,
    measured: Measurements,
    kinds: &[Kind],
    tally: &mut Tally,
) -> Option<SavingsTotal> {
    let before = weight_of_results(measured).filter(|_| !kinds.is_empty())?;
    let (mut saved, mut seen) = (0, HashSet::new());
    record.in_parts(|part| {
        // A call may be made twice, and a reply that stayed in memory is in every part.
        let request = |x: &Exchange| {
            format!("{} {} {}", x.method(), x.subject(), x.request.params["arguments"])
        };
        for exchange in fetched(part).filter(|x| seen.insert(request(x))) {
            for text in json_texts(exchange) {
                saved += measure_text(text, kinds, exchange.subject(), tally).unwrap_or(0);
            }
        }
    });
    Some(SavingsTotal { before, lossless: saved, combined: saved })
}

/// The first text of a result that `rule` would change, and where.
pub(crate) fn first_waste<'a>(exchange: &'a Exchange, rule: &str) -> Option<(&'a str, usize)> {
    let kind = KINDS.into_iter().find(|kind| kind.rule() == rule)?;
    json_texts(exchange).find_map(|text| {
        let copy = rewrite(text, kind);
        Some((text, text.bytes().zip(copy.bytes().chain([0])).position(|(a, b)| a != b)?))
    })
}

fn weight_of_results(measured: Measurements) -> Option<u64> {
    // The results of tests are not in the record, so they are not rewritten.
    let mut seen = HashSet::new();
    let calls = measured.calls.iter().filter(|call| {
        call.outcome == CallOutcome::Ok
            && !call.by_test
            && matches!(call.arguments, Arguments::Plain | Arguments::Given)
            && seen.insert((&call.tool, &call.arguments_digest))
    });
    let sizes = calls
        .map(|call| call.size)
        .chain(measured.resources.iter().map(|resource| resource.size))
        .chain(measured.prompts.iter().map(|prompt| prompt.size));
    sizes.filter_map(|size| size.tokens).reduce(|a, b| a + b)
}

fn json_texts(exchange: &Exchange) -> impl Iterator<Item = &str> {
    exchange.result().into_iter().flat_map(content::texts).filter(|text| {
        text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(text).is_ok()
    })
}

/// Gives the tokens that the kinds save together, or `None` if they save nothing.
fn measure_text(text: &str, kinds: &[Kind], subject: &str, tally: &mut Tally) -> Option<u64> {
    let (mut before, mut savings) = (None, Vec::new());
    for &kind in kinds {
        let copy = rewrite(text, kind);
        if copy == text {
            continue;
        }
        before = before.or_else(|| tokens::count(text).ok());
        let saved = before?.saturating_sub(tokens::count(&copy).ok()?);
        if saved > 0 {
            tally.add(kind, SavingScope::Results, subject, saved);
            savings.push(saved);
        }
    }
    if savings.len() < 2 {
        return savings.pop();
    }
    let both = tokens::count(&rewrite(&rewrite(text, Indentation), UnicodeEscapes)).ok()?;
    before?.checked_sub(both)
}

fn rewrite(text: &str, kind: Kind) -> String {
    match kind {
        UnicodeEscapes => json::without_unicode_escapes(text),
        _ => json::without_white_space(text),
    }
}
