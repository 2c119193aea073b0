//! Subscribes to one kind of notification only, so that any other shows as unrequested.

use serde_json::{Map, Value, json};

use super::resource_subscription;
use crate::caller::Session;
use crate::record::probes::SUBSCRIBE;
use crate::record::{Await, Request};

pub(super) async fn run(session: &mut Session<'_>) -> Option<()> {
    let of_resource =
        || Some(("resourceSubscriptions".into(), json!([resource_subscription::uri(session)?])));
    let wanted = list_changes(session).next().or_else(of_resource)?;
    let listen = session.ask(request(Map::from_iter([wanted]))).await?;
    if listen.reply.is_none() {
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
