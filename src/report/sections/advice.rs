use crate::report::Report;
use crate::report::document::Document;

pub fn add(_document: &mut Document, _report: &Report) {}
