//! What the report says of the host in a session that the proxy has watched.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::json;

use super::describe;
use crate::model::{HostFault, SessionHost, WatchedSession};
use crate::protocol::{json, meta};
use crate::record::{Event, Exchange, Kind, Record, Role, Transcript};
use crate::secrets;
use crate::transport::trace::{Line, Observation};

pub(super) fn session<'a>(
    record: &Record,
    launches: impl Iterator<Item = &'a [Line]>,
) -> WatchedSession {
    let mut session = WatchedSession::default();
    let mut faults = IndexMap::<&str, HostFault>::new();
    for transcript in &record.transcripts {
        for (what, text) in faults_in(transcript) {
            let first = || HostFault {
                what: what.into(),
                count: 0,
                example: secrets::excerpt(text, 0, 300),
            };
            faults.entry(what).or_insert_with(first).count += 1;
        }
        if transcript.established {
            session.connections += 1;
            let host = host_of(transcript);
            if session.hosts.len() < 20 && !session.hosts.contains(&host) {
                session.hosts.push(host);
            }
        }
    }
    session.host_faults = faults.into_values().collect();
    session.early_exit = launches.filter_map(early_exit).last();
    session
}

fn host_of(transcript: &Transcript) -> SessionHost {
    let info = transcript.exchanges.iter().take(3).find_map(|it| {
        let params = &it.request.params;
        params.get("clientInfo").or(params["_meta"].get(meta::CLIENT_INFO))
    });
    let (name, version) =
        describe::server_info(&json!({"serverInfo": info})).map(|it| (it.name, it.version)).unzip();
    SessionHost {
        name,
        version: version.flatten(),
        revision: transcript.revision.to_string(),
        capabilities: describe::capabilities(&transcript.capabilities),
    }
}

fn early_exit(lines: &[Line]) -> Option<String> {
    let of_the_process = lines.iter().filter(|line| line.trip.is_none());
    of_the_process.filter_map(Line::note).find_map(|observation| match observation {
        Observation::HostLeft => Some(None),
        Observation::ServerExited(exit) => Some(Some(exit.to_string())),
        _ => None,
    })?
}

/// What the host did wrong, each with the message that shows it.
fn faults_in(transcript: &Transcript) -> Vec<(&'static str, &str)> {
    let (mut found, mut by_id) = (Vec::new(), IndexMap::<String, &Exchange>::new());
    for exchange in &transcript.exchanges {
        let cancelled =
            exchange.request.params.get("requestId").and_then(|id| by_id.get(&id.to_string()));
        let was_over =
            cancelled.and_then(|it| it.replied_at()).is_some_and(|at| at <= exchange.sent_at);
        let is_reused =
            exchange.id().and_then(|id| by_id.insert(id.to_string(), exchange)).is_some();
        let what = match exchange.probe().kind {
            _ if !exchange.request.case.is_empty() => exchange.request.case,
            _ if is_reused && !transcript.revision.is_modern() && exchange.http.is_none() => {
                "used a request's id a second time"
            }
            Kind::BadCall => "sent arguments that the server's definition does not allow",
            // A resource may come from a template or a link.
            Kind::Absent if exchange.role() != Role::Read => {
                "named a tool or a prompt that was not listed"
            }
            _ if was_over && exchange.method() == "notifications/cancelled" => {
                "cancelled a request that had been answered, which does no harm"
            }
            _ => continue,
        };
        found.push((what, &*exchange.sent.text));
    }
    let mut settled = HashSet::new();
    for frame in &transcript.frames {
        match &frame.event {
            Event::Answered(text) => _ = settled.insert(json::reparse(text)["id"].to_string()),
            Event::Message(message) if message.method() == Some("notifications/cancelled") => {
                settled.insert(message.params()["requestId"].to_string());
            }
            _ => {}
        }
    }
    // The latest request may have been cut off by the end of the session.
    let earlier = transcript.exchanges.iter().rev().skip(1).filter(|it| it.has_reply());
    let asked = earlier.flat_map(|it| it.before_reply()).filter(|it| it.is_request());
    let ignored = asked.filter(|it| it.id().is_some_and(|id| !settled.contains(&id.to_string())));
    if !transcript.revision.is_modern() {
        found.extend(ignored.map(|it| ("left a request of the server's unanswered", &*it.text)));
    }
    found
}
