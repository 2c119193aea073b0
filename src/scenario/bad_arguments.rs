//! Calls each tool that has answered without its required arguments, and with one of the wrong type.

use super::arguments;
use crate::caller::Session;
use crate::record::probes::{CALL, MISSING_ARGUMENT, WRONG_TYPE};

pub(super) async fn run(session: &mut Session<'_>) {
    for call in session.answered(CALL) {
        let schema = &session.tool(&call.name)["inputSchema"];
        let missing = arguments::missing(schema).map(|it| call.with(it).request(MISSING_ARGUMENT));
        let mistyped = arguments::wrong_typed(schema, &call.arguments);
        let mistyped = mistyped.map(|it| call.with(it).request(WRONG_TYPE));
        for request in missing.into_iter().chain(mistyped) {
            _ = session.call(request).await;
        }
    }
}
