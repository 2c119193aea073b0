//! A plain request over HTTP, read to the end of its body.
//!
//! It is also the control for the probes of headers: a refusal proves something only if the same
//! request is otherwise served.

use std::time::Duration;

use crate::caller::Session;
use crate::record::Request;
use crate::record::probes::PLAIN_REQUEST;

pub(super) async fn run(session: &mut Session<'_>) {
    session.ask(Request { linger: Duration::from_secs(2), ..session.plain(PLAIN_REQUEST) }).await;
}
