//! Subscribes to one kind of notification only, so that any other shows as unrequested.

use serde_json::json;

use super::{Run, Scenario, Session, resource_subscription};
use crate::protocol::MODERN;
use crate::record::probes::SUBSCRIBE;
use crate::record::{Await, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Subscription,
    revisions: MODERN,
    run: Run::InEachEra(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) {
    let offers = |capability: &&str| session.capabilities[*capability]["listChanged"] == true;
    let filter = match ["tools", "prompts", "resources"].into_iter().find(offers) {
        Some(capability) => Some(json!({format!("{capability}ListChanged"): true})),
        None => {
            resource_subscription::uri(session).map(|uri| json!({"resourceSubscriptions": [uri]}))
        }
    };
    let Some(filter) = filter else { return };
    let listen = Request::new(SUBSCRIBE, "subscriptions/listen", json!({"notifications": filter}));
    let request = Request { awaits: Await::Acknowledgement, ..listen };
    if let Some(listen) = session.ask(request).await.filter(|listen| listen.reply.is_none()) {
        session.cancel(&listen).await;
    }
}
