//! A bundle's `manifest.json` by itself.

use std::collections::HashSet;

use serde_json::Value;

use super::{ERROR, WARNING, check_syntax, manifest, text_of};
use crate::model::Level;
use crate::package::{Document, Icon};
use crate::protocol::bundle_manifest::{BUILT_IN, VERSIONS, placeholder, whole_setting};
use crate::protocol::json;
use crate::protocol::shape::{Format, UnknownKey, Violation};
use crate::rules::{Judge, Rule};
use crate::text;

const SOURCE: &str = "https://github.com/modelcontextprotocol/mcpb/blob/main/MANIFEST.md";

/// The keys that the first version lacks, each with the version that brought it.
const LATER_KEYS: [(&str, &str); 4] =
    [("privacy_policies", "0.2"), ("icons", "0.3"), ("localization", "0.3"), ("_meta", "0.3")];

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "publish/bundle-file",
        spec: SOURCE,
        summary: "a bundle's manifest is not valid for the version that it names, or its icon is no PNG file in the bundle",
        why: "`mcpb validate` and `mcpb pack` refuse it.",
        fix: "Correct the value in manifest.json.",
        check: validity,
        ..ERROR
    },
    Rule {
        id: "publish/bundle-settings",
        spec: "https://github.com/modelcontextprotocol/mcpb/blob/main/src/shared/config.ts",
        summary: "a setting of a bundle never reaches the server, or a reference in `mcp_config` stays as it is written",
        why: "A host fills in only the values that it has, and a list only as a whole argument. Otherwise the server gets \
              the text `${user_config.key}`. An optional setting without a default is a note, since the server may expect that.",
        fix: "Make the keys of `user_config` and the references in `mcp_config` agree.",
        check: settings,
        ..WARNING
    },
];

fn validity(j: &mut Judge) {
    let Some(document) = manifest(j) else { return };
    let root = &document.root;
    j.pass();
    check_syntax(j, document, "manifest.json");
    let mut found = Format::BundleManifest.violations(root);
    let mut add = |path: &str, problem: String| {
        found.push(Violation { path: path.into(), problem });
    };
    let named = root.get("manifest_version").or(root.get("dxt_version")).unwrap_or_default();
    match named.as_str().filter(|it| VERSIONS.contains(it)) {
        None => add("/manifest_version", format!("must be one of \"{}\"", VERSIONS.join("\", \""))),
        Some(version) => {
            let later = LATER_KEYS.iter().filter(|it| root.get(it.0).is_some() && version < it.1);
            for (key, first) in later {
                add(&format!("/{key}"), format!("needs `manifest_version` {first} or later"));
            }
            if root["server"]["type"] == "uv" && version < "0.4" {
                add("/server/type", "can be \"uv\" only from `manifest_version` 0.4 on".into());
            }
            if root["dxt_version"].as_str().is_some_and(|it| it != version) {
                add("/dxt_version", "must be the same as `manifest_version`".into());
            }
        }
    }
    for UnknownKey { path, key, known } in Format::BundleManifest.unknown_keys(root) {
        add(&path, format!("is no key of a manifest{}", text::suggestion(&key, known)));
    }
    icon_problem(document).into_iter().for_each(|problem| add("/icon", problem.into()));
    for violation in found {
        j.misshapen(&violation, "manifest.json");
    }
}

fn icon_problem(document: &Document) -> Option<&'static str> {
    match (text_of(&document.root["icon"]), document.icon?) {
        (path, _) if path.contains("${__dirname}") || path.starts_with('/') => {
            Some("must be a plain path within the bundle, such as `icon.png`")
        }
        (path, _)
            if path.is_empty() || path.starts_with("http://") || path.starts_with("https://") =>
        {
            None
        }
        (_, Icon::Missing) => Some("names a file that is not there"),
        (_, Icon::OtherType) => Some("names a file that is not a PNG image"),
        (_, Icon::Png) => None,
    }
}

/// Each text of `mcp_config` on any platform, with whether it is an argument.
fn templates(config: &Value) -> Vec<(&str, bool)> {
    let overrides = json::entries(&config["platform_overrides"]).map(|(_, it)| it);
    let mut found = Vec::new();
    for launch in overrides.chain([config]) {
        let variables = json::entries(&launch["env"]).map(|(_, value)| value);
        found.extend(variables.chain([&launch["command"]]).map(|it| (text_of(it), false)));
        found.extend(json::items(&launch["args"]).iter().map(|it| (text_of(it), true)));
    }
    found
}

fn settings(j: &mut Judge) {
    let Some(Document { root, .. }) = manifest(j) else { return };
    let (config, declared) = (&root["server"]["mcp_config"], &root["user_config"]);
    let mut used = HashSet::new();
    j.pass();
    for (template, is_argument) in templates(config) {
        for name in placeholder().captures_iter(template).filter_map(|it| Some(it.get(1)?.as_str()))
        {
            let Some(key) = name.strip_prefix("user_config.") else {
                // A proxy such as mcp-remote fills in its own arguments from `env`.
                let is_for_server = is_argument && !config["env"][name].is_null();
                if !BUILT_IN.contains(&name) && !is_for_server && !name.contains(':') {
                    j.fail("unknown", format!("No host fills in `${{{name}}}` in `mcp_config`"))
                        .about(name);
                }
                continue;
            };
            used.insert(key);
            let is_whole = is_argument && whole_setting(template).is_some();
            check_reference(j, key, declared, is_whole);
        }
    }
    for (key, _) in json::entries(declared).filter(|(key, _)| !used.contains(key.as_str())) {
        let message = format!("Users are asked for `{key}`, but `mcp_config` does not pass it on");
        j.fail("unused", message).about(key);
    }
    // A rule has one level, so this would be shown as a warning beside any other finding.
    if j.seen.drafts.len() > 1 {
        j.seen.drafts.shift_remove("optional");
    }
}

fn check_reference(j: &mut Judge, key: &str, declared: &Value, is_whole_argument: bool) {
    let (setting, reference) = (&declared[key], format!("`${{user_config.{key}}}`"));
    let default = &setting["default"];
    if setting.is_null() {
        let hint = text::suggestion(key, json::entries(declared).map(|(key, _)| &**key));
        j.fail("undeclared", format!("{reference} names no key of `user_config`{hint}")).about(key);
    } else if (setting["multiple"] == true || default.is_array()) && !is_whole_argument {
        j.fail(
            "list",
            format!("{reference} is a list, which is filled in only as a whole argument"),
        )
        .about(key)
        .fix("Make the reference an item of `args` by itself.");
    } else if setting["required"] != true
        && (default.is_null() || (default == "" && is_whole_argument))
    {
        j.fail(
            "optional",
            format!("If a user leaves `{key}` empty, the server gets the text {reference}"),
        )
        .about(key)
        .at_most(Level::Note)
        .fix("Give the setting a default, or have the server treat that text as no value.");
    }
}
