//! What a server declares and sends about tasks.

use serde_json::Value;

use super::{LEGACY_TASK, Run, TASK, linked, runs};
use crate::model::Level;
use crate::protocol::shape::{Part, Violation, check_part};
use crate::protocol::{ListKind, Transport, codes, extensions, meta};
use crate::record::inputs::TASK_PREFIX;
use crate::record::probes::START_TASK;
use crate::record::{Exchange, Role};
use crate::rules::input::questions;
use crate::rules::{Judge, Rule, shape};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "task/capability",
        level: Level::Warning,
        summary: "a tool runs only as a task and tasks are not declared, or they are declared and not served",
        why: "A client uses tasks only where the server declares them, and then expects every declared operation to work.",
        fix: "Declare `tasks.requests.tools.call`, or the extension, and serve each operation that you declare.",
        idle: "the server neither declares nor uses tasks",
        check: capability,
        ..TASK
    },
    Rule {
        id: "task/shape",
        summary: "a task, or its final result, does not have the shape that its revision defines",
        why: "Clients validate both, so the call fails although the work was done.",
        fix: "Give every task `taskId`, `status`, `createdAt`, `lastUpdatedAt` and its lifetime (`ttl`, or `ttlMs` in the extension). Its result is that of a plain call.",
        check: task_shape,
        ..TASK
    },
    Rule {
        id: "task/id",
        summary: "two tasks have the same id, or an id can be guessed",
        why: "The id is all that a client has of its task. Without authorization, whoever guesses it can read the result.",
        fix: "Make each id from 128 random bits, such as a UUID of version 4.",
        check: id,
        ..TASK
    },
    Rule {
        id: "task/related",
        level: Level::Warning,
        summary: "a task's result, or a request that the task makes, does not name the task",
        why: "Neither has the task's id anywhere else, so a host cannot show which work it belongs to.",
        fix: "Put `{\"taskId\": …}` in `_meta`, under `io.modelcontextprotocol/related-task`.",
        check: related,
        ..LEGACY_TASK
    },
    Rule {
        id: "task/requestor",
        level: Level::Warning,
        summary: "the server asks the client about a task that the client never started",
        why: "The receiver of a request makes the task's id. The client refuses any other, so the server never gets its answer. No MUST forbids the request.",
        fix: "Use the `taskId` from the client's reply.",
        idle: "the server asked the client for no task",
        check: requestor,
        ..LEGACY_TASK
    },
];

fn asks_for_task(exchange: &Exchange) -> bool {
    let is_hosts = exchange.probe().is_observed()
        && exchange.is_ordinary_call()
        && !exchange.revision.is_modern();
    exchange.probe() == START_TASK || (is_hosts && exchange.request.params["task"].is_object())
}

fn capability(j: &mut Judge) {
    for transcript in j.transcripts().filter(|it| !it.revision.is_modern() && !it.is_plain()) {
        let declared = &transcript.greeting()["capabilities"]["tasks"]["requests"]["tools"]["call"];
        let tools = transcript.listing(ListKind::Tools).into_iter();
        for (page, tool) in tools.flat_map(|it| it.items_with_pages()) {
            if tool["execution"]["taskSupport"] != "required" {
                continue;
            }
            j.pass();
            if declared.is_null() {
                let name = ListKind::Tools.identity(tool);
                let message =
                    format!("`{name}` runs only as a task, but the server declares no tasks");
                j.fail("undeclared", message).on_item(page, ListKind::Tools, tool);
            }
        }
    }
    for run in runs(j).iter().filter(|it| it.start.revision.is_modern()) {
        j.pass();
        if run.transcript.greeting()["capabilities"]["extensions"][extensions::TASKS].is_null() {
            let message = "The server started a task, but does not declare the extension";
            run.fail(j, run.start, "undeclared", message);
        }
    }
    let is_about_a_task = |x: &Exchange| asks_for_task(x) || x.role() == Role::TaskFollowUp;
    for exchange in j.exchanges().filter(|x| is_about_a_task(x) && x.reply.is_some()) {
        j.pass();
        // The error of `tasks/result` may be that of the tool.
        if exchange.error_code() == Some(codes::METHOD_NOT_FOUND)
            && exchange.method() != "tasks/result"
        {
            let message = format!("Tasks are offered, but {}", exchange.trouble());
            linked(j.fail(exchange.method(), message), exchange);
        }
    }
}

fn task_shape(j: &mut Judge) {
    for call in
        j.exchanges().filter(|x| asks_for_task(x) && x.success().is_some() && !x.hides_failure())
    {
        let message = format!(
            "`{}` supports tasks, and answered a request for one without `task`",
            call.subject()
        );
        j.fail("no-task", message).on(call);
    }
    for page in j.sent("tasks/list") {
        let found = page.result().map(|it| check_part(page.revision, Part::TaskList, it));
        // Each task in it has been judged by itself.
        for violation in found.iter().flatten().filter(|it| !it.path.starts_with("/tasks/")) {
            j.misshapen(violation, "The result of tasks/list").during(page);
        }
    }
    for run in runs(j) {
        j.pass();
        judge_task(j, &run, run.start, Part::Task, run.task);
        for (exchange, result) in run.requests().filter_map(|x| Some((x, x.result()?))) {
            let is_modern = exchange.revision.is_modern();
            let outcome = match exchange.method() {
                "tasks/result" => Some(result),
                "tasks/cancel" if is_modern => None,
                _ => {
                    let part = if is_modern { Part::DetailedTask } else { Part::Task };
                    judge_task(j, &run, exchange, part, result);
                    result.get("result").filter(|it| is_modern && it.is_object())
                }
            };
            let found = outcome.map(|it| shape::violations(exchange.revision, "tools/call", it));
            report(j, &run, exchange, "The result of a task", found.unwrap_or_default());
        }
    }
}

fn judge_task(j: &mut Judge, run: &Run, exchange: &Exchange, part: Part, task: &Value) {
    let mut found = check_part(exchange.revision, part, task);
    let is_timestamp = crate::pattern!(r"^[0-9]{4}-?[0-9]{2}-?[0-9]{2}[Tt ][0-9]{2}:?[0-9]{2}");
    for key in ["createdAt", "lastUpdatedAt"] {
        if task[key].as_str().is_some_and(|it| !is_timestamp.is_match(it)) {
            let problem = "must be a time in ISO 8601".into();
            found.push(Violation { path: format!("/{key}"), problem });
        }
    }
    report(j, run, exchange, "A task", found);
}

fn report(j: &mut Judge, run: &Run, exchange: &Exchange, whole: &str, found: Vec<Violation>) {
    for violation in found {
        run.fail(j, exchange, &shape::key(&violation), shape::describe(&violation, whole));
    }
}

fn id(j: &mut Judge) {
    /// Fewer characters than this cannot hold 64 random bits.
    const SHORTEST: usize = 11;
    let runs = runs(j);
    for (place, run) in runs.iter().enumerate() {
        let Some(id) = run.task["taskId"].as_str() else { continue };
        let earlier = runs[..place].iter().filter(|it| std::ptr::eq(it.transcript, run.transcript));
        let earlier: Vec<_> = earlier.filter_map(|it| it.task["taskId"].as_str()).collect();
        let differs_at_the_end = |other: &&str| {
            let same = id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
            id.len() - same < SHORTEST / 2
        };
        j.pass();
        // Only the extension leaves it to the server whether a call needs a new task.
        if earlier.contains(&id) && !run.start.revision.is_modern() {
            run.fail(j, run.start, "repeated", "Two tasks have the same id");
        } else if id.len() < SHORTEST
            || earlier.iter().filter(|it| **it != id).any(differs_at_the_end)
        {
            let is_open = j.record.transport != Transport::Stdio
                && run.start.sent_header("authorization").is_none();
            run.fail(j, run.start, "guessable", "A task's id is short, or made by counting")
                .at_most(if is_open { Level::Warning } else { Level::Note });
        }
    }
}

fn related(j: &mut Judge) {
    let names = |holder: &Value, id: &Value| holder["_meta"][meta::RELATED_TASK]["taskId"] == *id;
    for (exchange, result) in j.results().filter(|(x, _)| x.method() == "tasks/result") {
        j.pass();
        if !names(result, &exchange.request.params["taskId"]) {
            j.fail("result", "The result of tasks/result does not name its task").during(exchange);
        }
    }
    for question in questions(j) {
        if let Some(call) = question.call.filter(|it| it.method() == "tasks/result")
            && question.is_for_a_call()
            && question.request.is_some()
            && !names(question.params, &call.request.params["taskId"])
        {
            let message = format!("A task sent {} without naming itself", question.method);
            question.fail(j, "request", message);
        }
    }
}

fn requestor(j: &mut Judge) {
    for question in questions(j) {
        if matches!(question.method, "tasks/get" | "tasks/result" | "tasks/cancel") {
            j.pass();
            let id = question.params["taskId"].as_str();
            if !id.is_some_and(|it| it.starts_with(TASK_PREFIX)) {
                let message = format!(
                    "The server sent {} for a task that the client never started",
                    question.method
                );
                question.fail(j, "unknown", message);
            }
        }
    }
}
