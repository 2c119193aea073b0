//! Opens saved reports.

use std::path::Path;

use super::Report;

pub fn open(path: &Path) -> Result<Report, String> {
    let text = crate::text::read_file(path)?;
    serde_json::from_str(&text).map_err(|error| format!("{}: {error}", path.display()))
}
