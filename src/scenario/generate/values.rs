//! Values for one node: the plainest, those at its edges, random ones, and ones that it rules out.
//! All are ordinary: no quote, no path, no markup and no control character.

use std::iter;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::node::{List, MOST_VALUES, Member, Node, Number, Shape, Text};

/// Wraps a value that stands in for one that an earlier result may give. It is never sent.
pub(crate) const STAND_IN: &str = "mcpbench-stand-in";

/// The text for which a schema gives no better one.
pub(crate) const WORD: &str = "test";
const LONG_TEXT: usize = 1_000;
const LONGEST_TEXT: usize = 20_000;
const LONG_LIST: usize = 50;
const FOREIGN: &str = "Đóng sự cố 障害";
const WORDS: [&str; 8] = ["disk", "Alpha", "note", "42", "weekly report", "x", "naïve", "BLUE"];

pub(crate) type Values<'a> = Box<dyn Iterator<Item = Value> + 'a>;

/// The kinds of edge, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edge {
    /// What the schema spells out, and the empty list.
    Declared,
    /// What any value of its type may be.
    General,
    /// Just past what is allowed.
    Broken,
}

/// Draws a `u32`, since a `usize` would give other values on a 32-bit machine.
pub(crate) fn pick<'v, T>(rng: &mut Rng, choices: &'v [T]) -> &'v T {
    &choices[rng.u32(..choices.len() as u32) as usize]
}

pub(crate) fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e18 { (value as i64).into() } else { value.into() }
}

fn filler(length: usize) -> Value {
    WORD.chars().cycle().take(length).collect::<String>().into()
}

/// Takes one value of each run in turn, so that no long run keeps the others waiting.
fn in_turns<'a>(runs: impl Iterator<Item = Values<'a>>) -> Values<'a> {
    let mut runs: std::collections::VecDeque<_> = runs.collect();
    Box::new(iter::from_fn(move || {
        loop {
            let mut run = runs.pop_front()?;
            if let Some(value) = run.next() {
                runs.push_back(run);
                return Some(value);
            }
        }
    }))
}

fn all<'a>(values: impl IntoIterator<Item = Value, IntoIter: 'a>) -> Values<'a> {
    Box::new(values.into_iter())
}

impl Node {
    pub(crate) fn plain(&self) -> Value {
        let example = || self.examples.first().cloned();
        match &self.shape {
            Shape::Choice(choices) => example().unwrap_or_else(|| choices[0].clone()),
            Shape::Number(it) if it.is_id => {
                json!({STAND_IN: example().unwrap_or(number(it.plain))})
            }
            Shape::Number(it) => example().unwrap_or(number(it.plain)),
            Shape::Text(it) => {
                json!({STAND_IN: example().unwrap_or_else(|| it.plain.clone().into())})
            }
            Shape::List(list) => list.of_length(list.plain_length),
            Shape::Object(members) => required(members).into(),
            Shape::Union(branches) => branches[0].plain(),
        }
    }

    /// Its own example at this place, or one put together from those of its parts.
    pub(crate) fn example(&self, place: usize) -> Option<Value> {
        self.examples.get(place).cloned().or_else(|| match &self.shape {
            Shape::Object(members) => {
                let given = members
                    .iter()
                    .filter_map(|it| Some((it.name.clone(), it.node.example(place)?)));
                let given = Some(Vec::from_iter(given)).filter(|it| !it.is_empty())?;
                Some(required(members).into_iter().chain(given).collect())
            }
            Shape::Union(branches) => branches.iter().find_map(|branch| branch.example(place)),
            _ => None,
        })
    }

    /// Values that each differ from the plain value in one place.
    pub(crate) fn edges(&self, edge: Edge) -> Values<'_> {
        match (&self.shape, edge) {
            (Shape::Choice(choices), Edge::Declared) => all(choices.iter().cloned()),
            (Shape::Choice(choices), Edge::Broken) if choices[0].is_string() => {
                all([json!("unlisted")])
            }
            (Shape::Choice(_), _) => all([]),
            (Shape::Number(it), _) => all(it.edges(edge).into_iter().map(number)),
            (Shape::Text(it), _) => all(it.edges(edge)),
            (Shape::List(it), _) => it.edges(edge),
            (Shape::Object(members), _) => {
                in_turns(members.iter().map(|member| member.edges(members, edge)))
            }
            (Shape::Union(branches), _) => in_turns(branches.iter().map(|branch| {
                // For most servers null is the same as leaving the argument out.
                let own = if branch.is_null() { Edge::General } else { Edge::Declared };
                let plain = iter::once(branch).filter(move |_| edge == own).map(Node::plain);
                let edges = (!branch.is_null()).then(|| branch.edges(edge));
                all(plain.chain(edges.into_iter().flatten()))
            })),
        }
    }

    /// Once `room` is used up, the rest is plain.
    pub(crate) fn random(&self, rng: &mut Rng, room: &mut usize) -> Value {
        *room = room.saturating_sub(self.size);
        match &self.shape {
            _ if *room == 0 => self.plain(),
            Shape::Number(_) | Shape::Text(_) if rng.u8(..3) == 0 => self.plain(),
            Shape::Choice(choices) => pick(rng, choices).clone(),
            Shape::Number(it) => number(it.random(rng)),
            Shape::Text(it) => it.random(rng).map_or_else(|| self.plain(), Value::from),
            Shape::List(list) => {
                let length = list.shortest.max(list.prefix.len()) + usize::from(rng.u8(..4));
                let nodes = list.nodes(length.min(list.longest.unwrap_or(length)));
                nodes.map(|node| node.random(rng, room)).collect()
            }
            Shape::Object(members) => {
                let member = |it: &Member| {
                    let is_given = it.is_required || (*room > 0 && rng.bool());
                    is_given.then(|| (it.name.clone(), it.node.random(rng, room)))
                };
                members.iter().filter_map(member).collect()
            }
            Shape::Union(branches) => pick(rng, branches).random(rng, room),
        }
    }
}

fn required(members: &[Member]) -> Map<String, Value> {
    members
        .iter()
        .filter(|it| it.is_required)
        .map(|it| (it.name.clone(), it.node.plain()))
        .collect()
}

impl Member {
    /// The object's required members, with this one at each of its edges.
    fn edges<'a>(&'a self, members: &'a [Member], edge: Edge) -> Values<'a> {
        let alone =
            iter::once(&self.node).filter(move |_| !self.is_required && edge == Edge::Declared);
        all(alone.map(Node::plain).chain(self.node.edges(edge)).map(|value| {
            let mut object = required(members);
            object.insert(self.name.clone(), value);
            object.into()
        }))
    }
}

impl Number {
    fn edges(&self, edge: Edge) -> Vec<f64> {
        let step = self.step.unwrap_or(1.0);
        match edge {
            Edge::Declared => self.most.into_iter().chain(self.least).collect(),
            Edge::General => {
                [0.0, -step, 0.5, 100.0 * step].into_iter().filter(|it| self.admits(*it)).collect()
            }
            Edge::Broken => self
                .most
                .map(|it| it + step)
                .into_iter()
                .chain(self.least.map(|it| it - step))
                .collect(),
        }
    }

    fn random(&self, rng: &mut Rng) -> f64 {
        let least = self.least.unwrap_or(self.plain.min(0.0));
        let value = least + rng.f64() * (self.most.unwrap_or(least + 100.0) - least);
        let step = self.step.unwrap_or(0.25);
        Some((value / step).round() * step).filter(|it| self.admits(*it)).unwrap_or(self.plain)
    }
}

impl Text {
    fn edges(&self, edge: Edge) -> Vec<Value> {
        let longest = self.longest.filter(|it| *it <= LONGEST_TEXT);
        let lengths = match edge {
            Edge::Broken => [longest.map(|it| it + 1), self.shortest.checked_sub(1)],
            _ if self.has_format => [None, None],
            Edge::Declared => [longest, Some(self.shortest).filter(|it| *it > 0)],
            Edge::General => [Some(0), longest.is_none().then_some(LONG_TEXT)],
        };
        let other = match edge {
            Edge::General if !self.has_format => Some(FOREIGN.into()),
            Edge::Broken if self.pattern.is_some() => Some("not a match".into()),
            _ => None,
        };
        lengths.into_iter().flatten().map(filler).chain(other).collect()
    }

    fn random(&self, rng: &mut Rng) -> Option<String> {
        match &self.pattern {
            _ if self.has_format => None,
            Some(pattern) => pattern.random(rng),
            None => {
                let words = Vec::from_iter((0..rng.u8(1..4)).map(|_| *pick(rng, &WORDS))).join(" ");
                let length = words.chars().count().max(self.shortest);
                Some(
                    words
                        .chars()
                        .cycle()
                        .take(length.min(self.longest.unwrap_or(length)))
                        .collect(),
                )
            }
        }
    }
}

impl List {
    /// Its items differ where they can, in case they must.
    fn of_length(&self, length: usize) -> Value {
        let item = |(place, node): (usize, &Node)| match &node.shape {
            _ if place <= self.prefix.len() || self.has_equal_items => node.plain(),
            Shape::Choice(choices) => choices[place % choices.len()].clone(),
            Shape::Number(it) => {
                let next = it.plain + place as f64 * it.step.unwrap_or(1.0);
                number(if it.admits(next) { next } else { it.plain })
            }
            Shape::Text(it) if it.pattern.is_none() && !it.has_format && it.longest.is_none() => {
                format!("{}{place}", it.plain).into()
            }
            _ => node.plain(),
        };
        self.nodes(length).enumerate().map(item).collect()
    }

    fn edges(&self, edge: Edge) -> Values<'_> {
        let lengths = match edge {
            Edge::Declared => [Some(self.shortest), self.longest],
            Edge::General => [Some(2), self.longest.is_none().then_some(LONG_LIST)],
            Edge::Broken => {
                [self.shortest.checked_sub(1), self.longest.map(|it| it.saturating_add(1))]
            }
        };
        let size = self.item.as_ref().map_or(1, |item| item.size);
        let lengths = lengths
            .into_iter()
            .flatten()
            .filter(move |it| it.saturating_mul(size) <= 4 * MOST_VALUES);
        let places = self.nodes(self.plain_length.min(self.prefix.len() + 1)).enumerate();
        let inner = in_turns(places.map(|(place, node)| {
            all(node.edges(edge).map(move |value| {
                let mut list = self.of_length(self.plain_length);
                list[place] = value;
                list
            }))
        }));
        all(lengths.map(|length| self.of_length(length)).chain(inner))
    }
}
