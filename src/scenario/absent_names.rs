//! Asks for a tool, a resource and a prompt that do not exist.

use serde_json::json;

use crate::caller::{Call, NO_SUCH_NAME, Session};
use crate::record::Request;
use crate::record::probes::{ABSENT_PROMPT, ABSENT_RESOURCE, ABSENT_TOOL};

pub(crate) const URI: &str = "mcpbench:no-such-resource";

pub(super) async fn run(session: &mut Session<'_>) {
    let requests = [
        ("tools", Call::tool(NO_SUCH_NAME, json!({})).request(ABSENT_TOOL)),
        ("resources", Call::read(URI).request(ABSENT_RESOURCE)),
        ("prompts", Request::new(ABSENT_PROMPT, "prompts/get", json!({"name": NO_SUCH_NAME}))),
    ];
    for (capability, request) in requests {
        if session.declares(capability) {
            _ = session.call(request).await;
        }
    }
}
