//! Subscribes to changes, in the way of each era.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::tool_calls;
use crate::caller::Session;
use crate::protocol::{ListKind, Transport};
use crate::record::probes::{SUBSCRIBE, SUBSCRIBE_RESOURCE, UNSUBSCRIBE_RESOURCE};
use crate::record::{Await, Request};

/// A notification that crosses the cancellation is not judged, and one often follows the
/// acknowledgement at once.
const BEFORE_CANCELLING: Duration = Duration::from_millis(20);

/// Subscribes to one kind of notification only, so that any other shows as unrequested.
pub(super) async fn listen(session: &mut Session<'_>) -> Option<()> {
    let of_resource = || Some(("resourceSubscriptions".into(), json!([uri(session)?])));
    let wanted = list_changes(session).next().or_else(of_resource)?;
    let listen = session.ask(request(Map::from_iter([wanted]))).await?;
    if listen.reply.is_none() {
        // Over HTTP the capable client keeps a subscription open, so only stdio needs the wait.
        if session.transport() == Transport::Stdio {
            tokio::time::sleep(BEFORE_CANCELLING).await;
        }
        session.cancel(&listen).await;
    }
    Some(())
}

/// A filter's entry for each list whose changes the server announces.
pub(super) fn list_changes(session: &Session<'_>) -> impl Iterator<Item = (String, Value)> {
    let offers = |capability: &&str| session.capabilities()[*capability]["listChanged"] == true;
    let offered = ["tools", "prompts", "resources"].into_iter().filter(offers);
    offered.map(|capability| (format!("{capability}ListChanged"), true.into()))
}

pub(super) fn request(filter: Map<String, Value>) -> Request {
    let listen = Request::new(SUBSCRIBE, "subscriptions/listen", json!({"notifications": filter}));
    Request { awaits: Await::Acknowledgement, ..listen }
}

/// Subscribes to a resource and unsubscribes, where the server declares that it can.
pub(super) async fn to_resource(session: &mut Session<'_>) {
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
fn uri(session: &Session<'_>) -> Option<String> {
    let listed = session.items(ListKind::Resources).find_map(|it| it["uri"].as_str());
    let is_offered = session.capabilities()["resources"]["subscribe"] == true;
    is_offered.then(|| listed.unwrap_or(tool_calls::NO_SUCH_URI).to_owned())
}
