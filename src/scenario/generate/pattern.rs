//! Strings that match a schema's regular expression, in letters and digits wherever it allows them.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::pattern;

const MOST_PATTERN_BYTES: usize = 1_000;
const MOST_STEPS: usize = 5_000;
const PREFERRED: [&str; 2] =
    ["abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890", "-_ .:+,/=#@"];

pub(crate) struct Pattern {
    source: String,
    parsed: Hir,
}

struct Writer<'a> {
    text: String,
    steps: usize,
    /// How often more than it must a repetition repeats.
    extra: u32,
    /// Without one, each choice is the first.
    rng: Option<&'a mut Rng>,
}

impl Pattern {
    /// Reads it roughly, without its conditions on what comes before and after. `None` for one that
    /// refers back.
    pub(crate) fn parse(source: &str) -> Option<Self> {
        let source = Some(source).filter(|it| it.len() <= MOST_PATTERN_BYTES)?;
        // JavaScript takes `[\w-.]` for three items, and not for a range.
        let source = pattern!(r"(\\[wdsWDS])-").replace_all(source, r"$1\-");
        let source = pattern!(r"\(\?<?[=!](?:\\.|[^()\\])*\)").replace_all(&source, "");
        Some(Self { parsed: regex_syntax::parse(&source).ok()?, source: source.into() })
    }

    /// `word` if it matches, or else the first string that is long enough.
    pub(crate) fn plain(&self, word: &str, shortest: usize) -> Option<String> {
        let compiled = regex::RegexBuilder::new(&self.source).size_limit(1 << 20).build();
        if compiled.is_ok_and(|it| it.is_match(word)) {
            return Some(word.into());
        }
        let mut texts =
            [0, 1, shortest as u32].into_iter().filter_map(|extra| self.write(extra, None));
        texts.find(|text| text.chars().count() >= shortest.max(1))
    }

    pub(crate) fn random(&self, rng: &mut Rng) -> Option<String> {
        self.write(rng.u32(0..6), Some(rng))
    }

    fn write(&self, extra: u32, rng: Option<&mut Rng>) -> Option<String> {
        let mut writer = Writer { text: String::new(), steps: 0, extra, rng };
        writer.write(&self.parsed).map(|()| writer.text)
    }
}

impl Writer<'_> {
    fn write(&mut self, part: &Hir) -> Option<()> {
        self.steps += 1;
        if self.steps + self.text.len() > MOST_STEPS {
            return None;
        }
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text += std::str::from_utf8(&literal.0).ok()?,
            HirKind::Class(Class::Bytes(_)) => return None,
            HirKind::Class(Class::Unicode(class)) => {
                let ranges = class.ranges();
                let has = |letter: &char| {
                    let place = ranges.partition_point(|range| range.end() < *letter);
                    ranges.get(place).is_some_and(|range| range.start() <= *letter)
                };
                let mut sets = PREFERRED.iter().map(|set| Vec::from_iter(set.chars().filter(has)));
                let letters =
                    sets.find(|it| !it.is_empty()).unwrap_or(vec![ranges.first()?.start()]);
                let letter = *self.pick(&letters)?;
                self.text.push(letter);
            }
            HirKind::Repetition(it) => {
                let count = it.min.saturating_add(self.extra).min(it.max.unwrap_or(u32::MAX));
                (0..count).try_for_each(|_| self.write(&it.sub))?;
            }
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Alternation(parts) => {
                let part = self.pick(parts)?;
                self.write(part)?;
            }
        }
        Some(())
    }

    fn pick<'v, T>(&mut self, choices: &'v [T]) -> Option<&'v T> {
        match &mut self.rng {
            Some(rng) => Some(super::values::pick(rng, choices)),
            None => choices.first(),
        }
    }
}
