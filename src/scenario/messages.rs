//! Single messages that every server meets: usual ones, odd ones and malformed ones.

use serde_json::{Value, json};

use crate::caller::{NO_SUCH_NAME, Session};
use crate::protocol::meta;
use crate::record::inputs::BATCH_IDS;
use crate::record::probes::{
    ARGUMENTS_AS_TEXT, BATCH, CANCEL_UNKNOWN, MALFORMED, NO_CAPABILITIES, NO_CLIENT_INFO,
    NUMBER_AS_METHOD, ODD_ID, PING, UNKNOWN_METHOD, UNKNOWN_NOTIFICATION, USUAL_ID,
};
use crate::record::{Exchange, Request};

/// Sends `ping`, which then serves as the barrier.
pub(super) async fn ping(session: &mut Session<'_>) {
    let ping = session.send_with_barrier(Request::bare(PING, "ping")).await;
    if ping.is_some_and(|ping| ping.reply.is_some()) {
        session.barrier_method = "ping";
    }
}

/// Sends one request whose id is a string, and one whose id is 0.
pub(super) async fn odd_ids(session: &mut Session<'_>) {
    for id in [json!("mcpbench-id"), json!(0)] {
        let exchange = session.ask(session.plain(ODD_ID).id(id)).await;
        if exchange.as_ref().is_some_and(Exchange::is_refused) {
            session.ask(session.plain(USUAL_ID)).await;
        }
    }
}

/// Sends requests without the client's capabilities, which are required, and its name, which is not.
pub(super) async fn request_meta(session: &mut Session<'_>) {
    for (probe, key) in
        [(NO_CAPABILITIES, meta::CLIENT_CAPABILITIES), (NO_CLIENT_INFO, meta::CLIENT_INFO)]
    {
        session.send_with_barrier(session.plain(probe).meta(key, Value::Null)).await;
    }
}

pub(super) async fn unknown_method(session: &mut Session<'_>) {
    session.send_with_barrier(Request::bare(UNKNOWN_METHOD, "mcpbench/no-such-method")).await;
}

pub(super) async fn unknown_notification(session: &mut Session<'_>) {
    let method = "notifications/mcpbench/unknown";
    session.send_with_barrier(Request::notification(UNKNOWN_NOTIFICATION, method, json!({}))).await;
}

/// Cancels a request that was never sent.
pub(super) async fn cancel_unknown(session: &mut Session<'_>) {
    let params = json!({"requestId": "mcpbench-never-sent"});
    let cancel = Request::notification(CANCEL_UNKNOWN, "notifications/cancelled", params);
    session.send_with_barrier(cancel).await;
}

/// Sends two pings in one batch.
pub(super) async fn batch(session: &mut Session<'_>) {
    let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let text = json!(BATCH_IDS.map(ping)).to_string();
    session.send_with_barrier(Request::raw(BATCH, "a batch", text).id(BATCH_IDS[0])).await;
}

/// Sends JSON that is not a request, text that is not JSON, and arguments that are not an object.
pub(super) async fn bad_input(session: &mut Session<'_>) {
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
