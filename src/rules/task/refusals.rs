//! Requests about tasks that must be refused.

use super::{TASK, linked};
use crate::model::Level;
use crate::protocol::codes;
use crate::record::ProbeSet::Tasks;
use crate::record::probes::{INVALID_TASK_REQUEST, UNDECLARED_TASKS, WITHOUT_TASK};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "task/refusals",
    level: Level::Note,
    needs: Probes(&[Tasks]),
    summary: "an unknown task, a late cancellation or a call that lacks its task is not refused with the right code",
    why: "The code tells a client to stop polling, or to call in another way. Official SDKs differ, and a sound client seldom meets these cases.",
    fix: "Use -32602 for an unknown or finished task, -32601 for a plain call of a tool that requires a task, and -32021 for a client without the extension.",
    idle: "the server declares no tasks",
    check,
    ..TASK
}];

fn check(j: &mut Judge) {
    let cases: [(_, &[i64], _); 3] = [
        (INVALID_TASK_REQUEST, &[codes::INVALID_PARAMS], None),
        // The same page allows -32600 where a whole type of request requires a task.
        (
            WITHOUT_TASK,
            &[codes::METHOD_NOT_FOUND, codes::INVALID_REQUEST],
            Some("A plain call of a tool that requires a task"),
        ),
        (
            UNDECLARED_TASKS,
            &[codes::MISSING_CAPABILITY],
            Some("tasks/get from a client without the extension"),
        ),
    ];
    for (probe, allowed, what) in cases {
        for exchange in j.answered(probe) {
            j.pass();
            if !exchange.error_code().is_some_and(|code| allowed.contains(&code)) {
                let what = what.unwrap_or(exchange.request.case);
                let message =
                    format!("{what} got {}, not error {}", exchange.outcome(), allowed[0]);
                linked(j.fail(what, message), exchange);
            }
        }
    }
}
