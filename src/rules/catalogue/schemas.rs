//! Tools' input and output schemas.

use std::collections::HashSet;

use serde_json::Value;

use crate::model::Level;
use crate::protocol::ListKind::Tools;
use crate::protocol::{Revision, schema, since, validate};
use crate::record::Exchange;
use crate::rules::savings::definitions;
use crate::rules::{Judge, Rule};

const SCHEMAS: [&str; 2] = ["inputSchema", "outputSchema"];

const SCHEMA: Rule = Rule {
    spec: "https://modelcontextprotocol.io/specification/2026-07-28/basic#json-schema-usage",
    why: "Clients and model APIs compile the schema, and refuse the tool or the whole request.",
    fix: "Correct the schema, or name the dialect that it is written in with `$schema`.",
    idle: "the server lists no tools",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "catalogue/input-schema",
        summary: "an input schema is not valid JSON Schema in its dialect",
        check: |j| valid(j, "inputSchema"),
        ..SCHEMA
    },
    Rule {
        id: "catalogue/output-schema",
        revisions: since(Revision::V2025_06_18),
        summary: "an output schema is not valid JSON Schema in its dialect",
        idle: "no tool has an output schema",
        check: |j| valid(j, "outputSchema"),
        ..SCHEMA
    },
    Rule {
        id: "catalogue/schema-ref",
        summary: "a $ref leads to nothing in its schema",
        fix: "Include the definition, in `$defs` at the root of the same schema.",
        check: schema_ref,
        ..SCHEMA
    },
    Rule {
        id: "catalogue/external-ref",
        level: Level::Warning,
        summary: "a $ref leads outside its schema",
        why: "Clients must not fetch it, and so they should reject the schema. mcpbench never fetches it either.",
        fix: "Copy the definition into `$defs`.",
        check: external_ref,
        ..SCHEMA
    },
    Rule {
        id: "catalogue/schema-dialect",
        level: Level::Warning,
        summary: "$schema names a dialect that JSON Schema does not define",
        why: "Clients need only support 2020-12, and refuse a dialect that they do not know.",
        fix: "Leave `$schema` out, and write the schema in 2020-12.",
        check: |j| {
            j.each_item(Tools, "dialect", |tool| {
                let odd = SCHEMAS
                    .iter()
                    .map(|key| &tool[key])
                    .find(|it| validate::dialects(it, Revision::NEWEST).is_empty())?;
                Some(format!("names the unknown dialect {}", odd["$schema"]))
            });
        },
        ..SCHEMA
    },
    Rule {
        id: "catalogue/required-property",
        level: Level::Note,
        summary: "an input schema requires a property that it does not describe",
        why: "That is legal, but it is nearly always a slip, and the model cannot know what to send.",
        fix: "Describe the property, or take it out of `required`.",
        check: |j| {
            j.each_item(Tools, "undescribed", |tool| {
                let input = &tool["inputSchema"];
                let is_composed = ["$ref", "allOf", "anyOf", "oneOf", "patternProperties"]
                    .iter()
                    .any(|key| input.get(key).is_some());
                let name = schema::required(input)
                    .find(|name| !is_composed && input["properties"].get(name).is_none())?;
                Some(format!("requires `{name}`, which is not among its properties"))
            });
        },
        ..SCHEMA
    },
];

fn valid(j: &mut Judge, key: &str) {
    j.require_whole(Tools);
    for (page, tool) in j.items(Tools).filter(|(_, tool)| tool[key].is_object()) {
        let problem = match validate::schema_problem(&tool[key], page.revision) {
            Ok(problem) => problem,
            Err(limit) => return j.skip(limit),
        };
        match validate::dialects(&tool[key], page.revision) {
            [] => {
                j.skip(format!("the {key} of `{}` is in an unknown dialect", Tools.identity(tool)))
            }
            _ => j.pass(),
        }
        if let Some(problem) = problem {
            let message =
                format!("The {key} of `{}` is not valid: {problem}", Tools.identity(tool));
            j.fail("invalid", message)
                .showing_part(page, &tool[key], problem.pointer())
                .on_item(page, Tools, tool);
        }
    }
}

pub(crate) fn is_invalid_schema(revision: Revision, schema: &Value) -> bool {
    schema.is_object() && matches!(validate::schema_problem(schema, revision), Ok(Some(_)))
}

struct Reference<'a> {
    page: &'a Exchange,
    tool: &'a Value,
    /// The subschema that holds it.
    node: &'a Value,
    target: &'a str,
    is_dangling: bool,
    /// It is in a definition that nothing uses.
    is_unused: bool,
}

/// Collects the references of every schema, and marks the rule as exercised.
fn references<'a>(j: &mut Judge<'a>) -> Vec<Reference<'a>> {
    j.require_whole(Tools);
    let mut references = Vec::new();
    for (page, tool) in j.items(Tools) {
        for root in SCHEMAS.iter().map(|key| &tool[key]).filter(|it| it.is_object()) {
            let (mut found, mut anchors, mut has_bases) = (Vec::new(), HashSet::new(), false);
            definitions::walk(root, |path, node, is_unused| {
                let text = |keyword| node.get(keyword).and_then(Value::as_str);
                found.extend(text("$ref").map(|target| (node, target, is_unused)));
                let id_anchor = text("$id").or(text("id")).and_then(|id| id.strip_prefix('#'));
                anchors.extend(
                    [text("$anchor"), text("$dynamicAnchor"), id_anchor].into_iter().flatten(),
                );
                has_bases |= !path.is_empty() && text("$id").is_some_and(|id| !id.starts_with('#'));
            });
            j.pass();
            // An `$id` changes what references mean, and a guess could be a false alarm.
            if has_bases && !found.is_empty() {
                j.skip(format!("a schema of `{}` has a nested `$id`", Tools.identity(tool)));
                continue;
            }
            for (node, target, is_unused) in found {
                let own = root["$id"]
                    .as_str()
                    .and_then(|id| target.strip_prefix(id.trim_end_matches('#')));
                let target =
                    own.filter(|it| it.is_empty() || it.starts_with('#')).unwrap_or(target);
                let is_dangling = match target.strip_prefix('#') {
                    Some(anchor) if !anchor.is_empty() && !anchor.starts_with(['/', '%']) => {
                        !anchors.contains(anchor)
                    }
                    Some(_) => schema::resolve(root, target).is_none(),
                    None => false,
                };
                references.push(Reference { page, tool, node, target, is_dangling, is_unused });
            }
        }
    }
    references
}

fn schema_ref(j: &mut Judge) {
    for it in references(j).into_iter().filter(|it| it.is_dangling) {
        let (name, target) = (Tools.identity(it.tool), it.target);
        let message = format!("`{name}` refers to `{target}`, which its schema does not hold");
        // Validators compile only the definitions that are used.
        let draft = match it.is_unused {
            true => j
                .fail("unused", message + ", in a definition that nothing uses")
                .at_most(Level::Warning)
                .fix("Remove the unused definition."),
            false => j.fail("unresolved", message),
        };
        draft.showing_part(it.page, it.node, "/$ref").on_item(it.page, Tools, it.tool);
    }
}

fn external_ref(j: &mut Judge) {
    let is_external = |it: &Reference| !it.target.is_empty() && !it.target.starts_with('#');
    for it in references(j).into_iter().filter(is_external) {
        let (name, target) = (Tools.identity(it.tool), it.target);
        j.fail("external", format!("`{name}` refers to `{target}`, outside its schema"))
            .showing_part(it.page, it.node, "/$ref")
            .on_item(it.page, Tools, it.tool);
    }
}
