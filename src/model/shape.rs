//! The shape of a result: its types and the names of its fields, without any value.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An object with more keys than this is taken for a map.
pub(crate) const MOST_FIELDS: usize = 100;
const ANY_KEY: &str = "*";

/// Written like the JSON that it describes, such as `{"rows":[{"id":"string","note?":"string"}]}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Shape {
    Plain(PlainShape),
    /// Holds the one shape of all its items, or nothing if it had none.
    List(Vec<Shape>),
    /// `?` ends a key that only some of the objects have. The only key of a map is `*`.
    Object(IndexMap<String, Shape>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PlainShape {
    /// Only null, or nothing at all, was seen here.
    Unknown,
    String,
    Number,
    Boolean,
    /// Several types were seen here.
    Mixed,
    /// A result that is not a JSON object or list.
    Text,
}

#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub shape: &'a Shape,
    pub is_optional: bool,
}

impl Shape {
    pub(crate) const UNKNOWN: Self = Self::Plain(PlainShape::Unknown);
    pub(crate) const TEXT: Self = Self::Plain(PlainShape::Text);

    /// An object whose keys are data.
    pub(crate) fn map_of(values: impl IntoIterator<Item = Self>) -> Self {
        let values = values.into_iter().fold(Self::UNKNOWN, Self::merge);
        Self::Object([(ANY_KEY.into(), values)].into())
    }

    pub(crate) fn map_values(&self) -> Option<&Self> {
        if let Self::Object(members) = self { members.get(ANY_KEY) } else { None }
    }

    /// Gives nothing for a map, or for anything but an object.
    pub(crate) fn fields(&self) -> IndexMap<&str, Field<'_>> {
        let Self::Object(members) = self else { return IndexMap::new() };
        let named = members.iter().filter(|(key, _)| *key != ANY_KEY);
        let field = |key: &String, shape| Field { shape, is_optional: key.ends_with('?') };
        named.map(|(key, shape)| (key.trim_end_matches('?'), field(key, shape))).collect()
    }

    /// "a list". `None` where no one type was seen.
    pub(crate) fn type_in_words(&self) -> Option<&'static str> {
        match self {
            Self::Plain(PlainShape::Unknown | PlainShape::Mixed) => None,
            Self::Plain(PlainShape::String) => Some("a string"),
            Self::Plain(PlainShape::Number) => Some("a number"),
            Self::Plain(PlainShape::Boolean) => Some("a boolean"),
            Self::Plain(PlainShape::Text) => Some("plain text"),
            Self::List(_) => Some("a list"),
            Self::Object(_) => Some("an object"),
        }
    }

    /// Whether it is a list or an object in which nothing was seen.
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::List(items) if items.is_empty())
            || self.map_values() == Some(&Self::UNKNOWN)
    }

    /// The shape that both have.
    pub(crate) fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Plain(PlainShape::Unknown), shape)
            | (shape, Self::Plain(PlainShape::Unknown)) => shape,
            (a, b) if a == b => a,
            (Self::List(a), Self::List(b)) => {
                Self::List(a.into_iter().chain(b).reduce(Self::merge).into_iter().collect())
            }
            (a @ Self::Object(_), b @ Self::Object(_)) => merge_objects(&a, &b),
            _ => Self::Plain(PlainShape::Mixed),
        }
    }
}

fn merge_objects(a: &Shape, b: &Shape) -> Shape {
    let (of_a, of_b) = (a.fields(), b.fields());
    let mut merged = IndexMap::new();
    for name in of_a.keys().chain(of_b.keys().filter(|name| !of_a.contains_key(*name))) {
        let both = [of_a.get(name), of_b.get(name)];
        let is_optional = both.iter().any(|it| it.is_none_or(|field| field.is_optional));
        let shapes = both.into_iter().flatten().map(|field| field.shape.clone());
        let mark = if is_optional { "?" } else { "" };
        merged.insert(format!("{name}{mark}"), shapes.fold(Shape::UNKNOWN, Shape::merge));
    }
    let maps = [a, b].into_iter().filter(|it| !it.is_empty()).filter_map(Shape::map_values);
    let maps = Vec::from_iter(maps.cloned());
    if maps.is_empty() && (1..=MOST_FIELDS).contains(&merged.len()) {
        Shape::Object(merged)
    } else {
        Shape::map_of(merged.into_values().chain(maps))
    }
}
