//! One call under load.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use traversable::TraversableMut;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Load {
    pub call: String,
    /// The time until the last reply.
    pub duration_ms: f64,
    pub concurrency: usize,
    /// The requests a second that were asked for; absent if unpaced.
    pub rate: Option<f64>,
    /// Each request opened a session of its own, and ended it.
    #[serde(default)]
    pub session_per_call: bool,
    pub requests: u64,
    pub succeeded: u64,
    /// Successful requests a second.
    pub per_second: f64,
    /// It covers each request that was answered or timed out. At a fixed rate it counts from when
    /// the request was due.
    pub latency: Option<Percentiles>,
    /// How many failed, by kind.
    #[serde(default)]
    #[traverse(with = "super::redact::with_keys")]
    pub errors: BTreeMap<String, u64>,
    /// At a fixed rate, how many were still waiting for their turn when the time was up.
    pub never_sent: Option<u64>,
    pub resident_bytes_before: Option<u64>,
    pub resident_bytes_after: Option<u64>,
    /// The memory of a launched server, from before the first request to after the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub memory: Vec<MemorySample>,
    pub memory_growth: Option<MemoryGrowth>,
    /// What a launched server and its descendants used, as far as the system tells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceUse>,
    /// The share of one core that mcpbench used.
    pub client_cpu: f64,
    /// mcpbench itself was the bottleneck.
    pub client_bound: bool,
    /// What ended the connection before the time was up.
    pub ended_early: Option<String>,
    /// The launched server's process ended.
    #[serde(default)]
    pub server_died: bool,
    /// The lines of its stderr that say why.
    pub stderr: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct MemorySample {
    pub ms: f64,
    /// How many had ended by then.
    pub requests: u64,
    pub resident_bytes: u64,
}

/// The growth of resident memory after the first quarter of the load.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct MemoryGrowth {
    /// It is negative if memory shrank. If each request has its own session, it includes the
    /// session.
    pub bytes_per_request: f64,
    /// It went on at much the same rate to the end, as a leak does.
    pub steady: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct Percentiles {
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct ResourceUse {
    pub resource: ResourceKind,
    pub before: u64,
    pub after: u64,
    /// It is absent unless the use kept growing. If each request has its own session, it includes
    /// the session.
    pub leaked_per_request: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(rename_all = "kebab-case")]
pub enum ResourceKind {
    /// Open files and sockets; on Windows, handles.
    Descriptors,
    Threads,
    Processes,
}
