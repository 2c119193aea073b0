//! Whether the files say the same as the package and as the running server.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{ERROR, NO_PACKAGE, NOT_MEASURED, NOTE, WARNING};
use super::{entry, is_listed, manifest, text_of, unmet};
use crate::model::Level;
use crate::package::{Kind, LaunchedBy, Package};
use crate::protocol::server_entry::with_current_keys;
use crate::protocol::{ListKind, Transport, json};
use crate::record::ProbeSet::CapableClient;
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule};
use crate::{pattern, text};

const PACKAGE_TYPES: &str = "https://github.com/modelcontextprotocol/registry/blob/main/docs/modelcontextprotocol-io/package-types.mdx";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "publish/identity",
        spec: PACKAGE_TYPES,
        summary: "server.json gives another name, version or digest than the package has",
        why: "Clients install what server.json names, which is then not the package that was tested.",
        fix: "Have the release write these values into server.json.",
        check: identity,
        ..ERROR
    },
    Rule {
        id: "publish/ownership",
        spec: PACKAGE_TYPES,
        summary: "the package does not name the server that server.json publishes",
        why: "The registry looks for `mcpName` in package.json, or `mcp-name:` in a PyPI description. A published package \
              cannot be changed, so a missing mark costs a release.",
        fix: "Add the mark before you publish the package.",
        check: ownership,
        ..ERROR
    },
    Rule {
        id: "publish/server-version",
        summary: "the server reports another version than its package or its files have",
        why: "Hosts and bug reports show the version that the server reports. Some SDKs report their own unless they are given one.",
        fix: "Have the server read its version from the package, and have the release write it into the files.",
        check: server_version,
        ..WARNING
    },
    Rule {
        id: "publish/server-name",
        summary: "the name that the server reports has nothing in common with the one that it is published under",
        why: "The names need not be equal, but one that is wholly different is usually left over from a template.",
        fix: "Give the SDK the server's own name.",
        check: server_name,
        ..NOTE
    },
    Rule {
        id: "publish/transport",
        summary: "the server speaks another transport than server.json declares",
        why: "Clients connect as the file says.",
        fix: "Correct the transport's `type`, or declare the argument that makes the server speak it.",
        check: transport,
        ..ERROR
    },
    Rule {
        id: "publish/listed-tools",
        needs: Passive(&[CapableClient]),
        spec: "https://github.com/modelcontextprotocol/mcpb/blob/main/MANIFEST.md#tools-and-prompts",
        summary: "a bundle's manifest lists other tools or prompts than the server offers",
        why: "Users decide by that list whether to install the bundle. Where a setting may explain that one is not offered, \
              this is a warning.",
        fix: "Bring the list up to date. If the server has more at run time, set `tools_generated` or `prompts_generated`.",
        check: listed_tools,
        ..ERROR
    },
];

/// The item of `packages` or `remotes` that this run measures.
pub(super) fn measured_way(j: &Judge) -> Option<Value> {
    let release = j.criteria.release;
    with_current_keys(&release.entry.as_ref()?.root).pointer(release.way.as_ref()?).cloned()
}

/// Python's tools write `1.0.0-beta.1` as `1.0.0b1`, and take `1.0` for `1.0.0`.
pub(super) fn is_same_version(a: &str, b: &str) -> bool {
    let parts = |version: &str| {
        let version = version.split('+').next().unwrap_or_default().to_lowercase();
        let parts = pattern!("[0-9]+|[a-z]+").find_iter(version.trim_start_matches('v'));
        let mut parts = Vec::from_iter(parts.map(|part| match part.as_str() {
            "alpha" | "beta" => part.as_str()[..1].to_owned(),
            other => other.trim_start_matches('0').to_owned(),
        }));
        parts.truncate(parts.iter().rposition(|it| !it.is_empty()).map_or(0, |last| last + 1));
        parts
    };
    parts(a) == parts(b)
}

fn package<'a>(j: &mut Judge<'a>) -> Option<&'a Package> {
    entry(j)?;
    j.or_skip(j.criteria.release.package.as_ref(), NO_PACKAGE)
}

fn identity(j: &mut Judge) {
    let Some(package) = package(j) else { return };
    j.pass();
    let kind = package.kind.registry_type();
    let Some(way) = measured_way(j).filter(|way| way["registryType"] == kind) else {
        j.fail("type", format!("server.json has no package of the type `{kind}`"));
        return;
    };
    let (Package { name, version, .. }, identifier) = (package, text_of(&way["identifier"]));
    if package.kind != Kind::Bundle && !package.is_named(identifier) {
        j.fail("name", format!("server.json names the package `{identifier}`, but it is `{name}`"));
    }
    let is_same = |declared: &&str| match package.kind {
        Kind::Npm => declared == version,
        _ => is_same_version(declared, version),
    };
    if let Some(declared) = way["version"].as_str().filter(|it| !is_same(it)) {
        let message =
            format!("server.json names version {declared} of the package, but it is {version}");
        j.fail("version", message);
    }
    if let (Some(declared), Some(digest)) = (way["fileSha256"].as_str(), &package.sha256)
        && declared != digest
    {
        j.fail("digest", format!("`fileSha256` is not the digest of the file, which is {digest}"));
    }
}

fn ownership(j: &mut Judge) {
    let Some(package) = package(j) else { return };
    let name = j.criteria.release.entry.as_ref().map_or("", |it| text_of(&it.root["name"]));
    let (place, mark) = match package.kind {
        Kind::Npm => ("package.json", format!("\"mcpName\": \"{name}\"")),
        Kind::Wheel => ("the README that the wheel holds", format!("<!-- mcp-name: {name} -->")),
        Kind::Bundle => return j.skip("a bundle needs no mark"),
    };
    j.pass();
    let message = match &package.ownership_marks[..] {
        marks if marks.iter().any(|it| it == name) => return,
        [] => format!("The package does not name `{name}` as its server"),
        [other, ..] => {
            format!("The package names `{other}` as its server, and server.json `{name}`")
        }
    };
    j.fail("mark", message).fix(format!("Put `{mark}` into {place}."));
}

/// The files that there are, each with the key of its findings and its name.
fn documents<'a>(j: &mut Judge<'a>) -> Vec<(&'static str, &'static str, &'a Value)> {
    let release = j.criteria.release;
    let all = [
        ("entry", "server.json", &release.entry),
        ("manifest", "manifest.json", &release.manifest),
    ];
    let found =
        Vec::from_iter(all.into_iter().filter_map(|it| Some((it.0, it.1, &it.2.as_ref()?.root))));
    if found.is_empty() {
        j.skip("there is no file to compare with");
    }
    found
}

/// Whether an entry's version fits a package's. A release of the entry alone is written `1.2.3-1`.
pub(super) fn is_entry_for(entry: &str, package: &str) -> bool {
    is_same_version(entry, package) || entry.starts_with(&format!("{package}-"))
}

fn server_version(j: &mut Judge) {
    let reported = j.measured.server.and_then(|it| it.version.as_deref());
    let reason =
        if j.measured.is_measured { "the server reports no version" } else { NOT_MEASURED };
    let Some(reported) = j.or_skip(reported, reason) else { return };
    let way = measured_way(j).unwrap_or_default();
    for (key, file, root) in documents(j) {
        j.pass();
        let own = text_of(&root["version"]);
        let package = j.criteria.release.package.as_ref().filter(|_| key == "entry");
        let declared = way["version"].as_str().filter(|_| key == "entry");
        // With several packages, the entry's version may be that of another.
        let mut others =
            json::items(&root["packages"]).iter().filter_map(|it| it["version"].as_str());
        let fits_file = is_entry_for(own, reported)
            || (declared.is_some_and(|it| is_same_version(it, reported))
                && others.any(|it| is_entry_for(own, it)));
        let (holder, expected) = match package {
            Some(it) if !is_same_version(reported, &it.version) => ("the package", &*it.version),
            // `publish/identity` reports a file that disagrees with the package.
            Some(it) if declared.is_some_and(|said| !is_same_version(said, &it.version)) => {
                continue;
            }
            _ if fits_file => continue,
            _ => (file, own),
        };
        unmet(
            j,
            key,
            format!("The server reports version {reported}, and {holder} has {expected}"),
        );
    }
}

fn server_name(j: &mut Judge) {
    let reason = if j.measured.is_measured { "the server reports no name" } else { NOT_MEASURED };
    let Some(server) = j.or_skip(j.measured.server, reason) else { return };
    let own_words = |name: &str| {
        let mut words = text::words(name);
        words.retain(|word| !["mcp", "server", "io", "github", "com"].contains(&&**word));
        words
    };
    let reported = own_words(&server.name);
    for (key, file, root) in documents(j) {
        j.pass();
        let names = ["name", "title", "display_name"].map(|it| text_of(&root[it]));
        let published = own_words(&names.join(" "));
        let is_within = |parts: &[String], whole: &[String]| {
            parts.iter().any(|part| whole.concat().contains(part))
        };
        if !is_within(&reported, &published) && !is_within(&published, &reported) {
            let message =
                format!("The server calls itself `{}`, and {file} `{}`", server.name, names[0]);
            unmet(j, key, message);
        }
    }
}

fn transport(j: &mut Judge) {
    let way = entry(j).and_then(|_| measured_way(j));
    let Some(way) = j.or_skip(way, "the run is of none of its packages or remotes") else {
        return;
    };
    let declared = text_of(&way.get("transport").unwrap_or(&way)["type"]);
    let spoken = match j.record.transport {
        Transport::Stdio => "stdio",
        Transport::Sse => "sse",
        Transport::StreamableHttp => "streamable-http",
    };
    let is_as_declared = j.criteria.release.launched_by == LaunchedBy::Entry;
    let is_silent =
        j.record.exchanges().next().is_some() && j.record.exchanges().all(|x| x.reply.is_none());
    let listens =
        pattern!(r"(?i)\b(?:listening|running|serving|started)\b.{0,40}(?:https?://|\bport \d)");
    if j.record.revision.is_some() && declared == spoken {
        j.pass();
    } else if j.record.revision.is_some() && declared != "stdio" && spoken != "stdio" {
        unmet(
            j,
            "type",
            format!("server.json declares `{declared}`, but the server speaks `{spoken}`"),
        );
    } else if j.record.revision.is_some() {
        j.skip("the run used another transport than the declared one");
    } else if is_as_declared && j.record.never_listened {
        let message = format!(
            "server.json declares `{declared}`, but nothing listens at its URL after the launch"
        );
        unmet(j, "type", message);
    } else if is_as_declared
        && spoken == "stdio"
        && is_silent
        && j.measured.stderr.is_some_and(|log| listens.is_match(log))
    {
        let log = j.measured.stderr.unwrap_or_default();
        let message =
            "server.json declares `stdio`, but the server is silent there and logs that it listens";
        unmet(j, "type", message).map(|it| it.at_most(Level::Warning).showing(log, 0));
    } else {
        j.skip(NOT_MEASURED);
    }
}

fn listed_tools(j: &mut Judge) {
    let Some(root) = manifest(j).map(|it| &it.root).filter(|_| is_listed(j)) else { return };
    if root["tools"].is_null() && root["prompts"].is_null() {
        return j.skip("the manifest lists neither tools nor prompts");
    }
    let has_settings = json::entries(&root["user_config"]).next().is_some();
    for kind in
        [ListKind::Tools, ListKind::Prompts].into_iter().filter(|it| root[it.key()].is_array())
    {
        if j.listings(kind).any(|it| !it.is_complete() && it.pages[0].result().is_some()) {
            j.skip(format!("the list of {} could not be finished", kind.key()));
            continue;
        }
        j.pass();
        let listed =
            BTreeSet::from_iter(json::items(&root[kind.key()]).iter().map(|it| kind.identity(it)));
        let offered = BTreeSet::from_iter(j.items(kind).map(|(_, item)| kind.identity(item)));
        for name in listed.difference(&offered) {
            let hint = text::suggestion(name, offered.difference(&listed).copied());
            let message = format!(
                "The manifest lists the {} `{name}`, which the server does not offer{hint}",
                kind.noun()
            );
            j.fail(&format!("stale-{}", kind.key()), message)
                .about(name)
                .at_most(if has_settings { Level::Warning } else { Level::Error });
        }
        let may_have_more = root[format!("{}_generated", kind.key())] == true;
        for name in offered.difference(&listed).filter(|_| !may_have_more) {
            let message = format!(
                "The server offers the {} `{name}`, which the manifest does not list",
                kind.noun()
            );
            j.fail(&format!("unlisted-{}", kind.key()), message).about(name);
        }
    }
}
