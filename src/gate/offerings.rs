//! Changes in what a server offers beside its tools. What a side did not list is not compared.

use std::collections::{HashMap, HashSet, VecDeque};

use super::wording;
use crate::model::*;

/// The capabilities that mean the same in every revision.
const IN_EVERY_REVISION: [&str; 3] = ["tools", "resources", "prompts"];

pub(crate) enum Pair<'a, T> {
    Removed(&'a T),
    Added(&'a T),
    Kept(&'a T, &'a T),
}

/// For each of `new`, its position in `old`. A name that repeats is matched in order.
pub(crate) fn positions<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> Vec<Option<usize>> {
    let mut places: HashMap<_, VecDeque<_>> = HashMap::new();
    old.enumerate().for_each(|(place, name)| places.entry(name).or_default().push_back(place));
    new.map(|name| places.get_mut(name)?.pop_front()).collect()
}

pub(crate) fn pairs<'a, T>(old: &'a [T], new: &'a [T], name: fn(&T) -> &str) -> Vec<Pair<'a, T>> {
    let places = positions(old.iter().map(name), new.iter().map(name));
    let kept: HashSet<_> = places.iter().flatten().copied().collect();
    let still_offered: HashSet<_> = new.iter().map(name).collect();
    // Dropping the second of two items of one name takes nothing from a client.
    let removed = old
        .iter()
        .enumerate()
        .filter(|(place, item)| !kept.contains(place) && !still_offered.contains(name(item)));
    let others = new.iter().zip(places).map(|(item, place)| match place {
        Some(place) => Pair::Kept(&old[place], item),
        None => Pair::Added(item),
    });
    removed.map(|(_, item)| Pair::Removed(item)).chain(others).collect()
}

pub(crate) fn growth(old: Option<u64>, new: Option<u64>) -> Option<i64> {
    Some(TokenChange { old: old?, new: new? }.growth())
}

/// Where each thing's change is in a diff, so that one thing gets one change.
pub(super) struct Places(HashMap<(Offering, String), usize>);

impl Places {
    pub(super) fn of(diff: &TargetDiff) -> Self {
        let changes = diff.changes.iter().enumerate().rev();
        Self(changes.map(|(place, change)| ((change.kind, change.name.clone()), place)).collect())
    }

    pub(super) fn change<'a>(
        &mut self,
        diff: &'a mut TargetDiff,
        kind: Offering,
        name: &str,
    ) -> &'a mut Change {
        let place = *self.0.entry((kind, name.into())).or_insert_with(|| {
            diff.changes.push(Change::changed(kind, name, None));
            diff.changes.len() - 1
        });
        &mut diff.changes[place]
    }
}

impl Change {
    pub fn added(kind: Offering, name: &str, weight: Option<u64>) -> Self {
        Self { change: Movement::Added, ..Self::changed(kind, name, growth(Some(0), weight)) }
    }

    pub fn removed(kind: Offering, name: &str, weight: Option<u64>) -> Self {
        let breaking = match kind {
            Offering::Instructions => None,
            Offering::Revision => Some("no longer spoken".into()),
            Offering::Capability => Some("no longer declared".into()),
            _ => Some("removed".into()),
        };
        let change = Self::changed(kind, name, growth(weight, Some(0)));
        Self { change: Movement::Removed, breaking: breaking.into_iter().collect(), ..change }
    }

    pub fn changed(kind: Offering, name: &str, tokens: Option<i64>) -> Self {
        Self {
            kind,
            name: name.into(),
            change: Movement::Changed,
            tokens,
            breaking: Vec::new(),
            details: Vec::new(),
            now_fails: false,
            rewordings: Vec::new(),
        }
    }
}

pub(crate) fn compare(old: &TargetReport, new: &TargetReport, diff: &mut TargetDiff) {
    let mut is_listed = |field: &str, length: fn(&TargetReport) -> usize| {
        let is_known = |it: &TargetReport| {
            !it.not_measured.contains_key(field) && (length(it) > 0 || was_examined(it))
        };
        let is_listed = is_known(old) && is_known(new);
        if !is_listed && length(old) + length(new) > 0 {
            diff.not_compared.push(format!("The {field}, which one side did not list in full."));
        }
        is_listed
    };
    let mut changes = Vec::new();
    if is_listed("resources", |it| it.resources.len()) {
        changes
            .extend(pairs(&old.resources, &new.resources, |it| &it.uri).iter().flat_map(resource));
    }
    if is_listed("templates", |it| it.templates.len()) {
        changes.extend(names(Offering::Template, &old.templates, &new.templates));
    }
    if is_listed("prompts", |it| it.prompts.len()) {
        changes.extend(pairs(&old.prompts, &new.prompts, |it| &it.name).iter().flat_map(prompt));
    }
    if was_examined(old) && was_examined(new) {
        changes.extend(instructions(old, new));
    }
    if is_listed("capabilities", |it| it.capabilities.len()) {
        changes.extend(capabilities(old, new, &mut diff.not_compared));
    }
    changes.extend(revisions(old, new, &mut diff.not_compared));
    diff.changes.extend(changes);
}

/// Whether an empty list means that the server offers nothing, rather than that nobody asked.
fn was_examined(target: &TargetReport) -> bool {
    target.call_policy.is_some() && target.revision.is_some()
}

fn names(kind: Offering, old: &[String], new: &[String]) -> Vec<Change> {
    let change = |pair: Pair<String>| match pair {
        Pair::Removed(name) => Some(Change::removed(kind, name, None)),
        Pair::Added(name) => Some(Change::added(kind, name, None)),
        Pair::Kept(..) => None,
    };
    pairs(old, new, |name| name).into_iter().filter_map(change).collect()
}

fn resized(kind: Offering, name: &str, old: Size, new: Size) -> Option<Change> {
    let differs = |old, new| growth(old, new).is_some_and(|growth| growth != 0);
    (differs(old.chars, new.chars) || differs(old.binary_bytes, new.binary_bytes)).then(|| Change {
        details: vec!["size".into()],
        ..Change::changed(kind, name, growth(old.tokens, new.tokens))
    })
}

fn resource(pair: &Pair<Resource>) -> Option<Change> {
    match pair {
        Pair::Removed(it) => Some(Change::removed(Offering::Resource, &it.uri, it.size.tokens)),
        Pair::Added(it) => Some(Change::added(Offering::Resource, &it.uri, it.size.tokens)),
        Pair::Kept(old, new) => resized(Offering::Resource, &new.uri, old.size, new.size),
    }
}

fn instructions(old: &TargetReport, new: &TargetReport) -> Option<Change> {
    let (kind, texts) =
        (Offering::Instructions, [old, new].map(|it| it.instructions_text.as_deref()));
    // An early report has instructions without their text.
    let is_known = old.instructions.is_some() == texts[0].is_some()
        && new.instructions.is_some() == texts[1].is_some();
    let rewording = wording::of_text("", texts[0], texts[1]).filter(|_| is_known);
    let change = match (old.instructions, new.instructions) {
        (Some(old), Some(new)) if is_known => {
            rewording.as_ref()?;
            Change {
                details: vec!["text".into()],
                ..Change::changed(kind, "", growth(old.tokens, new.tokens))
            }
        }
        (Some(old), Some(new)) => resized(kind, "", old, new)?,
        (Some(old), None) => Change::removed(kind, "", old.tokens),
        (None, new) => Change::added(kind, "", new?.tokens),
    };
    Some(Change { rewordings: Vec::from_iter(rewording), ..change })
}

/// What a side has not recorded is not compared. `old` is absent for a prompt that is new.
fn prompt_rewordings(old: Option<&Prompt>, new: &Prompt) -> Vec<Rewording> {
    let compare = |part, text: fn(&Prompt) -> Option<&str>| {
        let before = match old {
            Some(old) => text(old)?,
            None => "",
        };
        let [before, after] = [before, text(new)?].map(|it| Some(it).filter(|it| !it.is_empty()));
        wording::of_text(part, before, after)
    };
    let description = compare("description", |it| it.description.as_deref());
    // Other arguments give another text.
    let is_same_request = old.is_none_or(|old| old.required_arguments == new.required_arguments);
    let text = compare("text", |it| it.text.as_deref()).filter(|_| is_same_request);
    description.into_iter().chain(text).collect()
}

fn prompt(pair: &Pair<Prompt>) -> Option<Change> {
    let kind = Offering::Prompt;
    let (old, new) = match pair {
        Pair::Removed(it) => return Some(Change::removed(kind, &it.name, it.definition_tokens)),
        Pair::Added(it) => {
            let change = Change::added(kind, &it.name, it.definition_tokens);
            return Some(Change { rewordings: prompt_rewordings(None, it), ..change });
        }
        Pair::Kept(old, new) => (old, new),
    };
    let tokens = growth(old.definition_tokens, new.definition_tokens);
    let mut change = Change::changed(kind, &new.name, tokens);
    let named_before = old.arguments.as_ref().unwrap_or(&old.required_arguments);
    let mut removed = HashSet::new();
    for argument in new.arguments.iter().flat_map(|named| pairs(named_before, named, |name| name)) {
        match argument {
            Pair::Removed(name) => {
                removed.insert(name);
                change.breaking.push(format!("`{name}` is removed"));
            }
            Pair::Added(name) if old.arguments.is_some() => {
                change.details.push(format!("{name} added"));
            }
            _ => {}
        }
    }
    for argument in pairs(&old.required_arguments, &new.required_arguments, |name| name) {
        match argument {
            Pair::Added(name) => change.breaking.push(format!("`{name}` is now required")),
            Pair::Removed(name) if !removed.contains(name) => {
                change.details.push(format!("{name} no longer required"));
            }
            _ => {}
        }
    }
    change.rewordings = prompt_rewordings(Some(old), new);
    change.details.extend(change.rewordings.iter().map(|it| format!("{} changed", it.part)));
    if change.details.is_empty() && tokens.is_some_and(|tokens| tokens != 0) {
        change.details.push("definition".into());
    }
    Some(change).filter(|it| !it.breaking.is_empty() || !it.details.is_empty())
}

/// Capabilities are recorded at one revision, and revisions define different ones.
fn capabilities(old: &TargetReport, new: &TargetReport, gaps: &mut Vec<String>) -> Vec<Change> {
    let mut changes = names(Offering::Capability, &old.capabilities, &new.capabilities);
    if let Some((old, new)) = old.revision.as_ref().zip(new.revision.as_ref())
        && old != new
    {
        changes.retain(|change| IN_EVERY_REVISION.contains(&&*change.name));
        gaps.push(format!(
            "The finer capabilities, since one side was measured at {old} and the other at {new}."
        ));
    }
    // An option goes with its capability.
    let whole: HashSet<_> = changes.iter().map(|change| change.name.clone()).collect();
    changes.retain(|it| it.name.split_once('.').is_none_or(|(parent, _)| !whole.contains(parent)));
    changes
}

fn revisions(old: &TargetReport, new: &TargetReport, gaps: &mut Vec<String>) -> Vec<Change> {
    let is_certain = |it: &Change| {
        let side_without_it = if it.change == Movement::Added { old } else { new };
        side_without_it.tried_every_revision()
    };
    let changes = names(Offering::Revision, &old.revisions, &new.revisions);
    let (certain, untried): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_certain);
    if !untried.is_empty() {
        let untried: Vec<_> = untried.iter().map(|change| &change.name).collect();
        gaps.push(format!("{}, which one side did not try.", crate::text::some_of(&untried, 5)));
    }
    certain
}
