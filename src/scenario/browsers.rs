//! What pages in a browser send, with and without the right to do so.

use http::Method;

use crate::caller::Session;
use crate::protocol::{Revision, headers, json};
use crate::record::Request;
use crate::record::inputs::{ALLOWED_ORIGIN, PAGE_ORIGIN, REQUESTED_HEADERS};
use crate::record::probes::{
    FOREIGN_HOST, FOREIGN_ORIGIN, FROM_PAGE, PLAIN_REQUEST, PREFLIGHT, WITHOUT_TOKEN,
};
use crate::transport::http::is_loopback;

/// A name that is reserved never to exist. It is only ever a header's text.
const FOREIGN: &str = "mcpbench.invalid";
const MOST_MIRRORED: usize = 20;

/// Sends requests from a foreign `Origin`, and for a foreign `Host`.
pub(super) async fn foreign_origin(session: &mut Session<'_>) {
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

/// Does what a page in a browser does: it sends a preflight, and then requests with its `Origin`.
pub(super) async fn cors(session: &mut Session<'_>) {
    if !session.has_served(PLAIN_REQUEST) {
        return;
    }
    let (has_session, has_token) = (session.has_http_session().await, session.sends_token().await);
    let mut wanted = mcp_headers(session);
    wanted.extend(has_session.then(|| headers::SESSION.into()));
    wanted.extend(has_token.then(|| "authorization".into()));
    wanted.sort();
    wanted.dedup();
    let preflight = Request::http(PREFLIGHT, Method::OPTIONS)
        .header("origin", PAGE_ORIGIN)
        .header("access-control-request-method", "POST")
        .header(REQUESTED_HEADERS, &wanted.join(","));
    let unsent = ["authorization", headers::SESSION, headers::PROTOCOL_VERSION];
    session.send(unsent.into_iter().fold(preflight, Request::without_header)).await;
    let sent = session.send(session.plain(FROM_PAGE).header("origin", PAGE_ORIGIN)).await;
    if has_token
        && sent.is_some_and(|it| it.head().and_then(|it| it.header(ALLOWED_ORIGIN)).is_some())
    {
        let request = session.plain(WITHOUT_TOKEN).header("origin", PAGE_ORIGIN);
        session.send(request.without_header("authorization")).await;
    }
}

/// The headers that every client of this revision sends, and that a browser must be allowed.
fn mcp_headers(session: &Session<'_>) -> Vec<String> {
    let mut names = vec!["content-type".to_owned()];
    names.extend(
        (session.revision >= Revision::V2025_06_18).then(|| headers::PROTOCOL_VERSION.into()),
    );
    if session.revision.is_modern() {
        names.extend([headers::METHOD.into(), headers::NAME.into()]);
        let schemas = session.tools().map(|tool| &tool["inputSchema"]);
        let mirrored = schemas.flat_map(|schema| {
            let every = json::entries(&schema["properties"]).map(|(name, _)| (name.clone(), ""));
            headers::parameters(schema, &every.collect())
        });
        names.extend(mirrored.map(|(name, _)| name).take(MOST_MIRRORED));
    }
    names
}
