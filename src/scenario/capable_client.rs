//! Connects as a host does: with capabilities, and listening for the server's own messages.

use http::Method;
use serde_json::{Map, json};

use super::capable::Capable;
use super::{Run, Scenario, Session, get_stream};
use crate::client::Connection;
use crate::protocol::{ListKind, Revision, Transport};
use crate::record::probes::{GET_STREAM, LISTEN, SUBSCRIBE, WITHOUT_STREAM};
use crate::record::{Await, Exchange, Head, Probe, ProbeSet, Request};

/// [`connect`] begins every conversation of the capable client, so this has nothing left to do.
pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::CapableClient,
    run: Run::Capable(|_| Box::pin(async {})),
    ..Scenario::HARMLESS
};

pub(crate) async fn open(connection: &Connection, probe: Probe, revision: Revision) -> bool {
    connection.set_scenario(SCENARIO.id());
    if !revision.is_modern() {
        return connection.initialize(probe, revision.as_str(), None).await.is_ok();
    }
    let is_open = connection.send(Request::bare(probe, "server/discover")).await.result().is_some();
    connection.set_established(is_open);
    is_open
}

pub(crate) async fn connect(session: &mut Session<'_>) {
    let Some(capable) = session.capable.clone() else { return };
    if session.transport() == Transport::StreamableHttp {
        match session.revision.is_modern() {
            true => subscribe(session, &capable).await,
            false => listen(session, &capable).await,
        }
    }
    super::lists::run(session).await;
}

/// Opens two streams, so that a message that is sent on both shows.
async fn listen(session: &mut Session<'_>, capable: &Capable) {
    let is_stream = |x: &Exchange| x.head().is_some_and(Head::is_event_stream);
    let is_in_the_way = capable.plain(WITHOUT_STREAM).next().is_some();
    if is_in_the_way || !capable.plain(GET_STREAM).all(is_stream) {
        return;
    }
    for _ in 0..2 {
        let request = Request { stays_open: true, ..Request::http(LISTEN, Method::GET) };
        let get = session.send(request.within(get_stream::patience(session))).await;
        if !get.as_ref().is_some_and(is_stream) {
            return;
        }
    }
}

async fn subscribe(session: &mut Session<'_>, capable: &Capable) {
    let is_acknowledged = |x: &Exchange| x.others.iter().any(|it| it.is_acknowledgement());
    let offered = [ListKind::Tools, ListKind::Prompts, ListKind::Resources]
        .map(ListKind::capability)
        .into_iter()
        .filter(|capability| session.capabilities[*capability]["listChanged"] == true);
    let filter: Map<_, _> = offered.map(|it| (format!("{it}ListChanged"), true.into())).collect();
    if !filter.is_empty() && capable.plain(SUBSCRIBE).any(is_acknowledged) {
        let params = json!({"notifications": filter});
        let listen = Request::new(SUBSCRIBE, "subscriptions/listen", params);
        session.ask(Request { awaits: Await::Acknowledgement, stays_open: true, ..listen }).await;
    }
}
