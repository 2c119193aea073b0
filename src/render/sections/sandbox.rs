//! The files that a sandboxed server wrote.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Detail, first_lines, names};
use crate::model::{FileChange, Sandbox, TargetReport};
use crate::render::document::Document;
use crate::text;

/// "wrote 3 files, all thrown away".
pub(crate) fn in_one_line(target: &TargetReport) -> Option<String> {
    let Sandbox { writes, writes_incomplete } = target.sandbox.as_ref()?;
    let files = writes.iter().map(|write| &write.path).collect::<HashSet<_>>().len();
    let counted = text::count(files, "file");
    Some(match (files, writes_incomplete) {
        (_, true) => format!("no network; wrote more than {counted}, thrown away"),
        (0, false) => "no network; wrote no file".into(),
        (_, false) => format!("no network; wrote {counted}, thrown away"),
    })
}

/// Lists each file once. Files that existed before the launch come first.
pub(crate) fn add_writes(document: &mut Document, target: &TargetReport, detail: Detail) {
    let mut files = IndexMap::<_, Vec<_>>::new();
    for write in target.sandbox.iter().flat_map(|sandbox| &sandbox.writes) {
        files.entry((write.change, &write.path)).or_default().extend(&write.tool);
    }
    files.sort_by_cached_key(|(change, _), tools| {
        (*change == FileChange::Created, tools.is_empty())
    });
    let lines = files.iter().map(|((change, path), tools)| {
        let by = if tools.is_empty() { String::new() } else { format!(" by {}", names(tools, 3)) };
        format!("`{}` was {}{by}.", text::clip(path, 160), change.as_str())
    });
    let lines = first_lines(lines, detail.most(5));
    document.section("Files written in the sandbox", |document| document.list(lines));
}
