//! Asks for a log level that does not exist.

use serde_json::json;

use crate::caller::Session;
use crate::protocol::meta;
use crate::record::Request;
use crate::record::probes::BAD_LEVEL;

pub(super) async fn run(session: &mut Session<'_>) {
    let request = match session.revision.is_modern() {
        true => session.plain(BAD_LEVEL).meta(meta::LOG_LEVEL, "loudest"),
        false => Request::new(BAD_LEVEL, "logging/setLevel", json!({"level": "loudest"})),
    };
    if session.declares("logging") {
        session.send_with_barrier(request).await;
    }
}
