//! Calls a tool that asks for input, while a second capable client only listens.

use std::collections::HashSet;
use std::sync::Arc;

use http::Method;

use super::answers::{Answers, Choice};
use super::capable::Capable;
use super::{capable_client, selection};
use crate::caller::{Call, Session};
use crate::record::Request;
use crate::record::inputs::BYSTANDER_ROUNDS;
use crate::record::probes::{BYSTANDER_PING, DECLINING, UNWATCHED, VISIT, WATCH, WATCHED};

pub(super) async fn run(session: &mut Session<'_>, capable: &Capable) -> Option<()> {
    let takes_two = capable.plain(VISIT).all(|x| x.result().is_some());
    if !takes_two || !session.is_listening().await {
        return None;
    }
    let asker = find_asker(session, capable).await?;
    let profile = Arc::<Answers>::default().profile(session.revision);
    let mut second = capable_client::open_beside(session, profile).await?;
    call_beside(session, capable, &asker, &mut second).await;
    session.record.append(second.finish().await);
    Some(())
}

/// Finds a read-only tool that asks for input now.
async fn find_asker(session: &mut Session<'_>, capable: &Capable) -> Option<Call> {
    let readers: HashSet<_> = selection::readers(session).map(|it| &it["name"]).collect();
    let mut calls = capable.calls(session, |_, tool| readers.contains(&tool["name"]));
    // Where the capable client has called the tools, it knows which of them ask.
    if session.has_answered(DECLINING) {
        calls.retain(|it| capable.asked_by(it).is_any());
        calls.sort_by_key(|it| capable.asked_by(it).count() == 0);
    }
    for call in calls.into_iter().take(session.most_repeats()) {
        capable.answers.choose(Choice::Decline);
        session.call(call.request(UNWATCHED)).await.ok()?.reply?;
        if capable.answers.asked().is_any() {
            return Some(call);
        }
    }
    None
}

async fn call_beside(
    session: &mut Session<'_>,
    capable: &Capable,
    asker: &Call,
    second: &mut Session<'_>,
) -> Option<()> {
    let patience = second.listen(Request::http(WATCH, Method::GET)).await?.request.patience?;
    second.is_listening().await.then_some(())?;
    for _ in 0..BYSTANDER_ROUNDS {
        capable.answers.choose(Choice::Decline);
        session.call(asker.request(WATCHED).case("while another client listened")).await.ok()?;
        // The ping gives what is on its way to the second client the time to arrive.
        second.send(Request::bare(BYSTANDER_PING, "ping").within(patience)).await;
    }
    Some(())
}
