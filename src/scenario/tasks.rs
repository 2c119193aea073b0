//! Runs tools as tasks, and asks about a task that does not exist.
//!
//! In 2025-11-25 the client asks for a task. With the extension, any call may start one.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::answers::{Answers, Choice};
use super::capable::{Capable, may_repeat, task_support};
use super::capable_calls;
use crate::caller::{Call, Session};
use crate::deadline;
use crate::protocol::{extensions, headers, json, meta};
use crate::record::probes::{
    CANCEL_TASK, GET_TASK, INVALID_TASK_REQUEST, LIST_TASKS, START_TASK, TASK_RESULT,
    UNDECLARED_TASKS, UPDATE_TASK, WITHOUT_TASK,
};
use crate::record::{Exchange, Probe, Request};

const NO_SUCH_TASK: &str = "mcpbench-no-such-task";
const MOST_TOOLS: usize = 3;
const MOST_PAGES: usize = 10;
const LIFETIME_MS: u64 = 60_000;
const USUAL_PAUSE: Duration = Duration::from_millis(250);
const LEAST_PAUSE: Duration = Duration::from_millis(25);

pub(super) async fn run(session: &mut Session<'_>, capable: &Capable) {
    let unknown = |session: &Session<'_>, probe| {
        about(session, probe, "tasks/get", NO_SUCH_TASK).case("tasks/get for an unknown task")
    };
    if session.revision.is_modern() {
        if !session.capabilities()["extensions"][extensions::TASKS].is_null() {
            session.send_with_barrier(unknown(session, INVALID_TASK_REQUEST)).await;
            let plain =
                unknown(session, UNDECLARED_TASKS).meta(meta::CLIENT_CAPABILITIES, json!({}));
            session.send_with_barrier(plain).await;
        }
        return;
    }
    if !session.offers_tasks() {
        return;
    }
    // A tool that also runs without a task has had one call already.
    let calls = capable.calls(session, |call, tool| {
        task_support(tool) == "required" || (task_support(tool) == "optional" && may_repeat(call))
    });
    let mut finished = None;
    for call in calls.iter().take(MOST_TOOLS) {
        capable.answers.choose(Choice::Decline);
        finished = run_to_its_end(session, call).await.or(finished);
    }
    let repeatable = || calls.iter().filter(|it| may_repeat(it));
    if let Some(call) = repeatable().next().filter(|_| offers(session, "cancel"))
        && let Some(id) = start(session, call).await
    {
        session.ask(about(session, CANCEL_TASK, "tasks/cancel", &id)).await;
        session.ask(about(session, GET_TASK, "tasks/get", &id)).await;
    }
    session.send_with_barrier(unknown(session, INVALID_TASK_REQUEST)).await;
    if let Some(id) = finished.filter(|_| offers(session, "cancel")) {
        let cancel = about(session, INVALID_TASK_REQUEST, "tasks/cancel", &id);
        session.send_with_barrier(cancel.case("tasks/cancel for a finished task")).await;
    }
    if let Some(call) = repeatable().find(|it| task_support(session.tool(&it.name)) == "required") {
        _ = session.call(call.request(WITHOUT_TASK)).await;
    }
}

fn offers(session: &Session<'_>, operation: &str) -> bool {
    !session.capabilities()["tasks"][operation].is_null()
}

fn about(session: &Session<'_>, probe: Probe, method: &str, id: &str) -> Request {
    let request = Request::new(probe, method, json!({"taskId": id}));
    match session.revision.is_modern() {
        true => request.header(headers::NAME, &headers::encode(id)),
        false => request,
    }
}

async fn start(session: &mut Session<'_>, call: &Call) -> Option<String> {
    let mut request = capable_calls::request(call, START_TASK);
    request.params["task"] = json!({"ttl": LIFETIME_MS});
    Some(session.call(request).await.ok()?.started_task()?["taskId"].as_str()?.into())
}

/// Gives the task's id if it was seen to have ended.
async fn run_to_its_end(session: &mut Session<'_>, call: &Call) -> Option<String> {
    let id = start(session, call).await?;
    session.ask(about(session, GET_TASK, "tasks/get", &id)).await?.result()?;
    if offers(session, "list") {
        list(session).await;
    }
    let result = about(session, TASK_RESULT, "tasks/result", &id);
    let result = session.send(result.within(capable_calls::patience(session))).await?;
    if result.reply.is_none() {
        session.cancel(&result).await;
        if offers(session, "cancel") {
            let cancel = about(session, CANCEL_TASK, "tasks/cancel", &id);
            session.ask(cancel.within(session.calls.timeout)).await;
        }
        return None;
    }
    let latest = session.ask(about(session, GET_TASK, "tasks/get", &id)).await?;
    extensions::has_ended(latest.result()?).then_some(id)
}

async fn list(session: &mut Session<'_>) -> Option<()> {
    let mut params = json!({});
    for _ in 0..MOST_PAGES {
        let page = session.ask(Request::new(LIST_TASKS, "tasks/list", params)).await?;
        params = json!({"cursor": page.result()?["nextCursor"].as_str()?});
    }
    None
}

/// If `call` has started a task of the extension, polls it to its end, or else cancels it.
pub(super) async fn follow(
    session: &mut Session<'_>,
    capable: &Capable,
    call: &Exchange,
) -> Option<()> {
    let id = call.started_task().filter(|_| call.revision.is_modern())?["taskId"].as_str()?;
    let (started, mut answered) = (Instant::now(), HashSet::new());
    loop {
        let get = session.ask(about(session, GET_TASK, "tasks/get", id)).await?;
        let task = get.result()?;
        if extensions::has_ended(task) {
            // Once more, to see that it stays so.
            return session.ask(about(session, GET_TASK, "tasks/get", id)).await.map(drop);
        }
        supply_input(session, &capable.answers, id, task, &mut answered).await?;
        let asked = task["pollIntervalMs"].as_u64().map(Duration::from_millis);
        let pause = asked.unwrap_or(USUAL_PAUSE).max(LEAST_PAUSE);
        if started.elapsed().saturating_add(pause) > capable_calls::patience(session) {
            return session.ask(about(session, CANCEL_TASK, "tasks/cancel", id)).await.map(drop);
        }
        deadline::limit(tokio::time::sleep(pause)).await.ok()?;
    }
}

async fn supply_input(
    session: &mut Session<'_>,
    answers: &Answers,
    id: &str,
    task: &Value,
    answered: &mut HashSet<String>,
) -> Option<()> {
    let answer = |(key, asked): (&String, &Value)| {
        Some((key.clone(), answers.answer(asked["method"].as_str()?, &asked["params"])?))
    };
    let asked = json::entries(&task["inputRequests"]);
    let responses: Map<_, _> =
        asked.filter(|(key, _)| answered.insert((*key).clone())).filter_map(answer).collect();
    if !responses.is_empty() {
        let mut update = about(session, UPDATE_TASK, "tasks/update", id);
        update.params["inputResponses"] = responses.into();
        session.ask(update).await?;
    }
    Some(())
}
