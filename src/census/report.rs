//! The census as JSON, format 1, and in words.

use indexmap::IndexMap;
use serde::Serialize;

use super::Registry;
use crate::report::document::{Document, Table};
use crate::report::sections::label;
use crate::secrets;
use crate::text::{count, thousands};

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct Census {
    format: u64,
    mcpbench: &'static str,
    registry: String,
    complete: bool,
    /// Why it is incomplete.
    pub cause: Option<String>,
    pages: usize,
    retries: u64,
    /// Absent where no page was read.
    #[serde(flatten)]
    counts: Option<Counts>,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    pub servers: u64,
    pub deprecated: u64,
    pub with_package: u64,
    pub with_remote: u64,
    /// The sum of the next two.
    pub nothing_to_install: u64,
    pub remote_only: u64,
    pub no_package_or_remote: u64,
    pub package_types: IndexMap<String, Kind>,
    pub package_transports: IndexMap<String, Kind>,
    pub remote_transports: IndexMap<String, Kind>,
    pub ignored: Ignored,
}

/// One package type or transport.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Kind {
    pub servers: u64,
    /// Packages or remotes; one server may declare several.
    pub declared: u64,
}

/// Listings that are in no other count.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Ignored {
    pub not_latest: u64,
    pub repeated: u64,
    pub deleted: u64,
    pub unreadable: u64,
}

impl Census {
    pub(super) fn new(
        registry: &Registry,
        pages: usize,
        cause: Option<String>,
        counts: Option<Counts>,
    ) -> Self {
        Self {
            format: 1,
            mcpbench: env!("CARGO_PKG_VERSION"),
            registry: registry.address(),
            complete: cause.is_none(),
            cause: cause.map(|cause| secrets::redact(&cause).into_owned()),
            pages,
            retries: registry.retries,
            counts,
        }
    }

    pub fn document(&self) -> Document {
        let mut document = Document::default();
        let title = if self.complete { "Census" } else { "Incomplete census" };
        document.title(format!("{title} of {}", self.registry));
        if let Some(cause) = &self.cause {
            document.paragraph(format!("This census is incomplete: {cause}."));
        }
        let Some(counts) = &self.counts else { return document };
        document.paragraph(format!(
            "{} {}, from {}; only the latest version of each is counted.",
            if self.complete { "The registry lists" } else { "The figures cover only" },
            count(counts.servers as usize, "server"),
            count(self.pages, "page"),
        ));
        document.table(counts.totals());
        for (kind, things, kinds) in [
            ("Package type", "Packages", &counts.package_types),
            ("Transport of packages", "Packages", &counts.package_transports),
            ("Transport of remotes", "Remotes", &counts.remote_transports),
        ] {
            let mut table = Table::new([kind, "Servers", "Share", things]);
            for (name, kind) in kinds {
                let share = counts.share(kind.servers);
                table.row([label(name), thousands(kind.servers), share, thousands(kind.declared)]);
            }
            document.table(table);
        }
        if counts.with_package + counts.with_remote > 0 {
            document.paragraph("Shares are of all servers. A server with several package types or transports is in the row of each.");
        }
        document.section("Left out", |document| document.list(counts.ignored.in_words()));
        document
    }
}

impl Counts {
    fn totals(&self) -> Table {
        let mut table = Table::new(["Listed", "Servers", "Share"]);
        for (name, servers) in [
            ("Total", self.servers),
            ("With a package", self.with_package),
            ("With nothing to install", self.nothing_to_install),
            ("… but a remote", self.remote_only),
            ("… and no remote", self.no_package_or_remote),
            ("With a remote", self.with_remote),
            ("Deprecated", self.deprecated),
        ] {
            table.row([name.into(), thousands(servers), self.share(servers)]);
        }
        table
    }

    fn share(&self, servers: u64) -> String {
        match self.servers {
            0 => crate::report::document::BLANK.into(),
            all => format!("{:.1}%", 100.0 * servers as f64 / all as f64),
        }
    }
}

impl Ignored {
    fn in_words(self) -> Vec<String> {
        let reasons = [
            (self.not_latest, "marked as not the latest version"),
            (self.repeated, "under a name that is already counted"),
            (self.deleted, "marked as deleted"),
            (self.unreadable, "with no name, or with malformed packages or remotes"),
        ];
        let found = reasons.into_iter().filter(|(number, _)| *number > 0);
        found.map(|(number, why)| format!("{} {why}.", count(number as usize, "listing"))).collect()
    }
}
