//! The values that are worth trying for one argument, before any refusal has been read.

use std::collections::HashSet;

use serde_json::Value;

use super::paths::Paths;
use crate::guess::path::{FOLDER, PathArgument};
use crate::guess::{Confidence, effect, parameter, value};
use crate::record::Source;
use crate::scenario::generate::memory::Memory;
use crate::scenario::generate::slots::Slot;
use crate::{pattern, text};

/// How many values from results are tried for one argument.
const MOST_RECALLED: usize = 3;

#[derive(Clone)]
pub(super) struct Proposal {
    pub value: Value,
    /// Absent for the plain value.
    pub source: Option<Source>,
}

/// All that is known when the search for one tool's arguments begins.
#[derive(Clone, Copy)]
pub(super) struct Knowledge<'a> {
    pub tool: &'a str,
    /// The start of the tool's description.
    pub purpose: &'a str,
    /// Whether only a call that names something real is worth making.
    pub wants_real: bool,
    /// The names of all the server's tools.
    pub tools: &'a HashSet<String>,
    pub memory: &'a Memory,
    /// What the server suggests for the arguments of prompts and templates, by their names.
    pub completions: &'a [(String, Value)],
    /// Present in a sandbox, and only there may a value be a path, an address or an order to write.
    pub paths: Option<&'a Paths>,
}

impl Proposal {
    pub(super) fn new(value: impl Into<Value>, source: Source) -> Self {
        Self { value: value.into(), source: Some(source) }
    }

    pub(super) fn file(path: String) -> Self {
        Self::new(path.clone(), Source::File(path))
    }

    /// Whether it names something that exists.
    pub(super) fn is_real(&self) -> bool {
        self.source.as_ref().is_some_and(|it| it.is_live() || matches!(it, Source::File(_)))
    }
}

impl Knowledge<'_> {
    /// Whether the tool seems to leave the files that it gets as they are.
    pub(super) fn reads(&self) -> bool {
        effect::may_write(self.tool).is_none()
    }

    /// In the order in which they are tried. Those before the plain value are likely to be better.
    pub(super) fn proposals(&self, slot: &Slot, path: Option<&PathArgument>) -> Vec<Proposal> {
        let (mut likely, mut possible) = (Vec::new(), Vec::new());
        let mut add = |is_likely: bool, more: Vec<Proposal>| {
            if is_likely { likely.extend(more) } else { possible.extend(more) }
        };
        let all = |values: Vec<&str>, source: Source| {
            Vec::from_iter(values.into_iter().map(|it| Proposal::new(it, source.clone())))
        };
        if let Some((paths, wanted)) = self.paths.zip(path) {
            let mut files = Vec::from_iter(
                paths.candidates(wanted, self.tool, self.reads()).into_iter().map(Proposal::file),
            );
            // A tool of git takes a file by its path in the repository.
            if wanted.kinds != [FOLDER]
                && pattern!(r"(?i-u)\bgit|repositor|\bstag(?:e|ing)")
                    .is_match(&format!("{} {}", self.tool, self.purpose))
            {
                files.insert(0, Proposal::new("notes.txt", Source::Usual));
            }
            add(wanted.confidence == Confidence::High, files);
        }
        // Another number would only make such a tool wait, or aim it at a process.
        if slot.plain.is_string()
            || (slot.plain.is_number() && parameter::delay_or_target(&slot.name).is_none())
        {
            let [belonging, others] = self.recalled(slot);
            add(true, belonging);
            add(!self.wants_real && parameter::id(&slot.name) == Some(Confidence::High), others);
        }
        let is_path = path.is_some_and(|it| it.confidence == Confidence::High);
        if slot.plain.is_string() && !is_path {
            let examples = value::described(&slot.about);
            add(true, all(examples.iter().map(String::as_str).collect(), Source::Example));
            let is_vague = value::is_vague(&slot.name);
            add(
                is_vague,
                all(value::usual(if is_vague { &slot.about } else { "" }), Source::Usual),
            );
            add(
                parameter::id(&slot.name) != Some(Confidence::High),
                all(value::usual(&slot.name), Source::Usual),
            );
            add(true, all(Vec::from_iter(value::reserved_address(&slot.name)), Source::Usual));
            let of_tool = format!("{} {}", self.tool, self.purpose);
            add(
                false,
                all(value::usual(if is_vague { &of_tool } else { &slot.about }), Source::Usual),
            );
        } else if slot.plain.is_number() && parameter::delay_or_target(&slot.name).is_none() {
            let counts_from_zero = pattern!("^(?:index|idx|offset|position)$");
            let is_index =
                text::words(&slot.name).last().is_some_and(|it| counts_from_zero.is_match(it));
            add(is_index, vec![Proposal::new(0, Source::Usual)]);
            add(false, [2, 10, 100].map(|it| Proposal::new(it, Source::Usual)).into());
        }
        add(
            false,
            slot.listed.iter().map(|it| Proposal::new(it.clone(), Source::Example)).collect(),
        );
        likely.extend((!is_path).then(|| Proposal { value: slot.plain.clone(), source: None }));
        likely.extend(possible);
        likely.retain(|it| self.may_send(it));
        likely
    }

    /// Values from results and completions: those that belong to what the argument names, and others.
    fn recalled(&self, slot: &Slot) -> [Vec<Proposal>; 2] {
        let [mut belonging, mut others] = [Vec::<Proposal>::new(), Vec::new()];
        // A tool that makes something wants a name that is not taken.
        let is_new = effect::creates(self.tool) == Some(Confidence::High)
            && parameter::id(&slot.name).is_none();
        let is_reference =
            parameter::identifier(&slot.name).is_some() || !value::is_vague(&slot.name);
        let is_count = slot.plain.is_number() && parameter::id(&slot.name).is_none();
        for (known, confidence) in self.memory.recall(self.tool, &slot.name) {
            let Some(value) = known.like(&slot.plain) else { continue };
            let is_repeat = belonging.iter().chain(&others).any(|it| it.value == value);
            if !is_repeat && belonging.len() + others.len() < MOST_RECALLED {
                let belongs =
                    confidence == Confidence::High && is_reference && !is_new && !is_count;
                let source = Source::Result(known.link(&value));
                if belongs { &mut belonging } else { &mut others }
                    .push(Proposal::new(value, source));
            }
        }
        let suggested = self
            .completions
            .iter()
            .filter(|(name, _)| text::words(name) == text::words(&slot.name));
        belonging.extend(
            suggested.map(|(name, it)| Proposal::new(it.clone(), Source::Completion(name.clone()))),
        );
        [belonging, others]
    }

    /// Outside a sandbox the tool reaches real data. It then gets no address and no verb of writing
    /// from a server's words, and nothing that would make it show a secret.
    pub(super) fn may_send(&self, proposal: &Proposal) -> bool {
        let Some(source) = proposal.source.as_ref().filter(|_| self.paths.is_none()) else {
            return true;
        };
        match proposal.value.as_str() {
            _ if source.is_live() && parameter::private(self.tool).is_some() => false,
            Some(text) if source.is_live() => {
                parameter::private(text).is_none() && !text.contains("://")
            }
            Some(text) => {
                !value::may_be_address(text)
                    && effect::may_write(text).is_none()
                    && parameter::private(text).is_none()
            }
            // A flag such as `force` may change what a tool does.
            None => proposal.value.is_number(),
        }
    }
}
