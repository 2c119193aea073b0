//! What a session through the proxy shows of the host.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use traversable::TraversableMut;

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TraversableMut)]
#[serde(default)]
pub struct WatchedSession {
    /// Each host that opened a connection, once.
    pub hosts: Vec<SessionHost>,
    /// How many connections the server accepted.
    pub connections: u64,
    /// Where the host broke the protocol, or misused a tool. The server is not judged on these requests.
    pub host_faults: Vec<HostFault>,
    /// How the server ended, if it did so while the host was connected.
    pub early_exit: Option<String>,
}

#[skip_serializing_none]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
pub struct SessionHost {
    pub name: Option<String>,
    pub version: Option<String>,
    pub revision: String,
    /// What it declared, such as `roots` and `roots.listChanged`.
    pub capabilities: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TraversableMut)]
pub struct HostFault {
    /// What the host did, to follow "The host".
    pub what: String,
    pub count: u64,
    /// A redacted excerpt of the first such message.
    pub example: String,
}
