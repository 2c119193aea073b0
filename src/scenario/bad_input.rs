//! JSON that is not a request, text that is not JSON, and arguments that are not an object.

use serde_json::json;

use crate::caller::{NO_SUCH_NAME, Session};
use crate::record::Request;
use crate::record::probes::{ARGUMENTS_AS_TEXT, MALFORMED, NUMBER_AS_METHOD};

pub(super) async fn run(session: &mut Session<'_>) {
    let method = session.plain(MALFORMED).method;
    let invalid = json!({"jsonrpc": "2.0", "id": "mcpbench-invalid", "method": 7}).to_string();
    let invalid = Request::raw(NUMBER_AS_METHOD, &method, invalid).id("mcpbench-invalid");
    session.send_with_barrier(invalid).await;
    let malformed = Request::raw(MALFORMED, &method, r#"{"jsonrpc":"2.0","method":}"#.into());
    session.send_with_barrier(malformed).await;
    // Some clients pass on the model's arguments unparsed.
    if session.declares("tools") {
        let params = json!({"name": NO_SUCH_NAME, "arguments": "{}"});
        session.send_with_barrier(Request::new(ARGUMENTS_AS_TEXT, "tools/call", params)).await;
    }
}
