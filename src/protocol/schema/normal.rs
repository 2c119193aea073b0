//! The normal form of a JSON Schema: alternatives, each free of references and combinators.
//!
//! The generator makes values from it, and the gate compares two of them. It leaves out `not` and
//! `if`, so only the validator can tell whether a value fits.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use crate::protocol::json;

const MOST_REFERENCES: usize = 64;
/// Generators state the range of their own integers, which limits no real caller.
const NO_REAL_BOUND: f64 = 9_007_199_254_740_991.0;
static BOOLEANS: [Value; 2] = [Value::Bool(true), Value::Bool(false)];

#[derive(Debug, PartialEq)]
pub(crate) struct TooIntricate;

/// The steps that may still be spent. A small schema can have exponentially many alternatives.
pub(crate) struct Work(usize);

/// A JSON type. A `number` is either an integer or a fraction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    String,
    Integer,
    Fraction,
    Boolean,
    Array,
    Object,
    Null,
}

/// Schemas that all apply to one value. One that refers to another comes before it.
#[derive(Clone, Default)]
pub(crate) struct Alternative<'a> {
    pub parts: Vec<&'a Value>,
    /// It has a reference that leads out of the schema, so what it takes is unknown.
    pub is_opaque: bool,
}

/// One end of a range: of numbers, or of a length.
pub(crate) struct Measure {
    pub kinds: &'static [Kind],
    inclusive: &'static str,
    exclusive: Option<&'static str>,
    /// 1 for a lower end and -1 for an upper, so that more is always tighter.
    sign: f64,
}

pub(crate) struct Bound {
    /// The signed limit, and whether the limit itself is excluded.
    tightness: (f64, bool),
    pub keyword: &'static str,
    pub limit: f64,
    pub is_exclusive: bool,
}

const NUMBERS: &[Kind] = &[Kind::Integer, Kind::Fraction];

pub(crate) const MINIMUM: Measure =
    Measure { exclusive: Some("exclusiveMinimum"), ..inclusive(NUMBERS, "minimum", 1.0) };
pub(crate) const MAXIMUM: Measure =
    Measure { exclusive: Some("exclusiveMaximum"), ..inclusive(NUMBERS, "maximum", -1.0) };
pub(crate) static MEASURES: [Measure; 8] = [
    MINIMUM,
    MAXIMUM,
    inclusive(&[Kind::String], "minLength", 1.0),
    inclusive(&[Kind::String], "maxLength", -1.0),
    inclusive(&[Kind::Array], "minItems", 1.0),
    inclusive(&[Kind::Array], "maxItems", -1.0),
    inclusive(&[Kind::Object], "minProperties", 1.0),
    inclusive(&[Kind::Object], "maxProperties", -1.0),
];

const fn inclusive(kinds: &'static [Kind], inclusive: &'static str, sign: f64) -> Measure {
    Measure { kinds, inclusive, exclusive: None, sign }
}

impl Work {
    pub(crate) fn for_bytes(bytes: usize) -> Self {
        Self(2_000 + 10 * bytes)
    }

    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), TooIntricate> {
        self.0 = self.0.checked_sub(steps + 1).ok_or(TooIntricate)?;
        Ok(())
    }
}

impl Kind {
    pub(crate) const ALL: [Self; 7] = [
        Self::String,
        Self::Integer,
        Self::Fraction,
        Self::Boolean,
        Self::Array,
        Self::Object,
        Self::Null,
    ];

    pub(crate) fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::String,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() != 0.0) => Self::Fraction,
            Value::Number(_) => Self::Integer,
            Value::Bool(_) => Self::Boolean,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
            Value::Null => Self::Null,
        }
    }

    pub(crate) fn type_name(self) -> &'static str {
        ["string", "integer", "number", "boolean", "array", "object", "null"][self as usize]
    }

    pub(crate) fn in_words(kinds: &[Self]) -> String {
        let is_number = kinds.contains(&Self::Integer) && kinds.contains(&Self::Fraction);
        let name = |kind: &Self| match kind {
            Self::Integer if is_number => None,
            Self::Fraction if !is_number => Some("fraction"),
            _ => Some(kind.type_name()),
        };
        let names: Vec<_> = kinds.iter().filter_map(name).collect();
        if names.is_empty() { "nothing".into() } else { names.join(" or ") }
    }
}

impl Bound {
    pub(crate) fn is_tighter(&self, other: &Self) -> bool {
        self.tightness > other.tightness
    }
}

/// Equal for values that JSON Schema holds equal, such as `1` and `1.0`.
pub(crate) fn canonical(value: &Value) -> String {
    if let Some(number) = value.as_f64() {
        return (number + 0.0).to_string();
    }
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// The ways to satisfy all of `schemas`. `oneOf` is read as `anyOf`.
pub(crate) fn alternatives<'a>(
    schemas: &[&'a Value],
    root: &'a Value,
    work: &mut Work,
) -> Result<Vec<Alternative<'a>>, TooIntricate> {
    let mut all = vec![Alternative::default()];
    for schema in schemas {
        all = both(&all, &expand(schema, root, work, 0)?, work)?;
    }
    Ok(all)
}

fn expand<'a>(
    node: &'a Value,
    root: &'a Value,
    work: &mut Work,
    depth: usize,
) -> Result<Vec<Alternative<'a>>, TooIntricate> {
    work.spend(0)?;
    if depth == MOST_REFERENCES {
        return Err(TooIntricate);
    }
    if *node == false {
        return Ok(Vec::new());
    }
    let referred = node["$ref"].as_str().map(|reference| super::resolve(root, reference));
    let mut all = vec![Alternative { parts: vec![node], is_opaque: referred == Some(None) }];
    for part in referred.flatten().into_iter().chain(json::items(&node["allOf"])) {
        all = both(&all, &expand(part, root, work, depth + 1)?, work)?;
    }
    for choices in ["anyOf", "oneOf"].iter().filter_map(|keyword| node[keyword].as_array()) {
        let mut any = Vec::new();
        for choice in choices {
            any.extend(expand(choice, root, work, depth + 1)?);
        }
        all = both(&all, &any, work)?;
    }
    Ok(all)
}

fn both<'a>(
    some: &[Alternative<'a>],
    others: &[Alternative<'a>],
    work: &mut Work,
) -> Result<Vec<Alternative<'a>>, TooIntricate> {
    let mut all = Vec::new();
    for (one, other) in some.iter().flat_map(|one| others.iter().map(move |other| (one, other))) {
        work.spend(one.size() + other.size())?;
        let parts = [&*one.parts, &other.parts].concat();
        all.push(Alternative { parts, is_opaque: one.is_opaque || other.is_opaque });
    }
    Ok(all)
}

impl<'a> Alternative<'a> {
    pub(crate) fn get(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    pub(crate) fn has(&self, keyword: &str) -> bool {
        self.get(keyword).next().is_some()
    }

    /// The types that it names, in the order in which it names them.
    pub(crate) fn named_kinds(&self) -> IndexSet<Kind> {
        let names = self.parts.iter().flat_map(|part| super::types(part));
        let kinds =
            names.filter_map(|name| Kind::ALL.into_iter().find(|it| it.type_name() == name));
        kinds.filter(|kind| self.has_type(*kind)).collect()
    }

    /// Each `const` and `enum` that a value must be in.
    pub(crate) fn lists(&self) -> impl Iterator<Item = &'a [Value]> {
        let only = self.get("const").map(std::slice::from_ref);
        only.chain(self.get("enum").filter(|list| list.is_array()).map(json::items))
    }

    /// How many steps it takes to read it once.
    pub(crate) fn size(&self) -> usize {
        let lists = ["enum", "required", "type"].into_iter().flat_map(|keyword| self.get(keyword));
        self.parts.len() + lists.map(|list| json::items(list).len()).sum::<usize>()
    }

    pub(crate) fn takes(&self, kind: Kind) -> bool {
        self.has_type(kind) && self.values(kind).is_none_or(|values| !values.is_empty())
    }

    fn has_type(&self, kind: Kind) -> bool {
        let allows = |part: &&Value| {
            let types = super::types(part);
            types.is_empty()
                || types.contains(&kind.type_name())
                || (kind == Kind::Integer && types.contains(&"number"))
                || (kind == Kind::Null && part["nullable"] == true)
        };
        self.parts.iter().all(allows)
    }

    /// Every value of this kind that it takes, if it lists them.
    pub(crate) fn values(&self, kind: Kind) -> Option<Vec<&'a Value>> {
        let mut lists = self
            .lists()
            .chain((kind == Kind::Boolean).then_some(&BOOLEANS[..]))
            .chain((kind == Kind::Null).then_some(&[Value::Null][..]));
        let mut values: Vec<_> = lists.next()?.iter().filter(|it| Kind::of(it) == kind).collect();
        for list in lists {
            let listed: HashSet<_> = list.iter().map(canonical).collect();
            values.retain(|value| listed.contains(&canonical(value)));
        }
        values.retain(|value| self.bounds_hold(value));
        Some(values)
    }

    pub(crate) fn may_be_finite(&self, kind: Kind) -> bool {
        match kind {
            Kind::Integer => [MINIMUM, MAXIMUM].iter().all(|end| self.bound(end, kind).is_some()),
            Kind::String => self.has("pattern"),
            _ => false,
        }
    }

    pub(crate) fn bounds_hold(&self, value: &Value) -> bool {
        let kind = Kind::of(value);
        let size = match value {
            Value::String(text) => text.chars().count() as f64,
            Value::Array(items) => items.len() as f64,
            Value::Object(members) => members.len() as f64,
            _ => value.as_f64().unwrap_or_default(),
        };
        MEASURES.iter().filter(|measure| measure.kinds.contains(&kind)).all(|measure| {
            self.bound(measure, kind).is_none_or(|it| it.tightness <= (size * measure.sign, false))
        })
    }

    pub(crate) fn bound(&self, measure: &Measure, kind: Kind) -> Option<Bound> {
        let stated = |part: &Value, keyword: &'static str, is_exclusive: bool| {
            let limit = part[keyword].as_f64().filter(|limit| limit.abs() < NO_REAL_BOUND)?;
            // Draft 4 marks a limit as exclusive with a flag beside it.
            let is_exclusive = is_exclusive || measure.exclusive.is_some_and(|it| part[it] == true);
            let signed = limit * measure.sign;
            let tightness = match (kind, is_exclusive) {
                // No fraction lies on a whole limit.
                (Kind::Fraction, _) => (signed, is_exclusive || signed.fract() == 0.0),
                (_, true) => (signed.floor() + 1.0, false),
                (_, false) => (signed.ceil(), false),
            };
            let is_idle = measure.exclusive.is_none() && measure.sign > 0.0 && limit <= 0.0;
            (!is_idle).then_some(Bound { tightness, keyword, limit, is_exclusive })
        };
        let bounds = self.parts.iter().flat_map(|part| {
            let exclusive = measure.exclusive.and_then(|keyword| stated(part, keyword, true));
            [exclusive, stated(part, measure.inclusive, false)]
        });
        bounds.flatten().reduce(|one, other| if other.is_tighter(&one) { other } else { one })
    }

    pub(crate) fn required(&self) -> IndexSet<&'a str> {
        self.parts.iter().flat_map(|part| super::required(part)).collect()
    }

    pub(crate) fn property_names(&self) -> IndexSet<&'a str> {
        self.get("properties").flat_map(json::entries).map(|(name, _)| &**name).collect()
    }

    pub(crate) fn names(&self, property: &str) -> bool {
        self.get("properties").any(|properties| properties.get(property).is_some())
    }

    /// Whether it may describe properties in a way that is not followed here.
    pub(crate) fn may_name_more(&self) -> bool {
        let keywords =
            ["patternProperties", "if", "dependentSchemas", "dependencies", "$dynamicRef"];
        self.is_opaque || keywords.iter().any(|keyword| self.has(keyword))
    }

    pub(crate) fn property(&self, name: &str) -> Vec<&'a Value> {
        let schema = |part: &&'a Value| part["properties"].get(name).or_else(|| others(part));
        self.parts.iter().filter_map(schema).collect()
    }

    pub(crate) fn other_properties(&self) -> Vec<&'a Value> {
        self.parts.iter().filter_map(|part| others(part)).collect()
    }

    pub(crate) fn prefix_length(&self) -> usize {
        self.parts.iter().map(|part| tuple(part).0.len()).max().unwrap_or(0)
    }

    pub(crate) fn item(&self, place: usize) -> Vec<&'a Value> {
        let tuples = self.parts.iter().map(|part| tuple(part));
        tuples.filter_map(|(prefix, rest)| prefix.get(place).or(rest)).collect()
    }
}

/// The schema of properties that are not named. With patterns, which ones it covers is unknown.
fn others(part: &Value) -> Option<&Value> {
    part.get("additionalProperties").filter(|_| part.get("patternProperties").is_none())
}

/// The schemas of the first items, and of the rest, in either dialect.
fn tuple(part: &Value) -> (&[Value], Option<&Value>) {
    match part.get("items") {
        Some(Value::Array(prefix)) => (prefix, part.get("additionalItems")),
        rest => (json::items(&part["prefixItems"]), rest),
    }
}
