//! The `mcpbench.toml` that `init` writes.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::template::Templates;
use crate::model::CallPolicy;
use crate::pattern;
use crate::protocol::{ListKind, json};
use crate::runner::sample::Sample;
use crate::runner::{ConnectSettings, Target};
use crate::secrets;
use crate::setting::TimeSpan;
use crate::text;
use crate::transport::Endpoint;

const HEAD: &str = "\
# `mcpbench test` runs the tests in this file. `mcpbench run` runs them and audits the server.
# `mcpbench list` and `mcpbench call TOOL` use its target too.
format = 1
";

pub(crate) struct Starter {
    pub text: String,
    /// The variables that the file refers to, and that the user has yet to set.
    pub unset: Vec<String>,
}

/// `Err` means that a path is not UTF-8, which TOML cannot hold.
pub(crate) fn write(
    target: &Target,
    name: &str,
    calls: Option<CallPolicy>,
    sample: &Sample,
) -> serde_json::Result<Starter> {
    let mut file = Starter { text: HEAD.into(), unset: Vec::new() };
    let mut templates = Templates::new(&target.references);
    file.text += "\n[[target]]\n";
    file.key("name", secrets::redact(name).into());
    file.add_endpoint(&target.endpoint, &mut templates);
    // A host's file gives these to the endpoint directly, and not as settings.
    let command = target.endpoint.command.as_ref();
    let timeout = Some(target.endpoint.timeout).filter(|it| *it != Endpoint::default().timeout);
    let connect = ConnectSettings {
        cwd: command.and_then(|it| it.cwd.clone()),
        clean_env: command.is_some_and(|it| it.clean_env).then_some(true),
        timeout: timeout.map(TimeSpan),
        ..target.connect.clone()
    };
    let mut connect = serde_json::to_value(connect)?;
    change_strings(&mut connect, &mut |path| templates.of_text("", path, "MCP_PATH"));
    file.add_settings("", &connect);
    file.add_settings("", &json!({"calls": calls}));
    // `${VAR}` is not read in these keys, so a secret is left for the user to see to.
    let auth = secrets::redact_json(&serde_json::to_string(&target.auth)?);
    file.add_settings("auth.", &json::reparse(&auth));
    file.add_test(sample);
    Ok(Starter { unset: templates.into_unset(), ..file })
}

impl Starter {
    fn key(&mut self, key: &str, value: Value) {
        self.text += &format!("{key} = {}\n", in_toml(&value));
    }

    fn add_settings(&mut self, prefix: &str, settings: &Value) {
        for (key, value) in json::entries(settings) {
            if !(value.is_null() || *value == json!([]) || *value == json!({})) {
                self.key(&format!("{prefix}{key}"), value.clone());
            }
        }
    }

    fn add_endpoint(&mut self, endpoint: &Endpoint, templates: &mut Templates) {
        if let Some(url) = &endpoint.url {
            self.key("url", templates.of_text("", url, "MCP_URL_SECRET").into());
        }
        if let Some(command) = &endpoint.command {
            let mut words = Vec::new();
            for (place, word) in command.words.iter().enumerate() {
                let before = &command.words[place.saturating_sub(1)];
                let flag = word.split_once('=').map_or(&**before, |(flag, _)| flag);
                // The word before may itself be a secret, which must not become part of a name.
                let is_flag = secrets::is_secret_name(flag) && secrets::find(flag).is_empty();
                let name = if is_flag { flag } else { "secret" };
                words.push(templates.of_text("", word, &format!("MCP_{name}")));
            }
            self.key("command", words.into());
            for (name, value) in last_of_each(&command.env) {
                let value = templates.of_variable(name, value);
                self.key(&format!("env.{}", bare_or_quoted(name)), value.into());
            }
            if !endpoint.mentions("{scratch}") {
                self.text +=
                    "# env.DATA_DIR = \"{scratch}\"  # a new, empty folder for each launch\n";
            }
        }
        for (name, value) in last_of_each(&endpoint.headers) {
            let value = templates.of_text(name, value, &format!("MCP_{name}"));
            self.key(&format!("headers.{}", bare_or_quoted(name)), value.into());
        }
    }

    fn add_test(&mut self, sample: &Sample) {
        // What a server says goes into the file only if it is plain, and would be read back as it is.
        let is_plain = |text: &str| {
            text.len() <= 500
                && !text.contains("${")
                && secrets::find(text).is_empty()
                && text::printable(text) == text
        };
        let call = sample.call.as_ref().filter(|(call, _)| {
            let arguments = &call.arguments;
            is_plain(&call.name)
                && is_plain(&arguments.to_string())
                && toml::Value::try_from(arguments).is_ok()
        });
        let mut begin = |name: String| {
            self.text += "\n[[test]]\n";
            self.key("name", name.into());
            self.text += "\n[[test.step]]\n";
        };
        match (call, sample.listed.as_ref().filter(|(_, name)| is_plain(name))) {
            (Some((call, result)), _) => {
                begin(format!("{} succeeds", call.name));
                self.key("tool", call.name.clone().into());
                if call.arguments != json!({}) {
                    self.key("arguments", call.arguments.clone());
                }
                self.key("expect.error", false.into());
                self.add_hints(result);
            }
            (None, Some((kind, name))) => {
                begin(format!("{name} is listed"));
                self.key("list", format!("{}s", kind.noun()).into());
                let field = kind.identity_key();
                let query = format!(
                    "$.{}[?@.{field} == '{}'].{field}",
                    kind.key(),
                    name.replace('\\', r"\\").replace('\'', r"\'")
                );
                self.key("expect.json", json!({query: name}));
                if *kind == ListKind::Tools {
                    self.text += "\n# No tool was seen to give a sound result. A test may call any tool:\n# [[test.step]]\n";
                    self.text += &format!(
                        "# tool = {}\n# arguments = {{}}\n# expect.contains = \"some text\"\n",
                        in_toml(&json!(name))
                    );
                }
            }
            (None, None) => {
                begin("the server answers".into());
                self.key("list", "tools".into());
                self.key("expect.error", (!sample.lists_tools).into());
            }
        }
    }

    fn add_hints(&mut self, result: &Value) {
        let is_word = |key: &&String| {
            pattern!("^[A-Za-z_][A-Za-z0-9_]{0,40}$").is_match(key) && secrets::find(key).is_empty()
        };
        let field = json::entries(&result["structuredContent"]).map(|it| it.0).find(is_word);
        let query =
            field.map_or("$.content[0].text".into(), |it| format!("$.structuredContent.{it}"));
        self.text += &format!(
            "# expect.contains = \"some text\"
# expect.json = {{ \"{query}\" = \"a value\" }}
# expect.snapshot = true  # `mcpbench test --update` writes it
# capture.id = {{ path = \"{query}\" }}  # \"{{id}}\" in a later step
"
        );
    }
}

/// TOML refuses a key that is given twice. The later value is the one that the server gets.
fn last_of_each(pairs: &[(String, String)]) -> IndexMap<&String, &String> {
    pairs.iter().map(|(name, value)| (name, value)).collect()
}

fn change_strings(value: &mut Value, change: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|it| change_strings(it, change)),
        Value::Object(members) => members.values_mut().for_each(|it| change_strings(it, change)),
        _ => {}
    }
}

/// The `toml` crate would write line breaks, tabs and bidirectional controls as they are.
fn in_toml(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(in_toml)).join(", "))
        }
        Value::Object(members) => {
            let pairs = members
                .iter()
                .map(|(key, it)| format!("{} = {}", bare_or_quoted(key), in_toml(it)));
            format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// TOML takes JSON's escapes, but JSON leaves most invisible characters as they are.
fn quoted(text: &str) -> String {
    let spell = |character: char| match text::printable(character.encode_utf8(&mut [0; 4])) {
        Cow::Borrowed(visible) => visible.to_owned(),
        Cow::Owned(_) => format!("\\U{:08X}", u32::from(character)),
    };
    json::quote(text).chars().map(spell).collect()
}

fn bare_or_quoted(key: &str) -> String {
    if pattern!("^[A-Za-z0-9_-]+$").is_match(key) { key.into() } else { quoted(key) }
}
