use crate::report::TargetReport;
use crate::report::document::Document;

pub fn add(_document: &mut Document, _targets: &[TargetReport]) {}
