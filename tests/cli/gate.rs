//! The CI gate: `diff`, `--baseline`, `--against`, policy, and the formats that CI systems read.

mod breaks;
mod diff;
mod evidence;
mod formats;
mod live;
mod property;
mod results;
mod saved;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{self, Ran};

/// A folder in which mcpbench runs.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, content: impl ToString) {
        std::fs::write(self.0.path().join(name), content.to_string()).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, args: &[&str]) -> Ran {
        support::finish(support::mcpbench(args).current_dir(&self.0))
    }

    fn audit(&self, options: &[&str], flags: &[&str]) -> Ran {
        let fixture = support::fixture();
        let mut command = support::audit_command(options, &[&[&*fixture], flags].concat());
        support::finish(command.current_dir(&self.0))
    }
}

fn tool(name: &str, tokens: u64, schema: Value) -> Value {
    json!({"name": name, "tokens": tokens, "definition": {"name": name, "inputSchema": schema}})
}

fn failing(id: &str, key: &str, subjects: &[&str]) -> Value {
    let finding = json!({"key": key, "message": "It went wrong", "subjects": subjects});
    json!({"id": id, "level": "error", "outcome": "fail", "findings": [finding]})
}

fn passing(id: &str) -> Value {
    json!({"id": id, "level": "error", "outcome": "pass"})
}

fn timed(median: f64) -> Value {
    let samples: Vec<_> = (-12..=12).map(|step| median + f64::from(step) / 10.0).collect();
    json!({"median_ms": median, "samples_ms": samples})
}

/// A saved target with a little of everything.
fn target() -> Value {
    let search = json!({"type": "object", "properties": {"state": {"enum": ["open", "shut"], "default": "open"}}});
    json!({
        "name": "notes", "status": "measured", "call_policy": "read-only",
        "revisions": ["2025-11-25", "2026-07-28"], "revision": "2026-07-28",
        "capabilities": ["tools", "tools.listChanged", "prompts", "resources"],
        "catalogue": {
            "tokens": {"tools": 100, "model_facing": 90},
            "tools": [tool("search", 60, search), tool("count", 40, json!({"type": "object"}))],
        },
        "resources": [{"uri": "notes://all", "chars": 30, "tokens": 9}],
        "templates": ["notes://{id}"],
        "prompts": [{"name": "digest", "definition_tokens": 12}],
        "calls": [{"tool": "search", "arguments": "plain", "outcome": "ok"}],
        "cold_start": timed(100.0),
        "rules": [failing("stdio/dirty-stdout", "banner", &["search"]), passing("stdio/exit-on-eof")],
    })
}

fn report(targets: &[Value]) -> Value {
    json!({"format": 1, "mcpbench": "0.1.0", "targets": targets})
}

fn diff_reports(old: &Value, new: &Value, options: &[&str]) -> Ran {
    let folder = Folder::new();
    folder.write("old.json", old);
    folder.write("new.json", new);
    folder.run(&[&["diff", "old.json", "new.json"], options].concat())
}

/// `mcpbench diff` from [`target`] to an edited copy, as Markdown unless `options` say otherwise.
fn diff_after(options: &[&str], edit: impl FnOnce(&mut Value)) -> Ran {
    let mut new = target();
    edit(&mut new);
    let format: &[&str] =
        if options.contains(&"--format") { &[] } else { &["--format", "markdown"] };
    diff_reports(&report(&[target()]), &report(&[new]), &[options, format].concat())
}

#[track_caller]
fn assert_says(ran: &Ran, code: i32, words: &str) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(
        ran.code == code && said.contains(words),
        "expected {code} and {words:?}, got {}:\n{said}",
        ran.code
    );
}
