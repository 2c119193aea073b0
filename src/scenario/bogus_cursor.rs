//! A list with a cursor that the server never gave.

use serde_json::json;

use crate::caller::Session;
use crate::record::Request;
use crate::record::probes::BOGUS_CURSOR;

pub(super) async fn run(session: &mut Session<'_>) {
    let list = session.plain(BOGUS_CURSOR);
    if list.method.ends_with("/list") {
        session.ask(Request { params: json!({"cursor": "mcpbench-no-such-cursor"}), ..list }).await;
    }
}
