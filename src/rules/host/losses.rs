//! Tools, and parts of their definitions, that the hosts which were run do not give to the model.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::limits::Limit;
use super::schemas::{INVALID_NAME, MALFORMED, code, one, place};
use super::{Judge, NOTE, Overlap, Rule, WARNING, codex, for_hosts, names};
use crate::protocol::shape::{self, Violation};
use crate::protocol::{ListKind, Revision, extensions, json, schema};
use crate::rules::catalogue;
use crate::rules::savings::definitions;
use crate::text;

const CODEX: &str = "https://github.com/openai/codex";
const GEMINI: &str = "https://github.com/google-gemini/gemini-cli";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "host/unreadable-tool",
        spec: GEMINI,
        summary: "a host cannot read a tool's definition, and loses that tool or all of them",
        why: "Hosts check the list against types of their own, and go on without the tools, mostly in silence. Gemini CLI \
              and OpenCode take no `null` for a field that is left out. OpenCode also compiles each output schema, \
              with JavaScript's flag `u` for its patterns.",
        fix: "Change the value that the finding names. `mcpbench host NAME` shows what the host then gives the model.",
        check: |j| for_hosts(j, unreadable_tool),
        ..WARNING
    },
    Rule {
        id: "host/name-collision",
        spec: GEMINI,
        summary: "a host gives two tools the same name, and keeps only the later one",
        why: "Hosts replace characters that a model's API does not take, and Gemini CLI cuts the middle out of a long name.",
        fix: "Make the names short, and let them differ in a letter or a digit.",
        check: |j| for_hosts(j, name_collision),
        ..WARNING
    },
    Rule {
        id: "host/reserved-name",
        spec: GEMINI,
        summary: "a tool has the name of one of a host's own, which the host turns off when nobody can approve it",
        why: "`gemini -p` then leaves out the server's tool too. It is a note because a session with a user keeps the tool.",
        fix: "Give the tool another name.",
        check: |j| for_hosts(j, reserved_name),
        ..NOTE
    },
    Rule {
        id: "host/pagination",
        spec: GEMINI,
        summary: "the list of tools has several pages, and a host reads only the first",
        why: "Gemini CLI never asks for the next page. It is a note because the specification asks that of clients.",
        fix: "List all tools on one page.",
        check: |j| for_hosts(j, pagination),
        ..NOTE
    },
    Rule {
        id: "host/lost-keywords",
        spec: CODEX,
        summary: "input schemas have keywords that a host does not give to the model",
        why: "The model then knows nothing of a default, a range or a format, and finds out only when a call is refused.",
        fix: "Give each argument a type, and say in its description what the model must know.",
        check: |j| for_hosts(j, lost_keywords),
        ..NOTE
    },
    Rule {
        id: "host/schema-size",
        spec: CODEX,
        summary: "an input schema is so large that a host shortens it",
        why: "Codex first drops every description in the schema. If that is not enough, it empties definitions, deep objects and unions.",
        fix: "Shorten the descriptions, move their text to the tool's own description, or split the tool.",
        check: |j| for_hosts(j, schema_size),
        ..NOTE
    },
    Rule {
        id: "host/app-only-tool",
        spec: GEMINI,
        summary: "a tool that is only for an app is listed to a client without apps",
        why: "A host that does not know MCP Apps ignores `visibility`, and lets the model call the tool.",
        fix: "List the tool only to clients that declare the extension.",
        check: |j| for_hosts(j, app_only_tool),
        ..NOTE
    },
];

fn unreadable_tool(j: &mut Judge) {
    const OUTPUT: Overlap = ("catalogue/output-schema", |revision, tool| {
        catalogue::is_invalid_schema(revision, &tool["outputSchema"])
    });
    j.each_tool_where(
        MALFORMED,
        |tool| {
            let found = flaws(tool).into_iter().next();
            one(
                "list",
                found.map(|it| format!("cannot be read: {} {}", code(&it.path), it.problem)),
            )
        },
        |limit, tool| flaws(tool).iter().any(|flaw| is_refused(limit, tool, flaw)),
    );
    j.each_tool(MALFORMED, |tool| {
        let path = codex::reduced(&tool["inputSchema"]).err().filter(|_| !has_codex_tuple(tool));
        one("input", path.map(|it| format!("has a value of a wrong type at {}", place(&it.0))))
    });
    j.each_tool(&[OUTPUT], |tool| one("output", uncompilable(&tool["outputSchema"])));
}

/// Whether Codex leaves the tool out for a list under `items`, which has a rule of its own.
pub(super) fn has_codex_tuple(tool: &Value) -> bool {
    let input = &tool["inputSchema"];
    codex::reduced(input).is_err_and(|codex::Unreadable(path)| {
        let pointer = String::from_iter(path.iter().map(|step| json::pointer_step(step)));
        pointer.ends_with("/items") && input.pointer(&pointer).is_some_and(Value::is_array)
    })
}

/// What the TypeScript SDK's client refuses in a tool, apart from an argument's boolean schema.
fn flaws(tool: &Value) -> Vec<Violation> {
    let list = json!({"tools": [tool]});
    let mut found = shape::check_result(Revision::NEWEST_LEGACY, "tools/list", &list);
    found.iter_mut().for_each(|it| it.path = it.path.replacen("/tools/0", "", 1));
    found.retain(|Violation { path, .. }| {
        let value = tool.pointer(path).unwrap_or_default();
        // To JavaScript, a list is an object.
        let is_taken = path.contains("Schema/properties/")
            && (value.is_array() || (value.is_boolean() && path.starts_with("/input")));
        !is_taken && !path.ends_with("Schema/$schema")
    });
    found
}

fn is_refused(limit: &Limit, tool: &Value, flaw: &Violation) -> bool {
    let path = &*flaw.path;
    match &*limit.host {
        // It lists the tools again without their output schemas.
        "opencode" => !path.starts_with("/outputSchema"),
        "codex" if ["/name", "/inputSchema"].contains(&path) || path.ends_with("/src") => true,
        "codex" => {
            let is_read = !path.contains("Schema/") && !path.starts_with("/execution");
            is_read && tool.pointer(path).is_some_and(|it| !it.is_null())
        }
        _ => true,
    }
}

/// Why Ajv, as the TypeScript SDK sets it up, throws on this schema.
fn uncompilable(output: &Value) -> Option<String> {
    const LONGEST_PATTERN: usize = 4_000;
    let is_refused = |source: &str| {
        source.len() <= LONGEST_PATTERN && regress::Regex::with_flags(source, "u").is_err()
    };
    let mut found = None;
    each_used_schema(output, |path, node| {
        let types = schema::types(node);
        let is_bad = |(keyword, value): &(&String, &Value)| match keyword.as_str() {
            "pattern" => value.as_str().is_none_or(is_refused),
            "patternProperties" => json::entries(value).any(|(source, _)| is_refused(source)),
            "type" => !types.iter().all(|name| codex::TYPES.contains(name)),
            "nullable" => types.is_empty(),
            "exclusiveMinimum" | "exclusiveMaximum" => !value.is_number(),
            "required" => !value.is_array(),
            "enum" => json::items(value).is_empty(),
            _ => false,
        };
        if let Some((keyword, _)) = json::entries(node).find(is_bad) {
            found.get_or_insert_with(|| [path, std::slice::from_ref(keyword)].concat().join("."));
        }
    });
    let path = found.filter(|_| output["type"] == "object")?;
    Some(format!("has an output schema that JavaScript cannot compile, at {}", code(&path)))
}

/// Leaves out the definitions that nothing refers to.
fn each_used_schema<'a>(root: &'a Value, mut visit: impl FnMut(&[String], &'a Value)) {
    definitions::walk(root, |path, node, is_unused| {
        if !is_unused {
            visit(path, node);
        }
    });
}

fn name_collision(j: &mut Judge) {
    type Rename = fn(&str, &str) -> String;
    let server = j.measured.name;
    let hosts: [(&'static str, Rename); 2] =
        [("gemini", names::in_gemini), ("opencode", names::in_opencode)];
    for (host, rename) in hosts {
        let tools =
            j.legacy_listing().or(j.weighed_listing()).into_iter().flat_map(|it| it.items());
        let own_names = tools.map(|tool| ListKind::Tools.identity(tool));
        let holders: HashMap<_, _> = own_names.map(|it| (rename(server, it), it)).collect();
        j.each_tool(INVALID_NAME, |tool| {
            let name = ListKind::Tools.identity(tool);
            let holder = holders.get(&rename(server, name)).filter(|it| **it != name);
            one(host, holder.map(|it| format!("gets the same name as {}", code(it))))
        });
    }
}

fn reserved_name(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        let is_reserved = names::DENIED_IN_GEMINI.contains(&ListKind::Tools.identity(tool));
        one("own-tool", is_reserved.then(|| "is also the name of a tool of the host's".into()))
    });
}

fn pagination(j: &mut Judge) {
    let Some(listing) = j.legacy_listing().or(j.weighed_listing()) else { return };
    let first = listing.items_on(&listing.pages[0]).iter();
    let first: IndexSet<_> = first.map(|tool| ListKind::Tools.identity(tool)).collect();
    j.each_tool(&[], |tool| {
        let is_later = !first.contains(ListKind::Tools.identity(tool));
        one("later-page", is_later.then(|| "is not on the first page of the list".into()))
    });
}

/// The keywords that say something of an argument, and that Codex drops.
fn dropped_keywords(input: &Value) -> IndexSet<&str> {
    const CONSTRAINTS: &str = "default examples format pattern minLength maxLength minimum maximum \
        exclusiveMinimum exclusiveMaximum multipleOf maxItems uniqueItems prefixItems contains \
        minProperties maxProperties patternProperties dependentRequired not if";
    let mut found = IndexSet::new();
    each_used_schema(input, |_, node| {
        for (keyword, _) in json::entries(node).filter(|(_, value)| !value.is_null()) {
            let is_untyped = keyword == "description" && codex::types_of(node).is_none();
            if is_untyped || CONSTRAINTS.split(' ').any(|it| it == keyword) {
                found.insert(&**keyword);
            }
        }
    });
    found
}

fn lost_keywords(j: &mut Judge) {
    let tools = j.weighed_listing().into_iter().flat_map(|it| it.items());
    let all: IndexSet<_> = tools.flat_map(|it| dropped_keywords(&it["inputSchema"])).collect();
    j.each_tool(&[], |tool| {
        let (input, mut found) = (&tool["inputSchema"], Vec::new());
        let own = dropped_keywords(input);
        if !own.is_empty() {
            let named = |some: Vec<&&str>| {
                text::some_of(&Vec::from_iter(some.into_iter().map(|it| format!("`{it}`"))), 6)
            };
            let others = Some(named(all.difference(&own).collect())).filter(|it| !it.is_empty());
            let others = others.map(|it| format!(", and other tools use {it}")).unwrap_or_default();
            found.push(("keywords", format!("uses {}{others}", named(own.iter().collect()))));
        }
        if input.get("additionalProperties").is_some_and(|it| *it != false) {
            found.push(("more-arguments", "takes arguments that it does not name".into()));
        }
        found
    });
}

fn schema_size(j: &mut Judge) {
    let most = j.most("bytes").unwrap_or(u64::MAX);
    j.each_tool(&[], |tool| {
        let bytes = codex::reduced(&tool["inputSchema"]).map_or(0, |it| it.to_string().len());
        let deed = || {
            let (bytes, most) = (text::count(bytes, "byte"), text::thousands(most));
            format!("has an input schema of {bytes} in the host's own form, over {most}")
        };
        one("bytes", (bytes as u64 > most).then(deed))
    });
}

fn app_only_tool(j: &mut Judge) {
    j.each_tool(&[], |tool| {
        one("app", extensions::is_app_only(&tool["_meta"]).then(|| "is only for an app".into()))
    });
}
