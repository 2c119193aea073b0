//! How a task's status moves.

use super::{LEGACY_TASK, Run, TASK, runs};
use crate::model::Level;
use crate::protocol::{Transport, codes, extensions, json, meta};
use crate::record::Exchange;
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "task/lifecycle",
        summary: "a new task is not found, leaves a final status, or gives its result before it has ended",
        why: "A client polls until the status is final, and then trusts it.",
        fix: "Store the task before you return it. Hold `tasks/result` until the task ends. Never change `completed`, `failed` or `cancelled`.",
        check: |j| runs(j).iter().for_each(|run| lifecycle(j, run)),
        ..TASK
    },
    Rule {
        id: "task/listing",
        summary: "tasks/list leaves out a task that tasks/get finds",
        why: "A host that has restarted finds its tasks in that list.",
        fix: "List every task of the caller, with `nextCursor` while more remain.",
        idle: "no task was started on a server that lists tasks",
        check: |j| runs(j).iter().for_each(|run| listing(j, run)),
        ..LEGACY_TASK
    },
];

fn lifecycle(j: &mut Judge, run: &Run) {
    let is_modern = run.start.revision.is_modern();
    if !is_modern && run.task["status"].as_str().is_some_and(|it| it != "working") {
        run.fail(j, run.start, "start", "A task did not begin with the status `working`")
            .at_most(Level::Warning)
            .fix("Return the task as `working`, and let `tasks/get` show what has become of it.");
    }
    let mut end = extensions::has_ended(run.task).then(|| (run.start, &run.task["status"]));
    let mut has_result = false;
    for (place, exchange) in run.requests().enumerate() {
        let is_lost = exchange.error_code() == Some(codes::INVALID_PARAMS);
        if place == 0 && exchange.method() == "tasks/get" && is_lost && !has_expired(run, exchange)
        {
            run.fail(
                j,
                exchange,
                "lost",
                "tasks/get did not find a task that had just been started",
            );
        }
        has_result |= exchange.method() == "tasks/result" && exchange.reply.is_some();
        let task = exchange.result().filter(|_| exchange.method() != "tasks/result");
        let Some((task, status)) = task.and_then(|it| Some((it, it["status"].as_str()?))) else {
            continue;
        };
        j.pass();
        match end {
            Some((_, before)) if before != status => {
                let message = format!("A task went from {before} to \"{status}\"");
                run.fail(j, exchange, "final", message);
            }
            _ if exchange.method() == "tasks/cancel" && !is_modern && status != "cancelled" => {
                let message = format!("tasks/cancel succeeded, and left the task \"{status}\"");
                run.fail(j, exchange, "cancel", message);
            }
            None if has_result && !extensions::has_ended(task) => {
                let message = format!("tasks/result was answered while the task was \"{status}\"");
                run.fail(j, exchange, "early", message);
            }
            _ => {}
        }
        if is_modern && status == "failed" && task["result"]["isError"] == true {
            run.fail(j, exchange, "failed", "A task whose tool returned an error is `failed`")
                .fix("Use `completed` for any result. `failed` is for a JSON-RPC error.");
        }
        end = end.or(extensions::has_ended(task).then(|| (exchange, &task["status"])));
    }
    end.into_iter().for_each(|(seen_in, _)| late_progress(j, run, seen_in));
}

fn has_expired(run: &Run, get: &Exchange) -> bool {
    let lifetime = run.task["ttl"].as_u64().or(run.task["ttlMs"].as_u64());
    let age = get.replied_at().map(|at| at.saturating_duration_since(run.start.sent_at));
    lifetime.zip(age).is_some_and(|(lifetime, age)| age.as_millis() >= lifetime.into())
}

/// Only stdio keeps the order of all messages.
fn late_progress(j: &mut Judge, run: &Run, ended_in: &Exchange) {
    let token = &run.start.request.params["_meta"][meta::PROGRESS_TOKEN];
    let later = run.later().filter(|x| x.index > ended_in.index);
    let mut messages = later.flat_map(|x| x.others.iter().map(move |it| (x, it)));
    let late = messages.find(|(_, it)| it.params().get(meta::PROGRESS_TOKEN) == Some(token));
    if let Some((exchange, message)) = late.filter(|_| j.record.transport == Transport::Stdio) {
        j.fail("progress", "Progress came for a task that had ended").showing(&message.text, 0);
        run.fail(j, exchange, "progress", "")
            .at_most(Level::Warning)
            .fix("Stop the work, and its progress, when the task ends or is cancelled.");
    }
}

fn listing(j: &mut Judge, run: &Run) {
    let later = run.later().take_while(|x| x.started_task().is_none());
    let pages: Vec<_> = later.filter(|x| x.method() == "tasks/list" && !x.provoked).collect();
    let Some((last, result)) = pages.last().and_then(|x| Some((*x, x.result()?))) else { return };
    let mut listed =
        pages.iter().flat_map(|x| json::items(&x.result().unwrap_or_default()["tasks"]));
    let is_still_there = || {
        run.requests()
            .any(|x| x.index > last.index && x.method() == "tasks/get" && x.result().is_some())
    };
    if listed.any(|task| task["taskId"] == run.task["taskId"]) {
        j.pass();
    } else if result["nextCursor"].is_string() {
        j.skip("the list of tasks was too long to be read to its end");
    } else if result["tasks"].is_array() && is_still_there() {
        run.fail(j, last, "missing", "tasks/list left out a task that tasks/get found");
    }
}
