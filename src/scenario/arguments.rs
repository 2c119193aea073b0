//! The arguments of a tool's fixed calls: the plain ones, and two kinds that its schema rules out.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::generate::Input;
pub(crate) use super::generate::WORD;
use crate::guess::parameter;
use crate::protocol::{Revision, json, schema};
use crate::record::Omission;

/// The generator's first case, which has the required arguments only. `Err` says why there is none.
pub fn plain(schema: &Value) -> Result<Value, Omission> {
    thread_local! {
        /// Many scenarios ask for the same tools, and validating takes a thread each time.
        static KNOWN: RefCell<HashMap<String, Result<Value, Omission>>> = RefCell::default();
    }
    // The oldest revision allows every dialect, so that the arguments are the same in all.
    let make = || Input { schema, revision: Revision::V2024_11_05 }.plain();
    let key = crate::text::digest(&schema.to_string(), 16);
    KNOWN.with_borrow_mut(|known| known.entry(key).or_insert_with(make).clone())
}

/// No arguments, where the schema requires one that has no default.
pub(crate) fn missing(input_schema: &Value) -> Option<Value> {
    let has_no_default = |name| input_schema["properties"][name].get("default").is_none();
    schema::required(input_schema).any(has_no_default).then(|| json!({}))
}

/// `plain` with one argument of a type that its schema rules out and that cannot be coerced.
pub fn wrong_typed(input_schema: &Value, plain: &Value) -> Option<Value> {
    let candidates = json::entries(&input_schema["properties"])
        .filter_map(|(name, property)| Some((name, of_wrong_type(property)?)));
    let (name, value) = candidates.min_by_key(|(name, _)| plain.get(name).is_none())?;
    let mut arguments = plain.clone();
    arguments[name] = value;
    Some(arguments)
}

fn of_wrong_type(property: &Value) -> Option<Value> {
    match schema::types(property)[..] {
        ["string"] => Some(json!({"unexpected": true})),
        ["integer" | "number" | "boolean" | "object"] => Some(json!("unexpected")),
        // A tool may take one item for a list of one, so this must not be an item either.
        ["array"] => of_wrong_type(&property["items"]),
        _ => None,
    }
}

/// The plain text for a parameter that has no schema, such as a prompt's.
pub(crate) fn text(name: &str, parameter: &Value) -> Result<String, Omission> {
    parameter::address(name, parameter).map_or(Ok(WORD.into()), |_| Err(Omission::NeedsAddress))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::validate;

    fn requiring(name: &str, property: Value) -> Value {
        json!({"type": "object", "properties": {name: property, "extra": {"type": "string"}}, "required": [name]})
    }

    #[test]
    fn plain_arguments_satisfy_their_schema() {
        for property in [
            json!({"type": "string", "minLength": 9}),
            json!({"type": "integer", "minimum": 10}),
            json!({"enum": ["a", "b"]}),
            json!({"anyOf": [{"type": "null"}, {"type": "array", "minItems": 2, "items": {"type": "boolean"}}]}),
        ] {
            let schema = requiring("it", property);
            let arguments = plain(&schema).unwrap();
            assert!(jsonschema::is_valid(&schema, &arguments), "{arguments}");
            assert!(!jsonschema::is_valid(&schema, &wrong_typed(&schema, &arguments).unwrap()));
        }
    }

    #[test]
    fn a_plain_value_is_the_one_that_stored_baselines_hold() {
        for (property, expected) in [
            (json!({"enum": ["a", "b"], "default": "b"}), json!("a")),
            (json!({"type": "boolean", "default": true}), json!(false)),
            (json!({"type": "integer", "default": 20}), json!(1)),
            (json!({"type": "number", "exclusiveMinimum": 5}), json!(6)),
            (json!({"type": "number", "minimum": 0, "exclusiveMaximum": 1}), json!(0)),
            (json!({"type": "string", "examples": ["a"], "default": "b"}), json!("b")),
            (
                json!({"anyOf": [{"type": "string"}, {"type": "null"}], "default": "b"}),
                json!("test"),
            ),
            (json!({"type": "array", "minItems": 0}), json!([])),
            (json!({"type": "array", "minItems": 2}), json!(["test", "test"])),
        ] {
            assert_eq!(plain(&requiring("it", property)), Ok(json!({"it": expected})));
        }
    }

    #[test]
    fn no_value_is_made_that_does_not_fit() {
        for property in [
            json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.5}),
            json!({"type": "integer", "minimum": 11, "multipleOf": 5}),
            json!({"type": "string", "pattern": "^[A-Z]{3}$", "default": "none"}),
            json!({"type": "string", "pattern": r"^(?!-)[\w-.]+/[\w-.]+$"}),
            json!({"type": "array", "minItems": 2, "uniqueItems": true}),
            json!({"enum": ["a", "b"], "not": {"const": "a"}}),
            json!({"properties": {"a": {}}, "anyOf": [{"required": ["a"]}]}),
        ] {
            let schema = requiring("it", property);
            let misfit = validate::mismatch(&schema, Revision::NEWEST, &plain(&schema).unwrap());
            assert_eq!(misfit, Ok(None), "{schema}");
        }
        assert_eq!(plain(&requiring("it", json!({"not": {}}))), Err(Omission::Unsatisfiable));
    }

    #[test]
    fn a_wrong_value_for_a_list_is_not_one_of_its_items() {
        for items in [json!({"type": "string"}), json!({"type": "object"})] {
            let schema = requiring("it", json!({"type": "array", "items": items}));
            let wrong = wrong_typed(&schema, &plain(&schema).unwrap()).unwrap();
            assert!(!wrong["it"].is_array() && !jsonschema::is_valid(&items, &wrong["it"]));
        }
    }

    #[test]
    fn no_address_is_ever_invented() {
        for (name, property) in [
            ("baseUrl", json!({"type": "string"})),
            ("target", json!({"type": "string", "format": "hostname"})),
            ("page", json!({"type": "string", "description": "The URL to fetch"})),
            ("hosts", json!({"type": "array", "items": {"type": "string"}})),
        ] {
            assert_eq!(plain(&requiring(name, property)), Err(Omission::NeedsAddress), "{name}");
        }
    }

    #[test]
    fn a_schema_that_requires_itself_is_refused() {
        assert_eq!(
            plain(&requiring("next", json!({"$ref": "#"}))),
            Err(Omission::ArgumentsTooLarge)
        );
    }
}
