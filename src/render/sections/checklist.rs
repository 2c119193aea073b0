//! The checklist of each directory that `--for` names.

use super::{joined, label};
use crate::model::{ChecklistItem, ChecklistStatus, TargetReport};
use crate::render::document::{Document, Table};

pub(crate) fn add(document: &mut Document, targets: &[TargetReport]) {
    for target in targets {
        let whose =
            if targets.len() > 1 { format!(", {}", label(&target.name)) } else { String::new() };
        for checklist in &target.checklists {
            let mut items = Vec::from_iter(&checklist.items);
            items.sort_by_key(|item| item.status);
            let mut table = Table::new(["Status", "Requirement"]);
            items.iter().for_each(|item| table.row([item.status.title().into(), in_words(item)]));
            let counts = ChecklistStatus::ALL.into_iter().filter_map(|status| {
                let number = items.iter().filter(|item| item.status == status).count();
                (number > 0).then(|| format!("{number} {}", status.title()))
            });
            let counts = joined(counts, ", ").unwrap_or_default();
            document.heading(format!("Checklist for {}{whose}", checklist.name));
            document.table(table);
            document
                .paragraph(format!("{counts}. The list does not say whether it will be accepted."));
        }
    }
}

fn in_words(item: &ChecklistItem) -> String {
    let failed = (item.status == ChecklistStatus::NotMet).then(|| item.rules.join(", "));
    let second_hand = item.second_hand.then(|| "known second-hand".into());
    match joined(failed.into_iter().chain(item.reason.clone()).chain(second_hand), "; ") {
        Some(remarks) => format!("{} ({remarks})", item.requirement),
        None => item.requirement.clone(),
    }
}
