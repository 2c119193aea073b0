//! Tools' names, descriptions and annotations.

use std::collections::HashSet;

use serde_json::Value;

use crate::model::Level;
use crate::protocol::ListKind::{self, Tools};
use crate::protocol::{MODERN, Revision, headers, schema, since};
use crate::rules::{Judge, Rule};
use crate::{pattern, secrets};

const TOOLS: Rule =
    Rule { spec: "server/tools#tool", idle: "the server lists no tools", ..Rule::WARNING };
const MIRRORED: Rule = Rule {
    revisions: MODERN,
    spec: "server/tools#x-mcp-header",
    idle: "no parameter is mirrored in a header",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "catalogue/tool-name",
        revisions: since(Revision::V2025_11_25),
        spec: "server/tools#tool-names",
        summary: "a tool's name is empty, over 128 characters, or has characters outside A-Z a-z 0-9 _ . -",
        why: "Hosts pass names on to model APIs, which refuse others.",
        fix: "Rename the tool, and put the words for people in `title`.",
        check: |j| {
            j.each_item(Tools, "name", |tool| {
                has_invalid_name(Revision::NEWEST, tool)
                    .then(|| "is not a valid name for a tool".into())
            });
        },
        ..TOOLS
    },
    Rule {
        id: "catalogue/duplicate-name",
        summary: "two tools, or two prompts, share a name",
        why: "Only one of them can be called, and model APIs refuse the whole request.",
        fix: "Give each its own name.",
        check: duplicate_name,
        ..TOOLS
    },
    Rule {
        id: "catalogue/description",
        level: Level::Note,
        summary: "a tool has no description",
        why: "The description is what a model chooses a tool by.",
        fix: "Say in a sentence what the tool does and when to use it.",
        check: |j| {
            j.each_item(Tools, "absent", |tool| {
                tool["description"]
                    .as_str()
                    .is_none_or(|text| text.trim().is_empty())
                    .then(|| "has no description".into())
            })
        },
        ..TOOLS
    },
    Rule {
        id: "catalogue/annotations",
        level: Level::Note,
        revisions: since(Revision::V2025_03_26),
        summary: "a tool is marked both read-only and destructive",
        why: "Hosts decide by these hints whether to ask the user first, and may believe either.",
        fix: "Set `destructiveHint` to false on a read-only tool, or leave it out.",
        check: |j| {
            j.each_item(Tools, "contradiction", |tool| {
                let is_both = ["readOnlyHint", "destructiveHint"]
                    .iter()
                    .all(|hint| tool["annotations"][hint] == true);
                is_both.then(|| "is marked both read-only and destructive".into())
            });
        },
        ..TOOLS
    },
    Rule {
        id: "catalogue/header-annotation",
        summary: "an x-mcp-header annotation is invalid",
        why: "Clients on HTTP must drop such a tool from the list.",
        fix: "Use each header name once, on a string, integer or boolean that `properties` alone leads to.",
        check: |j| {
            each_mirroring(j, "annotation", |tool| {
                let problem = headers::annotation_problem(&tool["inputSchema"])?;
                Some(format!("has an `x-mcp-header` that {problem}"))
            });
        },
        ..MIRRORED
    },
    Rule {
        id: "catalogue/header-secret",
        level: Level::Warning,
        summary: "a parameter that looks secret is mirrored in a header",
        why: "Proxies and load balancers see and log headers.",
        fix: "Remove `x-mcp-header` from the parameter.",
        check: |j| {
            each_mirroring(j, "secret", |tool| {
                let is_secret = |name: &String| name != "key" && secrets::is_secret_name(name);
                let name = mirrored(tool).into_iter().find(is_secret)?;
                Some(format!("mirrors `{name}` in a header"))
            });
        },
        ..MIRRORED
    },
];

pub(crate) fn has_invalid_name(revision: Revision, tool: &Value) -> bool {
    let is_invalid = |name| !pattern!("^[A-Za-z0-9_.-]{1,128}$").is_match(name);
    revision >= Revision::V2025_11_25 && tool["name"].as_str().is_some_and(is_invalid)
}

/// The names of the parameters that are annotated with `x-mcp-header`.
fn mirrored(tool: &Value) -> Vec<String> {
    let mut names = Vec::new();
    schema::walk(&tool["inputSchema"], &mut |path, node| {
        if node.get(headers::ANNOTATION).is_some() {
            names.push(path.last().cloned().unwrap_or_default());
        }
    });
    names
}

/// Judges the tools only if one of them mirrors a parameter.
fn each_mirroring(j: &mut Judge, key: &str, problem: fn(&Value) -> Option<String>) {
    if j.tools().any(|tool| !mirrored(tool).is_empty()) {
        j.each_item(Tools, key, problem);
    }
}

fn duplicate_name(j: &mut Judge) {
    for kind in [Tools, ListKind::Prompts] {
        j.require_whole(kind);
        // A list that loops repeats itself, and `catalogue/pagination` reports that.
        for listing in j.listings(kind).filter(|listing| listing.is_complete()) {
            let mut seen = HashSet::new();
            for (page, item) in listing.items_with_pages() {
                let Some(name) = item["name"].as_str() else { continue };
                j.pass();
                if !seen.insert(name) {
                    j.fail(kind.key(), format!("Two {} are called `{name}`", kind.key()))
                        .on_item(page, kind, item);
                }
            }
        }
    }
}
