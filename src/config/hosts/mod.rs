//! Reads the servers in a host's own configuration file.
//!
//! These files hold credentials, so no message quotes a value or a line of one.

mod claude_projects;
mod entry;
mod env_file;
mod filter;
mod gemini;
mod goose;
mod host;
mod launch;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use self::host::Host;
use crate::protocol::json;
use crate::runner::Target;
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum HostFileError {
    #[error("line {}, column {}: {}", .0.line_display(), .0.column_display(), .0.kind())]
    Json(#[from] jsonc_parser::errors::ParseError),
    #[error("line {line}: {message}")]
    Toml { line: usize, message: String },
    #[error("line {0}: this is not valid YAML, or a key is given twice")]
    Yaml(u64),
    #[error(transparent)]
    Path(#[from] std::io::Error),
    #[error(
        "no servers are listed by name under `mcpServers`, `servers`, `mcp_servers`, `context_servers`, `mcp` or `extensions`"
    )]
    NoServers,
    #[error(
        "no servers are listed for the current folder, but only for {}; run mcpbench in the project's folder",
        text::count(*.0, "other project")
    )]
    OtherProjects(usize),
    #[error("every server is disabled")]
    AllDisabled,
}

/// What all the entries of one file share.
struct Source<'a> {
    host: Host,
    root: &'a Value,
    /// The folder that holds the file.
    folder: &'a Path,
    /// The project that the file belongs to, against which relative paths are resolved.
    workspace: PathBuf,
    /// Whether the host starts servers there, rather than wherever it was started itself.
    starts_in_workspace: bool,
    /// The prompts that a VS Code file declares.
    inputs: &'a [Value],
}

/// `None` if `text` is an `mcpbench.toml` rather than a host's file.
pub fn read(path: &Path, text: &str) -> Option<Result<Vec<Target>, HostFileError>> {
    let is_json = text.trim_start().starts_with(['{', '/'])
        || path.extension().is_some_and(|extension| extension == "json" || extension == "jsonc");
    let is_yaml = path.extension().is_some_and(|it| it == "yaml" || it == "yml")
        || crate::pattern!("(?m)^extensions:").is_match(text);
    let root = match (is_yaml, is_json) {
        (true, _) => parse_yaml(text),
        (_, true) => parse_json(text),
        _ => parse_codex(text)?,
    };
    Some(root.and_then(|root| targets(path, &root)))
}

fn parse_yaml(text: &str) -> Result<Value, HostFileError> {
    // As in Goose, `no` and `007` stay text.
    let options =
        serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| HostFileError::Yaml(error.location().map_or(1, |it| it.line())))
}

pub(super) fn parse_json(text: &str) -> Result<Value, HostFileError> {
    let options = jsonc_parser::ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    // JavaScript writes half a pair where it has cut a text, as in the history in `.claude.json`.
    Ok(jsonc_parser::parse_to_serde_value(&json::without_lone_surrogates(text), &options)?)
}

fn parse_codex(text: &str) -> Option<Result<Value, HostFileError>> {
    match toml::from_str::<Value>(text) {
        Ok(root) => root.get("mcp_servers").is_some().then_some(Ok(root)),
        Err(error) => text.contains("mcp_servers").then(|| {
            let line = super::line_at(text, error.span().map_or(0, |span| span.start));
            Err(HostFileError::Toml { line, message: error.message().into() })
        }),
    }
}

fn targets(path: &Path, root: &Value) -> Result<Vec<Target>, HostFileError> {
    let path = std::path::absolute(path)?;
    let (host, place) = Host::of(&path, root).ok_or(HostFileError::NoServers)?;
    let at = |place: &str| root.pointer(place).unwrap_or_default();
    let (mut workspace, is_in_project) = workspace(&path);
    let mut project = &Value::Null;
    let mut servers: IndexMap<_, _> = json::entries(at(place)).collect();
    if host == Host::ClaudeCode && root["projects"].is_object() {
        let current = std::env::current_dir()?;
        let found = claude_projects::current(&root["projects"], &current);
        (workspace, project) = found.unwrap_or((current, project));
        // A project's own entry replaces the user's of the same name.
        servers =
            [root, project].into_iter().flat_map(|it| json::entries(&it["mcpServers"])).collect();
    }
    servers.retain(|_, entry| host != Host::Goose || goose::is_server(entry));
    if servers.is_empty() {
        return Err(match claude_projects::with_servers(&root["projects"]) {
            0 => HostFileError::NoServers,
            others => HostFileError::OtherProjects(others),
        });
    }
    let source = Source {
        host,
        root,
        folder: path.parent().unwrap_or(&path),
        workspace,
        starts_in_workspace: is_in_project || host.starts_servers_in_workspace(),
        inputs: json::items(at(&place
            .replace("servers", "inputs")
            .replace("mcpServers", "inputs"))),
    };
    let enabled = servers.iter().filter(|(name, entry)| is_enabled(name, entry, root, project));
    let targets: Vec<_> = enabled.map(|(name, it)| entry::target(name, it, &source)).collect();
    if targets.is_empty() { Err(HostFileError::AllDisabled) } else { Ok(targets) }
}

/// The project's folder, and whether the file is in a host's folder within it.
/// A user-wide file serves whichever project is open, so for that it is the current folder.
fn workspace(file: &Path) -> (PathBuf, bool) {
    const IN_A_PROJECT: [&str; 7] =
        [".vscode", ".cursor", ".gemini", ".codex", ".zed", ".opencode", ".devcontainer"];
    const IN_THE_HOME: [&str; 5] =
        [".config", ".codeium", ".copilot", "Library/Application Support", "AppData/Roaming"];
    let folder = file.parent().unwrap_or(file);
    let is_hosts = IN_A_PROJECT.iter().any(|it| folder.ends_with(it));
    let project = folder.parent().filter(|_| is_hosts).unwrap_or(folder);
    let is_user_wide = std::env::home_dir().is_some_and(|home| {
        home == project
            || (!is_hosts && IN_THE_HOME.iter().any(|it| folder.starts_with(home.join(it))))
    });
    match std::env::current_dir() {
        Ok(current) if is_user_wide => (current, false),
        _ => (project.into(), is_hosts),
    }
}

fn is_enabled(name: &str, entry: &Value, root: &Value, claude_project: &Value) -> bool {
    let lists = |list: &Value| json::items(list).iter().any(|listed| listed == name);
    let (allowed, excluded) = (&root["mcp"]["allowed"], &root["mcp"]["excluded"]);
    entry["disabled"] != true
        && entry["enabled"] != false
        && !lists(excluded)
        && !lists(&claude_project["disabledMcpServers"])
        && (json::items(allowed).is_empty() || lists(allowed))
}
