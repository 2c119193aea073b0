//! Connects as a host does: with capabilities, and listening for the server's own messages.

use http::Method;
use serde_json::Map;

use super::capable::Capable;
use super::subscriptions;
use crate::caller::Session;
use crate::client::Profile;
use crate::protocol::Transport;
use crate::record::probes::{GET_STREAM, LISTEN, SUBSCRIBE, WITHOUT_STREAM};
use crate::record::{Exchange, Head, Probe, ProbeSet, Request};

/// [`connect`] begins every conversation of the capable client, so nothing is left to do here.
pub(super) async fn run(_: &mut Session<'_>, _: &Capable) {}

pub(crate) async fn open(session: &mut Session<'_>, probe: Probe) -> bool {
    session.scenario = ProbeSet::CapableClient.id();
    session.open_as(probe, session.revision.as_str()).await
}

/// Opens a second client for the current scenario. Nothing is kept of an opening that fails.
pub(super) async fn open_beside<'a>(first: &Session<'a>, profile: Profile) -> Option<Session<'a>> {
    let mut second = first.dial_beside(profile).await?;
    if !open(&mut second, Probe::OPENING).await {
        second.finish().await;
        return None;
    }
    second.scenario = first.scenario;
    Some(second)
}

pub(crate) async fn connect(session: &mut Session<'_>, capable: &Capable) {
    if session.transport() == Transport::StreamableHttp {
        match session.revision.is_modern() {
            true => subscribe(session, capable).await,
            false => listen(session, capable).await,
        }
    }
    super::lists::all(session).await;
}

/// Opens two streams, so that a message that is sent on both shows.
async fn listen(session: &mut Session<'_>, capable: &Capable) {
    let is_stream = |x: &Exchange| x.head().is_some_and(Head::is_event_stream);
    let is_in_the_way = capable.plain(WITHOUT_STREAM).next().is_some();
    if is_in_the_way || !capable.plain(GET_STREAM).all(is_stream) {
        return;
    }
    for _ in 0..2 {
        let get = session.listen(Request::http(LISTEN, Method::GET)).await;
        if !get.as_ref().is_some_and(is_stream) {
            return;
        }
    }
}

async fn subscribe(session: &mut Session<'_>, capable: &Capable) {
    let is_acknowledged = |x: &Exchange| x.others.iter().any(|it| it.is_acknowledgement());
    let filter: Map<_, _> = subscriptions::list_changes(session).collect();
    if !filter.is_empty() && capable.plain(SUBSCRIBE).any(is_acknowledged) {
        session.ask(Request { stays_open: true, ..subscriptions::request(filter) }).await;
    }
}
