//! The keys of `mcpbench.toml`. Those at the top level are every target's defaults.

use std::path::Path;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::error::{Cause, Mistake};
use super::settings::{self, Settings, Table};
use super::spanned::Spanned;
use super::step::StepEntry;
use super::test_case::{self, TestEntry};
use crate::auth::AuthSettings;
use crate::config::check::{check_header, check_url};
use crate::config::expand_noting;
use crate::gate::Policy;
use crate::runner::{References, Target};
use crate::secrets;
use crate::setting::{Merge, Words};
use crate::transport::{Command, Endpoint};

pub(crate) type Text = Spanned<String>;
pub(super) type Variables = IndexMap<String, Spanned<Value>>;

/// mcpbench.toml, or one target in it. Keys at the top are every target's defaults.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[schemars(title = "mcpbench.toml", deny_unknown_fields)]
pub(crate) struct Entry {
    /// The version of the file's format, which is 1. It stands only at the top.
    format: Option<Spanned<i64>>,
    /// The servers. They stand only at the top.
    target: Vec<Spanned<Entry>>,

    /// The target's name.
    pub name: Option<Text>,
    /// An earlier target to start from.
    pub extends: Option<Text>,
    /// What starts the server. No shell runs it. It may hold {port} and {scratch}.
    command: Option<Spanned<Words>>,
    /// Words to append to the command.
    args: Vec<Text>,
    /// The HTTP endpoint. With a command, it may hold {port}.
    url: Option<Text>,

    /// Variables for the server. ${VAR} in a value is read from the environment.
    env: Variables,
    /// HTTP headers. ${VAR} in a value is read from the environment.
    headers: IndexMap<String, Text>,
    auth: Option<AuthSettings>,
    /// Text and Markdown reports show every note, every table, and all that was not checked.
    verbose: Option<bool>,
    /// Calls that the audit makes in order, whatever `calls` says.
    call: Vec<Spanned<StepEntry>>,
    /// Tests for `mcpbench test`, `run` and `compare`.
    pub test: Vec<TestEntry>,
    policy: Policy,

    #[serde(skip)]
    #[schemars(!skip, flatten, with = "Settings")]
    _settings: (),
}

/// The top of the file, or one `[[target]]`.
pub(crate) struct Section<'a> {
    pub entry: Entry,
    /// The same keys as they were parsed, from which the settings are read.
    pub table: Table<'a>,
}

/// The target that `chain` describes, each entry overriding or adding to those before it.
/// `given` is a server from the command line, which runs in the current folder.
pub(crate) fn build(
    chain: &[&Section],
    folder: &Path,
    given: Option<Endpoint>,
) -> Result<Target, Mistake> {
    let mut target = Target { endpoint: given.unwrap_or_default(), ..Target::default() };
    let in_the_folder = Command { cwd: Some(folder.into()), ..Command::default() };
    let mut command = target.endpoint.command.take().unwrap_or(in_the_folder);
    for Section { entry, table } in chain {
        entry.apply_command(&mut command, &mut target.references)?;
        entry.apply_http(&mut target, folder)?;
        settings::apply(table, folder, &mut target)?;
        target.verbose = entry.verbose.unwrap_or(target.verbose);
        for call in &entry.call {
            target.calls.script.push(super::step::scripted_call(call)?);
        }
        for test in &entry.test {
            test_case::add(&mut target.tests, test, entry.name.as_ref(), folder)?;
        }
        target.policy.merge(entry.policy.clone());
    }
    target.endpoint.command =
        Some(command).filter(|it| !it.words.is_empty() || target.connect.package.is_some());
    // OAuth settings at the top level are for the targets on HTTP.
    if target.endpoint.url.is_none() && chain[1..].iter().all(|it| it.entry.auth.is_none()) {
        target.auth = AuthSettings::default();
    }
    Ok(target)
}

impl Entry {
    pub(crate) fn check_is_top_level(&self) -> Result<(), Mistake> {
        let texts = [&self.name, &self.extends, &self.url]
            .into_iter()
            .flatten()
            .chain(&self.args)
            .map(Spanned::span);
        match texts.chain(self.command.as_ref().map(Spanned::span)).next() {
            None => Ok(()),
            span => Err(Mistake { span, cause: Cause::TargetKey }),
        }
    }

    pub(crate) fn check_is_target(&self) -> Result<(), Mistake> {
        match self.format.as_ref().map(Spanned::span).or(self.target.first().map(Spanned::span)) {
            None => Ok(()),
            span => Err(Mistake { span, cause: Cause::TopLevelKey }),
        }
    }

    fn apply_command(
        &self,
        command: &mut Command,
        references: &mut References,
    ) -> Result<(), Mistake> {
        if let Some(words) = &self.command {
            command.words = expanded_words(words, references)?;
        }
        for word in &self.args {
            if command.words.is_empty() {
                return Err(Mistake::at(word, Cause::ArgsWithoutCommand));
            }
            command.words.push(parsed(word, |it| expand_noting("", it, references))?);
        }
        command.env.extend(variables(&self.env, references)?);
        Ok(())
    }

    fn apply_http(&self, target: &mut Target, folder: &Path) -> Result<(), Mistake> {
        if let Some(written) = &self.url {
            let url = parsed(written, |it| expand_noting("", it, &mut target.references))?;
            // An error would quote the URL, so its secrets must be known first.
            secrets::add_url(&url);
            check_url(&url).map_err(|cause| Mistake::at(written, cause))?;
            target.endpoint.url = Some(url);
        }
        for (name, value) in &self.headers {
            let text = parsed(value, |it| expand_noting(name, it, &mut target.references))?;
            check_header(name, &text).map_err(|cause| Mistake::at(value, cause))?;
            target.endpoint.set_header(name, text);
        }
        if let Some(auth) = &self.auth {
            target.auth = AuthSettings {
                issuer_key: auth.issuer_key.as_ref().map(|key| folder.join(key)),
                token_command_cwd: Some(folder.into()),
                ..auth.clone()
            };
        }
        Ok(())
    }
}

pub(super) fn variables(
    written: &Variables,
    references: &mut References,
) -> Result<Vec<(String, String)>, Mistake> {
    let expand = |(name, value): (&String, &Spanned<Value>)| {
        let text = match value.get_ref() {
            Value::String(text) => expand_noting(name, text, references),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(scalar.to_string()),
            _ => return Err(Mistake::at(value, Cause::NotAString(name.clone()))),
        };
        Ok((name.clone(), text.map_err(|cause| Mistake::at(value, cause))?))
    };
    written.iter().map(expand).collect()
}

pub(crate) fn parsed<T, E: Into<Cause>>(
    text: &Text,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, Mistake> {
    parse(text.get_ref()).map_err(|cause| Mistake::at(text, cause))
}

fn expanded_words(
    words: &Spanned<Words>,
    references: &mut References,
) -> Result<Vec<String>, Mistake> {
    let list = match words.get_ref() {
        Words::Line(line) => &Command::parse(line).map_err(|it| Mistake::at(words, it))?.words,
        Words::List(list) => list,
    };
    let expanded = list.iter().map(|word| expand_noting("", word, references));
    expanded.collect::<Result<_, _>>().map_err(|cause| Mistake::at(words, cause))
}
