//! Validates a server's schemas and results. Nothing is ever fetched.

mod bounded;
mod javascript;

use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Value, json};

use super::Revision;
use crate::deadline;
use crate::limits::Limit;
pub(crate) use bounded::{Overrun, fit};

/// Why a schema or an instance is invalid.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    pointer: String,
    /// It quotes no value.
    message: String,
}

impl Invalid {
    /// The place of the value that is wrong.
    pub fn pointer(&self) -> &str {
        &self.pointer
    }
}

/// Why an instance cannot be validated.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CannotValidate {
    #[error("its output schema is in an unknown dialect")]
    UnknownDialect,
    #[error("its output schema cannot be compiled")]
    Compilation,
    #[error("its output schema has dynamic, external or unusual references")]
    UnusualReferences,
    #[error(transparent)]
    Limit(#[from] Overrun),
}

/// The dialects that `schema` may be written in; none if it names an unknown one.
pub(crate) fn dialects(schema: &Value, revision: Revision) -> &'static [Draft] {
    let Some(named) = schema["$schema"].as_str() else {
        // Until 2025-11-25 the specification named no default.
        return if revision < Revision::V2025_11_25 {
            &[Draft::Draft202012, Draft::Draft7, Draft::Draft4]
        } else {
            &[Draft::Draft202012]
        };
    };
    match named.trim_end_matches('#').split_once("://json-schema.org/").map(|(_, path)| path) {
        Some("draft/2020-12/schema" | "schema") => &[Draft::Draft202012],
        Some("draft/2019-09/schema") => &[Draft::Draft201909],
        Some("draft-07/schema") => &[Draft::Draft7],
        Some("draft-06/schema") => &[Draft::Draft6],
        Some("draft-04/schema") => &[Draft::Draft4],
        _ => &[],
    }
}

/// Why `instance` does not match `schema`, if it does not. Where the revision names no dialect, a
/// value that fits in one of those that clients use fits.
pub fn mismatch(
    schema: &Value,
    revision: Revision,
    instance: &Value,
) -> Result<Option<Invalid>, CannotValidate> {
    let mut verdict = Err(CannotValidate::UnknownDialect);
    for dialect in dialects(schema, revision) {
        // Draft 4 ignores `const` and more, so it only reads a schema that no other dialect can.
        if *dialect == Draft::Draft4 && verdict.is_ok() {
            break;
        }
        match bounded::mismatch(schema, *dialect, instance) {
            last @ (Ok(None) | Err(CannotValidate::Limit(_))) => return last,
            other => verdict = verdict.or(other),
        }
    }
    verdict
}

/// What is wrong with `schema` in the first dialect that it may be in, if it is valid in none.
pub(crate) fn schema_problem(schema: &Value, revision: Revision) -> Result<Option<Invalid>, Limit> {
    deadline::check_own_work()?;
    let problems = dialects(schema, revision).iter().map(|it| problem_in(schema, *it));
    Ok(problems.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next()))
}

/// Why `schema` is not valid in `dialect`, if it is not.
fn problem_in(schema: &Value, dialect: Draft) -> Option<Invalid> {
    let error = meta_validator(dialect).validate(schema).err()?;
    let mut invalid = describe(&error);
    if let ValidationErrorKind::AnyOf { .. } = error.kind() {
        invalid.message =
            format!("`{}` has a value that JSON Schema does not allow there", invalid.pointer);
    }
    Some(invalid)
}

/// Formats only annotate: a pattern in another flavour of regular expression is still a schema.
/// The crate's own validators of schemas would refuse it.
fn meta_validator(dialect: Draft) -> &'static Validator {
    static BUILT: [OnceLock<Validator>; 5] = [const { OnceLock::new() }; 5];
    let (place, uri) = match dialect {
        Draft::Draft4 => (0, "http://json-schema.org/draft-04/schema#"),
        Draft::Draft6 => (1, "http://json-schema.org/draft-06/schema#"),
        Draft::Draft7 => (2, "http://json-schema.org/draft-07/schema#"),
        Draft::Draft201909 => (3, "https://json-schema.org/draft/2019-09/schema"),
        _ => (4, "https://json-schema.org/draft/2020-12/schema"),
    };
    BUILT[place].get_or_init(|| {
        let options = jsonschema::options().with_draft(dialect).should_validate_formats(false);
        options.offline().build(&json!({"$ref": uri})).expect("a meta-schema that is built in")
    })
}

fn describe(error: &ValidationError<'_>) -> Invalid {
    let pointer = error.instance_path().to_string();
    let subject = if pointer.is_empty() { "it".into() } else { format!("`{pointer}`") };
    let message = match error.kind() {
        // The validator would quote the subschema, with the counters that were added to it.
        ValidationErrorKind::Not { .. } => format!("{subject} is ruled out by `not`"),
        ValidationErrorKind::Custom { .. } => format!("{subject} {error}"),
        _ => error.masked_with(subject).to_string(),
    };
    Invalid { pointer, message }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_foreign_regular_expression_is_no_fault_and_hides_none() {
        use Draft::*;
        for dialect in [Draft4, Draft6, Draft7, Draft201909, Draft202012] {
            let mut schema = json!({"pattern": "(?P<a>[", "items": {"pattern": "\\Z++("}});
            assert_eq!(problem_in(&schema, dialect), None);
            schema["type"] = "text".into();
            assert_eq!(problem_in(&schema, dialect).unwrap().pointer(), "/type");
        }
    }
}
