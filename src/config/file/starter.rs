//! The `mcpbench.toml` that `init` writes.

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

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

#[derive(Default)]
pub(crate) struct Starter {
    pub text: String,
    /// The variables that stand for secrets in it, and that the user has yet to set.
    pub unset: IndexSet<String>,
}

/// `headers` are as the user typed them, before `${VAR}` was expanded.
pub(crate) fn write(
    target: &Target,
    name: &str,
    headers: &[(&str, &str)],
    sample: &Sample,
) -> Starter {
    let mut file = Starter { text: HEAD.into(), ..Starter::default() };
    file.text += "\n[[target]]\n";
    file.key("name", secrets::redact(name).into());
    file.add_endpoint(&target.endpoint, headers);
    // A host's file gives these to the endpoint directly, and not as settings.
    let command = target.endpoint.command.as_ref();
    let timeout = Some(target.endpoint.timeout).filter(|it| *it != Endpoint::default().timeout);
    let connect = ConnectSettings {
        cwd: command.and_then(|it| it.cwd.clone()),
        clean_env: command.is_some_and(|it| it.clean_env).then_some(true),
        timeout: timeout.map(TimeSpan),
        ..target.connect.clone()
    };
    file.add_settings("", &connect);
    file.add_settings("auth.", &target.auth);
    file.add_test(sample);
    file
}

impl Starter {
    fn key(&mut self, key: &str, value: Value) {
        self.text += &format!("{key} = {}\n", in_toml(&value));
    }

    fn add_settings(&mut self, prefix: &str, settings: &impl Serialize) {
        for (key, value) in json::entries(&serde_json::to_value(settings).unwrap_or_default()) {
            let is_empty = value.is_null() || *value == json!([]) || *value == json!({});
            // `${VAR}` is not read here, so a secret is left for the user to see to.
            let value = json::reparse(&secrets::redact_json(&value.to_string()));
            if !is_empty {
                self.key(&format!("{prefix}{key}"), value);
            }
        }
    }

    fn add_endpoint(&mut self, endpoint: &Endpoint, typed: &[(&str, &str)]) {
        if let Some(url) = &endpoint.url {
            let url = self.without_secrets(url, "MCP_URL_SECRET");
            self.key("url", url.into());
        }
        if let Some(command) = &endpoint.command {
            let mut words = Vec::new();
            for (place, word) in command.words.iter().enumerate() {
                let before = &command.words[place.saturating_sub(1)];
                let flag = word.split_once('=').map_or(&**before, |(flag, _)| flag);
                let name = if secrets::is_secret_name(flag) { flag } else { "secret" };
                words.push(self.without_secrets(word, &format!("MCP_{name}")));
            }
            self.key("command", words.into());
            for (name, value) in &command.env {
                let value = self.without_secrets(value, name);
                self.key(&format!("env.{}", bare_or_quoted(name)), value.into());
            }
            if !endpoint.mentions("{scratch}") {
                self.text +=
                    "# env.DATA_DIR = \"{scratch}\"  # a new, empty folder for each launch\n";
            }
        }
        for (name, value) in &endpoint.headers {
            let typed = typed.iter().rfind(|(it, _)| it.eq_ignore_ascii_case(name));
            let value =
                self.without_secrets(typed.map_or(value, |it| it.1), &format!("MCP_{name}"));
            self.key(&format!("headers.{}", bare_or_quoted(name)), value.into());
        }
    }

    /// Puts `${VAR}` for each secret in `text`. `name` says what the text is.
    fn without_secrets(&mut self, text: &str, name: &str) -> String {
        let mut ranges: Vec<_> = secrets::find(text).into_iter().map(|it| it.range).collect();
        ranges.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
            overlaps
        });
        let mut written = text.to_owned();
        for range in ranges.into_iter().rev() {
            written.replace_range(
                range.clone(),
                &format!("${{{}}}", self.variable(&text[range], name)),
            );
        }
        written
    }

    /// One that holds `secret` already, or else a new one.
    fn variable(&mut self, secret: &str, name: &str) -> String {
        let wanted = text::words(name).join("_").to_uppercase();
        let wanted = pattern!("[^A-Z0-9_]|^[0-9]").replace_all(&wanted, "_").into_owned();
        let holders = std::env::vars_os().filter(|(_, value)| value == secret);
        let holders = holders.filter_map(|(name, _)| name.into_string().ok());
        let holders = holders.filter(|name| pattern!("^[A-Za-z][A-Za-z0-9_]*$").is_match(name));
        if let Some(holder) = holders.min_by_key(|name| (*name != wanted, name.clone())) {
            return holder;
        }
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let mut names = [wanted.clone()].into_iter().chain(numbered);
        let new = names.find(|name| !self.unset.contains(name)).unwrap_or_default();
        self.unset.insert(new.clone());
        new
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
                    self.text += "\n# No read-only tool gave a sound result. A test may call any tool:\n# [[test.step]]\n";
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

fn in_toml(value: &Value) -> String {
    toml::Value::try_from(value).map(|it| it.to_string()).unwrap_or_default()
}

fn bare_or_quoted(key: &str) -> String {
    if pattern!("^[A-Za-z0-9_-]+$").is_match(key) { key.into() } else { json::quote(key) }
}
