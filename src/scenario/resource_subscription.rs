//! Subscribes to a resource and unsubscribes, where the server declares that it can.

use serde_json::json;

use super::absent_names;
use crate::caller::Session;
use crate::protocol::ListKind;
use crate::record::Request;
use crate::record::probes::{SUBSCRIBE_RESOURCE, UNSUBSCRIBE_RESOURCE};

pub(super) async fn run(session: &mut Session<'_>) {
    let Some(uri) = uri(session) else { return };
    for (probe, method) in [
        (SUBSCRIBE_RESOURCE, "resources/subscribe"),
        (UNSUBSCRIBE_RESOURCE, "resources/unsubscribe"),
    ] {
        let request = Request::new(probe, method, json!({"uri": uri}));
        if session.send_with_barrier(request).await.is_none_or(|x| x.error().is_some()) {
            return;
        }
    }
}

/// What to subscribe to, if the server offers that. With nothing listed, the refusal of a made-up
/// URI still shows whether the method is known.
pub(crate) fn uri(session: &Session<'_>) -> Option<String> {
    let listed = session.items(ListKind::Resources).find_map(|it| it["uri"].as_str());
    let is_offered = session.capabilities()["resources"]["subscribe"] == true;
    is_offered.then(|| listed.unwrap_or(absent_names::URI).to_owned())
}
