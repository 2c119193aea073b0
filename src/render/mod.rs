//! One small module for each format that a report is rendered in.

pub(crate) mod census;
mod compact;
pub(crate) mod document;
pub(crate) mod github;
pub(crate) mod host_view;
mod html;
mod json;
mod junit;
mod lines;
mod markdown;
pub(crate) mod offers;
pub(crate) mod result;
mod sarif;
pub(crate) mod sections;
mod shell;
mod terminal;
pub(crate) mod test_text;

use std::path::Path;

use crate::model::Report;
use document::Document;
pub(crate) use json::to_json;
use sections::Detail;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Json,
    Compact,
    Html,
    Junit,
    Sarif,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "md" => Some(Self::Markdown),
            "json" => Some(Self::Json),
            "html" => Some(Self::Html),
            "xml" => Some(Self::Junit),
            "sarif" => Some(Self::Sarif),
            _ => None,
        }
    }
}

/// Text holds styles for a terminal, which the printer strips where there is none.
pub fn render(report: &Report, format: Format) -> String {
    render_with(report, format, false)
}

/// `verbose` matters only to text, Markdown and the compact format.
pub(crate) fn render_with(report: &Report, format: Format, verbose: bool) -> String {
    let detail = |usual| if verbose { Detail::Verbose } else { usual };
    let document = |usual| sections::document(report, detail(usual));
    match format {
        Format::Text => terminal::render(&document(Detail::Brief)),
        Format::Markdown => markdown::render(&document(Detail::Folded)),
        Format::Json => json::in_lines(report),
        Format::Compact => compact::render(report, detail(Detail::Brief)),
        Format::Html => html::render(report),
        Format::Junit => junit::render(report),
        Format::Sarif => sarif::render(report),
    }
}

/// As Markdown if that is the format, else as text.
pub fn render_document(document: &Document, format: Format) -> String {
    if format == Format::Markdown { markdown::render(document) } else { terminal::render(document) }
}
