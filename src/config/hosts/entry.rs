//! One server of a host's file. A mistake in it makes only that server unusable.

use std::time::Duration;

use indexmap::IndexSet;
use serde_json::Value;

use super::{Host, Source, filter, goose};
use crate::caller::ToolFilter;
use crate::config::variables::{Expander, VariableError, look_up};
use crate::model::CallPolicy;
use crate::protocol::json;
use crate::runner::{References, Target};
use crate::transport::Endpoint;
use crate::{config, pattern, secrets, text};

#[derive(Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(super) enum Problem {
    #[error(transparent)]
    Variable(VariableError),
    #[error("{0} must name an environment variable that is set")]
    NotAVariable(Field),
    #[error("{0} must be a string")]
    NotAString(Field),
    #[error("`{0}` must map names to values")]
    NotAMap(&'static str),
    #[error("`{0}` must be a list")]
    NotAList(&'static str),
    #[error("`{0}` is not an http:// or https:// URL")]
    NotAUrl(&'static str),
    #[error("the entry has neither a `command` nor a `url`")]
    NoServer,
    #[error(
        "a Zed extension starts this server, so the file has no command for it; choose the others with --target"
    )]
    ZedExtension,
    #[error("`type` must be `stdio` or `streamable_http`")]
    GooseType,
    #[error("`command` names no program; this host needs the arguments in `args`")]
    CommandLine,
    #[error("`command` has a quote that is not closed")]
    Quoting,
    #[error("`command` needs a shell; write it as `sh -c '…'`")]
    NeedsShell,
    #[error("`envFile`: {0}")]
    EnvFile(text::ReadError),
    #[error("the name of a header is not valid")]
    HeaderName,
}

/// The place of a problem, by the key of the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(super) enum Field {
    #[error("`{0}`")]
    Key(&'static str),
    #[error("an item of `{0}`")]
    ItemOf(&'static str),
    #[error("a value in `{0}`")]
    ValueIn(&'static str),
}

pub(crate) fn target(name: &str, entry: &Value, source: &Source) -> Target {
    let entry = &match source.host {
        Host::Goose => goose::in_common_keys(entry),
        _ => flatten_command(entry),
    };
    let expander = Expander {
        syntax: source.host.syntax(),
        workspace: source.workspace.clone(),
        folder: source.folder.into(),
        inputs: source.inputs,
        server_env: &entry["env"],
        ..Expander::default()
    };
    let (problems, cautions, references) = Default::default();
    let mut reader = Reader { entry, source, expander, problems, cautions, references };
    if source.host == Host::Goose && !goose::has_known_type(entry) {
        reader.problems.insert(Problem::GooseType);
    }
    let mut target = Target { name: Some(name.into()), ..Target::default() };
    (target.calls.policy, target.calls.filter) = (CallPolicy::None, reader.tool_filter(name));
    if let Some(timeout) = start_timeout(entry, source.host) {
        target.endpoint.timeout = target.endpoint.timeout.max(timeout);
    }
    let url_key = ["httpUrl", "serverUrl", "url"].into_iter().find(|key| !entry[key].is_null());
    let is_remote = entry["command"].is_null()
        || entry["type"].as_str().is_some_and(is_remote_type)
        || source.host.prefers_the_url();
    match url_key.filter(|_| is_remote) {
        Some(key) => {
            (target.endpoint.url, target.endpoint.headers) =
                (Some(reader.url(key)), reader.headers())
        }
        None => target.endpoint.command = reader.command(),
    }
    config::register_secrets(&target);
    let words = target.endpoint.command.iter().flat_map(|command| &command.words);
    words.chain(&target.endpoint.url).for_each(|word| register_unnamed_secrets(word));
    target.cautions =
        reader.expander.unset.iter().map(ToString::to_string).chain(reader.cautions).collect();
    target.references = reader.references;
    let problems = Vec::from_iter(reader.problems.iter().map(Problem::to_string));
    target.unusable = if problems.is_empty() {
        config::check::check_endpoint(&target.endpoint).err().map(|error| error.to_string())
    } else {
        Some(problems.join("; "))
    };
    target
}

fn is_remote_type(kind: &str) -> bool {
    kind == "sse" || kind == "remote" || kind.to_lowercase().contains("http")
}

/// Zed's earlier form is `"command": {"path": …, "args": …, "env": …}`.
fn flatten_command(entry: &Value) -> Value {
    let mut flat = entry.clone();
    for (key, value) in json::entries(&entry["command"]) {
        flat[if key == "path" { "command" } else { key }] = value.clone();
    }
    flat
}

/// How long the entry allows its server for starting.
fn start_timeout(entry: &Value, host: Host) -> Option<Duration> {
    let key = if host == Host::OpenCode { "timeout" } else { "startup_timeout_ms" };
    let milliseconds = || Some(entry[key].as_f64()? / 1000.0);
    let seconds = entry["startup_timeout_sec"].as_f64().or_else(milliseconds)?;
    Duration::try_from_secs_f64(seconds.min(86_400.0)).ok()
}

/// A report shows commands and URLs, and some services take a key as a bare argument or parameter.
fn register_unnamed_secrets(word: &str) {
    if word.contains(['/', '\\']) && !word.contains("://") && std::path::Path::new(word).exists() {
        return;
    }
    for run in pattern!("[A-Za-z0-9]{24,}").find_iter(word).map(|found| found.as_str()) {
        if pattern!("[0-9][A-Za-z]").find_iter(run).count() >= 2 {
            secrets::add_guess(run);
        }
    }
}

/// People paste a token where the name of a variable belongs, so only what looks like a name is quoted.
fn is_name(text: &str) -> bool {
    pattern!("^(?:[A-Z_][A-Z0-9_]*|[a-z_]+)$").is_match(text)
}

pub(super) struct Reader<'a> {
    pub entry: &'a Value,
    pub source: &'a Source<'a>,
    expander: Expander<'a>,
    pub references: References,
    pub problems: IndexSet<Problem>,
    /// What the host would pass over, and the user may not expect.
    pub cautions: IndexSet<String>,
}

impl<'a> Reader<'a> {
    fn tool_filter(&mut self, server: &str) -> ToolFilter {
        let (entry, host) = (self.entry, self.source.host);
        if host == Host::OpenCode {
            return filter::of_opencode(self.source.root, server);
        }
        let mut tools = ToolFilter::default();
        for key in filter::keys_that_show(host).iter().filter(|key| !entry[key].is_null()) {
            filter::show_only(&mut tools, host, &self.strings(key));
        }
        for key in filter::keys_that_hide(host) {
            self.strings(key).iter().for_each(|name| tools.set(name, false));
        }
        tools
    }

    /// The secrets of a URL that cannot be parsed cannot be found, so none of it is kept.
    fn url(&mut self, key: &'static str) -> String {
        let url = self.optional(key).unwrap_or_default();
        if Endpoint::is_url(&url) && url::Url::parse(&url).is_ok() {
            return url;
        }
        self.problems.insert(Problem::NotAUrl(key));
        secrets::REDACTED.into()
    }

    fn headers(&mut self) -> Vec<(String, String)> {
        let mut headers = [self.pairs("headers"), self.pairs("http_headers")].concat();
        for (header, variable) in self.pairs("env_http_headers") {
            let value = self.if_set(Field::ValueIn("env_http_headers"), &header, &variable);
            headers.extend(value.filter(|it| !it.trim().is_empty()).map(|it| (header, it)));
        }
        if let Some(variable) = self.optional("bearer_token_env_var") {
            let token = self.required(Field::Key("bearer_token_env_var"), &variable);
            let (name, value) = ("Authorization", format!("Bearer {token}"));
            self.references.note_whole(name, &token, &variable, None);
            self.references.carry((name, &token), (name, &value));
            headers.push((name.into(), value));
        }
        // An invalid name is not quoted, since it may be a whole header with its value.
        if headers.iter().any(|(name, _)| http::HeaderName::try_from(name).is_err()) {
            self.problems.insert(Problem::HeaderName);
        }
        headers
    }

    pub(crate) fn optional(&mut self, key: &'static str) -> Option<String> {
        let value = self.entry.get(key).filter(|value| !value.is_null())?;
        Some(self.text(Field::Key(key), value))
    }

    pub(crate) fn text(&mut self, field: Field, value: &Value) -> String {
        self.text_of("", field, value)
    }

    /// `owner` is the name of the variable or header that gets the text.
    fn text_of(&mut self, owner: &str, field: Field, value: &Value) -> String {
        match value {
            Value::String(template) => {
                // Gemini CLI expands `env` and `headers` a second time, as a shell would.
                self.expander.empties_unset =
                    self.source.host == Host::Gemini && matches!(field, Field::ValueIn(_));
                let text = self.expander.expand(owner, template, &mut self.references);
                self.problems.extend(self.expander.errors.drain(..).map(Problem::Variable));
                text
            }
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => {
                self.problems.insert(Problem::NotAString(field));
                String::new()
            }
        }
    }

    /// The value of the variable that `field` names, for `owner`. Codex goes on without it.
    pub(crate) fn if_set(&mut self, field: Field, owner: &str, name: &str) -> Option<String> {
        let value = look_up(name);
        if let Some(value) = &value {
            self.references.note_whole(owner, value, name, None);
        } else {
            let what = if is_name(name) { name.into() } else { format!("named by {field}") };
            self.cautions.insert(format!("The variable {what} is not set, so it is left out."));
        }
        value
    }

    fn required(&mut self, field: Field, name: &str) -> String {
        look_up(name).unwrap_or_else(|| {
            self.problems.insert(match is_name(name) {
                true => Problem::Variable(VariableError::Unset {
                    name: name.into(),
                    candidates: Vec::new(),
                }),
                false => Problem::NotAVariable(field),
            });
            String::new()
        })
    }

    pub(crate) fn pairs(&mut self, key: &'static str) -> Vec<(String, String)> {
        let map = &self.entry[key];
        if !map.is_object() && !map.is_null() {
            self.problems.insert(Problem::NotAMap(key));
        }
        let given = json::entries(map).filter(|(_, value)| !value.is_null());
        given
            .map(|(name, it)| (name.clone(), self.text_of(name, Field::ValueIn(key), it)))
            .collect()
    }

    pub(crate) fn strings(&mut self, key: &'static str) -> Vec<String> {
        self.list(key).iter().map(|item| self.text(Field::ItemOf(key), item)).collect()
    }

    pub(crate) fn list(&mut self, key: &'static str) -> &'a [Value] {
        let list = &self.entry[key];
        if !list.is_array() && !list.is_null() {
            self.problems.insert(Problem::NotAList(key));
        }
        json::items(list)
    }
}
