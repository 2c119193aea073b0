//! The command of an entry, with the environment and the folder that its host would give it.

use serde_json::Value;

use super::entry::{Field, Problem, Reader};
use super::{Host, env_file, gemini, goose};
use crate::config::variables::{expand_tilde, look_up};
use crate::protocol::json;
use crate::runner::{Reference, References};
use crate::transport::Command;
use crate::{pattern, secrets};

/// What Codex passes on beside the variables of `--clean-env`.
const CODEX_PASSES: [&str; 4] = ["LANG", "LC_ALL", "TMPDIR", "TZ"];

impl Reader<'_> {
    pub(super) fn command(&mut self) -> Option<Command> {
        let source = self.source;
        let cwd = self.optional("cwd").map(|cwd| {
            let relative = self.path(cwd);
            let cwd = source.workspace.join(&relative);
            self.references.carry(("", &relative), ("", &cwd.to_string_lossy()));
            cwd
        });
        let mut command = Command {
            cwd: cwd.or_else(|| source.starts_in_workspace.then(|| source.workspace.clone())),
            clean_env: !source.host.passes_its_environment(),
            ..Command::default()
        };
        self.add_environment(&mut command);
        self.add_program(&mut command);
        if command.program().is_empty() {
            let is_extension = source.host == Host::Zed && self.entry["command"].is_null();
            self.problems.insert(if is_extension {
                Problem::ZedExtension
            } else {
                Problem::NoServer
            });
            return None;
        }
        let arguments = self.strings("args");
        command.words.extend(arguments.into_iter().map(|argument| self.path(argument)));
        Some(command)
    }

    fn add_program(&mut self, command: &mut Command) {
        if self.entry["command"].is_array() {
            let words = self.strings("command");
            return command.words.extend(words.into_iter().map(|word| self.path(word)));
        }
        command.words.extend(self.optional("command").map(|program| self.path(program)));
        let line = self.entry["command"].as_str().unwrap_or_default();
        if !line.contains(char::is_whitespace) || command.locate().is_ok() {
            return;
        }
        // The line is split before it is expanded, so that a space in a variable splits nothing.
        let Ok(words) = crate::transport::words::split(line) else {
            self.problems.insert(Problem::Quoting);
            return command.words = vec![secrets::REDACTED.into()];
        };
        let words =
            words.into_iter().map(|word| self.text(Field::Key("command"), &Value::from(word)));
        let words: Vec<_> = words.collect();
        secrets::add_arguments(&words);
        if !self.source.host.takes_a_command_line() {
            self.problems.insert(Problem::CommandLine);
        } else if words.iter().any(|word| ["&&", "||", "|", ";", ">", "<"].contains(&&**word)) {
            self.problems.insert(Problem::NeedsShell);
        } else {
            command.words = words.into_iter().map(|word| self.path(word)).collect();
            move_assignments_to_environment(command, &mut self.references);
        }
    }

    fn add_environment(&mut self, command: &mut Command) {
        let (host, workspace) = (self.source.host, &self.source.workspace);
        match host {
            Host::ClaudeCode => {
                command.env.push(("CLAUDE_PROJECT_DIR".into(), workspace.display().to_string()));
            }
            Host::Codex => {
                for name in CODEX_PASSES {
                    let Some(value) = look_up(name) else { continue };
                    self.references.note_whole(name, &value, name, Some(""));
                    command.env.push((name.into(), value));
                }
            }
            Host::Gemini => command.withheld = gemini::withheld(),
            _ => {}
        }
        if let Some(file) = self.optional("envFile") {
            match env_file::read(&workspace.join(self.path(file))) {
                Ok(variables) => {
                    for (name, value) in variables {
                        self.references.note_whole(
                            &name,
                            &value,
                            &name,
                            value.is_empty().then_some(""),
                        );
                        command.env.push((name, value));
                    }
                }
                Err(cause) => _ = self.problems.insert(Problem::EnvFile(cause)),
            }
        }
        for passed in self.list("env_vars") {
            let name = self.text(Field::ItemOf("env_vars"), passed.get("name").unwrap_or(passed));
            let value = self.if_set(Field::ItemOf("env_vars"), &name, &name);
            command.env.extend(value.map(|value| (name, value)));
        }
        for (name, value) in [self.pairs("env"), self.pairs("environment")].concat() {
            match host {
                Host::Gemini if gemini::drops(&name) => {
                    self.cautions.insert(format!(
                        "Gemini CLI drops `{name}` from `env`, so the server does not get it."
                    ));
                }
                Host::Goose if goose::drops(&name) => {
                    self.cautions.insert(format!(
                        "Goose drops `{name}` from `envs`, so the server does not get it."
                    ));
                }
                Host::VsCode if name.eq_ignore_ascii_case("PATH") => {
                    append_to_path(command, (&name, &value), &mut self.references)
                }
                _ => command.env.push((name, value)),
            }
        }
        if host == Host::VsCode {
            for (name, _) in json::entries(&self.entry["env"]).filter(|(_, value)| value.is_null())
            {
                command.env.retain(|(known, _)| known != name);
                command.withheld.push(name.clone());
            }
        }
    }

    fn path(&mut self, text: String) -> String {
        if !self.source.host.expands_tilde() {
            return text;
        }
        let path = expand_tilde(&text);
        self.references.carry(("", &text), ("", &path));
        path
    }
}

fn append_to_path(
    command: &mut Command,
    (key, folders): (&str, &str),
    references: &mut References,
) {
    let given = command.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, it)| it.clone());
    let before = given.or_else(|| look_up("PATH")).filter(|path| !path.is_empty());
    let separator = if cfg!(windows) { ';' } else { ':' };
    let path = before.as_ref().map_or(folders.into(), |it| format!("{it}{separator}{folders}"));
    references.carry((key, folders), ("PATH", &path));
    let inherited =
        before.map(|it| Reference { range: 0..it.len(), variable: "PATH".into(), default: None });
    let all = inherited.into_iter().chain(references.of("PATH", &path).to_vec()).collect();
    references.note("PATH", &path, all);
    command.env.push(("PATH".into(), path));
}

/// `env A=b server` becomes `server` with `A` set, so that it is measured as the plain form is.
fn move_assignments_to_environment(command: &mut Command, references: &mut References) {
    let start = usize::from(command.program_name() == "env");
    let is_assignment = |word: &&String| pattern!("^[A-Za-z_][A-Za-z0-9_]*=").is_match(word);
    let end = start + command.words.iter().skip(start).take_while(is_assignment).count();
    if command.words.get(end).is_some_and(|program| !program.starts_with('-')) {
        for word in command.words.drain(..end) {
            let Some((name, value)) = word.split_once('=') else { continue };
            references.carry(("", &word), (name, value));
            command.env.push((name.into(), value.into()));
        }
    }
}
