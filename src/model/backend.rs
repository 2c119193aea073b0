//! The requests that a server sent to the stand-in for its backend.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(default)]
pub struct Backend {
    pub mode: BackendMode,
    /// Each distinct request. Of generated and repeated calls, only one for each method and host.
    pub requests: Vec<SentRequest>,
    /// Whether there were more than are listed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub requests_incomplete: bool,
    /// The hosts that a launch contacted before its first call.
    pub hosts_at_start: Vec<String>,
    /// The requests that neither the recording nor a test's step could answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmatched: Vec<UnmatchedRequest>,
    /// The hosts whose requests could not be read, or could not be passed on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unanswered_hosts: Vec<UnansweredHost>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
#[serde(rename_all = "kebab-case")]
pub enum BackendMode {
    /// There was no recording.
    #[default]
    Down,
    Replayed,
    Recorded,
}

#[skip_serializing_none]
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
pub struct SentRequest {
    pub method: String,
    /// With its port, unless that is the usual one.
    pub host: String,
    pub path: String,
    /// The tool whose call was under way. Absent outside calls, and where several were.
    pub tool: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct UnmatchedRequest {
    pub request: String,
    pub tool: Option<String>,
    /// The answer that is most like it, and how that differs.
    pub nearest: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct UnansweredHost {
    pub host: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(rename_all = "kebab-case")]
pub enum MissingAnswer {
    /// There was no recording, so the call got a reset or `{}`.
    MadeUp,
    /// The recording lacks one of the call's requests.
    Unmatched,
}

impl Backend {
    /// Every host that the server tried to reach.
    pub fn hosts(&self) -> BTreeSet<&str> {
        let unanswered = self.unanswered_hosts.iter().map(|it| &*it.host);
        self.requests.iter().map(|it| &*it.host).chain(unanswered).collect()
    }

    /// The tools during whose calls `host` got a request.
    pub fn tools_contacting(&self, host: &str) -> BTreeSet<&str> {
        self.requests
            .iter()
            .filter(|it| it.host == host)
            .filter_map(|it| it.tool.as_deref())
            .collect()
    }
}

pub(crate) fn without_port(host: &str) -> &str {
    host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(name, _)| name)
}
