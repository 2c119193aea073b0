//! Bundles, `server.json`, Goose's file and `--for`. Real installers are in tests/interop.

mod bundles;
mod directories;
mod entries;
mod files;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::*;

/// A scratch folder in which mcpbench runs.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(name: &str, content: impl ToString) -> Self {
        let project = Self::new();
        project.write(name, content.to_string());
        project
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    /// `mcpbench run` with the words of `line`, and then those of `server` after `--`.
    fn command(&self, line: &str, server: &[&str]) -> Command {
        let mut command = audit_command(&Vec::from_iter(line.split(' ')), server);
        command.current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Ran {
        finish(&mut self.command(line, &[]))
    }
}

/// "rule key" for each finding of the `publish/` rules.
fn found(ran: &Ran) -> Vec<String> {
    let all = findings(&ran.target()).into_iter();
    all.filter_map(|[rule, _, key]| Some(format!("{} {key}", rule.strip_prefix("publish/")?)))
        .collect()
}

fn message(ran: &Ran, rule: &str) -> String {
    ran.rule(rule)["findings"][0]["message"].as_str().unwrap_or_default().into()
}

/// `document` with the value at `pointer` set, or removed if the value is null.
fn changed(mut document: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let parent = document.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    match value {
        Value::Null => parent.remove(key),
        value => parent.insert(key.into(), value),
    };
    document
}
