//! Goose's `config.yaml`, put into the keys that the other hosts use.

use regex::Captures;
use serde_json::{Value, json};

use crate::config::variables::look_up;
use crate::pattern;
use crate::protocol::json;

/// An extension without a command or an address runs inside Goose.
pub(super) fn is_server(extension: &Value) -> bool {
    has_known_type(extension) || ["cmd", "uri"].iter().any(|key| !extension[key].is_null())
}

pub(super) fn has_known_type(extension: &Value) -> bool {
    matches!(extension["type"].as_str(), Some("stdio" | "streamable_http" | "sse"))
}

pub(super) fn in_common_keys(extension: &Value) -> Value {
    let with_variables = |value: &Value| match value {
        Value::String(template) => expand(template, extension).into(),
        other => other.clone(),
    };
    let mut entry = json!({
        "type": extension["type"],
        "command": extension["cmd"],
        "args": extension["args"],
        "env": extension["envs"],
        "env_vars": extension["env_keys"],
        "url": with_variables(&extension["uri"]),
        "headers": extension["headers"],
        "startup_timeout_sec": extension["timeout"],
    });
    for (name, value) in json::entries(&extension["headers"]) {
        entry["headers"][name] = with_variables(value);
    }
    if extension["available_tools"] != json!([]) {
        entry["available_tools"] = extension["available_tools"].clone();
    }
    entry
}

/// Goose fills in only the variables that the extension itself lists.
fn expand(template: &str, extension: &Value) -> String {
    let reference = pattern!(r"\$\{\s*([A-Za-z_]\w*)\s*\}|\$([A-Za-z_]\w*)");
    let value_of = |found: &Captures<'_>| {
        let name = found.get(1).or(found.get(2))?.as_str();
        let is_listed = json::items(&extension["env_keys"]).iter().any(|key| key == name);
        match extension["envs"][name].as_str() {
            Some(value) => {
                crate::secrets::add_variable(name, value);
                Some(value.to_owned())
            }
            None => is_listed.then(|| look_up(name))?,
        }
    };
    let filled = |found: &Captures<'_>| value_of(found).unwrap_or_else(|| found[0].into());
    reference.replace_all(template, filled).into_owned()
}

/// Whether Goose drops this variable from `envs`, as one that can change which code is run.
pub(super) fn drops(name: &str) -> bool {
    pattern!(
        "(?i-u)^(?:PATH(?:EXT)?|NODE_OPTIONS|PYTHON(?:PATH|HOME)|RUBYOPT|GEM_(?:PATH|HOME)|CLASSPATH\
         |GO(?:ROOT|111MODULE)|LD_(?:LIBRARY_PATH|PRELOAD|AUDIT|DEBUG|BIND_NOW|ASSUME_KERNEL)\
         |DYLD_(?:INSERT_LIBRARIES|(?:LIBRARY|FRAMEWORK)_PATH)|SYSTEMROOT|WINDIR|APPINIT_DLLS\
         |SESSIONNAME|COMSPEC|TE?MP|LOCALAPPDATA|USERPROFILE|HOME(?:DRIVE|PATH))$"
    )
    .is_match(name)
}
