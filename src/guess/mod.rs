//! Guesses from words: in a name, a description, a reply or a log. Each can be wrong, so each comes
//! with a confidence.
//!
//! A guess never decides which revision the client speaks, or whether it retries or reconnects. It
//! may forbid a call, and it never permits one that the call policy or another guess forbids. Among
//! the calls that are allowed, it may choose the order and propose a value, which is then validated.

pub(crate) mod argument;
pub(crate) mod backend;
pub(crate) mod cause;
pub(crate) mod disclosure;
pub(crate) mod effect;
pub(crate) mod failure;
pub(crate) mod key;
pub(crate) mod paging;
pub(crate) mod parameter;
pub(crate) mod path;
pub(crate) mod refusal;
pub(crate) mod sdk;
pub(crate) mod serialization;
pub(crate) mod start;
pub(crate) mod steering;
pub(crate) mod value;
pub(crate) mod variable;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// Enough to hold back a call or a finding, and never enough to report.
    Low,
    /// Enough for a finding one level below the rule's own.
    Medium,
    /// Enough for a finding at the rule's own level.
    High,
}

/// The words on which a guess rests.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Guess {
    pub words: String,
    pub confidence: Confidence,
}

impl Guess {
    /// Its words, if it is sure enough for a finding.
    pub(crate) fn sure(self) -> Option<String> {
        (self.confidence == Confidence::High).then_some(self.words)
    }
}

impl Confidence {
    fn because_of(self, words: &str) -> Guess {
        Guess { words: words.into(), confidence: self }
    }
}

/// The confidence of the first cue that `text` matches.
fn by_cues(text: &str, cues: &[(Confidence, &Regex)]) -> Option<Confidence> {
    cues.iter().find(|(_, cue)| cue.is_match(text)).map(|(confidence, _)| *confidence)
}

fn first_group<'a>(cue: &Regex, said: &'a str) -> Option<&'a str> {
    Some(cue.captures(said)?.get(1)?.as_str())
}

/// The words of `said` with a space on each side of each, so that a search finds only whole words.
fn spaced(said: &str) -> String {
    format!(" {} ", crate::text::words(said).join(" "))
}
