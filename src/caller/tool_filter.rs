//! Which of a server's tools a host's file lets the model see.

/// Names or patterns, each shown or hidden. The last that matches decides; without one, a tool is shown.
#[derive(Clone, Debug, Default)]
pub struct ToolFilter(Vec<(Selector, bool)>);

#[derive(Clone, Debug)]
enum Selector {
    All,
    Name(String),
    /// Matches what `spell` makes of the server's name and the tool's.
    Pattern {
        pattern: regex::Regex,
        server: String,
        spell: fn(&str, &str) -> String,
    },
}

impl ToolFilter {
    pub fn hide_all(&mut self) {
        self.0.push((Selector::All, false));
    }

    pub fn set(&mut self, name: &str, is_shown: bool) {
        self.0.push((Selector::Name(name.into()), is_shown));
    }

    /// Sets how patterns match, for a host that compares them with its own name for a tool.
    pub fn set_matching(
        &mut self,
        pattern: regex::Regex,
        server: &str,
        spell: fn(&str, &str) -> String,
        is_shown: bool,
    ) {
        self.0.push((Selector::Pattern { pattern, server: server.into(), spell }, is_shown));
    }

    pub fn shows(&self, tool: &str) -> bool {
        let last = self.0.iter().rfind(|(selector, _)| match selector {
            Selector::All => true,
            Selector::Name(name) => name == tool,
            Selector::Pattern { pattern, server, spell } => pattern.is_match(&spell(server, tool)),
        });
        last.is_none_or(|(_, is_shown)| *is_shown)
    }

    /// Whether it shows a listed tool.
    pub fn shows_item(&self, tool: &serde_json::Value) -> bool {
        self.shows(crate::protocol::ListKind::Tools.identity(tool))
    }
}
