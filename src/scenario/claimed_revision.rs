//! A server without `server/discover` may still show by its errors that it means to be modern.

use std::time::Duration;

use super::unknown_version;
use crate::caller::Session;
use crate::protocol::codes;
use crate::record::Exchange;

pub(super) async fn run(session: &mut Session<'_>) {
    if session.opening.as_ref().and_then(Exchange::error_code) == Some(codes::METHOD_NOT_FOUND) {
        session.send(unknown_version::list_of_tools().within(Duration::from_secs(1))).await;
    }
}
