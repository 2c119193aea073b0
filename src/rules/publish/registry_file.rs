//! A `server.json` by itself.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use serde_json::Value;

use super::{ERROR, NOTE, WARNING, check_syntax, entry, text_of};
use crate::model::Level;
use crate::pattern;
use crate::protocol::json;
use crate::protocol::oauth::zones::Zone;
use crate::protocol::server_entry::{self, NEWEST, VERSIONS, Way, placeholder, with_current_keys};
use crate::protocol::shape::{Format, UnknownKey, Violation};
use crate::rules::{Judge, Rule};
use crate::text;

const SOURCE: &str =
    "https://github.com/modelcontextprotocol/registry/tree/main/docs/reference/server-json";
/// From this version on, an image or a bundle has its version in its identifier.
const VERSION_IS_OPTIONAL: &str = "2025-10-11";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "publish/registry-file",
        spec: SOURCE,
        summary: "server.json is not valid for the version that it names, or the registry refuses one of its values",
        why: "The registry refuses it, and by then the package has usually been published.",
        fix: "Correct the value in server.json.",
        check: validity,
        ..ERROR
    },
    Rule {
        id: "publish/registry-keys",
        spec: SOURCE,
        summary: "a key of server.json is misspelled, or is in the snake case of the first version",
        why: "No client reads such a key. With `required` for `isRequired`, for one, users are never asked for the value.",
        fix: "Rename the key.",
        check: keys,
        ..WARNING
    },
    Rule {
        id: "publish/registry-advice",
        spec: SOURCE,
        summary: "server.json names an old schema, has keys that the format lacks, or has a version that no package has",
        why: "None of this keeps it out of the registry, but each is often left over from an earlier release.",
        fix: "Bring server.json up to date. Data of your own belongs under `_meta`.",
        check: advice,
        ..NOTE
    },
];

fn validity(j: &mut Judge) {
    let Some(document) = entry(j) else { return };
    let root = with_current_keys(&document.root);
    j.pass();
    check_syntax(j, document, "server.json");
    let mut found = Format::ServerEntry.violations(&root);
    let mut add = |path: String, problem: &str| {
        found.push(Violation { path, problem: problem.into() });
    };
    let version = server_entry::version(&root);
    let is_newer = version.is_some_and(|it| it > NEWEST);
    if root["$schema"].is_string() && !is_newer && version.is_none_or(|it| !VERSIONS.contains(&it))
    {
        add("/$schema".into(), &format!("must be the URL of a version such as {NEWEST}"));
    }
    let repository = &root["repository"];
    let on_github = pattern!(r"^https?://(?:www\.)?github\.com/[\w.-]+/[\w.-]+/?$");
    if repository["source"] == "github"
        && repository["url"].as_str().is_some_and(|url| !on_github.is_match(url))
    {
        add("/repository/url".into(), "must be `https://github.com/OWNER/NAME`, and no more");
    }
    let provided = root["_meta"].get("io.modelcontextprotocol.registry/publisher-provided");
    if provided.is_some_and(|it| !it.is_object() || it.to_string().len() > 4096) {
        add("/_meta".into(), "must have the publisher's data as an object of at most 4 KiB");
    }
    for way in server_entry::ways(&root) {
        let mut problems = transport_problems(&way);
        if !way.is_remote() {
            problems.extend(package_problems(way.item, version.unwrap_or(NEWEST)));
            problems.extend(argument_problems(way.item));
        }
        problems.into_iter().for_each(|(path, it)| add(format!("{}/{path}", way.pointer), it));
    }
    for violation in found {
        let draft = j.misshapen(&violation, "server.json");
        // A later version may allow what this one does not.
        if is_newer {
            draft.at_most(Level::Warning).message += &format!(", as of version {NEWEST}");
        }
    }
}

/// A place below an item of `packages` or `remotes`, and what is wrong there.
type Problem = (String, &'static str);

fn those_that_hold<const N: usize>(checks: [(bool, &str, &'static str); N]) -> Vec<Problem> {
    checks.into_iter().filter(|it| it.0).map(|(_, path, problem)| (path.into(), problem)).collect()
}

fn package_problems(package: &Value, version: &str) -> Vec<Problem> {
    let (kind, identifier) = (text_of(&package["registryType"]), text_of(&package["identifier"]));
    let has = |key: &str| !package[key].is_null();
    let (is_current, is_bundle) = (version >= VERSION_IS_OPTIONAL, kind == "mcpb");
    let is_image = kind == "oci" && is_current;
    let needs_version = !is_current || ["npm", "pypi", "nuget"].contains(&kind);
    let release = pattern!(
        r"(?i-u)^https://(?:www\.)?(?:github\.com/[\w.-]+/[\w.-]+/releases/download/|gitlab\.com/)"
    );
    let is_release = release.is_match(identifier) && identifier.to_lowercase().contains("mcp");
    those_that_hold([
        (needs_version && !has("version"), "version", "is missing"),
        (
            is_image && has("version"),
            "version",
            "must be left out: an image has its tag in `identifier`",
        ),
        (is_image && has("fileSha256"), "fileSha256", "must be left out for an image"),
        (
            (is_image || (is_bundle && is_current)) && has("registryBaseUrl"),
            "registryBaseUrl",
            "must be left out, since `identifier` has the whole address",
        ),
        (is_bundle && !has("fileSha256"), "fileSha256", "is missing, and a bundle needs it"),
        (
            is_bundle && has("identifier") && !is_release,
            "identifier",
            "must be the URL of a release's file on GitHub or GitLab, with `mcp` in it",
        ),
    ])
}

fn argument_problems(package: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    for key in ["runtimeArguments", "packageArguments"] {
        for (index, argument) in json::items(&package[key]).iter().enumerate() {
            let flag = argument["name"].as_str().filter(|it| !it.is_empty());
            let repeats_flag = |field: &str| {
                argument["type"] == "named"
                    && flag.is_some_and(|flag| text_of(&argument[field]).starts_with(flag))
            };
            let is_blank = argument["value"].is_null() && argument["valueHint"].is_null();
            let at = |field| format!("{key}/{index}/{field}");
            problems.extend(those_that_hold([
                (
                    argument["type"] == "positional" && is_blank,
                    &at("value"),
                    "is missing, and so is `valueHint`",
                ),
                (repeats_flag("value"), &at("value"), "must not start with the flag"),
                (repeats_flag("default"), &at("default"), "must not start with the flag"),
            ]));
        }
    }
    problems
}

fn transport_problems(way: &Way) -> Vec<Problem> {
    let transport = way.transport();
    let Some(url) = transport["url"].as_str().filter(|it| !it.is_empty()) else {
        return Vec::new();
    };
    let is_declared = |name: &str| match way.is_remote() {
        true => !transport["variables"][name].is_null(),
        false => {
            way.variables().any(|(variable, _)| variable == name)
                || way.arguments().any(|it| it["name"] == name || it["valueHint"] == name)
        }
    };
    let has_unknown = placeholder().captures_iter(url).any(|found| !is_declared(&found[1]));
    let zone = url::Url::parse(url).ok().and_then(|url| Zone::written_in(&url));
    let place = if way.is_remote() { "url" } else { "transport/url" };
    those_that_hold([
        (transport["type"] == "stdio", place, "must be left out for stdio"),
        (has_unknown, place, "has a `{name}` that no variable or argument declares"),
        (way.is_remote() && zone == Some(Zone::Loopback), place, "must not be a local address"),
    ])
}

/// The key that the author meant, if the object does not have that one too.
fn meant(unknown: &UnknownKey, root: &Value) -> Option<&'static str> {
    let UnknownKey { key, known, path } = unknown;
    let (camel, flag) = (key.to_lower_camel_case(), format!("is{}", key.to_upper_camel_case()));
    let other_name = match &*camel {
        "sensitive" => "isSecret",
        "env" | "environment" | "envVars" => "environmentVariables",
        "args" | "arguments" => "packageArguments",
        "enum" => "choices",
        _ => "",
    };
    let is_meant = |it: &&str| {
        [&camel, &flag, other_name].iter().any(|name| name.eq_ignore_ascii_case(it))
            || (it.len() > 5 && strsim::osa_distance(it, &camel) == 1)
    };
    let parent = root.pointer(path.rsplit_once('/')?.0)?;
    known.iter().copied().find(is_meant).filter(|it| parent[it].is_null())
}

fn keys(j: &mut Judge) {
    let Some(document) = entry(j) else { return };
    let root = with_current_keys(&document.root);
    j.pass();
    if *root != document.root {
        let message = format!(
            "server.json has the keys of {}, in snake case, which the registry has refused since {}",
            VERSIONS[0], VERSIONS[1]
        );
        j.fail("snake-case", message).fix(format!(
            "Write `registryType` for `registry_type` and so on, and name {NEWEST} in `$schema`."
        ));
    }
    let missing = Format::ServerEntry.violations(&root);
    for unknown in Format::ServerEntry.unknown_keys(&root) {
        let Some(meant) = meant(&unknown, &root) else { continue };
        let UnknownKey { key, path, .. } = &unknown;
        let right_path = format!("{}/{meant}", path.rsplit_once('/').unwrap_or_default().0);
        let effect = match missing.iter().any(|it| it.path == right_path) {
            true => "",
            false => ", so clients pass over it",
        };
        j.fail(key, format!("server.json has `{path}`, but the key is `{meant}`{effect}"))
            .about(path)
            .fix(format!("Rename `{key}` to `{meant}`."));
    }
}

fn advice(j: &mut Judge) {
    let Some(document) = entry(j) else { return };
    let root = with_current_keys(&document.root);
    j.pass();
    let version = server_entry::version(&root).unwrap_or(NEWEST);
    if version > NEWEST {
        j.fail(
            "newer",
            format!("server.json names the schema {version}, and was checked as {NEWEST}"),
        )
        .fix("A later release of mcpbench may know that version.");
    } else if version < NEWEST && *root == document.root {
        j.fail("older", format!("server.json names the schema {version}, and {NEWEST} is current"));
    }
    // The registry kept a `status` in the file until its third version.
    let is_foreign = |it: &UnknownKey| {
        meant(it, &root).is_none() && !(it.path == "/status" && version < VERSIONS[2])
    };
    let unknown = Format::ServerEntry.unknown_keys(&root).into_iter().filter(is_foreign);
    let unknown = Vec::from_iter(unknown.map(|it| format!("`{}`", it.path)));
    if !unknown.is_empty() {
        let keys = text::some_of(&unknown, 5);
        j.fail("unknown-keys", format!("server.json has keys that the format lacks: {keys}"));
    }
    let own = text_of(&root["version"]);
    let packages = json::items(&root["packages"]);
    let versions = packages.iter().map(|it| it["version"].as_str()).collect::<Option<Vec<_>>>();
    if let Some(versions @ [first, ..]) = versions.as_deref()
        && !own.is_empty()
        && !versions.iter().any(|it| super::agreement::is_entry_for(own, it))
        // A server that answers shows which of the two is wrong, in `publish/server-version`.
        && j.measured.server.is_none()
    {
        j.fail(
            "version",
            format!("server.json has the version {own}, and its package has {first}"),
        );
    }
}
