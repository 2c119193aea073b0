//! The `manifest.json` of a bundle.

use serde_json::Value;

use crate::pattern;

/// The versions of the format, oldest first.
pub(crate) const VERSIONS: [&str; 4] = ["0.1", "0.2", "0.3", "0.4"];

/// What a host fills in, beside the user's settings.
pub(crate) const BUILT_IN: [&str; 7] =
    ["__dirname", "HOME", "DESKTOP", "DOCUMENTS", "DOWNLOADS", "pathSeparator", "/"];

/// This machine, as a manifest names it.
pub(crate) const PLATFORM: &str = if cfg!(windows) {
    "win32"
} else if cfg!(target_os = "macos") {
    "darwin"
} else {
    "linux"
};

/// Finds each `${name}` in `mcp_config`.
pub(crate) fn placeholder() -> &'static regex::Regex {
    pattern!(r"\$\{([^{}]+)\}")
}

/// The key of the setting that `text` stands for, if it holds nothing else.
pub(crate) fn whole_setting(text: &str) -> Option<&str> {
    text.strip_prefix("${user_config.")?.strip_suffix('}').filter(|key| !key.contains('}'))
}

/// `command`, `args` or `env` on this machine. An override replaces the whole of it.
pub(crate) fn on_this_platform<'a>(manifest: &'a Value, key: &str) -> &'a Value {
    let common = &manifest["server"]["mcp_config"];
    let own = &common["platform_overrides"][PLATFORM][key];
    if own.is_null() || own == "" { &common[key] } else { own }
}
