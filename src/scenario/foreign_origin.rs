//! Requests from a foreign `Origin`, and for a foreign `Host`.

use crate::caller::Session;
use crate::record::probes::{FOREIGN_HOST, FOREIGN_ORIGIN, PLAIN_REQUEST};
use crate::transport::http::is_loopback;

/// A name that is reserved never to exist. It is only ever a header's text.
const FOREIGN: &str = "mcpbench.invalid";

pub(super) async fn run(session: &mut Session<'_>) {
    if !session.has_served(PLAIN_REQUEST) {
        return;
    }
    session
        .ask(session.plain(FOREIGN_ORIGIN).header("origin", &format!("https://{FOREIGN}")))
        .await;
    if session.url().await.is_ok_and(|url| is_loopback(&url)) {
        session.ask(session.plain(FOREIGN_HOST).header("host", FOREIGN)).await;
    }
}
