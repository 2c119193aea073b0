//! Requests without their session, DELETE, and requests in a session that is gone.

use http::Method;

use crate::caller::Session;
use crate::protocol::headers;
use crate::record::probes::{ENDED_SESSION, IN_SESSION, NO_SESSION, STALE_SESSION};
use crate::record::{Probe, Request};

pub(super) async fn run(session: &mut Session<'_>) {
    let delete = Request::http(Probe::DELETE, Method::DELETE);
    if session.revision.is_modern() {
        session.ask(delete).await;
        let stale = session.plain(STALE_SESSION).header(headers::SESSION, "mcpbench-stale-session");
        session.ask(stale).await;
    } else if session.has_http_session().await {
        session.ask(session.plain(NO_SESSION).without_header(headers::SESSION)).await;
        let next = match session.ask(delete).await.and_then(|it| it.status()) {
            Some(200..300) => ENDED_SESSION,
            Some(404) => IN_SESSION,
            _ => return,
        };
        session.ask(session.plain(next)).await;
    }
}
