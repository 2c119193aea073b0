//! Text and addresses in any list.

use serde_json::Value;

use super::require_whole;
use crate::model::Level;
use crate::protocol::{ListKind, Revision, json, meta, since};
use crate::rules::{Judge, Rule};
use crate::{pattern, text};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "catalogue/hidden-text",
        spec: "server/tools#security-considerations",
        summary: "a list or the instructions hold invisible, bidirectional or control characters",
        why: "A model reads what a reviewer cannot see, which is how instructions are smuggled into a catalogue.",
        fix: "Remove the characters, and find out where they came from.",
        idle: "the server lists nothing",
        check: hidden_text,
        ..Rule::WARNING
    },
    Rule {
        id: "catalogue/resource-uri",
        spec: "server/resources#common-uri-schemes",
        summary: "a resource's uri is not a URI",
        why: "Clients that parse it refuse the whole list.",
        fix: "Give it a scheme, and percent-encode spaces.",
        idle: "the server lists no resources",
        check: resource_uri,
        ..Rule::ERROR
    },
    Rule {
        id: "catalogue/uri-template",
        spec: "server/resources#resource-templates",
        summary: "a resource template is not a URI template",
        why: "A client cannot fill it in.",
        fix: "Write it as RFC 6570 does, such as `notes://by-title/{title}`.",
        idle: "the server lists no resource templates",
        check: |j| {
            j.each_item(ListKind::Templates, "template", |template| {
                let is_sound = pattern!(r"^(?:[^{}]|\{[^{} ]+\})*$")
                    .is_match(template["uriTemplate"].as_str()?);
                (!is_sound).then(|| "has an unclosed or malformed expression".into())
            });
        },
        ..Rule::ERROR
    },
    Rule {
        id: "catalogue/icon-uri",
        revisions: since(Revision::V2025_11_25),
        spec: "basic#icons",
        summary: "an icon's src is neither https nor a data URI",
        why: "Clients must reject it, so the icon is never shown.",
        fix: "Serve the icon over https, or embed it as a `data:` URI.",
        idle: "the server has no icons",
        check: icon_uri,
        ..Rule::WARNING
    },
];

fn resource_uri(j: &mut Judge) {
    let kind = ListKind::Resources;
    require_whole(j, kind);
    for (page, resource) in j.items(kind) {
        let Some(uri) = resource["uri"].as_str() else { continue };
        j.pass();
        if pattern!(r"^[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20]*$").is_match(uri) {
            continue;
        }
        // The official clients parse as browsers do, which mends a space in a path.
        let draft = match url::Url::parse(uri) {
            Ok(_) => j
                .fail("unescaped", format!("`{uri}` has a space or a control character"))
                .at_most(Level::Warning)
                .fix("Percent-encode it. A client may do so itself, and then ask for another URI than the one that was listed."),
            Err(_) => j.fail("uri", format!("`{uri}` is not a URI")),
        };
        draft.on_item(page, kind, resource);
    }
}

/// The first string that hides something, and where.
fn hidden(value: &Value) -> Option<(&str, usize)> {
    // Emoji and many scripts need joiners, direction marks and tags; between ASCII letters nothing does.
    let suspect = pattern!(
        r"(?x) \x{1F3F4}[\x{E0061}-\x{E007A}]{5}\x{E007F}
         | ( [\x00-\x08\x0B\x0C\x0E-\x1F\x7F-\x9F\x{202A}-\x{202E}\x{2060}-\x{2069}\x{FEFF}\x{E0000}-\x{E007F}]
           | [\x{200B}-\x{200F}]{3} | [\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]{2} )
         | [\x20-\x7E] ([\x{200B}-\x{200F}]+) (?:[\x20-\x7E]|$)"
    );
    let in_text = |text| {
        Some((
            text,
            suspect.captures_iter(text).find_map(|found| found.get(1).or(found.get(2)))?.start(),
        ))
    };
    match value {
        Value::String(text) => in_text(text.as_str()),
        Value::Array(items) => items.iter().find_map(hidden),
        // A pattern names control characters in order to rule them out.
        other => json::entries(other)
            .filter(|(key, item)| *key != "pattern" || !item.is_string())
            .find_map(|(key, item)| in_text(key).or_else(|| hidden(item))),
    }
}

fn hidden_text(j: &mut Judge) {
    ListKind::ALL.into_iter().for_each(|kind| require_whole(j, kind));
    let instructions =
        j.openings().filter_map(|x| Some((x, "instructions", x.result()?.get("instructions")?)));
    let items = ListKind::ALL
        .map(|kind| j.items(kind).map(move |(page, item)| (page, kind.identity(item), item)));
    for (exchange, name, value) in instructions.chain(items.into_iter().flatten()) {
        j.pass();
        let Some((words, offset)) = hidden(value) else { continue };
        let code = words[offset..].chars().next().map_or(0, u32::from);
        let shown = text::printable(&crate::secrets::excerpt(words, offset, 200)).into_owned();
        j.fail("hidden", format!("`{name}` holds the hidden character U+{code:04X}"))
            .evidence(None, shown)
            .about(name)
            .during(exchange);
    }
}

fn icon_uri(j: &mut Judge) {
    ListKind::ALL.into_iter().for_each(|kind| require_whole(j, kind));
    let server = j
        .openings()
        .filter_map(|x| Some((x, x.result()?)))
        .map(|(x, it)| (x, it.get("serverInfo").unwrap_or(&it["_meta"][meta::SERVER_INFO])));
    for (exchange, holder) in server.chain(j.all_items()) {
        for icon in json::items(&holder["icons"]) {
            let Some(source) = icon["src"].as_str() else { continue };
            j.pass();
            if !pattern!("(?i-u)^(?:https://|data:)").is_match(source) {
                let name = ListKind::Tools.identity(holder);
                j.fail("scheme", format!("An icon of `{name}` is neither https nor a data URI"))
                    .showing_part(exchange, icon, "/src")
                    .about(name)
                    .during(exchange);
            }
        }
    }
}
