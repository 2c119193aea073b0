//! The registry's `server.json`, in each version of its schema.

use std::borrow::Cow;

use heck::ToLowerCamelCase;
use serde_json::Value;

use super::json;
use crate::pattern;

/// The published versions of the schema, oldest first.
pub(crate) const VERSIONS: [&str; 6] =
    ["2025-07-09", "2025-09-16", "2025-09-29", "2025-10-11", "2025-10-17", "2025-12-11"];
pub(crate) const NEWEST: &str = VERSIONS[VERSIONS.len() - 1];

/// One way to get the server: an item of `packages` or of `remotes`.
pub(crate) struct Way<'a> {
    /// The package's `registryType` or `remote`, with a number from the second of a kind on.
    pub name: String,
    pub pointer: String,
    pub item: &'a Value,
}

/// The version that `$schema` names.
pub(crate) fn version(entry: &Value) -> Option<&str> {
    let url = pattern!(r"/schemas/([\w~.-]+)/server\.schema\.json");
    Some(url.captures(entry["$schema"].as_str()?)?.get(1)?.as_str())
}

/// The first version wrote its keys in snake case.
pub(crate) fn with_current_keys(entry: &Value) -> Cow<'_, Value> {
    fn renamed(value: &Value, keys_are_names: bool) -> Value {
        let rename = |(key, it): (&String, &Value)| match &**key {
            _ if keys_are_names => (key.clone(), renamed(it, false)),
            "_meta" | "$schema" => (key.clone(), it.clone()),
            _ => (key.to_lower_camel_case(), renamed(it, key == "variables")),
        };
        match value {
            Value::Array(items) => items.iter().map(|it| renamed(it, false)).collect(),
            Value::Object(members) => members.iter().map(rename).collect(),
            other => other.clone(),
        }
    }
    match version(entry) {
        Some(version) if version == VERSIONS[0] => Cow::Owned(renamed(entry, false)),
        _ => Cow::Borrowed(entry),
    }
}

pub(crate) fn ways(entry: &Value) -> Vec<Way<'_>> {
    let (mut ways, mut counts) = (Vec::new(), std::collections::HashMap::new());
    for key in ["packages", "remotes"] {
        for (index, item) in json::items(&entry[key]).iter().enumerate() {
            let kind = item["registryType"].as_str().unwrap_or("package");
            let kind = if key == "remotes" { "remote" } else { kind };
            let name = match counts.entry(kind).and_modify(|it| *it += 1).or_insert(1) {
                1 => kind.into(),
                number => format!("{kind}-{number}"),
            };
            ways.push(Way { name, pointer: format!("/{key}/{index}"), item });
        }
    }
    ways
}

impl<'a> Way<'a> {
    pub(crate) fn is_remote(&self) -> bool {
        self.pointer.starts_with("/remotes")
    }

    pub(crate) fn transport(&self) -> &'a Value {
        if self.is_remote() { self.item } else { &self.item["transport"] }
    }

    /// The arguments of the package's runtime, and then its own.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        json::items(&self.item["runtimeArguments"])
            .iter()
            .chain(json::items(&self.item["packageArguments"]))
    }

    /// The declared variables, each with its name.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let variables = json::items(&self.item["environmentVariables"]).iter();
        variables.filter_map(|it| Some((it["name"].as_str()?, it)))
    }
}

/// Finds each `{name}` in a URL or a value.
pub(crate) fn placeholder() -> &'static regex::Regex {
    pattern!(r"\{([^{}]+)\}")
}
