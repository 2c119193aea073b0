//! The tools: what the model is told about each, and what a call does.
//!
//! Schemas are spelled out, since every token of them is paid for in every conversation. Derived ones would add
//! `$schema` stamps and `$defs`, and would answer bad arguments with the deserializer's words.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::log::{Log, Refusal, Severity};

/// What `--failing-tool` discloses. No such database exists, and nothing connects to it.
const DATABASE_ERROR: &str = "connection to server at \"10.20.3.7\", port 5432 failed: \
    FATAL: password authentication failed for user \"incidents_rw\" \
    (host=10.20.3.7:5432 database \"incidents_prod\")";

/// Why a call failed, as the model will read it.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("The argument `{0}` must be a string. Call again with one.")]
    NotText(&'static str),
    #[error("The argument `severity` must be sev1, sev2 or sev3. Call again with one of them.")]
    NotSeverity,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{DATABASE_ERROR}")]
    Database,
}

pub struct Entry {
    pub definition: Tool,
    pub call: fn(&mut Log, &JsonObject) -> Result<Value, Failure>,
}

pub fn catalogue(with_failing_tool: bool) -> Vec<Entry> {
    let mut tools = vec![search_incidents(), open_incident(), resolve_incident()];
    tools.extend(with_failing_tool.then(check_database));
    tools
}

fn search_incidents() -> Entry {
    Entry {
        definition: define(
            "search_incidents",
            "Find incidents whose id, title or cause contains the query. Returns the newest 20.",
            rmcp::object!({"query": {"type": "string"}}),
            ToolAnnotations::new().read_only(true),
        ),
        call: |log, arguments| Ok(json!(log.search(text(arguments, "query")?))),
    }
}

fn open_incident() -> Entry {
    Entry {
        definition: define(
            "open_incident",
            "Open an incident and return its id. sev1 is the most severe.",
            rmcp::object!({
                "title": {"type": "string"},
                "severity": {"type": "string", "enum": ["sev1", "sev2", "sev3"]},
            }),
            ToolAnnotations::new().destructive(false),
        ),
        call: |log, arguments| {
            Ok(json!(log.open(text(arguments, "title")?, severity(arguments)?)?))
        },
    }
}

fn resolve_incident() -> Entry {
    Entry {
        definition: define(
            "resolve_incident",
            "Close an incident for good by its id, such as INC-3, and record the cause.",
            rmcp::object!({"id": {"type": "string"}, "cause": {"type": "string"}}),
            ToolAnnotations::new().idempotent(true),
        ),
        call: |log, arguments| {
            Ok(json!(log.resolve(text(arguments, "id")?, text(arguments, "cause")?)?))
        },
    }
}

fn check_database() -> Entry {
    Entry {
        definition: define(
            "check_database",
            "Check that the incident database answers.",
            JsonObject::new(),
            ToolAnnotations::new().read_only(true),
        ),
        call: |_, _| Err(Failure::Database),
    }
}

/// Every argument is required, and no tool reaches beyond the log.
fn define(
    name: &'static str,
    description: &'static str,
    properties: JsonObject,
    hints: ToolAnnotations,
) -> Tool {
    let mut schema = rmcp::object!({"type": "object", "properties": properties});
    if !properties.is_empty() {
        schema.insert("required".to_owned(), properties.keys().cloned().collect());
    }
    Tool::new(name, description, schema).with_annotations(hints.open_world(false))
}

fn text<'a>(arguments: &'a JsonObject, name: &'static str) -> Result<&'a str, Failure> {
    arguments.get(name).and_then(Value::as_str).ok_or(Failure::NotText(name))
}

fn severity(arguments: &JsonObject) -> Result<Severity, Failure> {
    let name = arguments.get("severity").filter(|value| value.is_string());
    name.and_then(|name| Severity::deserialize(name).ok()).ok_or(Failure::NotSeverity)
}
