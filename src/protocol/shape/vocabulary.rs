//! The words in which shapes are written.

use crate::protocol::Revision;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Any,
    Null,
    Text,
    Boolean,
    Number,
    /// A number from 0 to 1.
    Fraction,
    Integer,
    /// An integer that is not negative.
    Count,
    /// A string or an integer, as request ids and progress tokens are.
    Id,
    /// One of these strings.
    Word(&'static [&'static str]),
    /// A string that passes this test. The words say what it must be.
    Checked(fn(&str) -> bool, &'static str),
    List(&'static Shape),
    /// A list with at most this many items.
    ShortList(usize, &'static Shape),
    /// An object with any keys, whose values all have this shape.
    Map(&'static Shape),
    /// An object with at least these fields. Others are always allowed.
    Object(&'static [Field]),
    /// An object with the fields of the first shape and then these.
    Extends(&'static Shape, &'static [Field]),
    /// An object whose shape is chosen by the string under this key.
    Tagged(&'static str, &'static [Field]),
    /// Any of these, for unions that have no tag.
    Either(&'static [Shape]),
}

pub(crate) const ANY_OBJECT: Shape = Shape::Object(&[]);
pub(crate) const TEXTS: Shape = Shape::List(&Shape::Text);

/// A named shape that exists in a range of revisions: an object's field or a union's case.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub is_required: bool,
    first: Revision,
    last: Revision,
}

pub(crate) const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, is_required: false, first: Revision::ALL[0], last: Revision::NEWEST }
}

pub(crate) const fn required(name: &'static str, shape: Shape) -> Field {
    Field { is_required: true, ..optional(name, shape) }
}

pub(crate) const fn case(name: &'static str, shape: Shape) -> Field {
    optional(name, shape)
}

impl Field {
    pub(crate) const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    /// `last` is the last revision that still has it.
    pub(crate) const fn until(self, last: Revision) -> Self {
        Self { last, ..self }
    }

    pub(crate) const fn legacy(self) -> Self {
        self.until(Revision::NEWEST_LEGACY)
    }

    pub(crate) const fn modern(self) -> Self {
        self.since(Revision::V2026_07_28)
    }

    pub(crate) fn is_in(&self, revision: Revision) -> bool {
        (self.first..=self.last).contains(&revision)
    }
}

pub(crate) fn find(
    cases: &'static [Field],
    revision: Revision,
    name: &str,
) -> Option<&'static Shape> {
    cases.iter().find(|case| case.name == name && case.is_in(revision)).map(|case| &case.shape)
}
