//! Requests whose id is a string, and 0.

use serde_json::json;

use crate::caller::Session;
use crate::record::Exchange;
use crate::record::probes::{ODD_ID, USUAL_ID};

pub(super) async fn run(session: &mut Session<'_>) {
    for id in [json!("mcpbench-id"), json!(0)] {
        let exchange = session.ask(session.plain(ODD_ID).id(id)).await;
        if exchange.as_ref().is_some_and(Exchange::is_refused) {
            session.ask(session.plain(USUAL_ID)).await;
        }
    }
}
