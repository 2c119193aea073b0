//! `mcpbench.toml`: reading it, and placing each mistake by file and line.

mod entry;
mod error;
mod settings;
mod spanned;
pub(crate) mod starter;
mod step;
mod step_backend;
mod test_case;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Deserialize;
use serde_json::Value;
use toml::de::DeTable;

use crate::protocol::json;
use crate::runner::Target;
use crate::transport::{Command, Endpoint};
use entry::{Entry, Section};
pub(crate) use error::FileError;
use error::{Cause, Mistake};
use settings::{Settings, Table};
use spanned::Spanned;

const FORMAT: i64 = 1;

/// Reads the targets that `is_wanted` accepts. The others' variables need not be set.
pub fn read(
    path: &Path,
    text: &str,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Target>, FileError> {
    targets(text, folder_of(path), is_wanted).map_err(|mistake| mistake.in_file(path, text))
}

/// A server from the command line, with the keys at the top of the file.
pub(crate) fn read_for(path: &Path, text: &str, server: Endpoint) -> Result<Target, FileError> {
    let build = |(shared, _)| entry::build(&[&shared], folder_of(path), Some(server));
    parse(text).and_then(build).map_err(|mistake| mistake.in_file(path, text))
}

/// Another build of the file's server. If the file has only one target, on the same transport,
/// the build also takes that target's tests and settings, apart from where it is launched.
pub(crate) fn read_for_build(
    path: &Path,
    text: &str,
    build: Endpoint,
) -> Result<Target, FileError> {
    let shared = read_for(path, text, build.clone())?;
    let with_own_keys = || {
        let (top, sections) = parse(text)?;
        let [only] = &sections[..] else { return Ok(None) };
        entry::build(&[&top, only], folder_of(path), None).map(Some)
    };
    let only = with_own_keys().map_err(|mistake: Mistake| mistake.in_file(path, text))?;
    let Some(mut target) = only.filter(|it| it.endpoint.url.is_some() == build.url.is_some())
    else {
        return Ok(shared);
    };
    let own = target.endpoint.command.take().unwrap_or_default();
    let given = shared.endpoint.command;
    target.endpoint.command = given.map(|it| Command { words: it.words, cwd: it.cwd, ..own });
    (target.endpoint.url, target.connect.cwd) = (build.url, shared.connect.cwd);
    Ok(target)
}

/// The saved snapshots that no test of any target uses.
pub(crate) fn unused_snapshots(path: &Path, text: &str) -> Result<Vec<PathBuf>, FileError> {
    let (top, sections) = parse(text).map_err(|mistake| mistake.in_file(path, text))?;
    let entries = sections.iter().chain([&top]).map(|section| &section.entry);
    Ok(test_case::unused_snapshots(entries, folder_of(path)))
}

/// The JSON Schema of the file. Editors use it, and it names the keys that are known.
pub fn schema() -> Value {
    /// TOML has no null, and a key's default may come from another place in the file.
    fn tidy(schema: &mut Schema) {
        schema.remove("default");
        for key in ["type", "anyOf", "enum"] {
            if let Some(Value::Array(choices)) = schema.get_mut(key) {
                choices.retain(|it| !it.is_null() && *it != "null" && it["type"] != "null");
            }
        }
    }
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(tidy));
    settings.into_generator().into_root_schema_for::<Entry>().to_value()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The keys at the top, and each `[[target]]`.
fn parse(text: &str) -> Result<(Section<'_>, Vec<Section<'_>>), Mistake> {
    let mut top = DeTable::parse(text)?;
    step::keep_long_integers(top.get_mut(), false);
    check_format(&top)?;
    let schema = schema();
    let known: Vec<_> = json::entries(&schema["properties"]).map(|(key, _)| &**key).collect();
    let shared = section(top.clone(), &known)?;
    let listed = top.get_ref().get("target").and_then(|it| it.get_ref().as_array());
    let tables = listed
        .into_iter()
        .flatten()
        .filter_map(|target| Some(Table::new(target.span(), target.get_ref().as_table()?.clone())));
    let sections = tables.map(|table| section(table, &known)).collect::<Result<_, _>>()?;
    shared.entry.check_is_top_level()?;
    Ok((shared, sections))
}

/// Refuses a key that is not `known` or has the wrong type, even in a target that is not wanted.
fn section<'a>(table: Table<'a>, known: &[&str]) -> Result<Section<'a>, Mistake> {
    if let Some(key) = table.get_ref().keys().find(|key| !known.contains(&key.get_ref().as_ref())) {
        let message = format!("unknown field `{key}`, expected one of `{}`", known.join("`, `"));
        return Err(Mistake { span: Some(key.span()), cause: Cause::Toml(message) });
    }
    Settings::read(&table)?;
    Ok(Section { entry: settings::read(&table)?, table })
}

fn targets(
    text: &str,
    folder: &Path,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Target>, Mistake> {
    let (shared, sections) = parse(text)?;
    if sections.is_empty() {
        return Err(Mistake { span: None, cause: Cause::NoTarget });
    }
    // Each target's own section, after those that it extends.
    let mut chains: HashMap<&str, Vec<&Section>> = HashMap::new();
    let mut targets = Vec::new();
    for section @ Section { entry, table } in &sections {
        entry.check_is_target()?;
        let name = entry.name.as_ref().filter(|name| !name.get_ref().trim().is_empty());
        let name = name.ok_or(Mistake { span: Some(table.span()), cause: Cause::NoName })?;
        let mut chain = match &entry.extends {
            Some(base) => chains.get(base.get_ref().as_str()).cloned().ok_or_else(|| {
                let earlier = chains.keys().map(|name| name.to_string()).collect();
                Mistake::at(base, Cause::UnknownBase { name: base.get_ref().clone(), earlier })
            })?,
            None => vec![&shared],
        };
        chain.push(section);
        if chains.insert(name.get_ref(), chain.clone()).is_some() {
            return Err(Mistake::at(name, Cause::DuplicateName(name.get_ref().clone())));
        }
        if is_wanted(name.get_ref()) {
            let mut target = entry::build(&chain, folder, None)?;
            target.name = Some(name.get_ref().clone());
            if target.endpoint.command.is_none() && target.endpoint.url.is_none() {
                return Err(Mistake::at(name, Cause::NoServer));
            }
            targets.push(target);
        }
    }
    Ok(targets)
}

/// This check comes first, since a newer file's unknown keys are no typing mistakes.
fn check_format(top: &Table) -> Result<(), Mistake> {
    #[derive(Deserialize)]
    struct Version {
        format: Option<Spanned<i64>>,
    }
    match settings::read::<Version>(top)?.format.filter(|format| *format.get_ref() != FORMAT) {
        Some(format) => Err(Mistake::at(&format, Cause::Format(*format.get_ref()))),
        None => Ok(()),
    }
}
