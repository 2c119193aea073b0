//! Calls tools as the capable client. A tool that elicits is declined, then cancelled, and under
//! `--calls all` accepted.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use super::answers::Choice;
use super::capable::{Capable, may_repeat, task_support};
use super::{capable_client, tasks};
use crate::caller::{Call, Session};
use crate::model::CallPolicy;
use crate::protocol::meta;
use crate::record::inputs::PATIENT;
use crate::record::probes::{ACCEPTING, CANCELLING, DECLINING, ROOTS_CHANGED, WITHOUT_URLS};
use crate::record::{Probe, Request};

const PATIENCE_FACTOR: u32 = 4;

pub(super) async fn run(session: &mut Session<'_>, capable: &Capable) {
    let is_modern = session.revision.is_modern();
    let calls = capable.calls(session, |_, tool| is_modern || task_support(tool) != "required");
    let (mut with_url, mut has_waited) = (None, false);
    for call in &calls {
        let choices = [
            (DECLINING, Choice::Decline),
            (CANCELLING, Choice::Cancel),
            (ACCEPTING, Choice::Accept),
        ];
        for (probe, choice) in choices {
            capable.answers.choose(choice);
            let Ok(exchange) = session.call(request(call, probe)).await else { break };
            tasks::follow(session, capable, &exchange).await;
            let asked = capable.answers.asked();
            capable.note_asked(call, asked);
            if asked.count() == 0 || !may_repeat(call) {
                break;
            }
            with_url = with_url.or((asked.urls > 0).then_some(call));
            if exchange.is_silent() && choice != Choice::Accept && !has_waited {
                has_waited = true;
                capable.answers.choose(choice);
                session.ask(request(call, probe).case(PATIENT).within(patience(session))).await;
            }
            let may_accept = session.calls.policy == CallPolicy::All && asked.forms > 0;
            if exchange.is_silent() || (choice == Choice::Cancel && !may_accept) {
                break;
            }
        }
    }
    capable.answers.choose(Choice::Decline);
    // This shows whether the server looks at the modes of elicitation that a client declares.
    if let Some(call) = with_url
        && session.room_for(&call.name) > 0
        && let profile = capable.answers.profile_without_urls(session.revision)
        && let Some(mut second) = capable_client::open_beside(session, profile).await
    {
        second.send(call.request(WITHOUT_URLS).within(session.calls.timeout)).await;
        session.record.append(second.finish().await);
    }
    if !is_modern && !calls.is_empty() {
        let method = "notifications/roots/list_changed";
        session.send_with_barrier(Request::notification(ROOTS_CHANGED, method, json!({}))).await;
    }
}

/// A call with a progress token that no other request has.
pub(super) fn request(call: &Call, probe: Probe) -> Request {
    static TOKENS: AtomicUsize = AtomicUsize::new(0);
    let token = format!("mcpbench-capable-{}", TOKENS.fetch_add(1, Ordering::Relaxed));
    call.request(probe).meta(meta::PROGRESS_TOKEN, token)
}

/// How long to wait for what is expected to take longer than a call.
pub(super) fn patience(session: &Session<'_>) -> Duration {
    session.calls.timeout.saturating_mul(PATIENCE_FACTOR)
}
