//! The census in words.

use super::document::{BLANK, Block, Document, Table};
use super::sections::label;
use crate::model::census::{Census, Counts, Ignored};
use crate::text::{count, thousands};

pub(crate) fn document(census: &Census) -> Document {
    let mut document = Document::default();
    let title = if census.complete { "Census" } else { "Incomplete census" };
    document.push(Block::Title(format!("{title} of {}", census.registry)));
    if let Some(cause) = &census.cause {
        document.paragraph(format!("This census is incomplete: {cause}."));
    }
    let Some(counts) = &census.counts else { return document };
    document.paragraph(format!(
        "{} {}, from {}; only the latest version of each is counted.",
        if census.complete { "The registry lists" } else { "The figures cover only" },
        count(counts.servers as usize, "server"),
        count(census.pages, "page"),
    ));
    document.table(totals(counts));
    for (kind, things, kinds) in [
        ("Package type", "Packages", &counts.package_types),
        ("Transport of packages", "Packages", &counts.package_transports),
        ("Transport of remotes", "Remotes", &counts.remote_transports),
    ] {
        let mut table = Table::new([kind, "Servers", "Share", things]);
        for (name, kind) in kinds {
            let share = share(counts, kind.servers);
            table.row([label(name), thousands(kind.servers), share, thousands(kind.declared)]);
        }
        document.table(table);
    }
    if counts.with_package + counts.with_remote > 0 {
        document.paragraph("Shares are of all servers. A server with several package types or transports is in the row of each.");
    }
    document.section("Left out", |document| document.list(ignored(counts.ignored)));
    document
}

fn totals(counts: &Counts) -> Table {
    let mut table = Table::new(["Listed", "Servers", "Share"]);
    for (name, servers) in [
        ("Total", counts.servers),
        ("With a package", counts.with_package),
        ("With nothing to install", counts.nothing_to_install),
        ("… but a remote", counts.remote_only),
        ("… and no remote", counts.no_package_or_remote),
        ("With a remote", counts.with_remote),
        ("Deprecated", counts.deprecated),
    ] {
        table.row([name.into(), thousands(servers), share(counts, servers)]);
    }
    table
}

fn share(counts: &Counts, servers: u64) -> String {
    match counts.servers {
        0 => BLANK.into(),
        all => format!("{:.1}%", 100.0 * servers as f64 / all as f64),
    }
}

fn ignored(ignored: Ignored) -> Vec<String> {
    let reasons = [
        (ignored.not_latest, "marked as not the latest version"),
        (ignored.repeated, "under a name that is already counted"),
        (ignored.deleted, "marked as deleted"),
        (ignored.unreadable, "with no name, or with malformed packages or remotes"),
    ];
    let found = reasons.into_iter().filter(|(number, _)| *number > 0);
    found.map(|(number, why)| format!("{} {why}.", count(number as usize, "listing"))).collect()
}
