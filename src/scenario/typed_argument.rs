//! Gives an argument that was typed as text the type that its schema names.

use serde_json::Value;

use crate::protocol::schema::{self, normal::Kind};

#[derive(Debug, thiserror::Error)]
#[error("the argument `{name}` is of type {}, and its value is not", .types.join(" or "))]
pub(crate) struct Mistyped {
    name: String,
    types: Vec<String>,
}

/// Where a string is allowed, the text is that string. Otherwise it is read as JSON.
pub(crate) fn parse(
    name: &str,
    text: &str,
    property: &Value,
    root: &Value,
) -> Result<Value, Mistyped> {
    let types = schema::possible_types(property, root);
    let fits = |value: &Value| {
        types.is_empty()
            || types.contains(&Kind::of(value).type_name())
            || (value.is_number() && types.contains(&"number"))
    };
    match serde_json::from_str::<Value>(text) {
        Ok(Value::Null) if types.contains(&"null") => Ok(Value::Null),
        _ if types.contains(&"string") => Ok(text.into()),
        Ok(value) if fits(&value) => Ok(value),
        _ if types.is_empty() => Ok(text.into()),
        _ => {
            Err(Mistyped { name: name.into(), types: types.into_iter().map(Into::into).collect() })
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_schema_decides_the_type() {
        let root = json!({"$defs": {"n": {"type": "integer"}, "loop": {"$ref": "#/$defs/loop"}}});
        let optional = json!({"anyOf": [{"$ref": "#/$defs/n"}, {"type": "null"}]});
        for (property, text, expected) in [
            (json!({"type": "string"}), "007", Some(json!("007"))),
            (json!({"type": "string"}), "true", Some(json!("true"))),
            (json!({"type": "number"}), "2", Some(json!(2))),
            (json!({"type": "integer"}), "2.5", None),
            (json!({"type": "boolean"}), "yes", None),
            (json!({"type": "array"}), "[1]", Some(json!([1]))),
            (json!({"enum": ["1", "2"]}), "1", Some(json!("1"))),
            (optional.clone(), "3", Some(json!(3))),
            (optional, "null", Some(json!(null))),
            (json!({"$ref": "#/$defs/loop"}), "3", Some(json!(3))),
            (json!({}), "plain words", Some(json!("plain words"))),
        ] {
            assert_eq!(parse("it", text, &property, &root).ok(), expected, "{property} {text}");
        }
    }
}
