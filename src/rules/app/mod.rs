//! MCP Apps: tools whose results a host shows in a page of the server's.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{Group, Judge, Rule, blame};
use crate::guess::cause;
use crate::model::Level;
use crate::protocol::extensions::{self, APP_MIME_TYPE, APP_SCHEME};
use crate::protocol::shape::{Part, Violation, check_part};
use crate::protocol::{ListKind, json};
use crate::record::Exchange;
use crate::record::ProbeSet::{AppResources, CapableCalls, CapableClient};
use crate::record::probes::READ_APP;
use crate::rules::Needs::{Passive, Probes};

const APP: Rule = Rule {
    spec: "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx",
    idle: "no tool has an app",
    ..Rule::ERROR
};

static RULES: &[Rule] = &[
    Rule {
        id: "app/tool-meta",
        needs: Passive(&[CapableClient]),
        summary: "a tool's _meta.ui is malformed, or names a resource outside ui://",
        why: "The host then shows no app, or shows the model a tool that was meant for the app alone.",
        fix: "Set `_meta.ui.resourceUri` to a `ui://` URI, and `visibility` to a list of \"model\" and \"app\".",
        check: tool_meta,
        ..APP
    },
    Rule {
        id: "app/resource",
        needs: Probes(&[AppResources]),
        summary: "the resource that a tool names for its app is missing, or is not a page of the app's type",
        why: "The user sees an empty frame or an error where the app should be.",
        fix: "Serve the URI through `resources/read`, as HTML with the type `text/html;profile=mcp-app`.",
        check: resource,
        ..APP
    },
    Rule {
        id: "app/text-fallback",
        level: Level::Warning,
        needs: Passive(&[CapableCalls]),
        summary: "a tool with an app returns no content",
        why: "The model reads `content`, and so does every host without apps. `structuredContent` is for the app.",
        fix: "Describe the result in a text block too.",
        idle: "no tool with an app gave a result",
        check: text_fallback,
        ..APP
    },
];

pub(crate) static GROUP: Group = Group { rules: &[RULES], ..Group::CONDUCT };

fn tool_meta(j: &mut Judge) {
    for (page, tool) in j.items(ListKind::Tools) {
        let (ui, uri) = (&tool["_meta"]["ui"], extensions::app_resource(tool));
        // `ui` has no prefix, so a server may use the key for something of its own.
        if uri.is_none() && ui["visibility"].is_null() {
            continue;
        }
        j.pass();
        let name = ListKind::Tools.identity(tool);
        for violation in violations(page, Part::AppTool, ui) {
            j.misshapen(&violation, &format!("`_meta.ui` of `{name}`")).on_item(
                page,
                ListKind::Tools,
                tool,
            );
        }
        if let Some(uri) = uri.and_then(Value::as_str).filter(|it| !it.starts_with(APP_SCHEME)) {
            let message = format!("`{name}` names `{uri}` for its app, which is no `ui://` URI");
            j.fail("scheme", message).on_item(page, ListKind::Tools, tool);
        }
    }
}

/// Hosts read this metadata leniently, so null counts as absent.
fn violations(exchange: &Exchange, part: Part, ui: &Value) -> Vec<Violation> {
    let mut found = check_part(exchange.revision, part, ui);
    found.retain(|it| ui.pointer(&it.path).is_some_and(|value| !value.is_null()));
    found
}

fn resource(j: &mut Judge) {
    for read in j.probed(READ_APP) {
        let uri = read.subject();
        let contents = read.success().map(|result| json::items(&result["contents"]));
        match contents {
            Some([first, ..]) => page(j, read, first),
            Some([]) => _ = j.fail("missing", format!("The app `{uri}` has no contents")).on(read),
            None if is_not_found(read) => {
                j.fail("missing", format!("A tool names the app `{uri}`, but {}", read.trouble()))
                    .on(read);
            }
            None => j.skip(read.trouble()),
        }
    }
}

fn is_not_found(read: &Exchange) -> bool {
    blame::has_not_found_code(read)
        || (read.error().is_some() && cause::not_found(&read.words()).is_some())
}

fn page(j: &mut Judge, read: &Exchange, contents: &Value) {
    let uri = read.subject();
    let kind = contents["mimeType"].as_str().unwrap_or("none");
    j.expect(
        kind.replace([' ', '"'], "").eq_ignore_ascii_case(APP_MIME_TYPE),
        read,
        "type",
        || format!("The app `{uri}` has the type `{kind}`, not `{APP_MIME_TYPE}`"),
    );
    let decoded = contents["blob"].as_str().and_then(|it| BASE64_STANDARD.decode(it).ok());
    let body = contents["text"].as_str().map(str::as_bytes).or(decoded.as_deref());
    j.expect(body.is_none_or(|it| it.contains(&b'<')), read, "html", || {
        format!("The app `{uri}` holds no HTML")
    });
    for violation in violations(read, Part::AppResource, &contents["_meta"]["ui"]) {
        j.misshapen(&violation, &format!("`_meta.ui` of `{uri}`"))
            .showing_value(&contents["_meta"])
            .on(read);
    }
}

fn text_fallback(j: &mut Judge) {
    let has_app = |it: &&Value| {
        extensions::app_resource(it).is_some() && !extensions::is_app_only(&it["_meta"])
    };
    let with_apps: HashSet<_> =
        j.tools().filter(has_app).map(|it| ListKind::Tools.identity(it)).collect();
    for call in j.tool_calls().filter(|x| with_apps.contains(x.subject())) {
        let Some(content) = call.success().and_then(|it| it["content"].as_array()) else {
            continue;
        };
        let is_blank =
            |block: &Value| block["text"].as_str().is_some_and(|it| it.trim().is_empty());
        j.expect(!content.iter().all(is_blank), call, "empty", || {
            format!("`{}` has an app, and its result has no content", call.subject())
        });
    }
}
