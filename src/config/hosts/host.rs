//! Whose file it is, and how that host starts a server. docs/host-files.md gives the sources.

use std::path::Path;

use serde_json::Value;

use crate::config::variables::Syntax;
use crate::protocol::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    CopilotCli,
    Cursor,
    Gemini,
    Goose,
    OpenCode,
    VsCode,
    Zed,
    /// Windsurf, or any other host that uses `mcpServers`. Every form that the others know is taken.
    Other,
}

/// Where hosts list their servers. An earlier place wins.
const PLACES: [(&str, Host); 11] = [
    ("/context_servers", Host::Zed),
    ("/mcpServers", Host::Other),
    ("/servers", Host::VsCode),
    ("/mcp/servers", Host::VsCode),
    ("/mcp.servers", Host::VsCode),
    ("/settings/mcp/servers", Host::VsCode),
    ("/customizations/vscode/mcp/servers", Host::VsCode),
    ("/mcp_servers", Host::Codex),
    ("/mcp", Host::OpenCode),
    ("/projects", Host::ClaudeCode),
    ("/extensions", Host::Goose),
];

impl Host {
    /// The host, and the JSON pointer of the place that tells it.
    pub(crate) fn of(path: &Path, root: &Value) -> Option<(Self, &'static str)> {
        // Under `mcp`, Gemini CLI keeps lists of names, and VS Code may have an empty `servers`.
        let has_entries = |place: &str| {
            let mut entries = json::entries(root.pointer(place).unwrap_or_default());
            entries.any(|(_, entry)| place != "/mcp" || json::entries(entry).next().is_some())
        };
        let (place, host) = PLACES.into_iter().find(|(place, _)| has_entries(place))?;
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (file, folder) = (name(path), path.parent().map(name).unwrap_or_default());
        let has_gemini_key = json::entries(&root["mcpServers"])
            .any(|(_, entry)| entry.get("httpUrl").or(entry.get("trust")).is_some());
        let host = match (host, &*folder, &*file) {
            (Self::VsCode, _, "opencode.json" | "opencode.jsonc") => Self::OpenCode,
            (Self::Other, _, "claude_desktop_config.json") => Self::ClaudeDesktop,
            (Self::Other, _, ".mcp.json" | ".claude.json") => Self::ClaudeCode,
            (Self::Other, _, "mcp-config.json") => Self::CopilotCli,
            (Self::Other, ".cursor", _) => Self::Cursor,
            (Self::Other, ".gemini", _) | (Self::Other, _, "settings.json") => Self::Gemini,
            (Self::Other, ..) if root["projects"].is_object() => Self::ClaudeCode,
            (Self::Other, ..) if has_gemini_key => Self::Gemini,
            _ => host,
        };
        Some((host, place))
    }

    pub(crate) fn syntax(self) -> Syntax {
        match self {
            Self::ClaudeDesktop | Self::Codex | Self::Goose | Self::Zed => Syntax::Literal,
            Self::ClaudeCode => Syntax::Braces,
            Self::Gemini | Self::CopilotCli => Syntax::Shell,
            Self::VsCode | Self::Cursor => Syntax::Editor,
            Self::OpenCode => Syntax::OpenCode,
            Self::Other => Syntax::Any,
        }
    }

    pub(crate) fn passes_its_environment(self) -> bool {
        matches!(
            self,
            Self::ClaudeCode
                | Self::Gemini
                | Self::Goose
                | Self::OpenCode
                | Self::VsCode
                | Self::Zed
        )
    }

    /// Whether it connects to the URL of an entry that also has a command.
    pub(crate) fn prefers_the_url(self) -> bool {
        self == Self::Gemini
    }

    pub(crate) fn expands_tilde(self) -> bool {
        matches!(self, Self::VsCode | Self::Cursor | Self::Zed | Self::Other)
    }

    pub(crate) fn takes_a_command_line(self) -> bool {
        matches!(self, Self::Cursor | Self::Zed | Self::Other)
    }

    /// The other hosts start servers in the folder in which they were started themselves.
    pub(crate) fn starts_servers_in_workspace(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::OpenCode | Self::VsCode)
    }
}
