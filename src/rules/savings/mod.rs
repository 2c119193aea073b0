//! Measures savings: each kind of waste is taken out of a copy, which is weighed again.

mod catalogue;
pub(crate) mod checks;
pub(super) mod definitions;
mod recipes;
mod results;
mod rewrite;
#[cfg(test)]
mod tests;
mod waste;

use std::collections::BTreeMap;

use results::{fetched, first_waste};

use crate::model::{Saving, SavingScope, Savings};
use crate::protocol::ListKind;
use crate::record::Record;
use crate::rules::{Measurements, Selection};

/// A kind of rewrite. A rule has two kinds if only some of its cases are lossless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    UnusedDefinitions,
    TwinDefinitions,
    DefaultDialect,
    GeneratedTitles,
    Indentation,
    UnicodeEscapes,
    SharedDefinitions,
    OtherDialect,
    DerivedOutput,
    RepeatedText,
    FormatPatterns,
}

impl Kind {
    fn rule(self) -> &'static str {
        match self {
            Self::UnusedDefinitions => "savings/unused-defs",
            Self::TwinDefinitions | Self::SharedDefinitions => "savings/repeated-defs",
            Self::DefaultDialect | Self::OtherDialect => "savings/schema-stamp",
            Self::GeneratedTitles => "savings/generated-titles",
            Self::DerivedOutput => "savings/derived-output-schema",
            Self::RepeatedText => "savings/repeated-text",
            Self::FormatPatterns => "savings/format-patterns",
            Self::Indentation => "savings/indented-json",
            Self::UnicodeEscapes => "savings/unicode-escapes",
        }
    }

    fn how(self) -> &'static str {
        match self {
            Self::UnusedDefinitions => "Drop unused $defs",
            Self::TwinDefinitions => "Merge identical $defs",
            Self::SharedDefinitions => "Spell out shared $defs in one tool only",
            Self::DefaultDialect => "Drop $schema that names the default",
            Self::OtherDialect => "Drop $schema that names another dialect",
            Self::GeneratedTitles => "Drop generated titles",
            Self::DerivedOutput => "Drop output schemas that only wrap text",
            Self::RepeatedText => "Say repeated sentences once",
            Self::FormatPatterns => "Drop patterns that spell out a format",
            Self::Indentation => "Send JSON without white space",
            Self::UnicodeEscapes => "Send JSON without \\u escapes",
        }
    }

    fn is_lossless(self) -> bool {
        use Kind::*;
        !matches!(
            self,
            SharedDefinitions | OtherDialect | DerivedOutput | RepeatedText | FormatPatterns
        )
    }
}

/// What each kind saves on its own, over all subjects.
#[derive(Default)]
struct Tally {
    kinds: BTreeMap<Kind, Saving>,
    not_rewritten: Vec<String>,
}

impl Tally {
    fn add(&mut self, kind: Kind, scope: SavingScope, subject: &str, tokens: u64) {
        let saving = self.kinds.entry(kind).or_insert_with(|| Saving {
            rule: kind.rule().into(),
            scope,
            how: kind.how().into(),
            lossless: kind.is_lossless(),
            tokens: 0,
            subjects: Vec::new(),
        });
        saving.tokens += tokens;
        if saving.subjects.last().is_none_or(|last| last != subject) {
            saving.subjects.push(subject.into());
        }
    }
}

/// `None` where nothing was weighed or no `savings/` rule is selected.
pub(crate) fn measure(
    selection: &Selection,
    record: &mut Record,
    measured: Measurements,
) -> Option<Savings> {
    if !measured.is_measured || selection.skips("tokens") {
        return None;
    }
    let selected = |kinds: &[Kind]| -> Vec<Kind> {
        kinds.iter().copied().filter(|kind| selection.includes(kind.rule())).collect()
    };
    let mut tally = Tally::default();
    let catalogue = record.listing(ListKind::Tools).and_then(|listing| {
        catalogue::measure(
            listing.items().filter(|tool| !measured.hides(ListKind::Tools.identity(tool))),
            measured.tools,
            &selected(&catalogue::KINDS),
            &mut tally,
        )
    });
    let results = results::measure(record, measured, &selected(&results::KINDS), &mut tally);
    let (kinds, not_rewritten) = (tally.kinds.into_values().collect(), tally.not_rewritten);
    (catalogue.is_some() || results.is_some()).then_some(Savings {
        catalogue,
        results,
        kinds,
        not_rewritten,
    })
}
