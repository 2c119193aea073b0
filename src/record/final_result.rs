//! The final result of a tool call, wherever it came from.

use serde_json::Value;

use super::{Exchange, Transcript};
use crate::protocol::extensions;

/// How a tool call ended, in its own reply or in that of its task.
pub(crate) struct FinalResult<'a> {
    pub call: &'a Exchange,
    /// The exchange that brought the result or the error.
    pub exchange: &'a Exchange,
    /// Each of these two is null where it is absent.
    pub result: &'a Value,
    pub error: &'a Value,
}

impl<'a> FinalResult<'a> {
    /// `None` if the call got no reply, or if its task was not seen to end.
    pub(crate) fn of(transcript: &'a Transcript, call: &'a Exchange) -> Option<Self> {
        let within = |exchange, holder: &'a Value| Self {
            call,
            exchange,
            result: &holder["result"],
            error: &holder["error"],
        };
        let Some(task) = call.started_task() else {
            return Some(within(call, &call.reply.as_ref()?.value));
        };
        let later = transcript.exchanges[call.index + 1..].iter();
        // An id that is given out again names another task from then on.
        let later =
            later.take_while(|x| x.started_task().is_none_or(|it| it["taskId"] != task["taskId"]));
        let mut requests = later.filter(|x| x.request.params["taskId"] == task["taskId"]);
        requests.find_map(|x| match x.method() {
            "tasks/result" => Some(within(x, &x.reply.as_ref()?.value)),
            "tasks/get" if x.revision.is_modern() => {
                x.result().filter(|task| extensions::has_ended(task)).map(|task| within(x, task))
            }
            _ => None,
        })
    }

    /// The tool's own result, unless it is a failure or a step on the way to the result.
    pub(crate) fn success(&self) -> Option<&'a Value> {
        let is_step = !self.result["task"].is_null()
            || matches!(self.result["resultType"].as_str(), Some("task" | "input_required"));
        (self.result.is_object() && self.result["isError"] != true && !is_step)
            .then_some(self.result)
    }
}
