//! Whom a target has contacted in all its launches, and during which tool's call.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;

use indexmap::IndexMap;

use crate::model::{self, BackendMode, SentRequest, UnansweredHost, UnmatchedRequest};
use crate::record::backend::BackendRequest;
use crate::{lock, secrets};

const MOST_REQUESTS: usize = 1_000;
/// Beyond [`MOST_REQUESTS`], this many more are listed, each only if its host is new.
const MOST_HOSTS: usize = 1_000;
const MOST_UNMATCHED: usize = 100;
const MOST_OUTSIDE_CALLS: usize = 200;
const ONLY_LOOKED_UP: &str =
    "it was looked up, and no HTTP request came; other protocols are refused";

/// What was going on when a request came.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// The launch has had no call yet.
    Start,
    BetweenCalls,
    /// A call that the user or the audit meant to work.
    PlainCall,
    /// A generated call or a repeat. Its made-up arguments would give endless paths.
    OtherCall,
    /// Calls of several tools were open, so none can be named.
    SeveralCalls,
}

#[derive(Default)]
pub(super) struct Journal(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    requests: BTreeSet<SentRequest>,
    /// The method, host and tool of each request.
    kinds: HashSet<(String, String, Option<String>)>,
    hosts: HashSet<String>,
    is_incomplete: bool,
    hosts_at_start: BTreeSet<String>,
    outside_calls: IndexMap<(String, Vec<String>), BackendRequest>,
    unmatched: BTreeMap<(Option<String>, String), Option<String>>,
    troubles: BTreeMap<String, String>,
    /// A handshake also fails when a launch ends, so these count only if no request ever came.
    failed_handshakes: BTreeMap<String, String>,
}

impl Journal {
    pub(super) fn note(&self, request: &BackendRequest, occasion: Occasion) {
        let entries = &mut *lock(&self.0);
        let BackendRequest { method, host, tool, .. } = request.clone();
        let is_new_host = !entries.hosts.contains(&host);
        let kind = (method.clone(), host.clone(), tool.clone());
        let is_news = match occasion {
            Occasion::OtherCall => !entries.kinds.contains(&kind),
            Occasion::SeveralCalls => is_new_host,
            _ => true,
        };
        let sent = SentRequest { method, host: host.clone(), path: request.path().into(), tool };
        if !is_news || entries.requests.contains(&sent) {
        } else if entries.requests.len() < MOST_REQUESTS + usize::from(is_new_host) * MOST_HOSTS {
            entries.requests.insert(sent);
            entries.kinds.insert(kind);
            entries.hosts.insert(host.clone());
        } else {
            entries.is_incomplete = true;
        }
        if occasion == Occasion::Start && entries.hosts.contains(&host) {
            entries.hosts_at_start.insert(host);
        }
        if matches!(occasion, Occasion::Start | Occasion::BetweenCalls)
            && entries.outside_calls.len() < MOST_OUTSIDE_CALLS
        {
            let key = (request.endpoint(), request.keys.clone());
            entries.outside_calls.entry(key).or_insert_with(|| request.clone());
        }
    }

    /// Gives the entry that is nearest to an unmatched request. The search is slow, so it is made
    /// once for each request, and only up to a limit.
    pub(super) fn note_unmatched(
        &self,
        request: &BackendRequest,
        search: impl FnOnce() -> Option<String>,
    ) -> Option<String> {
        let unmatched = &mut lock(&self.0).unmatched;
        let key = (request.tool.clone(), request.to_string());
        let has_room = unmatched.len() < MOST_UNMATCHED || unmatched.contains_key(&key);
        has_room.then(|| unmatched.entry(key).or_insert_with(search).clone())?
    }

    pub(super) fn note_trouble(&self, host: &str, reason: &str) {
        insert_within_limit(&mut lock(&self.0).troubles, host, reason);
    }

    pub(super) fn note_failed_handshake(&self, host: &str, reason: &str) {
        insert_within_limit(&mut lock(&self.0).failed_handshakes, host, reason);
    }

    /// A name without a dot is usually the machine's own.
    pub(super) fn note_look_up(&self, name: &str) {
        let known = &mut lock(&self.0).failed_handshakes;
        if name.contains('.') && !known.contains_key(name) {
            insert_within_limit(known, name, ONLY_LOOKED_UP);
        }
    }

    pub(super) fn has_requests_at_start(&self) -> bool {
        !lock(&self.0).hosts_at_start.is_empty()
    }

    pub(super) fn outside_calls(&self) -> Vec<BackendRequest> {
        lock(&self.0).outside_calls.values().cloned().collect()
    }

    pub(super) fn describe(&self, mode: BackendMode) -> model::Backend {
        let entries = lock(&self.0);
        let reached =
            HashSet::<&str>::from_iter(entries.hosts.iter().map(|it| model::without_port(it)));
        let unreached = entries.failed_handshakes.iter().filter(|it| !reached.contains(&**it.0));
        let unanswered = entries.troubles.iter().chain(unreached);
        let unmatched =
            entries.unmatched.iter().map(|((tool, request), nearest)| UnmatchedRequest {
                request: request.clone(),
                tool: tool.clone(),
                nearest: nearest.clone(),
            });
        model::Backend {
            mode,
            requests: entries.requests.iter().cloned().collect(),
            requests_incomplete: entries.is_incomplete,
            hosts_at_start: entries.hosts_at_start.iter().cloned().collect(),
            unmatched: unmatched.collect(),
            unanswered_hosts: unanswered
                .map(|(host, reason)| UnansweredHost { host: host.clone(), reason: reason.clone() })
                .collect(),
        }
    }
}

fn insert_within_limit(hosts: &mut BTreeMap<String, String>, host: &str, reason: &str) {
    if hosts.len() < MOST_UNMATCHED {
        hosts.insert(secrets::excerpt_of_identifier(host, 260), secrets::brief(reason));
    }
}
