//! Changed descriptions as diffs, since a reviewer must read what the model will be told.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Detail, label};
use crate::model::{Change, Offering, Rewording};
use crate::render::document::{Block, Document};
use crate::render::terminal::wrapping;
use crate::text;

/// This keeps a whole comment within the 65,536 characters that GitHub takes.
const MOST_LINES: usize = 200;
/// A viewer does not wrap a diff, so a longer line could hide its end.
const WIDTH: usize = 74;
/// Past this, `similar` gives a correct diff that may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

pub(crate) fn add(document: &mut Document, changes: &[Change], detail: Detail) {
    let mut all: Vec<_> = changes.iter().filter(|change| !change.rewordings.is_empty()).collect();
    all.sort_by_key(|change| change.rewordings.iter().all(|it| it.old.is_none()));
    let (mut lines, mut shown) = (Vec::new(), 0);
    for change in &all {
        if lines.len() > detail.most(MOST_LINES) {
            break;
        }
        lines.extend(change.rewordings.iter().flat_map(|it| hunk(change, it)));
        shown += 1;
    }
    let is_cut = lines.len() > detail.most(MOST_LINES);
    lines.truncate(detail.most(MOST_LINES));
    document.blocks.extend((!lines.is_empty()).then_some(Block::Diff(lines)));
    if is_cut {
        let rest = text::count(all.len() - shown + 1, "change");
        document
            .paragraph(format!("The diff is cut here. `--verbose` shows the rest, for {rest}."));
    }
}

fn hunk(change: &Change, rewording: &Rewording) -> Vec<String> {
    let name = match change.kind {
        Offering::Tool => label(&change.name),
        kind => format!("{} {}", kind.as_str(), label(&change.name)).trim_end().into(),
    };
    let place = match &*rewording.part {
        "" => name,
        part => format!("{name}: {}", text::clip(part, 100)),
    };
    let [old, new] = [&rewording.old, &rewording.new].map(|text| sentences(text.as_deref()));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let mut lines = vec![format!("@@ {place} @@")];
    for (number, group) in diff.grouped_ops(2).iter().enumerate() {
        lines.extend((number > 0).then(|| "  …".into()));
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let sentence = text::printable(change.value());
            let wrapped = textwrap::wrap(&sentence, wrapping(WIDTH));
            lines.extend(wrapped.iter().map(|it| format!("{sign} {it}")));
        }
    }
    lines.extend((lines.len() == 1).then(|| "  (only white space differs)".into()));
    lines
}

/// A description is often one long line, in which a change would be hard to find.
fn sentences(text: Option<&str>) -> Vec<&str> {
    let pieces = text.into_iter().flat_map(str::lines).flat_map(|line| line.split_inclusive(". "));
    pieces.map(str::trim).filter(|piece| !piece.is_empty()).collect()
}
