//! The shapes of a registry's `server.json` and of a bundle's `manifest.json`, in their newest
//! versions. The rules know what the older versions lack.

use serde_json::Value;

use super::vocabulary::Shape::*;
use super::vocabulary::{ANY_OBJECT, Field, Shape, TEXTS, case, find, optional, required};
use super::{Violation, check};
use crate::pattern;
use crate::protocol::{Revision, json};

#[derive(Clone, Copy)]
pub(crate) enum Format {
    ServerEntry,
    BundleManifest,
}

/// A key that the format does not define.
pub(crate) struct UnknownKey {
    /// A JSON Pointer.
    pub path: String,
    pub key: String,
    /// The keys that the format has at this place.
    pub known: Vec<&'static str>,
}

impl Format {
    fn shape(self) -> &'static Shape {
        match self {
            Self::ServerEntry => &ENTRY,
            Self::BundleManifest => &MANIFEST,
        }
    }

    pub(crate) fn violations(self, document: &Value) -> Vec<Violation> {
        check::check(Revision::NEWEST, self.shape(), document)
    }

    pub(crate) fn unknown_keys(self, document: &Value) -> Vec<UnknownKey> {
        let mut found = Vec::new();
        add_unknown_keys(self.shape(), document, "", &mut found);
        found
    }
}

fn add_unknown_keys(shape: &Shape, value: &Value, path: &str, found: &mut Vec<UnknownKey>) {
    if let List(item) = shape {
        for (index, value) in json::items(value).iter().enumerate() {
            add_unknown_keys(item, value, &format!("{path}/{index}"), found);
        }
    }
    let fields = fields_of(shape, value);
    for (key, value) in json::entries(value) {
        let path = format!("{path}{}", json::pointer_step(key));
        match (shape, fields.iter().find(|field| field.name == key)) {
            (Map(entry), _) => add_unknown_keys(entry, value, &path, found),
            (_, Some(field)) => add_unknown_keys(&field.shape, value, &path, found),
            _ if fields.is_empty() => {}
            _ => {
                let known = fields.iter().map(|field| field.name).collect();
                found.push(UnknownKey { path, key: key.clone(), known });
            }
        }
    }
}

/// There are none for an object that may have any key, or whose tag is wrong.
fn fields_of(shape: &Shape, value: &Value) -> Vec<Field> {
    match shape {
        Object(fields) => fields.to_vec(),
        Extends(base, fields) => [&fields_of(base, value)[..], fields].concat(),
        Tagged(tag, cases) => {
            let case = value[tag].as_str().and_then(|name| find(cases, Revision::NEWEST, name));
            let with_tag = |it| [fields_of(it, value), vec![required(tag, Text)]].concat();
            case.map(with_tag).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

const URL: Shape = Checked(|it| url::Url::parse(it).is_ok(), "must be a URL");

const HTTPS_URL: Shape = Checked(
    |it| it.starts_with("https://") && url::Url::parse(it).is_ok(),
    "must be an https:// URL",
);
const SHORT_TEXT: Shape = Checked(
    |it| !it.trim().is_empty() && it.chars().count() <= 100,
    "must have from 1 to 100 characters",
);
const SERVER_NAME: Shape = Checked(
    |it| {
        let parts = pattern!(
            "^[A-Za-z0-9][A-Za-z0-9.-]*[A-Za-z0-9]/[A-Za-z0-9][A-Za-z0-9._-]*[A-Za-z0-9]$"
        );
        parts.is_match(it) && it.len() <= 200
    },
    "must be `namespace/name`, such as `io.github.you/notes`, of at most 200 characters",
);
const ONE_VERSION: Shape = Checked(
    |it| {
        let range = pattern!(
            r"^\s*(?:[~^=]|[<>]=?)\s*v?\d|\d\S*\s-\s*v?\d|\|\||^\s*(?:v?\d+\.){1,2}[xX*](?:\.[xX*\d]+)?\s*$"
        );
        !matches!(it, "" | "latest") && !range.is_match(it) && it.chars().count() <= 255
    },
    "must be one version, and neither a range nor `latest`",
);

const INPUT: Shape = Object(&[
    optional("description", Text),
    optional("isRequired", Boolean),
    optional("isSecret", Boolean),
    optional("format", Word(&["string", "number", "boolean", "filepath"])),
    optional("value", Text),
    optional("default", Text),
    optional("placeholder", Text),
    optional("choices", TEXTS),
]);
const VARIABLES: Field = optional("variables", Map(&INPUT));
const NAMED_INPUTS: Shape = List(&Extends(&INPUT, &[required("name", Text), VARIABLES]));
const FLAG: Shape = Checked(
    |it| !it.is_empty() && !it.contains([' ', '<', '>', '$']),
    "must be the flag alone, without its value",
);
const ARGUMENT: Shape =
    Extends(&INPUT, &[VARIABLES, optional("isRepeated", Boolean), optional("valueHint", Text)]);
const ARGUMENTS: Shape = List(&Tagged(
    "type",
    &[case("positional", ARGUMENT), case("named", Extends(&ARGUMENT, &[required("name", FLAG)]))],
));

const URL_TEMPLATE: Shape =
    Checked(|it| pattern!(r"^https?://\S+$").is_match(it), "must be an http:// or https:// URL");
const HTTP: Shape = Object(&[required("url", URL_TEMPLATE), optional("headers", NAMED_INPUTS)]);
const REMOTE: Shape = Extends(&HTTP, &[VARIABLES]);
const STDIO: Shape = Object(&[required("type", Text)]);

const PACKAGE: Shape = Object(&[
    required("registryType", Text),
    optional("registryBaseUrl", URL),
    required("identifier", Checked(|it| !it.contains(' '), "must have no spaces")),
    optional("version", ONE_VERSION),
    optional(
        "fileSha256",
        Checked(
            |it| pattern!("^[0-9a-f]{64}$").is_match(it),
            "must be 64 hexadecimal digits in lower case",
        ),
    ),
    required(
        "transport",
        Tagged("type", &[case("stdio", STDIO), case("streamable-http", HTTP), case("sse", HTTP)]),
    ),
    optional("runtimeHint", Text),
    optional("runtimeArguments", ARGUMENTS),
    optional("packageArguments", ARGUMENTS),
    optional("environmentVariables", NAMED_INPUTS),
]);

const SUBFOLDER: Shape = Checked(
    |it| {
        let is_name =
            |part| pattern!("^[A-Za-z0-9._-]+$").is_match(part) && part != "." && part != "..";
        it.is_empty() || it.split('/').all(is_name)
    },
    "must be a plain relative path, without `.`, `..` or a slash at either end",
);
const ENTRY_ICON: Shape = Object(&[
    required("src", HTTPS_URL),
    optional(
        "mimeType",
        Word(&["image/png", "image/jpeg", "image/jpg", "image/svg+xml", "image/webp"]),
    ),
    optional(
        "sizes",
        List(&Checked(
            |it| pattern!("^(?:[0-9]+x[0-9]+|any)$").is_match(it),
            "must be a size such as `48x48`, or `any`",
        )),
    ),
    optional("theme", Word(&["light", "dark"])),
]);

const ENTRY: Shape = Object(&[
    required("$schema", Text),
    required("name", SERVER_NAME),
    required("description", SHORT_TEXT),
    required("version", ONE_VERSION),
    optional("title", SHORT_TEXT),
    optional("websiteUrl", HTTPS_URL),
    optional("icons", List(&ENTRY_ICON)),
    optional(
        "repository",
        Object(&[
            required("url", URL),
            required("source", Text),
            optional("id", Text),
            optional("subfolder", SUBFOLDER),
        ]),
    ),
    optional("packages", List(&PACKAGE)),
    optional(
        "remotes",
        List(&Tagged("type", &[case("streamable-http", REMOTE), case("sse", REMOTE)])),
    ),
    optional("_meta", ANY_OBJECT),
]);

const EMAIL: Shape = Checked(
    |it| {
        let address = pattern!(r"(?i-u)^[\w'+.-]*[\w+-]@(?:[a-z0-9][a-z0-9-]*\.)+[a-z]{2,}$");
        address.is_match(it) && !it.starts_with('.') && !it.contains("..")
    },
    "must be an email address",
);
const LAUNCH: Shape = Object(&[optional("args", TEXTS), optional("env", Map(&Text))]);
const OVERRIDE: Shape = Extends(&LAUNCH, &[optional("command", Text)]);
const SERVER: Shape = Object(&[
    required("type", Word(&["node", "python", "binary", "uv"])),
    required("entry_point", Text),
    required(
        "mcp_config",
        Extends(
            &LAUNCH,
            &[required("command", Text), optional("platform_overrides", Map(&OVERRIDE))],
        ),
    ),
]);
const SETTING: Shape = Object(&[
    required("type", Word(&["string", "number", "boolean", "directory", "file"])),
    required("title", Text),
    required("description", Text),
    optional("required", Boolean),
    optional("default", Either(&[Text, Number, Boolean, TEXTS])),
    optional("multiple", Boolean),
    optional("sensitive", Boolean),
    optional("min", Number),
    optional("max", Number),
]);
const OFFER: Shape = Object(&[required("name", Text), optional("description", Text)]);
const BUNDLE_ICON: Shape = Object(&[
    required("src", Text),
    required(
        "size",
        Checked(|it| pattern!("^[0-9]+x[0-9]+$").is_match(it), "must be a size such as `16x16`"),
    ),
    optional("theme", Checked(|it| !it.is_empty(), "must not be empty")),
]);
const LOCALIZATION: Shape = Object(&[
    required(
        "resources",
        Checked(|it| it.to_lowercase().contains("${locale}"), "must hold `${locale}`"),
    ),
    required(
        "default_locale",
        Checked(
            |it| pattern!("^[A-Za-z0-9]{2,8}(?:-[A-Za-z0-9]{1,8})*$").is_match(it),
            "must be a language tag such as `en-US`",
        ),
    ),
]);
const COMPATIBILITY: Shape = Object(&[
    optional("claude_desktop", Text),
    optional("platforms", List(&Word(&["darwin", "win32", "linux"]))),
    optional("runtimes", Object(&[optional("node", Text), optional("python", Text)])),
]);

const MANIFEST: Shape = Object(&[
    optional("$schema", Text),
    optional("manifest_version", Text),
    optional("dxt_version", Text),
    required("name", Text),
    required("version", Text),
    required("description", Text),
    required(
        "author",
        Object(&[required("name", Text), optional("email", EMAIL), optional("url", URL)]),
    ),
    required("server", SERVER),
    optional("user_config", Map(&SETTING)),
    optional("compatibility", COMPATIBILITY),
    optional("tools", List(&OFFER)),
    optional("tools_generated", Boolean),
    optional(
        "prompts",
        List(&Extends(&OFFER, &[required("text", Text), optional("arguments", TEXTS)])),
    ),
    optional("prompts_generated", Boolean),
    optional("display_name", Text),
    optional("long_description", Text),
    optional("keywords", TEXTS),
    optional("license", Text),
    optional("repository", Object(&[required("type", Text), required("url", URL)])),
    optional("homepage", URL),
    optional("documentation", URL),
    optional("support", URL),
    optional("privacy_policies", List(&URL)),
    optional("icon", Text),
    optional("icons", List(&BUNDLE_ICON)),
    optional("screenshots", TEXTS),
    optional("localization", LOCALIZATION),
    optional("_meta", Map(&ANY_OBJECT)),
]);
