//! Opens saved reports.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use serde_json::error::Category;

use super::{FORMAT, Report};
use crate::text;

const HINT: &str = "not a report of mcpbench; one is saved with `-o report.json`, and `mcpbench report` also opens a `--trace`";

#[derive(Debug, thiserror::Error)]
pub(crate) enum OpenError {
    #[error(transparent)]
    Read(#[from] text::ReadError),
    #[error("{0}: {1}")]
    Parse(PathBuf, ParseError),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ParseError {
    #[error("the file is empty")]
    Empty,
    #[error("the report is truncated: {0}")]
    Truncated(serde_json::Error),
    #[error("the file is not valid JSON ({0}), so it is {HINT}")]
    NotJson(serde_json::Error),
    #[error("the file is {HINT}")]
    OtherJson,
    #[error("the file has no `format` of {FORMAT}, so it is {HINT}")]
    NoFormat,
    #[error(
        "the report is of format {format}, newer than the format {FORMAT} that this mcpbench reads; upgrade to {}",
        text::clip(.release.as_str().unwrap_or("a later release"), 40)
    )]
    Newer { format: u64, release: Box<Value> },
    #[error("the report is damaged: {0}")]
    Damaged(serde_json::Error),
    #[error("the report holds no target")]
    NoTarget,
}

/// The fields that every format has. They tell a newer report from a damaged one.
#[derive(Deserialize)]
struct Version {
    format: Option<Value>,
    mcpbench: Option<Box<Value>>,
}

pub(crate) fn open(path: &Path) -> Result<Report, OpenError> {
    from_text(path, &text::read_file(path)?)
}

pub(crate) fn from_text(path: &Path, text: &str) -> Result<Report, OpenError> {
    parse(text).map_err(|cause| OpenError::Parse(path.into(), cause))
}

fn parse(text: &str) -> Result<Report, ParseError> {
    if text.trim().is_empty() {
        return Err(ParseError::Empty);
    }
    let version: Version = serde_json::from_str(text).map_err(|error| match error.classify() {
        Category::Eof => ParseError::Truncated(error),
        Category::Syntax => ParseError::NotJson(error),
        _ => ParseError::OtherJson,
    })?;
    match version.format.as_ref().and_then(Value::as_u64) {
        Some(FORMAT) => {}
        Some(format) if format > FORMAT => {
            return Err(ParseError::Newer {
                format,
                release: version.mcpbench.unwrap_or_default(),
            });
        }
        _ => return Err(ParseError::NoFormat),
    }
    let report: Report = serde_json::from_str(text).map_err(ParseError::Damaged)?;
    if report.targets.is_empty() { Err(ParseError::NoTarget) } else { Ok(report) }
}
