use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::protocol::Revision;
use crate::record::probes::{
    CANCEL_TASK, DECLINING, GET_TASK, LIST_TASKS, START_TASK, TASK_RESULT,
};
use crate::record::{Probe, Request};
use crate::rules::testing::Case;

const ID: &str = "786512e2-9e0d-44bd-8f29-789f320fe840";

fn task(status: &str) -> Value {
    let time = "2026-01-01T00:00:00Z";
    json!({"taskId": ID, "status": status, "createdAt": time, "lastUpdatedAt": time,
        "ttl": null, "ttlMs": null})
}

fn with(mut task: Value, key: &str, value: Value) -> Value {
    task[key] = value;
    task
}

fn capable(revision: Revision) -> Case {
    Case::http(revision).declaring(json!({"tasks": {}}))
}

impl Case {
    fn start(self, task: Value) -> Self {
        self.send(Request::new(START_TASK, "tools/call", json!({"name": "a", "task": {}})))
            .result(json!({"task": task}))
    }

    fn about_task(self, probe: Probe, result: Value) -> Self {
        let method = match probe {
            GET_TASK => "tasks/get",
            TASK_RESULT => "tasks/result",
            _ => "tasks/cancel",
        };
        self.send(Request::new(probe, method, json!({"taskId": ID}))).result(result)
    }
}

fn legacy() -> Case {
    capable(Revision::NEWEST_LEGACY).start(task("working"))
}

fn modern() -> Case {
    let created = with(task("working"), "resultType", json!("task"));
    capable(Revision::NEWEST).call(DECLINING, "a").result(created)
}

#[test]
fn a_task_is_not_taken_for_the_result_of_its_tool() {
    for started in [legacy, modern] {
        assert_eq!(started().judge("result/tool-shape"), "skip: no tool call gave a result");
    }
}

#[test]
fn the_outcome_has_the_shape_of_a_plain_result() {
    const RULE: &str = "task/shape";
    assert_snapshot!(legacy().about_task(TASK_RESULT, json!({"content": []})).judge(RULE), @"pass");
    assert_snapshot!(legacy().about_task(TASK_RESULT, json!({})).judge(RULE), @"/content: The result of a task: `/content` is missing");
    assert_snapshot!(modern().about_task(GET_TASK, task("completed")).judge(RULE), @"/result: A task: `/result` is missing");
    assert_snapshot!(modern().about_task(CANCEL_TASK, json!({})).judge(RULE), @"pass");
}

#[test]
fn a_status_moves_only_forwards() {
    const RULE: &str = "task/lifecycle";
    let seen = |case: Case, statuses: &[&str]| {
        statuses
            .iter()
            .fold(case, |case, status| case.about_task(GET_TASK, task(status)))
            .judge(RULE)
    };
    assert_snapshot!(seen(legacy(), &["input_required", "working", "failed", "failed"]), @"pass");
    assert_snapshot!(seen(modern(), &["cancelled", "completed"]), @r#"final: A task went from "cancelled" to "completed""#);
    assert_snapshot!(seen(legacy().about_task(TASK_RESULT, json!({})), &["working"]), @r#"early: tasks/result was answered while the task was "working""#);
    assert_snapshot!(seen(legacy().about_task(CANCEL_TASK, task("working")), &[]), @r#"cancel: tasks/cancel succeeded, and left the task "working""#);
    // In the extension a server may finish what it was asked to cancel.
    assert_snapshot!(seen(modern().about_task(CANCEL_TASK, json!({})), &["completed"]), @"pass");
    let lost =
        modern().send(Request::new(GET_TASK, "tasks/get", json!({"taskId": ID}))).error(-32602);
    assert_snapshot!(lost.judge(RULE), @"lost: tasks/get did not find a task that had just been started");
}

#[test]
fn an_id_that_is_counted_can_be_guessed() {
    let judge = |ids: [&str; 2]| {
        let start = |case: Case, id: &str| case.start(with(task("working"), "taskId", json!(id)));
        ids.into_iter().fold(capable(Revision::NEWEST_LEGACY), start).judge("task/id")
    };
    assert_snapshot!(judge([ID, "786512e2-0c51-4a7e-b1d3-5be1c07d11aa"]), @"pass");
    assert_snapshot!(judge(["research-task-0001", "research-task-0002"]), @"(warning) guessable: A task's id is short, or made by counting");
}

#[test]
fn a_task_that_has_expired_need_not_be_listed() {
    let unlisted = || legacy().ask(LIST_TASKS, "tasks/list").result(json!({"tasks": []}));
    assert_snapshot!(unlisted().judge("task/listing"), @"skip: no task was started on a server that lists tasks");
    assert_snapshot!(unlisted().about_task(GET_TASK, task("working")).judge("task/listing"), @"missing: tasks/list left out a task that tasks/get found");
}
