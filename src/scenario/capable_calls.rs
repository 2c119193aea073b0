//! Calls tools as the capable client. A tool that elicits is declined, then cancelled, and under
//! `--calls all` accepted.

use std::time::Duration;

use serde_json::json;

use super::answers::{Asked, Choice};
use super::capable::{Candidate, Capable};
use super::{Run, Scenario, Session, capable_client, tasks};
use crate::client::{Connection, Shutdown};
use crate::model::CallPolicy;
use crate::protocol::meta;
use crate::record::inputs::PATIENT;
use crate::record::probes::{ACCEPTING, CANCELLING, DECLINING, ROOTS_CHANGED, WITHOUT_URLS};
use crate::record::{Exchange, Failure, Probe, ProbeSet, Request};

pub(crate) static SCENARIO: Scenario = Scenario {
    sends: ProbeSet::CapableCalls,
    run: Run::Capable(|session| Box::pin(run(session))),
    ..Scenario::HARMLESS
};

const PATIENCE_FACTOR: u32 = 4;

async fn run(session: &mut Session<'_>) {
    let Some(capable) = session.capable.clone() else { return };
    let candidates = capable
        .candidates(session, |it| session.revision.is_modern() || it.task_support() != "required");
    let (mut with_url, mut has_waited) = (None, false);
    for candidate in &candidates {
        let choices = [
            (DECLINING, Choice::Decline),
            (CANCELLING, Choice::Cancel),
            (ACCEPTING, Choice::Accept),
        ];
        for (probe, choice) in choices {
            capable.answers.choose(choice);
            let Some(call) = session.call(request(candidate, probe)).await else { break };
            tasks::follow(session, &call).await;
            let asked = capable.answers.asked();
            capable.note_asked(candidate, asked);
            if asked.count() == 0 || !candidate.may_repeat {
                break;
            }
            with_url = with_url.or((asked.urls > 0).then_some(candidate));
            if is_silent(&call) && choice != Choice::Accept && !has_waited {
                has_waited = true;
                capable.answers.choose(choice);
                let again = request(candidate, probe).case(PATIENT).within(patience(session));
                session.ask(again).await;
            }
            if is_silent(&call) || (choice == Choice::Cancel && !may_accept(session, asked)) {
                break;
            }
        }
    }
    capable.answers.choose(Choice::Decline);
    if let Some(candidate) = with_url {
        call_without_urls(session, &capable, candidate).await;
    }
    if !session.revision.is_modern() && !candidates.is_empty() {
        let method = "notifications/roots/list_changed";
        session.send_with_barrier(Request::notification(ROOTS_CHANGED, method, json!({}))).await;
    }
}

fn request(candidate: &Candidate, probe: Probe) -> Request {
    candidate.request(probe).meta(meta::PROGRESS_TOKEN, tasks::new_token())
}

fn is_silent(call: &Exchange) -> bool {
    matches!(call.failure, Some(Failure::Silent(_)))
}

/// For what is expected to take longer than a call.
pub(crate) fn patience(session: &Session<'_>) -> Duration {
    session.calls.timeout.saturating_mul(PATIENCE_FACTOR)
}

fn may_accept(session: &Session<'_>, asked: Asked) -> bool {
    session.calls.policy == CallPolicy::All && asked.forms > 0
}

/// Shows whether the server looks at the modes of elicitation that a client declares.
async fn call_without_urls(session: &mut Session<'_>, capable: &Capable, candidate: &Candidate) {
    let profile = capable.answers.profile_without_urls(session.revision);
    let Ok(connection) = Connection::dial_as(profile, session.dialer, session.revision).await
    else {
        return;
    };
    let is_open = capable_client::open(&connection, Probe::OPENING, session.revision).await;
    if is_open {
        connection.set_scenario(SCENARIO.id());
        connection.call(candidate.request(WITHOUT_URLS).within(session.calls.timeout)).await;
    }
    let transcript = connection.close(Shutdown::PROMPT).await;
    session.record.transcripts.extend(is_open.then_some(transcript));
}
