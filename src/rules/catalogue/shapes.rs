//! The shape of each list.

use serde_json::{Value, json};

use crate::protocol::{ListKind, Revision};
use crate::rules::{Judge, Rule, shape};

const LIST: Rule = Rule {
    why: "Clients validate the list as a whole, so one bad entry can hide all the others.",
    fix: "Give each field the type that the specification's schema defines. Leave optional ones out; do not set them to null.",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "catalogue/tool-shape",
        spec: "server/tools#tool",
        summary: "the list of tools does not have the shape that its revision defines",
        fix: r#"Give each tool a `name` and an `inputSchema` with `"type":"object"`, and each field its defined type. An empty schema often means that the SDK and zod do not match."#,
        idle: "the server lists no tools",
        check: |j| list(j, ListKind::Tools),
        ..LIST
    },
    Rule {
        id: "catalogue/resource-shape",
        spec: "server/resources#resource",
        summary: "the list of resources does not have the shape that its revision defines",
        idle: "the server lists no resources",
        check: |j| list(j, ListKind::Resources),
        ..LIST
    },
    Rule {
        id: "catalogue/template-shape",
        spec: "server/resources#resource-templates",
        summary: "the list of resource templates does not have the shape that its revision defines",
        idle: "the server lists no resources",
        check: |j| list(j, ListKind::Templates),
        ..LIST
    },
    Rule {
        id: "catalogue/prompt-shape",
        spec: "server/prompts#prompt",
        summary: "the list of prompts does not have the shape that its revision defines",
        idle: "the server lists no prompts",
        check: |j| list(j, ListKind::Prompts),
        ..LIST
    },
];

pub(crate) fn has_wrong_shape(revision: Revision, tool: &Value) -> bool {
    !shape::violations(revision, "tools/list", &json!({"tools": [tool]})).is_empty()
}

fn list(j: &mut Judge, kind: ListKind) {
    j.require_whole(kind);
    for listing in j.listings(kind) {
        for (page, result) in listing.pages.iter().filter_map(|page| Some((page, page.result()?))) {
            j.pass();
            for mut violation in shape::violations(page.revision, page.method(), result) {
                let key = shape::key(&violation);
                let mut steps = violation.path.splitn(4, '/').skip(2);
                let Some(item) = steps
                    .next()
                    .and_then(|index| listing.items_on(page).get(index.parse::<usize>().ok()?))
                else {
                    j.misshapen(&violation, &format!("The result of {}", kind.method()))
                        .showing_part(page, result, &violation.path)
                        .during(page);
                    continue;
                };
                violation.path = steps.next().unwrap_or_default().into();
                let pointer = format!("/{}", violation.path);
                j.fail(&key, shape::describe(&violation, &format!("`{}`", kind.identity(item))))
                    .showing_part(page, item, &pointer)
                    .on_item(page, kind, item);
            }
        }
    }
}
