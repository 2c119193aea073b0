//! The arguments to try next for one tool.

mod reactions;

use std::collections::{HashSet, VecDeque};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::paths::Spelling;
use super::proposals::{Knowledge, Proposal};
use crate::caller::{Call, Calls};
use crate::guess::path::{self, PathArgument};
use crate::guess::{parameter, value};
use crate::protocol::Revision;
use crate::record::Source;
use crate::scenario::generate::Input;
use crate::scenario::generate::slots::{Slot, Slots};

pub(super) struct Tries<'a> {
    knowledge: Knowledge<'a>,
    input: Input<'a>,
    required: Value,
    optional: IndexMap<String, Value>,
    /// The optional arguments that are sent.
    included: IndexSet<String>,
    slots: Vec<OpenSlot>,
    /// The slots as they were at the first try.
    first_slots: Vec<OpenSlot>,
    pub spelling: Spelling,
    spellings_tried: HashSet<Spelling>,
    /// The slot that was changed without a hint, and what it held before.
    blind_change: Option<(usize, Proposal)>,
}

#[derive(Clone)]
struct OpenSlot {
    slot: Slot,
    path: Option<PathArgument>,
    current: Proposal,
    waiting: VecDeque<Proposal>,
    tried: Vec<Value>,
}

impl OpenSlot {
    fn advance(&mut self) -> Option<Proposal> {
        self.tried.push(self.current.value.clone());
        self.waiting.retain(|it| !self.tried.contains(&it.value));
        Some(std::mem::replace(&mut self.current, self.waiting.pop_front()?))
    }

    fn holds_a_path(&self) -> bool {
        matches!(self.current.source, Some(Source::File(_)))
    }
}

impl<'a> Tries<'a> {
    pub(super) fn new(
        knowledge: Knowledge<'a>,
        tool: &'a Value,
        revision: Revision,
        calls: &Calls,
    ) -> Option<Self> {
        let input = Input::of(tool, revision);
        let Slots { required, optional, list } = input.slots(calls).ok()?;
        let (included, slots, first_slots, spellings_tried, blind_change) = Default::default();
        let mut tries = Self {
            knowledge,
            input,
            required,
            optional,
            included,
            slots,
            first_slots,
            spelling: None,
            spellings_tried,
            blind_change,
        };
        let mut all = Vec::new();
        for mut slot in list {
            if slot.about.is_empty() {
                slot.about = value::in_docstring(
                    tool["description"].as_str().unwrap_or_default(),
                    &slot.name,
                );
            }
            let path = path::argument(&slot.name, &slot.about, knowledge.tool, knowledge.purpose);
            let path = path.filter(|_| slot.plain.is_string() && knowledge.paths.is_some());
            let proposals = knowledge.proposals(&slot, path.as_ref());
            all.extend(proposals.into_iter().map(|it| (tries.slots.len(), it)));
            let current = Proposal { value: slot.plain.clone(), source: None };
            tries.slots.push(OpenSlot {
                slot,
                path,
                current,
                waiting: VecDeque::new(),
                tried: Vec::new(),
            });
        }
        // Validating takes a thread, which a tool that already works is seldom worth.
        let may_be_real =
            all.iter().any(|(place, it)| it.is_real() && tries.is_sent(&tries.slots[*place]));
        if knowledge.wants_real && !may_be_real {
            return None;
        }
        for (place, proposal) in tries.fitting(all) {
            tries.slots[place].waiting.push_back(proposal);
        }
        for it in &mut tries.slots {
            it.current = it.waiting.pop_front().unwrap_or_else(|| it.current.clone());
        }
        tries.first_slots = tries.slots.clone();
        let is_absolute =
            tries.slots.iter().any(|it| it.path.as_ref().is_some_and(|it| it.is_absolute));
        let absolute = || knowledge.paths.filter(|_| is_absolute)?.spellings().flatten().next();
        tries.spelling =
            knowledge.paths.and_then(|it| it.proven.clone()).flatten().or_else(absolute);
        let is_reference =
            |it: &OpenSlot| it.holds_a_path() || parameter::identifier(&it.slot.name).is_some();
        let names_something_real =
            tries.sent().any(|(_, it)| it.current.is_real() && is_reference(it));
        (names_something_real || !knowledge.wants_real).then_some(tries)
    }

    /// The proposals that the schema allows, each with the place of its slot.
    fn fitting(&self, mut all: Vec<(usize, Proposal)>) -> Vec<(usize, Proposal)> {
        let alone = |(place, proposal): &(usize, Proposal)| {
            let (open, mut arguments) = (&self.slots[*place], self.required.clone());
            if let Some(plain) = self.optional.get(&open.slot.argument) {
                arguments[&open.slot.argument] = plain.clone();
            }
            arguments
                .pointer_mut(&open.slot.pointer)
                .into_iter()
                .for_each(|it| *it = self.spelled(open, proposal));
            arguments
        };
        let mut verdicts =
            self.input.admits(all.iter().map(alone).collect()).unwrap_or_default().into_iter();
        all.retain(|_| verdicts.next() == Some(true));
        all
    }

    fn spelled(&self, open: &OpenSlot, proposal: &Proposal) -> Value {
        match (&proposal.source, self.knowledge.paths) {
            (Some(Source::File(path)), Some(paths)) => paths
                .spell(path, &self.spelling, open.path.as_ref().is_some_and(|it| it.is_uri))
                .into(),
            _ => proposal.value.clone(),
        }
    }

    fn is_sent(&self, open: &OpenSlot) -> bool {
        let argument = &open.slot.argument;
        !self.optional.contains_key(argument) || self.included.contains(argument)
    }

    fn sent(&self) -> impl Iterator<Item = (usize, &OpenSlot)> {
        self.slots.iter().enumerate().filter(|(_, it)| self.is_sent(it))
    }

    /// The call as it now stands, or `None` if its values do not fit the schema together.
    pub(super) fn call(&self) -> Option<Call> {
        let (mut arguments, mut sources) = (self.required.clone(), Vec::new());
        for name in &self.included {
            arguments[name] = self.optional[name].clone();
        }
        for (_, open) in self.sent() {
            let Some(place) = arguments.pointer_mut(&open.slot.pointer) else { continue };
            *place = self.spelled(open, &open.current);
            let is_added = self.included.contains(&open.slot.argument);
            let source = open.current.source.clone().or(is_added.then_some(Source::Usual));
            sources.extend(source.map(|it| (open.slot.pointer.clone(), it)));
        }
        let fits = self.input.admits(vec![arguments.clone()]) == Ok(vec![true]);
        fits.then(|| Call { sources, ..Call::tool(self.knowledge.tool, arguments) })
    }
}
