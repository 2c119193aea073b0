//! The host of a session that the proxy has watched, and the calls that it made.

use super::{Detail, figure, joined, label, time};
use crate::model::{SessionHost, TargetReport};
use crate::render::document::{BLANK, Document, Table};
use crate::text;

const CALLS_SHOWN: usize = 20;

pub(super) fn add(document: &mut Document, target: &TargetReport, detail: Detail) {
    let Some(session) = &target.session else { return };
    document.section("The host", |document| {
        document.paragraphs(session.hosts.iter().map(introduce));
        if session.connections > 1 {
            document.paragraph(format!(
                "There were {}.",
                text::count(session.connections as usize, "connection")
            ));
        }
        if let Some(how) = &session.early_exit {
            document.paragraph(format!("While the host was connected, the server {how}."));
        }
        for fault in &session.host_faults {
            let times = text::count(fault.count as usize, "time");
            document.paragraph(format!(
                "The host {} ({times}). That is not the server's fault.",
                fault.what
            ));
            document.code([&fault.example]);
        }
    });
    document.section("Its calls", |document| {
        let mut table = Table::new(["Tool", "Outcome", "Time", "Tokens"]);
        let (shown, rest) = target.calls.split_at(target.calls.len().min(detail.most(CALLS_SHOWN)));
        for call in shown {
            let outcome = call.outcome.title().into();
            table.row([label(&call.tool), outcome, time(call.ms), figure(call.size.tokens)]);
        }
        if !rest.is_empty() {
            let tokens = rest.iter().filter_map(|it| it.size.tokens).reduce(u64::saturating_add);
            let more = format!("({} more)", text::thousands(rest.len() as u64));
            table.row([more, String::new(), BLANK.into(), figure(tokens)]);
        }
        document.table(table);
    });
}

fn introduce(host: &SessionHost) -> String {
    let name = joined(host.name.iter().chain(&host.version).cloned(), " ");
    let declared =
        joined(host.capabilities.iter().take(20).map(|it| format!("`{}`", label(it))), ", ");
    format!(
        "{} spoke {}, and declared {}.",
        name.as_deref().unwrap_or("A client without a name"),
        host.revision,
        declared.as_deref().unwrap_or("no capabilities"),
    )
}
