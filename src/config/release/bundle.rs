//! Launches a bundle as its `mcp_config` says, in the way of the format's own loader.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use regex::Captures;
use serde_json::Value;

use super::{ReleaseError, Unusable, search_code, without_values};
use crate::config::variables::{input_variable, look_up};
use crate::package::{self, LaunchedBy};
use crate::protocol::bundle_manifest::{PLATFORM, on_this_platform, placeholder, whole_setting};
use crate::protocol::json;
use crate::runner::Target;
use crate::secrets;
use crate::transport::Command;

enum Setting {
    One(String),
    Several(Vec<String>),
}

/// What stands for each `${name}`.
struct Values(IndexMap<String, Setting>);

pub(super) fn launch(target: &mut Target) -> Result<(), ReleaseError> {
    let Some(manifest) = target.release.manifest.clone() else { return Ok(()) };
    let (root, path) = (&manifest.root, std::path::absolute(&manifest.path).unwrap_or_default());
    let folder = path.parent().unwrap_or(&path);
    target.release.launched_by = LaunchedBy::Manifest;
    target.release.package.get_or_insert_with(|| package::bundle::describe(folder, root));
    if target.checks_only_files() {
        return Ok(());
    }
    let variables = on_this_platform(root, "env");
    search_code(&mut target.release, json::entries(variables).map(|it| it.0.clone()).collect());
    let platforms = &root["compatibility"]["platforms"];
    if platforms.as_array().is_some_and(|all| all.iter().all(|it| it != PLATFORM)) {
        let caution = format!("The manifest does not list `{PLATFORM}`, where it was launched.");
        target.cautions.push(caution);
    }

    let given = target.endpoint.command.take().unwrap_or_default();
    let mut values = Values::built_in(folder);
    let missing = values.add_settings(root, &given.env);
    let declared = json::entries(variables).map(|(name, it)| (name.clone(), values.fill(it)));
    let command = Command {
        words: words(root, folder, &values),
        env: declared.chain(given.env).collect(),
        cwd: Some(folder.into()),
        clean_env: true,
        ..Command::default()
    };
    // The file is the author's, so a secret that it holds is known before any message quotes it.
    secrets::add_arguments(&command.words);
    if command.program().is_empty() {
        return Err(Unusable("the manifest has no `server.mcp_config.command`".into()));
    }
    without_values(&missing)?;
    command.locate().map_err(|error| Unusable(error.to_string()))?;
    target.endpoint.command = Some(command);
    Ok(())
}

fn words(manifest: &Value, folder: &Path, values: &Values) -> Vec<String> {
    let server = &manifest["server"];
    if server["type"] == "uv" && server["mcp_config"].is_null() {
        let (folder, script) = (folder.to_string_lossy(), values.fill(&server["entry_point"]));
        return ["uv", "run", "--directory", &folder, &script].map(Into::into).into();
    }
    let mut words = vec![values.fill(on_this_platform(manifest, "command"))];
    for argument in json::items(on_this_platform(manifest, "args")) {
        let key = argument.as_str().and_then(whole_setting);
        match key.and_then(|key| values.0.get(&format!("user_config.{key}"))) {
            Some(Setting::Several(items)) => words.extend_from_slice(items),
            // The loader takes an empty value for none here, and so keeps the reference.
            Some(Setting::One(value)) if value.is_empty() => words.push(as_text(argument)),
            _ => words.push(values.fill(argument)),
        }
    }
    words
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Values {
    fn built_in(folder: &Path) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let separator = || PathBuf::from(std::path::MAIN_SEPARATOR_STR);
        let paths = [
            ("__dirname", folder.into()),
            ("DESKTOP", home.join("Desktop")),
            ("DOCUMENTS", home.join("Documents")),
            ("DOWNLOADS", home.join("Downloads")),
            ("HOME", home),
            ("pathSeparator", separator()),
            ("/", separator()),
        ];
        let values =
            paths.map(|(name, it)| (name.into(), Setting::One(it.to_string_lossy().into())));
        Self(values.into())
    }

    /// Gives the variables that must be set for the required settings that have no value.
    fn add_settings(&mut self, manifest: &Value, given: &[(String, String)]) -> Vec<String> {
        let mut missing = Vec::new();
        for (key, setting) in json::entries(&manifest["user_config"]) {
            let variables = json::entries(on_this_platform(manifest, "env"));
            let mut fed = variables.filter(|it| it.1.as_str().and_then(whole_setting) == Some(key));
            let by_flag = fed.find_map(|(name, _)| given.iter().rfind(|it| it.0 == *name));
            let typed = by_flag.map(|it| it.1.clone()).or_else(|| look_up(&input_variable(key)));
            let value = match (typed, &setting["default"]) {
                (Some(typed), _) if setting["multiple"] == true => {
                    let paths = std::env::split_paths(&typed);
                    Some(Setting::Several(paths.map(|it| it.to_string_lossy().into()).collect()))
                }
                (Some(typed), _) => Some(Setting::One(typed)),
                (None, Value::Null) => None,
                (None, Value::Array(items)) => {
                    Some(Setting::Several(items.iter().map(|it| self.fill(it)).collect()))
                }
                (None, default) => Some(Setting::One(self.fill(default))),
            };
            let is_empty = match &value {
                Some(Setting::One(text)) if setting["sensitive"] == true => {
                    secrets::add(&format!("the setting {key}"), text);
                    text.is_empty()
                }
                Some(Setting::One(text)) => text.is_empty(),
                Some(Setting::Several(items)) => items.is_empty(),
                None => true,
            };
            missing.extend((is_empty && setting["required"] == true).then(|| input_variable(key)));
            self.0.extend(value.map(|value| (format!("user_config.{key}"), value)));
        }
        missing
    }

    /// A reference stays as it is written if it has no value, or a list of values.
    fn fill(&self, template: &Value) -> String {
        let value_of = |found: &Captures<'_>| match self.0.get(&found[1]) {
            Some(Setting::One(value)) => value.clone(),
            _ => found[0].to_owned(),
        };
        placeholder().replace_all(&as_text(template), value_of).into_owned()
    }
}
