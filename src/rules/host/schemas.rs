//! Legal names and schemas that a host, or the model API behind it, does not take.

use serde_json::Value;

use super::{Judge, NOTE, Offence, Overlap, Rule, WARNING, for_hosts, losses};
use crate::protocol::{json, schema};
use crate::rules::catalogue;
use crate::{pattern, secrets};

/// The longest name of a tool or an argument that the APIs take.
const NAME_CHARS: usize = 64;

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "host/root-combinator",
        spec: "https://code.claude.com/docs/en/mcp#tool-input-schemas-with-a-root-level-combinator",
        summary: "an input schema has `anyOf`, `oneOf` or `allOf` at its root",
        why: "The Anthropic API refuses the whole request, so one such tool stops every conversation in a host that passes the schema on. Claude Code flattens it first. In Codex's code mode the model sees the members alone, without the root's own arguments.",
        fix: "Make the root a plain object with optional properties, say in the description which go together, and check that in the handler.",
        check: |j| for_hosts(j, root_combinator),
        ..WARNING
    },
    Rule {
        id: "host/property-key",
        spec: "https://code.claude.com/docs/en/mcp#tools-with-invalid-input-schemas",
        summary: "the name of an argument is outside `[a-zA-Z0-9_.-]{1,64}`",
        why: "The Anthropic API refuses the whole request, and Claude Code leaves the tool out. Names such as `filter[id]` and `$top` come from OpenAPI descriptions.",
        fix: "Rename the argument, and map it back in the handler.",
        check: |j| for_hosts(j, property_key),
        ..WARNING
    },
    Rule {
        id: "host/tuple-items",
        spec: "https://code.claude.com/docs/en/mcp#tools-with-invalid-input-schemas",
        summary: "an input schema has a list under `items`",
        why: "That is how draft-07 writes a tuple. The Anthropic API reads every schema as 2020-12, where it is invalid, and refuses the whole request. Codex leaves the tool out.",
        fix: "Give `items` one schema, with `minItems` and `maxItems`; or take an object with named fields.",
        check: |j| for_hosts(j, tuple_items),
        ..WARNING
    },
    Rule {
        id: "host/boolean-schema",
        spec: "https://github.com/google-gemini/gemini-cli",
        summary: "the schema of an argument is `true` or `false`",
        why: "Gemini CLI and OpenCode then lose all of the server's tools without a word, as some versions of Claude Code did. schemars writes `true` for a field that takes any JSON value.",
        fix: "Write `{}` for `true`, or better, give the argument a type.",
        check: |j| for_hosts(j, boolean_schema),
        ..WARNING
    },
    Rule {
        id: "host/output-dialect",
        spec: "https://github.com/anthropics/claude-code/issues/86142",
        summary: "an output schema is declared as draft-07",
        why: "Some versions of Claude Desktop listed the tool and then refused each call, since their validator knew only 2020-12. Version 1 of the TypeScript SDK declares draft-07.",
        fix: "Declare output schemas as 2020-12, or leave their `$schema` out.",
        check: |j| for_hosts(j, output_dialect),
        ..NOTE
    },
    Rule {
        id: "host/tool-name",
        spec: "https://github.com/openai/openai-node/blob/master/src/resources/shared.ts",
        summary: "a tool's name is outside `[a-zA-Z0-9_-]{1,64}`",
        why: "MCP allows dots and 128 characters. The OpenAI API does not, and refuses the whole request. Hosts such as Codex rename the tool first.",
        fix: "Use only letters, digits, `_` and `-`, and at most 64 of them.",
        check: |j| for_hosts(j, tool_name),
        ..WARNING
    },
    Rule {
        id: "host/array-items",
        spec: "https://github.com/microsoft/vscode/blob/main/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts",
        summary: "an input schema has an array without `items`",
        why: "VS Code checks every enabled tool before each chat request, and fails the request.",
        fix: "Give the array `items`; `{}` allows anything.",
        check: |j| for_hosts(j, array_items),
        ..WARNING
    },
    Rule {
        id: "host/object-properties",
        spec: "https://github.com/github/copilot-cli/issues/2223",
        summary: "an input schema has no `properties`",
        why: "The OpenAI API has refused such a tool. It is a note because the specification itself recommends this \
              form for a tool without arguments, and hosts such as VS Code add what is missing.",
        fix: "Add `\"properties\": {}`.",
        check: |j| for_hosts(j, object_properties),
        ..NOTE
    },
    Rule {
        id: "host/schema-subset",
        spec: "https://github.com/mongodb-js/mongodb-mcp-server/issues/715",
        summary: "an input schema goes beyond the subset that Gemini's function declarations take",
        why: "The Gemini API has refused enums of numbers, exclusive bounds, most string formats and `$defs`. Whether it does depends on how the client passes the schema on.",
        fix: "Use enums of strings, `minimum` and `maximum`, formats named in the description, and definitions written in place.",
        check: |j| for_hosts(j, schema_subset),
        ..NOTE
    },
];

/// The rules that would already have called such a schema invalid.
pub(super) const MALFORMED: &[Overlap] = &[
    ("catalogue/input-schema", |revision, tool| {
        catalogue::is_invalid_schema(revision, &tool["inputSchema"])
    }),
    ("catalogue/tool-shape", catalogue::has_wrong_shape),
];

pub(super) const INVALID_NAME: &[Overlap] = &[("catalogue/tool-name", catalogue::has_invalid_name)];

fn root_combinator(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        let found = ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .find(|keyword| tool["inputSchema"].get(keyword).is_some());
        one("root", found.map(|keyword| format!("has `{keyword}` at the root of its input schema")))
    });
}

/// The API checks the top level only.
fn property_key(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        let found = arguments(tool).find(|(key, _)| !fits(key, pattern!("^[a-zA-Z0-9_.-]+$")));
        one("key", found.map(|(key, _)| format!("has an argument named {}", code(key))))
    });
}

fn tuple_items(j: &mut Judge) {
    j.each_tool_where(
        MALFORMED,
        |tool| {
            let place = first_place(tool, |_, node| node["items"].is_array());
            one("tuple", place.map(|place| format!("has a list under `items` at {place}")))
        },
        |limit, tool| limit.host != "codex" || losses::has_codex_tuple(tool),
    );
}

fn boolean_schema(j: &mut Judge) {
    j.each_tool(MALFORMED, |tool| {
        let found = arguments(tool).find(|(_, schema)| schema.is_boolean());
        one("boolean", found.map(|(key, it)| format!("has `{it}` as the schema of {}", code(key))))
    });
}

fn output_dialect(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        let dialect = tool["outputSchema"]["$schema"].as_str().unwrap_or_default();
        let is_old = dialect.contains("json-schema.org/draft-07/");
        one("draft-07", is_old.then(|| "declares its output schema as draft-07".into()))
    });
}

fn tool_name(j: &mut Judge) {
    j.each_tool(INVALID_NAME, |tool| {
        let odd = tool["name"].as_str().filter(|name| !fits(name, pattern!("^[a-zA-Z0-9_-]+$")));
        one("name", odd.map(|_| format!("is not a name of `[a-zA-Z0-9_-]{{1,{NAME_CHARS}}}`")))
    });
}

/// VS Code does not look at a list of types, and takes `false` for no `items`.
fn array_items(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        let place = first_place(tool, |path, node| {
            let has_items = node.get("items").is_some_and(|items| *items != false);
            node["type"] == "array" && !has_items && vs_code_visits(path)
        });
        one("items", place.map(|place| format!("has an array without `items` at {place}")))
    });
}

/// It follows neither definitions nor the keywords that came after draft-07.
fn vs_code_visits(path: &[String]) -> bool {
    let Some((keyword, rest)) = path.split_first() else { return true };
    match &**keyword {
        "properties" | "patternProperties" | "dependencies" => {
            rest.get(1..).is_some_and(vs_code_visits)
        }
        "items"
        | "additionalProperties"
        | "contains"
        | "anyOf"
        | "allOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => vs_code_visits(rest),
        index => index.parse::<usize>().is_ok() && vs_code_visits(rest),
    }
}

/// Every known bug report is about the root of the schema.
fn object_properties(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        let root = &tool["inputSchema"];
        let is_bare = root["type"] == "object" && root.get("properties").is_none();
        one("properties", is_bare.then(|| "has an input schema without `properties`".into()))
    });
}

fn schema_subset(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        let mut found: Vec<Offence> = Vec::new();
        schema::walk(&tool["inputSchema"], &mut |path, node| {
            for (keyword, value) in json::entries(node) {
                let (key, what) = match &**keyword {
                    "enum" if json::items(value).iter().any(Value::is_number) => {
                        ("enum", "an enum of numbers")
                    }
                    "exclusiveMinimum" | "exclusiveMaximum" => {
                        ("exclusive-bound", "an exclusive bound")
                    }
                    "format"
                        if node["type"] == "string" && value != "date-time" && value != "enum" =>
                    {
                        ("format", "a string format other than `date-time`")
                    }
                    "$defs" | "definitions" => ("$defs", "`$defs`"),
                    _ => continue,
                };
                if found.iter().all(|(known, _)| *known != key) {
                    found.push((key, format!("has {what} at {}", place(path))));
                }
            }
        });
        found
    });
}

pub(super) fn one(key: &'static str, deed: Option<String>) -> Vec<Offence> {
    deed.map(|deed| (key, deed)).into_iter().collect()
}

fn arguments(tool: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json::entries(&tool["inputSchema"]["properties"])
}

fn fits(name: &str, characters: &regex::Regex) -> bool {
    name.len() <= NAME_CHARS && characters.is_match(name)
}

/// Names the place of the first subschema of the input schema for which `holds` is true.
fn first_place(tool: &Value, holds: impl Fn(&[String], &Value) -> bool) -> Option<String> {
    let mut found = None;
    schema::walk(&tool["inputSchema"], &mut |path, node| {
        if found.is_none() && holds(path, node) {
            found = Some(place(path));
        }
    });
    found
}

pub(super) fn place(path: &[String]) -> String {
    if path.is_empty() { "the root of its input schema".into() } else { code(&path.join(".")) }
}

pub(super) fn code(name: &str) -> String {
    format!("`{}`", secrets::excerpt_of_identifier(name, 100))
}
