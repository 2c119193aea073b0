//! An input schema, reduced from its normal form to what values are made from. It is only a guide:
//! the validator has the last word on every value.

use std::borrow::Cow;

use serde_json::Value;

use super::pattern::Pattern;
use super::values::{WORD, number};
use crate::caller::Calls;
use crate::guess::{Confidence, parameter, value};
use crate::protocol::json;
use crate::protocol::schema::normal::{self, Alternative, Kind, MAXIMUM, MINIMUM, Work};
use crate::record::Omission;
use crate::text;

const MOST_NODES: usize = 2_000;
const MOST_CHARS: usize = 1_000;
const DEEPEST: usize = 32;
/// Below this, optional members are left out, which ends a schema that refers to itself.
const DEEPEST_OPTIONAL: usize = 8;
const MOST_CHOICES: usize = 1_000;
const MOST_EXAMPLES: usize = 3;
/// The most values that the plain value of one node may hold.
pub(crate) const MOST_VALUES: usize = 500;

pub(crate) struct Node {
    pub shape: Shape,
    /// The schema's examples, and then its default.
    pub examples: Vec<Value>,
    /// How many values its plainest value holds.
    pub size: usize,
}

pub(crate) enum Shape {
    Choice(Vec<Value>),
    Number(Number),
    Text(Text),
    List(Box<List>),
    Object(Vec<Member>),
    Union(Vec<Node>),
}

/// Its limits are inclusive.
pub(crate) struct Number {
    pub plain: f64,
    pub least: Option<f64>,
    pub most: Option<f64>,
    /// Every value is a multiple of it.
    pub step: Option<f64>,
    pub is_id: bool,
}

pub(crate) struct Text {
    pub plain: String,
    pub shortest: usize,
    pub longest: Option<usize>,
    pub pattern: Option<Pattern>,
    pub has_format: bool,
}

pub(crate) struct List {
    pub prefix: Vec<Node>,
    /// Absent if nothing can be made for it.
    pub item: Option<Node>,
    pub shortest: usize,
    pub longest: Option<usize>,
    pub plain_length: usize,
    /// Whether its plain value repeats one item.
    pub has_equal_items: bool,
}

pub(crate) struct Member {
    pub name: String,
    /// Its description.
    pub about: String,
    pub is_required: bool,
    pub node: Node,
}

/// What the values are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// One harmless call, with the required arguments only. Stored baselines hold the results of
    /// these calls, so a value that fits must stay the same in every release.
    Plain,
    /// Calls that vary every argument.
    Varied,
    /// Calls that vary every argument, for a server that can reach nothing.
    Sandboxed,
}

impl Purpose {
    pub(crate) fn of_variations(calls: &Calls) -> Self {
        if calls.is_sandboxed { Self::Sandboxed } else { Self::Varied }
    }
}

struct Reader<'a> {
    root: &'a Value,
    purpose: Purpose,
    nodes: usize,
    work: Work,
}

pub(crate) fn read(root: &Value, purpose: Purpose) -> Result<Node, Omission> {
    let work = Work::for_bytes(10_000 + root.to_string().len());
    Reader { root, purpose, nodes: 0, work }.node("", &[root], 0)
}

impl<'a> Reader<'a> {
    /// All of `schemas` apply to the value.
    fn node(&mut self, name: &str, schemas: &[&'a Value], depth: usize) -> Result<Node, Omission> {
        let alternatives = normal::alternatives(schemas, self.root, &mut self.work);
        let mut branches = Vec::new();
        for schema in alternatives.map_err(|_| Omission::ArgumentsTooLarge)? {
            for kind in self.kinds(&schema, depth) {
                let branch = self.branch(name, &schema, kind, depth);
                if self.purpose == Purpose::Plain && !branch.as_ref().is_ok_and(Node::is_null) {
                    return branch;
                }
                branches.push(branch);
            }
        }
        any_of(branches)
    }

    fn kinds(&self, schema: &Alternative, depth: usize) -> Vec<Kind> {
        let is_varied = self.purpose != Purpose::Plain;
        let mut named = Vec::from_iter(schema.named_kinds());
        // A list of values holds those of every type.
        named.truncate(if schema.lists().next().is_some() { 1 } else { named.len() });
        match () {
            () if depth == 0 => vec![Kind::Object],
            () if !named.is_empty() => named,
            () if schema.has("properties") || (is_varied && schema.has("required")) => {
                vec![Kind::Object]
            }
            () if is_varied && schema.has("items") => vec![Kind::Array],
            () => vec![Kind::String],
        }
    }

    fn branch(
        &mut self,
        name: &str,
        schema: &Alternative<'a>,
        kind: Kind,
        depth: usize,
    ) -> Result<Node, Omission> {
        self.nodes += 1;
        if self.nodes > MOST_NODES || depth > DEEPEST {
            return Err(Omission::ArgumentsTooLarge);
        }
        let mut examples = self.examples(schema);
        let shape = match kind {
            _ if let Some(choices) = schema.lists().next() => choice(choices)?,
            Kind::Null => Shape::Choice(vec![Value::Null]),
            Kind::Boolean => Shape::Choice(vec![false.into(), true.into()]),
            Kind::Integer | Kind::Fraction => match Number::read(name, schema, kind) {
                it if parameter::delay_or_target(name).is_some() => choice(&[number(it.plain)])?,
                it => Shape::Number(it),
            },
            Kind::Array => self.list(name, schema, depth)?,
            Kind::Object => self.object(schema, depth)?,
            Kind::String => self.text(name, schema, &examples)?,
        };
        examples.retain(|example| shape.admits(example));
        Node::new(shape, examples)
    }

    fn examples(&self, schema: &Alternative) -> Vec<Value> {
        let written = schema.get("examples").flat_map(json::items).chain(schema.get("example"));
        let usable = written.chain(schema.get("default")).filter(|example| {
            let may_send =
                self.purpose == Purpose::Sandboxed || !example.to_string().contains("://");
            is_short(example) && may_send && !example.is_null() && **example != ""
        });
        let written = Vec::from_iter(usable.take(MOST_EXAMPLES).cloned());
        let is_free = !["pattern", "format", "minLength"].iter().any(|it| schema.has(it));
        match self.purpose {
            Purpose::Plain => Vec::new(),
            Purpose::Sandboxed if written.is_empty() && is_free => {
                value::named(&description(&schema.parts))
                    .into_iter()
                    .take(MOST_EXAMPLES)
                    .map(Value::from)
                    .collect()
            }
            _ => written,
        }
    }

    /// In a sandbox an address is the schema's own or a reserved one, and a word will do for what only may be one.
    fn text(
        &self,
        name: &str,
        schema: &Alternative,
        examples: &[Value],
    ) -> Result<Shape, Omission> {
        match (address(name, schema), self.purpose) {
            (None, _) | (Some(Confidence::Low), Purpose::Sandboxed) => {}
            (_, Purpose::Sandboxed) if !examples.is_empty() => return choice(examples),
            (_, Purpose::Sandboxed) => return choice(&[reserved_address(name, schema).into()]),
            _ => return Err(Omission::NeedsAddress),
        }
        let (shortest, longest) = lengths(schema, "minLength", "maxLength");
        if shortest > MOST_CHARS {
            return Err(Omission::ArgumentsTooLarge);
        }
        let format = schema.get("format").find_map(Value::as_str);
        let word = match format {
            Some("date") => "2026-01-01",
            Some("date-time") => "2026-01-01T00:00:00Z",
            Some("time") => "00:00:00Z",
            Some("duration") => "PT1S",
            Some("uuid") => "00000000-0000-4000-8000-000000000000",
            _ => WORD,
        };
        let length = shortest.max(word.len()).min(longest.unwrap_or(usize::MAX));
        let word = String::from_iter(word.chars().cycle().take(length));
        let pattern = schema.get("pattern").find_map(|it| Pattern::parse(it.as_str()?));
        let innermost = schema.parts.last().filter(|_| self.purpose == Purpose::Plain);
        let given = innermost.and_then(|it| it.get("default").or(it["examples"].get(0))?.as_str());
        let plain = match given {
            Some(given) if given.contains("://") => return Err(Omission::NeedsAddress),
            Some(given) if (1..=MOST_CHARS).contains(&given.len()) => given.into(),
            _ => pattern.as_ref().and_then(|it| it.plain(&word, shortest)).unwrap_or(word),
        };
        Ok(Shape::Text(Text { plain, shortest, longest, pattern, has_format: format.is_some() }))
    }

    fn list(
        &mut self,
        name: &str,
        schema: &Alternative<'a>,
        depth: usize,
    ) -> Result<Shape, Omission> {
        // The list's description is also that of its items.
        if self.purpose != Purpose::Sandboxed && address(name, schema).is_some() {
            return Err(Omission::NeedsAddress);
        }
        let (shortest, longest) = lengths(schema, "minItems", "maxItems");
        let (is_plain, prefix_length) = (self.purpose == Purpose::Plain, schema.prefix_length());
        let plain_length = match is_plain && schema.has("minItems") {
            true => shortest,
            false => shortest.max(if is_plain { 0 } else { prefix_length }).max(1),
        };
        let plain_length = plain_length.min(longest.unwrap_or(usize::MAX));
        let mut node_at = |place| self.node(name, &schema.item(place), depth + 1);
        let prefix = (0..prefix_length).map(&mut node_at).collect::<Result<Vec<_>, _>>()?;
        let is_needed = if is_plain { plain_length } else { shortest } > prefix_length;
        let is_wanted = !is_plain && depth <= DEEPEST_OPTIONAL;
        let item = match (is_needed || is_wanted).then(|| node_at(prefix_length)) {
            Some(Err(reason)) if is_needed || reason == Omission::NeedsAddress => {
                return Err(reason);
            }
            item => item.and_then(Result::ok),
        };
        let has_equal_items = is_plain && !schema.has("uniqueItems");
        Ok(Shape::List(
            List { prefix, item, shortest, longest, plain_length, has_equal_items }.into(),
        ))
    }

    /// Required members come first, so that the limits are spent on them.
    fn object(&mut self, schema: &Alternative<'a>, depth: usize) -> Result<Shape, Omission> {
        let mut names = schema.required();
        let required = names.len();
        if self.purpose != Purpose::Plain && depth <= DEEPEST_OPTIONAL {
            names.extend(schema.property_names().into_iter().take(MOST_NODES));
            let is_map = schema.get("additionalProperties").any(Value::is_object);
            names.extend((is_map && !schema.has("properties")).then_some(WORD));
        }
        let mut members = Vec::new();
        for (place, name) in names.into_iter().enumerate() {
            let is_required = place < required;
            let schemas = schema.property(name);
            let about = description(&schemas).into_owned();
            match self.node(name, &schemas, depth + 1) {
                Ok(node) => members.push(Member { name: name.into(), about, is_required, node }),
                Err(reason) if is_required => return Err(reason),
                Err(_) => {}
            }
        }
        Ok(Shape::Object(members))
    }
}

fn description<'a>(schemas: &[&'a Value]) -> Cow<'a, str> {
    text::clip(
        schemas.iter().find_map(|it| it["description"].as_str()).unwrap_or_default(),
        MOST_CHARS,
    )
}

/// The schema's format says best what kind of address it takes, and then its name.
fn reserved_address(name: &str, schema: &Alternative) -> &'static str {
    let format = schema.get("format").find_map(Value::as_str).unwrap_or_default();
    let about = description(&schema.parts);
    let found = [format, name, &about, "url"].into_iter().find_map(value::reserved_address);
    found.unwrap_or_default()
}

fn address(name: &str, schema: &Alternative) -> Option<Confidence> {
    let parts = schema.parts.iter().copied().chain([&Value::Null]);
    parts.filter_map(|part| parameter::address(name, part)).max()
}

fn lengths(schema: &Alternative, least: &str, most: &str) -> (usize, Option<usize>) {
    let stated = |keyword| {
        schema.get(keyword).filter_map(Value::as_u64).map(|it| it.try_into().unwrap_or(usize::MAX))
    };
    (stated(least).max().unwrap_or(0), stated(most).min())
}

fn is_short(value: &Value) -> bool {
    value.to_string().len() <= MOST_CHARS
}

fn choice(choices: &[Value]) -> Result<Shape, Omission> {
    match Vec::from_iter(choices.iter().take(MOST_CHOICES).filter(|it| is_short(it)).cloned()) {
        _ if choices.is_empty() => Err(Omission::Unsatisfiable),
        short if short.is_empty() => Err(Omission::ArgumentsTooLarge),
        short => Ok(Shape::Choice(short)),
    }
}

/// The branches that can be made, with null last. Null alone will not stand for a refused one.
fn any_of(branches: Vec<Result<Node, Omission>>) -> Result<Node, Omission> {
    let refusal = branches.iter().find_map(|branch| branch.as_ref().err().copied());
    let mut nodes: Vec<_> = branches.into_iter().flatten().collect();
    nodes.sort_by_key(Node::is_null);
    match (nodes.first(), refusal) {
        (Some(first), Some(reason)) if first.is_null() => Err(reason),
        (Some(_), _) if nodes.len() == 1 => Ok(nodes.remove(0)),
        (Some(_), _) => Node::new(Shape::Union(nodes), Vec::new()),
        (None, reason) => Err(reason.unwrap_or(Omission::Unsatisfiable)),
    }
}

impl Node {
    fn new(shape: Shape, examples: Vec<Value>) -> Result<Self, Omission> {
        let inner = match &shape {
            Shape::Object(members) => {
                members.iter().filter(|it| it.is_required).map(|it| it.node.size).sum()
            }
            Shape::Union(branches) => branches.iter().map(|it| it.size).max().unwrap_or(0),
            Shape::List(list) if list.shortest > MOST_VALUES => MOST_VALUES,
            Shape::List(list) => list.nodes(list.plain_length).map(|it| it.size).sum(),
            _ => 0,
        };
        if inner >= MOST_VALUES {
            return Err(Omission::ArgumentsTooLarge);
        }
        Ok(Self { shape, examples, size: 1 + inner })
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Choice(choices) if choices[..] == [Value::Null])
    }
}

impl Shape {
    /// A rough check, which weeds out a default that does not fit its own schema.
    fn admits(&self, value: &Value) -> bool {
        match self {
            Self::Choice(choices) => choices.contains(value),
            Self::Number(number) => value.as_f64().is_some_and(|it| number.admits(it)),
            Self::Text(it) => value
                .as_str()
                .is_some_and(|text| it.longest.is_none_or(|most| text.chars().count() <= most)),
            Self::List(_) => value.is_array(),
            Self::Object(_) | Self::Union(_) => value.is_object(),
        }
    }
}

impl List {
    /// What stands at each place of a list of this length.
    pub(crate) fn nodes(&self, length: usize) -> impl Iterator<Item = &Node> {
        self.prefix.iter().chain(self.item.iter().cycle()).take(length)
    }
}

impl Number {
    fn read(name: &str, schema: &Alternative, kind: Kind) -> Self {
        let step = schema.get("multipleOf").filter_map(Value::as_f64).find(|it| *it > 0.0);
        let step = step.or((kind == Kind::Integer).then_some(1.0));
        let [low, high] = [MINIMUM, MAXIMUM]
            .map(|end| schema.bound(&end, kind).map(|bound| (bound.limit, bound.is_exclusive)));
        let gap = low.zip(high).map_or(0.01, |(low, high)| ((high.0 - low.0) / 100.0).min(0.01));
        // Negated, an upper limit is a lower one.
        let inward = |limit: f64, is_exclusive: bool| match (step, is_exclusive) {
            (Some(step), true) => ((limit / step).floor() + 1.0) * step,
            (Some(step), false) => (limit / step).ceil() * step,
            (None, true) => limit + gap,
            (None, false) => limit,
        };
        let least = low.map(|(limit, is_exclusive)| inward(limit, is_exclusive));
        let most = high.map(|(limit, is_exclusive)| -inward(-limit, is_exclusive));
        let nearest = |least: Option<f64>, most: Option<f64>| {
            step.unwrap_or(1.0).max(least.unwrap_or(f64::MIN)).min(most.unwrap_or(f64::MAX))
        };
        let is_id = parameter::id(name).is_some();
        let it = Self { plain: nearest(least, most), least, most, step, is_id };
        // Where there is room, the plain value stays a whole 1 away from an exclusive limit.
        let round = nearest(
            low.map(|(limit, is_exclusive)| limit + f64::from(is_exclusive)),
            high.map(|(limit, is_exclusive)| limit - f64::from(is_exclusive)),
        );
        Self { plain: if it.admits(round) { round } else { it.plain }, ..it }
    }

    pub(crate) fn admits(&self, value: f64) -> bool {
        self.least.is_none_or(|least| value >= least)
            && self.most.is_none_or(|most| value <= most)
            && self.step.is_none_or(|step| (value / step).fract() == 0.0)
    }
}
