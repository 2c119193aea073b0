//! The HTTP headers in which modern revisions mirror parts of a request's body.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::json;

pub(crate) const PROTOCOL_VERSION: &str = "mcp-protocol-version";
pub(crate) const SESSION: &str = "mcp-session-id";
pub(crate) const METHOD: &str = "mcp-method";
pub(crate) const NAME: &str = "mcp-name";
pub(crate) const ANNOTATION: &str = "x-mcp-header";

/// The tool, prompt or resource that a request is about.
pub(crate) fn subject<'a>(method: &str, params: &'a Value) -> Option<&'a str> {
    match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    }
}

pub(crate) fn encode(value: &str) -> String {
    let plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~')) && value.trim() == value;
    let looks_encoded = value.starts_with("=?base64?") && value.ends_with("?=");
    if plain && !looks_encoded { value.to_owned() } else { in_base64(value) }
}

pub(crate) fn in_base64(value: &str) -> String {
    format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
}

/// The `Mcp-Param-*` headers that a tool's input schema asks for, given these arguments.
pub fn parameters(schema: &Value, arguments: &Value) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    for (key, property) in json::entries(&schema["properties"]) {
        let text = match &arguments[key] {
            string @ Value::String(_) => encode(&super::exact::to_text(string)),
            scalar @ (Value::Number(_) | Value::Bool(_)) => scalar.to_string(),
            nested => {
                headers.extend(parameters(property, nested));
                continue;
            }
        };
        if let Some(name) = property[ANNOTATION].as_str().filter(|name| is_token(name)) {
            headers.push((format!("mcp-param-{}", name.to_lowercase()), text));
        }
    }
    headers
}

/// Why a tool's `x-mcp-header` annotations make it invalid, if they do.
pub fn annotation_problem(schema: &Value) -> Option<&'static str> {
    let mut names = std::collections::HashSet::new();
    let mut problem = None;
    super::schema::walk(schema, &mut |path, node| {
        let Some(annotation) = node.get(ANNOTATION) else { return };
        let reachable = !path.is_empty() && path.iter().step_by(2).all(|step| step == "properties");
        let is_primitive = |name: &str| matches!(name, "string" | "integer" | "boolean" | "null");
        problem = problem.or(match annotation.as_str().filter(|name| is_token(name)) {
            None => Some("is not a valid header name"),
            Some(_) if !reachable => Some("is not reached through `properties` alone"),
            Some(_)
                if !super::schema::types(node).into_iter().all(is_primitive)
                    || node["type"] == "null" =>
            {
                Some("is on a parameter that is not a string, an integer or a boolean")
            }
            Some(name) if !names.insert(name.to_lowercase()) => Some("is used twice"),
            Some(_) => None,
        });
    });
    problem
}

fn is_token(name: &str) -> bool {
    http::HeaderName::from_bytes(name.as_bytes()).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn unsafe_values_travel_in_base64() {
        assert_eq!(encode("eu west"), "eu west");
        assert_eq!(encode(" a"), "=?base64?IGE=?=");
        assert_eq!(encode("a\r\nb"), "=?base64?YQ0KYg==?=");
    }

    #[test]
    fn nested_parameters_are_mirrored_and_absent_ones_are_not() {
        let marked = |name| json!({"type": "integer", "x-mcp-header": name});
        let schema =
            json!({"properties": {"a": marked("A"), "b": {"properties": {"c": marked("C")}}}});
        assert_eq!(
            parameters(&schema, &json!({"b": {"c": 7}})),
            [("mcp-param-c".into(), "7".into())]
        );
        assert_eq!(annotation_problem(&schema), None);
        assert!(
            annotation_problem(&json!({"properties": {"a": {"items": marked("A")}}})).is_some()
        );
    }
}
