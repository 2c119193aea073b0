use crate::report::Report;
use crate::report::document::Document;

/// Opens the document with what changed. Tells whether the rest of the report should follow.
pub fn lead(_document: &mut Document, _report: &Report) -> bool {
    true
}
