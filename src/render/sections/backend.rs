//! The hosts that a server contacts, and the requests that its recording lacks.

use super::{Detail, first_lines, names};
use crate::model::{Backend, BackendMode, TargetReport, UnmatchedRequest};
use crate::render::document::Document;
use crate::text;

/// "replayed; 2 hosts".
pub(crate) fn in_one_line(target: &TargetReport) -> Option<String> {
    let backend = target.backend.as_ref()?;
    let hosts = backend.hosts().len();
    let mode = match backend.mode {
        BackendMode::Down if hosts == 0 => return None,
        BackendMode::Down => "no recording",
        BackendMode::Replayed => "replayed",
        BackendMode::Recorded => "recorded",
    };
    let more = if backend.requests_incomplete { "at least " } else { "" };
    Some(format!("{mode}; {more}{}", text::count(hosts, "host")))
}

pub(crate) fn add(document: &mut Document, target: &TargetReport, detail: Detail) {
    let Some(backend) = &target.backend else { return };
    document.section("Hosts that the server contacts", |document| {
        let lines = backend.hosts().into_iter().map(|host| about_host(backend, host, detail));
        document.list(first_lines(lines, detail.most(5)));
    });
    if backend.mode == BackendMode::Replayed {
        document.section("Requests that the recording lacks", |document| {
            document.list(first_lines(backend.unmatched.iter().map(unmatched), detail.most(3)));
        });
    }
}

/// "`api.example.com`: at its start, and by `a`, `b`."
pub(crate) fn about_host(backend: &Backend, host: &str, detail: Detail) -> String {
    let tools = Vec::from_iter(backend.tools_contacting(host));
    let mut parts = Vec::new();
    parts.extend(backend.hosts_at_start.iter().any(|it| it == host).then(|| "at its start".into()));
    parts.extend((!tools.is_empty()).then(|| format!("by {}", names(&tools, detail.most(4)))));
    let troubles = backend.unanswered_hosts.iter().filter(|it| it.host == host);
    parts.extend(troubles.map(|it| it.reason.clone()));
    let how = if parts.is_empty() { "outside tool calls".into() } else { parts.join("; ") };
    format!("`{}`: {how}.", text::clip(host, 100))
}

/// The lines that a command must print about the backend if it prints no report.
pub(crate) fn troubles(backend: &Backend) -> Vec<String> {
    let lacked =
        backend.unmatched.iter().map(|it| format!("The recording lacks {}", unmatched(it)));
    let hosts = backend.unanswered_hosts.iter().map(|it| format!("`{}`: {}.", it.host, it.reason));
    first_lines(lacked.chain(hosts), 10)
}

fn unmatched(it: &UnmatchedRequest) -> String {
    let by = it.tool.as_ref().map(|tool| format!(", by {}", names(&[tool], 1))).unwrap_or_default();
    let nearest =
        it.nearest.as_ref().map(|it| format!(" The nearest is {it}.")).unwrap_or_default();
    format!("`{}`{by}.{nearest}", text::clip(&it.request, 160))
}
