//! Calls a tool that asks for input, while a second capable client only listens.

use std::sync::Arc;

use http::Method;

use super::answers::{Answers, Choice};
use super::capable::{Candidate, Capable};
use super::{Run, STREAMABLE, Scenario, Session, capable_client, consent, get_stream, precedent};
use crate::client::{Connection, Shutdown};
use crate::protocol::{LEGACY, ListKind};
use crate::record::inputs::BYSTANDER_ROUNDS;
use crate::record::probes::{BYSTANDER_PING, DECLINING, UNWATCHED, VISIT, WATCH, WATCHED};
use crate::record::{Probe, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::Bystander,
    revisions: LEGACY,
    transports: STREAMABLE,
    run: Run::Capable(|session| Box::pin(async { _ = run(session).await })),
    ..Scenario::HARMLESS
};

async fn run(session: &mut Session<'_>) -> Option<()> {
    let capable = session.capable.clone()?;
    let takes_two = capable.plain(VISIT).all(|x| x.result().is_some());
    if !takes_two || !session.connection().await?.is_listening() {
        return None;
    }
    let asker = find_asker(session, &capable).await?;
    let profile = Arc::<Answers>::default().profile(session.revision);
    let second = Connection::dial_as(profile, session.dialer, session.revision).await.ok()?;
    let is_open = capable_client::open(&second, Probe::OPENING, session.revision).await;
    if is_open {
        second.set_scenario(SCENARIO.id());
        call_beside(session, &capable, &asker, &second).await;
    }
    let transcript = second.close(Shutdown::PROMPT).await;
    session.record.transcripts.extend(is_open.then_some(transcript));
    Some(())
}

/// A read-only tool that asks for input now.
async fn find_asker(session: &mut Session<'_>, capable: &Capable) -> Option<Candidate> {
    let listing = session.listing(ListKind::Tools)?;
    let readers = consent::readers(session, &listing);
    let mut candidates = capable.candidates(session, |it| readers.contains(&&it.tool));
    // Where the capable client has called the tools, it knows which of them ask.
    if !session.answered(DECLINING).is_empty() {
        candidates.retain(|it| capable.asked_by(it).is_any());
        candidates.sort_by_key(|it| capable.asked_by(it).count() == 0);
    }
    for candidate in candidates.into_iter().take(precedent::allowance(session)) {
        capable.answers.choose(Choice::Decline);
        session.call(candidate.request(UNWATCHED)).await?.reply?;
        if capable.answers.asked().is_any() {
            return Some(candidate);
        }
    }
    None
}

async fn call_beside(
    session: &mut Session<'_>,
    capable: &Capable,
    asker: &Candidate,
    second: &Connection,
) -> Option<()> {
    let patience = get_stream::patience(session);
    let get = Request { stays_open: true, ..Request::http(WATCH, Method::GET) };
    second.send(get.within(patience)).await;
    second.is_listening().then_some(())?;
    for _ in 0..BYSTANDER_ROUNDS {
        capable.answers.choose(Choice::Decline);
        session.call(asker.request(WATCHED).case("while another client listened")).await?;
        // It gives what is on its way to the second client the time to arrive.
        second.send(Request::bare(BYSTANDER_PING, "ping").within(patience)).await;
    }
    Some(())
}
