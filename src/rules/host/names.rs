//! The names under which the hosts that were run give a server's tools to the model.

use std::collections::{HashMap, HashSet};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

/// Gemini CLI's own tools that need a user. Without one it denies them, by the end of a tool's name.
pub(crate) const DENIED_IN_GEMINI: [&str; 6] =
    ["ask_user", "activate_skill", "replace", "run_shell_command", "web_fetch", "write_file"];

/// Puts `_` for each other character than ASCII letters, digits and `also`, as JavaScript would.
fn replaced(name: &str, also: &str) -> String {
    let unit = |unit: u16| {
        let kept = u8::try_from(unit).ok().map(char::from);
        kept.filter(|it| it.is_ascii_alphanumeric() || also.contains(*it)).unwrap_or('_')
    };
    name.encode_utf16().map(unit).collect()
}

pub(crate) fn in_gemini(server: &str, tool: &str) -> String {
    const MOST: usize = 63;
    const KEPT_AT_EACH_END: usize = 30;
    let joined = format!("{server}_{tool}");
    let name = replaced(&format!("mcp_{}", joined.strip_prefix("mcp_").unwrap_or(&joined)), "-.:");
    if name.len() <= MOST {
        return name;
    }
    format!("{}...{}", &name[..KEPT_AT_EACH_END], &name[name.len() - KEPT_AT_EACH_END..])
}

pub(crate) fn in_opencode(server: &str, tool: &str) -> String {
    replaced(&format!("{server}_{tool}"), "-")
}

fn identifier(name: &str) -> String {
    name.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect()
}

pub(crate) fn codex_namespace(server: &str) -> String {
    let name = identifier(server);
    format!("mcp__{}", name.strip_prefix("mcp__").unwrap_or(&name))
}

/// The name of each tool within the namespace. A hash sets apart those that clash or are too long.
pub(crate) fn in_codex(server: &str, tools: &[&str]) -> Vec<String> {
    const MOST_WITH_NAMESPACE: usize = 128;
    let room = MOST_WITH_NAMESPACE.saturating_sub(codex_namespace(server).len() + "__".len());
    let mut sharing: HashMap<String, HashSet<&str>> = HashMap::new();
    for tool in tools {
        sharing.entry(identifier(tool)).or_default().insert(tool);
    }
    let name = |tool: &&str| {
        let mut name = identifier(tool);
        if sharing[&name].len() > 1 || name.len() > room {
            let identity = format!("{server}\0{server}\0\0{tool}\0{tool}");
            let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, identity.as_bytes());
            let hash = String::from_iter(hash.as_ref()[..6].iter().map(|it| format!("{it:02x}")));
            name.truncate(room.saturating_sub(hash.len() + 1));
            name += &format!("_{hash}");
        }
        name
    };
    tools.iter().map(name).collect()
}
