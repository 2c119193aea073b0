//! The command of an entry, with the environment and the folder that its host would give it.

use serde_json::Value;

use super::entry::{Field, Problem, Reader};
use super::{Host, env_file, gemini};
use crate::config::variables::{expand_tilde, look_up};
use crate::protocol::json;
use crate::transport::Command;
use crate::{pattern, secrets};

/// What Codex passes on beside the variables of `--clean-env`.
const CODEX_PASSES: [&str; 4] = ["LANG", "LC_ALL", "TMPDIR", "TZ"];

impl Reader<'_> {
    pub(super) fn command(&mut self) -> Option<Command> {
        let source = self.source;
        let cwd = self.optional("cwd").map(|cwd| source.workspace.join(self.path(cwd)));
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
            move_assignments_to_environment(command);
        }
    }

    fn add_environment(&mut self, command: &mut Command) {
        let (host, workspace) = (self.source.host, &self.source.workspace);
        let inherited = |name: &str| Some((name.to_owned(), look_up(name)?));
        match host {
            Host::ClaudeCode => {
                command.env.push(("CLAUDE_PROJECT_DIR".into(), workspace.display().to_string()));
            }
            Host::Codex => command.env.extend(CODEX_PASSES.into_iter().filter_map(inherited)),
            Host::Gemini => command.withheld = gemini::withheld(),
            _ => {}
        }
        if let Some(file) = self.optional("envFile") {
            match env_file::read(&workspace.join(self.path(file))) {
                Ok(variables) => command.env.extend(variables),
                Err(cause) => _ = self.problems.insert(Problem::EnvFile(cause)),
            }
        }
        for passed in self.list("env_vars") {
            let name = self.text(Field::ItemOf("env_vars"), passed.get("name").unwrap_or(passed));
            command.env.extend(self.if_set(Field::ItemOf("env_vars"), &name).map(|it| (name, it)));
        }
        for (name, value) in [self.pairs("env"), self.pairs("environment")].concat() {
            match host {
                Host::Gemini if gemini::drops(&name) => {
                    self.cautions.insert(format!(
                        "Gemini CLI drops `{name}` from `env`, so the server does not get it."
                    ));
                }
                Host::VsCode if name.eq_ignore_ascii_case("PATH") => {
                    append_to_path(command, &value)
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

    fn path(&self, text: String) -> String {
        if self.source.host.expands_tilde() { expand_tilde(&text) } else { text }
    }
}

fn append_to_path(command: &mut Command, folders: &str) {
    let given = command.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, it)| it.clone());
    let before = given.or_else(|| look_up("PATH")).filter(|path| !path.is_empty());
    let separator = if cfg!(windows) { ';' } else { ':' };
    let path = before.map_or(folders.into(), |before| format!("{before}{separator}{folders}"));
    command.env.push(("PATH".into(), path));
}

/// `env A=b server` becomes `server` with `A` set, so that it is measured as the plain form is.
fn move_assignments_to_environment(command: &mut Command) {
    let start = usize::from(command.program_name() == "env");
    let is_assignment = |word: &&String| pattern!("^[A-Za-z_][A-Za-z0-9_]*=").is_match(word);
    let end = start + command.words.iter().skip(start).take_while(is_assignment).count();
    if command.words.get(end).is_some_and(|program| !program.starts_with('-')) {
        for word in command.words.drain(..end) {
            command
                .env
                .extend(word.split_once('=').map(|(name, value)| (name.into(), value.into())));
        }
    }
}
