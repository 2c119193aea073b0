//! Reads the servers in a host's own configuration file.

use std::path::Path;

use super::Target;

/// `None` if `text` is an `mcpbench.toml` rather than a host's file.
pub fn read(_path: &Path, _text: &str) -> Option<Result<Vec<Target>, String>> {
    None
}
