use serde_json::Value;

/// The four paginated lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ListKind {
    Tools,
    Resources,
    Templates,
    Prompts,
}

impl ListKind {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Resources, Self::Templates, Self::Prompts];

    pub fn method(self) -> &'static str {
        ["tools/list", "resources/list", "resources/templates/list", "prompts/list"][self as usize]
    }

    /// The key of the result that holds the items.
    pub fn key(self) -> &'static str {
        ["tools", "resources", "resourceTemplates", "prompts"][self as usize]
    }

    pub fn noun(self) -> &'static str {
        ["tool", "resource", "template", "prompt"][self as usize]
    }

    pub fn capability(self) -> &'static str {
        ["tools", "resources", "resources", "prompts"][self as usize]
    }

    /// The name or URI by which an item is known.
    pub fn identity(self, item: &Value) -> &str {
        item[self.identity_key()].as_str().unwrap_or("(unnamed)")
    }

    pub fn identity_key(self) -> &'static str {
        ["name", "uri", "uriTemplate", "name"][self as usize]
    }
}
