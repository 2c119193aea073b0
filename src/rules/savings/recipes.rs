//! How to apply a saving in the SDK that the server is built on.

use crate::guess::sdk::Builder::{self, FastMcp, Python, Rust, Zod};

/// `None` where the rule's own fix says all that is known.
pub(super) fn of(rule: &str, builder: Builder) -> Option<&'static str> {
    Some(match (rule, builder) {
        ("savings/format-patterns", Zod) => {
            "With Zod 4, write `z.email().meta({ pattern: undefined })`, and the same for each such string. Zod still validates it."
        }
        ("savings/schema-stamp", Zod) => {
            "With Zod 4, give the tool `z.object({ … }).meta({ $schema: undefined })` as its schema."
        }
        ("savings/generated-titles", Python) => {
            "In the Python SDK, subclass the server and override `list_tools`: take the tools of `await super().list_tools()`, and delete the generated `title`s from their schemas."
        }
        ("savings/derived-output-schema", Python) => {
            "In the Python SDK, declare these tools with `@mcp.tool(structured_output=False)`."
        }
        ("savings/derived-output-schema", FastMcp) => {
            "In FastMCP, declare these tools with `@mcp.tool(output_schema=None)`."
        }
        ("savings/indented-json", Zod) => {
            "Write `JSON.stringify(value)`, without the third argument."
        }
        ("savings/indented-json", Python) => {
            "The Python SDK indents a dict, a list or a model that a tool returns. Return `json.dumps(value, separators=(\",\", \":\"), ensure_ascii=False)` as the text instead."
        }
        ("savings/indented-json" | "savings/unicode-escapes", Python | FastMcp) => {
            "Write `json.dumps(value, separators=(\",\", \":\"), ensure_ascii=False)`."
        }
        ("savings/indented-json", Rust) => {
            "Write `serde_json::to_string`, and not `to_string_pretty`."
        }
        _ => return None,
    })
}
