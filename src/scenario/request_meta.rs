//! Requests without the client's capabilities, which are required, and its name, which is not.

use serde_json::Value;

use crate::caller::Session;
use crate::protocol::meta;
use crate::record::probes::{NO_CAPABILITIES, NO_CLIENT_INFO};

pub(super) async fn run(session: &mut Session<'_>) {
    for (probe, key) in
        [(NO_CAPABILITIES, meta::CLIENT_CAPABILITIES), (NO_CLIENT_INFO, meta::CLIENT_INFO)]
    {
        session.send_with_barrier(session.plain(probe).meta(key, Value::Null)).await;
    }
}
