//! Changes what a refusal points to: a path, a value, or an argument that was left out.

use std::path::Path;

use serde_json::Value;

use super::{OpenSlot, Tries};
use crate::guess::path::{self, FOLDER};
use crate::guess::{Confidence, parameter, refusal, value};
use crate::protocol::{exact, json};
use crate::record::Source;
use crate::scenario::generate::slots::Slot;
use crate::scenario::generate::{self, WORD};
use crate::scenario::search::paths;
use crate::scenario::search::proposals::Proposal;

const LONGEST_TEXT: usize = 1_000;

impl Tries<'_> {
    /// Changes the call after the refusal `said`. `is_repeat` tells that the try before got the same.
    /// Gives false if there is nothing left to try.
    pub(in crate::scenario::search) fn react(&mut self, said: &str, is_repeat: bool) -> bool {
        if let Some((place, before)) = self.blind_change.take()
            && (is_repeat || self.blamed(said).first() == Some(&place))
            && value::named(said).is_empty()
        {
            let open = &mut self.slots[place];
            open.tried.push(std::mem::replace(&mut open.current, before).value);
        }
        let blamed = self.blamed(said);
        self.mend_paths(said, &blamed)
            || self.take_named_values(said, &blamed)
            || self.add_mentioned(said)
            || blamed.iter().any(|place| self.slots[*place].advance().is_some())
            || self.add_real()
            || (self.knowledge.paths.is_some() && self.change_blindly())
    }

    /// The slots whose name or value the refusal has, the likeliest first.
    fn blamed(&self, said: &str) -> Vec<usize> {
        let score = |open: &OpenSlot| {
            let sent = self.spelled(open, &open.current);
            let is_quoted =
                sent.as_str().is_some_and(|it| Source::replace_value(said, it, "") != said);
            let by_name = refusal::mentions(said, &open.slot.name)
                .map_or(0, |it| if it == Confidence::High { 3 } else { 1 });
            by_name + 2 * usize::from(is_quoted)
        };
        let mut scored =
            Vec::from_iter(self.sent().map(|(place, it)| (place, score(it))).filter(|it| it.1 > 0));
        scored.sort_by_key(|(_, score)| std::cmp::Reverse(*score));
        scored.into_iter().map(|(place, _)| place).collect()
    }

    /// Lets the slot take the first new one of `proposals` at once, and the others next.
    fn prefer(&mut self, place: usize, proposals: impl IntoIterator<Item = Proposal>) -> bool {
        let open = &self.slots[place];
        let is_new =
            |it: &Proposal| it.value != open.current.value && !open.tried.contains(&it.value);
        let new = proposals.into_iter().filter(|it| is_new(it) && self.knowledge.may_send(it));
        let new = self.fitting(new.map(|it| (place, it)).collect());
        let (open, is_any) = (&mut self.slots[place], !new.is_empty());
        new.into_iter().rev().for_each(|(_, it)| open.waiting.push_front(it));
        is_any && open.advance().is_some()
    }

    fn mend_paths(&mut self, said: &str, blamed: &[usize]) -> bool {
        let Some(paths) = self.knowledge.paths else { return false };
        let takes_a_path = |place: &usize| self.slots[*place].path.is_some();
        let holders = self.sent().filter(|(_, it)| it.holds_a_path()).map(|(place, _)| place);
        let Some(place) = blamed.iter().copied().filter(takes_a_path).chain(holders).next() else {
            return false;
        };
        let open = &self.slots[place];
        let (sent, is_blamed) =
            (exact::to_text(&self.spelled(open, &open.current)), blamed.first() == Some(&place));
        let (said, holds_a_path) = (said.replace(&sent, ""), open.holds_a_path());
        let is_misplaced = match path::misplaced(&said) {
            Some(Confidence::High) => true,
            found => {
                found.is_some()
                    && (is_blamed || blamed.is_empty())
                    && paths.proven.is_none()
                    && self.spellings_tried.is_empty()
            }
        };
        if holds_a_path && is_misplaced && self.respell(path::allowed_folder(&said)) {
            return true;
        }
        let (tool, reads) = (self.knowledge.tool, self.knowledge.reads());
        let is_output = self.slots[place].path.as_ref().is_some_and(|it| it.is_output);
        let candidates = match refusal::already_exists(&said) {
            Some(_) if is_blamed => {
                vec![paths::new_path(
                    tool,
                    Path::new(&sent).extension().and_then(|it| it.to_str()).unwrap_or(FOLDER),
                )]
            }
            _ if !is_blamed && !blamed.is_empty() => Vec::new(),
            _ if is_output => {
                path::wanted(&said).iter().take(2).map(|kind| paths::new_path(tool, kind)).collect()
            }
            _ => path::wanted(&said)
                .iter()
                .take(2)
                .flat_map(|kind| paths.of_kind(kind, reads))
                .collect(),
        };
        self.prefer(place, candidates.into_iter().map(Proposal::file))
    }

    /// Moves the paths to the folder that a refusal has `named`, or else to the next likely one.
    fn respell(&mut self, named: Option<&str>) -> bool {
        self.spellings_tried.insert(self.spelling.clone());
        let likely = self.knowledge.paths.into_iter().flat_map(|it| it.spellings());
        let mut all = named.map(|it| Some(it.into())).into_iter().chain(likely);
        let Some(next) = all.find(|it| !self.spellings_tried.contains(it)) else { return false };
        self.spelling = next;
        true
    }

    /// Takes the choices, the form or the limit that the refusal names.
    fn take_named_values(&mut self, said: &str, blamed: &[usize]) -> bool {
        let is_open_text = |it: &OpenSlot| it.current.source.is_none() && it.slot.plain.is_string();
        let unblamed = self.sent().filter(|(_, it)| {
            blamed.is_empty() && (is_open_text(it) || it.current.source == Some(Source::Refusal))
        });
        let places = Vec::from_iter(blamed.iter().copied().chain(unblamed.map(|(place, _)| place)));
        let mut named = value::named(said);
        // "Use `list_orders`" and "give either `a` or `b`" name no values.
        named.retain(|it| it.contains(char::is_alphanumeric) && !it.starts_with("--"));
        named.retain(|it| {
            !self.knowledge.tools.contains(it)
                && self.slots.iter().all(|open| open.slot.name != *it)
        });
        named.extend(refusal::pattern(said).and_then(generate::matching));
        let limits = refusal::limits(said);
        places.into_iter().take(2).any(|place| {
            let open = &self.slots[place];
            let mut values = match &open.current.value {
                _ if open.holds_a_path() => Vec::new(),
                Value::Number(_) if parameter::delay_or_target(&open.slot.name).is_none() => {
                    let named = named.iter().filter_map(|it| it.parse().ok());
                    named.chain(limits.iter().copied()).map(generate::number).collect()
                }
                Value::String(_) => Vec::from_iter(named.iter().map(|it| Value::from(&**it))),
                _ => Vec::new(),
            };
            if open.current.value.is_string() && !open.current.is_real() {
                let lengths = limits
                    .iter()
                    .filter(|_| said.contains("char"))
                    .map(|it| (*it as usize).min(LONGEST_TEXT));
                values.extend(
                    lengths
                        .map(|length| String::from_iter(WORD.chars().cycle().take(length)).into()),
                );
                values.extend(
                    refusal::already_exists(said)
                        .map(|_| format!("{WORD}{}", self.knowledge.tool.len()).into()),
                );
            }
            if open.current.value.is_string()
                && open.current.source.is_none()
                && (blamed.contains(&place) || value::is_vague(&open.slot.name))
            {
                values.extend(
                    value::usual(said)
                        .into_iter()
                        .chain(value::reserved_address(said))
                        .map(Value::from),
                );
            }
            self.prefer(place, values.into_iter().map(|it| Proposal::new(it, Source::Refusal)))
        }) || self.lengthen_lists(said, &limits)
    }

    /// Repeats the one item of each list, for a refusal such as "give at least 2 files".
    fn lengthen_lists(&mut self, said: &str, limits: &[f64]) -> bool {
        let Some(&least @ 2.0..=5.0) = limits.first().filter(|_| !said.contains("char")) else {
            return false;
        };
        let is_single = |it: &OpenSlot| {
            it.slot.pointer == json::pointer_step(&it.slot.argument) + "/0"
                && json::items(&self.required[&it.slot.argument]).len() == 1
        };
        let singles =
            Vec::from_iter(self.sent().filter(|(_, it)| is_single(it)).map(|(place, _)| place));
        for &place in &singles {
            for index in 1..least as usize {
                let open = &self.slots[place];
                let pointer = format!("{}/{index}", json::pointer_step(&open.slot.argument));
                let copy = OpenSlot { slot: Slot { pointer, ..open.slot.clone() }, ..open.clone() };
                if let Some(items) = self.required[&copy.slot.argument].as_array_mut() {
                    items.push(copy.slot.plain.clone());
                }
                self.slots.push(copy);
            }
        }
        !singles.is_empty()
    }

    /// Adds the optional argument that the refusal asks for.
    fn add_mentioned(&mut self, said: &str) -> bool {
        let wants_folder = path::wanted(said) == [FOLDER];
        let confidence = |open: &OpenSlot| match refusal::mentions(said, &open.slot.argument) {
            Some(Confidence::High) => Some(Confidence::High),
            found if open.current.is_real() => found
                .or((wants_folder && open.path.as_ref().is_some_and(|it| it.kinds == [FOLDER]))
                    .then_some(Confidence::Low)),
            _ => None,
        };
        let left_out = self.slots.iter().enumerate().rev().filter(|(_, it)| !self.is_sent(it));
        let left_out =
            left_out.filter(|(_, it)| parameter::credential(&it.slot.argument).is_none());
        let best = left_out
            .filter_map(|(place, it)| Some((place, (confidence(it)?, it.current.is_real()))))
            .max_by_key(|it| it.1);
        let Some((place, _)) = best else { return false };
        let open = &mut self.slots[place];
        // Its plain value is likely the default, with which the tool has just failed.
        if open.current.source.is_none() && !open.slot.listed.is_empty() {
            open.advance();
        }
        self.included.insert(open.slot.argument.clone())
    }

    /// Adds an optional argument for which there is a real id or path.
    fn add_real(&mut self) -> bool {
        let is_wanted = |it: &&OpenSlot| {
            let is_input = it.holds_a_path() && it.path.as_ref().is_some_and(|it| !it.is_output);
            !self.is_sent(it)
                && it.current.is_real()
                && (is_input || parameter::id(&it.slot.name).is_some())
        };
        let Some(open) = self.slots.iter().find(is_wanted) else { return false };
        self.included.insert(open.slot.argument.clone());
        // The tool now looks elsewhere, so values that it has refused may exist there.
        let pairs = self.slots.iter_mut().zip(&self.first_slots);
        let changed = pairs.filter(|(it, _)| it.current.source != Some(Source::Refusal));
        changed.for_each(|(it, first)| it.clone_from(first));
        true
    }

    /// Gives the next value to the slot that has had the fewest. Numbers come last.
    fn change_blindly(&mut self) -> bool {
        let is_unproven = self.knowledge.paths.is_some_and(|it| it.proven.is_none())
            && self.spellings_tried.is_empty();
        if is_unproven && self.sent().any(|(_, it)| it.holds_a_path()) && self.respell(None) {
            return true;
        }
        let mut places = Vec::from_iter(self.sent().map(|(place, _)| place));
        places.sort_by_key(|it| {
            (
                self.slots[*it].tried.len()
                    + 2 * usize::from(self.slots[*it].slot.plain.is_number()),
                self.slots[*it].current.is_real(),
            )
        });
        self.blind_change =
            places.into_iter().find_map(|place| Some((place, self.slots[place].advance()?)));
        self.blind_change.is_some()
    }
}
