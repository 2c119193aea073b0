//! A request for a method that does not exist.

use crate::caller::Session;
use crate::record::Request;
use crate::record::probes::UNKNOWN_METHOD;

pub(super) async fn run(session: &mut Session<'_>) {
    session.send_with_barrier(Request::bare(UNKNOWN_METHOD, "mcpbench/no-such-method")).await;
}
