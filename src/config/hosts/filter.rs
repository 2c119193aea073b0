//! The keys by which a host's file keeps tools from the model.

use serde_json::Value;

use super::Host;
use crate::caller::ToolFilter;
use crate::pattern;
use crate::protocol::json;

/// Keys of an entry that list the only tools to show.
pub(crate) fn keys_that_show(host: Host) -> &'static [&'static str] {
    match host {
        Host::Gemini => &["includeTools"],
        Host::Codex => &["enabled_tools"],
        Host::CopilotCli => &["tools"],
        Host::Goose => &["available_tools"],
        Host::Other => &["includeTools", "enabled_tools"],
        _ => &[],
    }
}

/// Keys of an entry that list tools to hide, even if they are also shown.
pub(crate) fn keys_that_hide(host: Host) -> &'static [&'static str] {
    match host {
        Host::Gemini => &["excludeTools"],
        Host::Codex => &["disabled_tools"],
        Host::Other => &["disabledTools", "excludeTools", "disabled_tools"],
        _ => &[],
    }
}

pub(crate) fn show_only(filter: &mut ToolFilter, host: Host, names: &[String]) {
    if host == Host::CopilotCli && names.iter().any(|name| name == "*") {
        return;
    }
    filter.hide_all();
    // Gemini CLI also takes `name(arguments)`.
    let bare = names.iter().map(|it| it.split_once('(').map_or(&**it, |(name, _)| name));
    bare.for_each(|name| filter.set(name, true));
}

/// OpenCode matches wildcards in the file's `tools` and `permission` against `server_tool`.
pub(crate) fn of_opencode(root: &Value, server: &str) -> ToolFilter {
    fn full_name(server: &str, tool: &str) -> String {
        pattern!("[^a-zA-Z0-9_-]").replace_all(&format!("{server}_{tool}"), "_").into_owned()
    }
    let mut filter = ToolFilter::default();
    for (wildcard, setting) in
        json::entries(&root["tools"]).chain(json::entries(&root["permission"]))
    {
        let pattern = regex::escape(wildcard).replace(r"\*", ".*").replace(r"\?", ".");
        if let Ok(pattern) = regex::Regex::new(&format!("^{pattern}$")) {
            let is_hidden = *setting == false || setting == "deny" || setting["*"] == "deny";
            filter.set_matching(pattern, server, full_name, !is_hidden);
        }
    }
    filter
}
