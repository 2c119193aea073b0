//! Walks a value beside its shape. No shape is recursive, so depth is bounded and time is linear.

use serde_json::Value;

use super::vocabulary::{Field, Shape, find};
use crate::protocol::{Revision, json};
use crate::text;

pub(crate) const MISSING: &str = "is missing";
const MOST_VIOLATIONS: usize = 1_000;
/// A server's own keys are cut to this many characters in a path, since every violation repeats it.
const LONGEST_KEY: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// A JSON pointer into the result or the params, also for a key that is missing.
    pub path: String,
    /// Continues a sentence that starts with the path. Never quotes the server's values.
    pub problem: String,
}

pub(crate) fn check(revision: Revision, shape: &Shape, value: &Value) -> Vec<Violation> {
    let mut walk = Walk { revision, path: String::new(), found: Vec::new() };
    walk.visit(shape, value);
    walk.found
}

struct Walk {
    revision: Revision,
    path: String,
    found: Vec<Violation>,
}

impl Walk {
    fn visit(&mut self, shape: &Shape, value: &Value) {
        if self.found.len() >= MOST_VIOLATIONS {
            return;
        }
        if let Some(wanted) = wanted_kind(shape, value) {
            return self.report(format!("must be {wanted}, not {}", kind_of(value)));
        }
        let number = value.as_f64().unwrap_or_default();
        match (shape, value) {
            (Shape::Count, _) if number < 0.0 => self.report("must not be negative"),
            (Shape::Fraction, _) if !(0.0..=1.0).contains(&number) => {
                self.report("must be from 0 to 1");
            }
            (Shape::Word(words), Value::String(word)) if !words.contains(&word.as_str()) => {
                self.report(must_be_one_of(words));
            }
            (Shape::Checked(holds, problem), Value::String(text)) if !holds(text) => {
                self.report(*problem);
            }
            (Shape::List(item), Value::Array(items)) => {
                for (index, value) in items.iter().enumerate() {
                    self.under(&index.to_string(), |walk| walk.visit(item, value));
                }
            }
            (Shape::ShortList(most, item), Value::Array(items)) => {
                if items.len() > *most {
                    self.report(format!("must have at most {most} items"));
                }
                self.visit(&Shape::List(item), value);
            }
            (Shape::Map(entry), Value::Object(entries)) => {
                for (key, value) in entries {
                    self.under(key, |walk| walk.visit(entry, value));
                }
            }
            (Shape::Object(fields), _) => self.visit_fields(fields, value),
            (Shape::Extends(base, fields), _) => {
                self.visit(base, value);
                self.visit_fields(fields, value);
            }
            (Shape::Tagged(tag, cases), _) => self.visit_tagged(tag, cases, value),
            (Shape::Either(shapes), _) => self.visit_closest(shapes, value),
            _ => {}
        }
    }

    fn visit_fields(&mut self, fields: &[Field], object: &Value) {
        let revision = self.revision;
        for field in fields.iter().filter(|field| field.is_in(revision)) {
            match object.get(field.name) {
                Some(value) => self.under(field.name, |walk| walk.visit(&field.shape, value)),
                None if field.is_required => self.under(field.name, |walk| walk.report(MISSING)),
                None => {}
            }
        }
    }

    fn visit_tagged(&mut self, tag: &str, cases: &'static [Field], object: &Value) {
        let Some(name) = object.get(tag) else {
            return self.under(tag, |walk| walk.report(MISSING));
        };
        if let Some(shape) = name.as_str().and_then(|name| find(cases, self.revision, name)) {
            return self.visit(shape, object);
        }
        let known = cases.iter().filter(|case| case.is_in(self.revision)).map(|case| case.name);
        let problem = must_be_one_of(&known.collect::<Vec<_>>());
        self.under(tag, |walk| walk.report(problem));
    }

    /// Reports the violations of the alternative that the server most likely meant.
    fn visit_closest(&mut self, shapes: &[Shape], value: &Value) {
        let attempts = shapes.iter().map(|shape| check(self.revision, shape, value));
        let closest = attempts.min_by_key(|found| {
            let is_another_kind = found.iter().any(|violation| violation.path.is_empty());
            let missing = found.iter().filter(|violation| violation.problem == MISSING).count();
            (is_another_kind, !found.is_empty(), missing, found.len())
        });
        let room = MOST_VIOLATIONS - self.found.len();
        for Violation { path, problem } in closest.into_iter().flatten().take(room) {
            self.found.push(Violation { path: format!("{}{path}", self.path), problem });
        }
    }

    fn under(&mut self, key: &str, visit: impl FnOnce(&mut Self)) {
        let parent = self.path.len();
        self.path += &json::pointer_step(&text::clip(key, LONGEST_KEY));
        visit(self);
        self.path.truncate(parent);
    }

    fn report(&mut self, problem: impl Into<String>) {
        if self.found.len() < MOST_VIOLATIONS {
            self.found.push(Violation { path: self.path.clone(), problem: problem.into() });
        }
    }
}

/// The kind of JSON value that the shape wants, if this value is of another.
fn wanted_kind(shape: &Shape, value: &Value) -> Option<&'static str> {
    let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let (fits, wanted) = match shape {
        Shape::Any | Shape::Either(_) => return None,
        Shape::Null => (value.is_null(), "null"),
        Shape::Text | Shape::Word(_) | Shape::Checked(..) => (value.is_string(), "a string"),
        Shape::Boolean => (value.is_boolean(), "a boolean"),
        Shape::Number | Shape::Fraction => (value.is_number(), "a number"),
        Shape::Integer | Shape::Count => (is_integer, "an integer"),
        Shape::Id => (is_integer || value.is_string(), "a string or an integer"),
        Shape::List(_) | Shape::ShortList(..) => (value.is_array(), "an array"),
        Shape::Map(_) | Shape::Object(_) | Shape::Extends(..) | Shape::Tagged(..) => {
            (value.is_object(), "an object")
        }
    };
    (!fits).then_some(wanted)
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.as_f64().is_some_and(|n| n.fract() != 0.0) => "a fraction",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

fn must_be_one_of(words: &[&str]) -> String {
    match words {
        [only] => format!("must be \"{only}\""),
        _ => format!("must be one of \"{}\"", words.join("\", \"")),
    }
}
