//! Addresses in any list.

use crate::model::Level;
use crate::pattern;
use crate::protocol::{ListKind, Revision, json, meta, since};
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[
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
    j.require_whole(kind);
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

fn icon_uri(j: &mut Judge) {
    ListKind::ALL.into_iter().for_each(|kind| j.require_whole(kind));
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
