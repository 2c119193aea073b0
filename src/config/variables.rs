//! Expands variables in a flag, in `mcpbench.toml` or in a host's file.

use std::path::PathBuf;

use indexmap::IndexSet;
use regex::Captures;
use serde_json::Value;

use crate::runner::{Reference, References};
use crate::{pattern, secrets, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// mcpbench's flags and file: `${VAR}` and `${VAR:-default}`, where the default may hold a `{`.
    /// `${$}` is a dollar sign, so that `${$}{name}` gives `${name}`.
    #[default]
    Own,
    /// Claude Desktop, Codex and Zed: a `$` is a `$`.
    Literal,
    /// Claude Code: `${VAR}` and `${VAR:-default}`.
    Braces,
    /// Gemini CLI and Copilot CLI: those, and `$VAR`.
    Shell,
    /// VS Code and Cursor: `${env:VAR}`, `${input:id}`, `${workspaceFolder}` and the like.
    Editor,
    /// `{env:VAR}` and `{file:path}`.
    OpenCode,
    /// Any other host: every form in `${}`, with Windsurf's `${file:path}`, and `$VAR` as a whole value.
    Any,
}

#[derive(Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum VariableError {
    #[error(
        "the variable {name} is not set{}",
        text::suggestion(.name, .candidates.iter().map(String::as_str))
    )]
    Unset { name: String, candidates: Vec<String> },
    #[error("only the editor knows the value of ${{{0}}}")]
    EditorOnly(String),
    #[error("the input {id} has no value: set {variable}")]
    NoInput { id: String, variable: String },
    #[error(transparent)]
    File(text::ReadError),
}

/// A variable without a value, which a host passes over.
#[derive(Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum Unset {
    #[error("The variable {0} is not set, so the reference to it stays as it is written.")]
    Kept(String),
    #[error("The variable {0} is not set, so the reference to it becomes empty.")]
    Emptied(String),
    /// The variable is not named, since its name may be the end of a password.
    #[error("A `$` within a value starts a variable that is not set, so that part becomes empty.")]
    EmptiedUnnamed,
}

/// Expands `template` in mcpbench's own syntax.
pub(crate) fn expand_variables(template: &str) -> Result<String, VariableError> {
    expand_noting("", template, &mut References::default())
}

/// Like [`expand_variables`], and notes in `references` which parts came from variables.
pub(crate) fn expand_noting(
    owner: &str,
    template: &str,
    references: &mut References,
) -> Result<String, VariableError> {
    let mut expander = Expander::default();
    let expanded = expander.expand(owner, template, references);
    expander.errors.pop().map_or(Ok(expanded), Err)
}

#[derive(Default)]
pub(crate) struct Expander<'a> {
    pub syntax: Syntax,
    pub workspace: PathBuf,
    /// The folder against which `${file:path}` is resolved.
    pub folder: PathBuf,
    /// The prompts that a VS Code file declares.
    pub inputs: &'a [Value],
    /// The `env` of the host's entry.
    pub server_env: &'a Value,
    /// Whether `$VAR` and `${VAR}` become empty without a value, rather than stay.
    pub empties_unset: bool,
    pub unset: IndexSet<Unset>,
    /// Holds an error for each reference that must have a value and has none.
    pub errors: Vec<VariableError>,
    /// The variable that the current reference names, and its default.
    pub named: Option<(String, Option<String>)>,
}

impl Expander<'_> {
    /// A reference stays as it is written if the syntax does not know it.
    pub(crate) fn expand(
        &mut self,
        owner: &str,
        template: &str,
        references: &mut References,
    ) -> String {
        let syntax = self.syntax;
        let reference = match syntax {
            Syntax::Own => pattern!(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}|\$\{\$\}"),
            Syntax::OpenCode => pattern!(r"\{((?:env|file):[^}]+)\}"),
            _ => pattern!(r"\$\{([^{}]+)\}|\$([A-Za-z_][A-Za-z0-9_]*)"),
        };
        let (mut expanded, mut position, mut noted) = (String::new(), 0, Vec::new());
        for found in reference.captures_iter(template) {
            let is_whole = || pattern!(r"^\$[A-Z_][A-Z0-9_]*$").is_match(template);
            let value = match (found.get(1).map(|it| it.as_str()), syntax) {
                (Some(name), Syntax::Own) => {
                    self.own_syntax(name, found.get(2).map(|it| it.as_str()))
                }
                (None, Syntax::Own) => Some("$".into()),
                (Some(inner), Syntax::Braces | Syntax::Shell) => self.braced(inner),
                (Some(inner), Syntax::OpenCode | Syntax::Any) if inner.starts_with("file:") => {
                    self.file(&inner["file:".len()..])
                }
                (Some(inner), Syntax::Editor | Syntax::OpenCode) => self.editor(inner),
                (Some(inner), Syntax::Any) => self.editor(inner).or_else(|| self.braced(inner)),
                (None, Syntax::Shell) if is_variable(template, &found) => self.value_of(&found[2]),
                (None, Syntax::Shell) => self.if_set(&found[2]).or_else(|| {
                    self.empties_unset.then(|| self.pass_over(Unset::EmptiedUnnamed))?
                }),
                (None, Syntax::Any) if is_whole() => self.value_of(&found[2]),
                _ => None,
            };
            expanded += &template[position..found.get_match().start()];
            position = found.get_match().end();
            let start = expanded.len();
            expanded += value.as_deref().unwrap_or(&found[0]);
            if let Some((variable, default)) = self.named.take() {
                noted.push(Reference { range: start..expanded.len(), variable, default });
            }
        }
        expanded += &template[position..];
        references.note(owner, &expanded, noted);
        expanded
    }

    /// Looks up the variable that the current reference names.
    fn read(&mut self, name: &str, default: Option<&str>) -> Option<String> {
        self.named = Some((name.into(), default.map(Into::into)));
        look_up(name)
    }

    /// Takes `name` for a reference only if that variable is set.
    fn if_set(&mut self, name: &str) -> Option<String> {
        look_up(name).and_then(|_| self.read(name, None))
    }

    /// Looks up a variable that the host can do without.
    fn optional(&mut self, name: &str) -> Option<String> {
        self.if_set(name).or_else(|| self.read(name, Some("")))
    }

    /// As in a shell, the default also stands for an empty value.
    fn own_syntax(&mut self, name: &str, default: Option<&str>) -> Option<String> {
        let value = self.read(name, default).filter(|value| !value.is_empty() || default.is_none());
        let value = value.or(default.map(Into::into));
        if value.is_none() {
            let set = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            self.errors.push(VariableError::Unset { name: name.into(), candidates: set.collect() });
        }
        value
    }

    fn value_of(&mut self, name: &str) -> Option<String> {
        let unset = if self.empties_unset { Unset::Emptied } else { Unset::Kept };
        self.optional(name).or_else(|| self.pass_over(unset(name.into())))
    }

    fn pass_over(&mut self, unset: Unset) -> Option<String> {
        let value = (!matches!(unset, Unset::Kept(_))).then(String::new);
        self.unset.insert(unset);
        value
    }

    /// Unlike a shell, hosts keep a value that is set and empty.
    fn braced(&mut self, inner: &str) -> Option<String> {
        let parts = pattern!("^([A-Za-z_][A-Za-z0-9_]*)(?::-(.*))?$").captures(inner)?;
        let name = &parts[1];
        // Proxies such as mcp-remote fill in their own arguments from the entry's `env`.
        let is_for_server =
            self.server_env[name].as_str().is_some_and(|given| !given.contains(inner));
        match parts.get(2).map(|default| default.as_str()) {
            Some(default) => {
                secrets::add_variable(name, default);
                self.read(name, Some(default)).or(Some(default.into()))
            }
            None if is_for_server && self.syntax == Syntax::Any => None,
            None if is_for_server && !self.empties_unset => self.if_set(name),
            None => self.value_of(name),
        }
    }

    /// The text is taken for a secret, since such a file usually holds a key.
    fn file(&mut self, path: &str) -> Option<String> {
        let read = text::read_file(&self.folder.join(expand_tilde(path)));
        let text = read.map_err(|cause| self.errors.push(VariableError::File(cause))).ok()?;
        secrets::add_guess(&text);
        Some(text.trim().into())
    }

    fn editor(&mut self, inner: &str) -> Option<String> {
        let workspace = self.workspace.clone();
        let path = match inner.split_once(':').unwrap_or((inner, "")) {
            ("env", name) => {
                return self.optional(name).or_else(|| self.pass_over(Unset::Emptied(name.into())));
            }
            ("input", id) => return self.input(id),
            ("command" | "config", _) => {
                self.errors.push(VariableError::EditorOnly(inner.into()));
                return None;
            }
            ("workspaceFolder" | "workspaceRoot", _) => workspace,
            ("workspaceFolderBasename", _) => workspace.file_name()?.into(),
            ("userHome", _) => std::env::home_dir()?,
            ("pathSeparator" | "/", _) => std::path::MAIN_SEPARATOR_STR.into(),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }

    /// The answer to a prompt: from a variable named after it, or else its default.
    fn input(&mut self, id: &str) -> Option<String> {
        let variable = input_variable(id);
        let prompt = self.inputs.iter().find(|it| it["id"] == id).unwrap_or_default();
        let default = prompt["default"].as_str();
        let value = self.read(&variable, default).or(default.map(Into::into));
        match &value {
            Some(value) if prompt["password"] == true => {
                secrets::add(&format!("the input {id}"), value);
            }
            Some(value) => secrets::add_variable(id, value),
            None => self.errors.push(VariableError::NoInput { id: id.into(), variable }),
        }
        value
    }
}

/// The variable that holds the user's answer to what a host would ask.
pub(crate) fn input_variable(id: &str) -> String {
    let spelled = id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("MCPBENCH_INPUT_{spelled}")
}

/// Whether a bare `$NAME` is a variable, and not the rest of a password with a `$` in it.
fn is_variable(template: &str, found: &Captures<'_>) -> bool {
    !template[..found.get_match().start()].ends_with(char::is_alphanumeric)
        && !found[2].contains(char::is_lowercase)
}

/// `~` alone, or before a separator, becomes the home folder.
pub(crate) fn expand_tilde(path: &str) -> String {
    let rest = path.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with(['/', '\\']));
    match rest.zip(std::env::home_dir()) {
        Some((rest, home)) => format!("{}{rest}", home.display()),
        None => path.into(),
    }
}

/// Registers the value for redaction, since it may end up where its name does not show.
pub(crate) fn look_up(name: &str) -> Option<String> {
    std::env::var(name).ok().inspect(|value| secrets::add_variable(name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escaped_text_expands_to_itself() {
        for text in ["Hello ${name}", "${$}", "$${a:-b}} $", "${", "$1 {a}"] {
            assert_eq!(
                expand_variables(&crate::render::test_text::escape_variables(text)).unwrap(),
                text
            );
        }
    }

    #[test]
    fn each_syntax_expands_only_its_own_forms() {
        let template = "${MCPBENCH_UNSET:-a} ${MCPBENCH_UNSET:-{b} ${workspaceFolder:c}";
        for (syntax, expected) in [
            (Syntax::Own, "a {b ${workspaceFolder:c}"),
            (Syntax::Braces, "a ${MCPBENCH_UNSET:-{b} ${workspaceFolder:c}"),
            (Syntax::Editor, "${MCPBENCH_UNSET:-a} ${MCPBENCH_UNSET:-{b} project"),
            (Syntax::Literal, template),
        ] {
            let mut expander =
                Expander { syntax, workspace: "project".into(), ..Expander::default() };
            assert_eq!(
                expander.expand("", template, &mut References::default()),
                expected,
                "{syntax:?}"
            );
            assert_eq!(expander.errors, [], "{syntax:?}");
        }
    }
}
