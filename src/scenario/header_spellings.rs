//! The same POST with the headers that other clients and proxies send.

use super::variation::Usual;
use crate::caller::Session;
use crate::protocol::Transport;
use crate::record::Spelling;
use crate::record::probes::TOLERATED;
use crate::record::variations::{
    ACCEPT_ANY, ACCEPT_ORDER, ACCEPT_WEIGHTS, CAPITALS, CHARSET, CHUNKED,
};

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let light = Usual::light(session);
    let mut variations = vec![
        (CAPITALS, light.copy().spelled(Spelling::Capitalised)),
        (CHARSET, light.copy().header("content-type", "application/json; charset=utf-8")),
    ];
    if session.transport() == Transport::StreamableHttp {
        // A server that does not read chunks would take them for the socket's next request.
        let chunked = light
            .copy_as(TOLERATED)
            .header("transfer-encoding", "chunked")
            .header("connection", "close");
        variations.extend([
            (ACCEPT_ORDER, light.copy().header("accept", "text/event-stream,application/json")),
            (
                ACCEPT_WEIGHTS,
                light.copy().header("accept", "application/json;q=0.9, text/event-stream;q=0.8"),
            ),
            (ACCEPT_ANY, light.copy_as(TOLERATED).header("accept", "*/*")),
            (CHUNKED, chunked),
        ]);
    }
    for (variation, varied) in variations {
        light.vary(session, variation, varied).await?;
    }
    Some(())
}
