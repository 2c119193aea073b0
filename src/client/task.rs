//! A call of a tool that runs only as a task, as 2025-11-25 has them.

use std::time::Duration;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Connection;
use crate::record::{Exchange, Probe, Request};

const AWAIT_TASK: Probe = Probe::other("await-task");
const ABANDON_TASK: Probe = Probe::other("abandon-task");
const TIME_TO_CANCEL: Duration = Duration::from_secs(2);

impl Connection {
    /// Like [`Self::call_unless`]. If the call starts a task, it gives the task's result as if the
    /// call had returned it.
    pub async fn call_through_task(
        &self,
        request: Request,
        may_cancel: bool,
        give_up: &CancellationToken,
    ) -> Exchange {
        let give_up = Some(give_up);
        let (patience, log_start) = (request.patience, self.log_position());
        let start = self.call_unless(request, give_up).await;
        let Some(task) = start.started_task().filter(|_| !self.revision().is_modern()) else {
            return start;
        };
        let about = |probe, method| Request::new(probe, method, json!({"taskId": task["taskId"]}));
        let result = Request { patience, ..about(AWAIT_TASK, "tasks/result") };
        let mut result = self.send_unless(result, give_up).await;
        if result.reply.is_none() && may_cancel {
            self.send(about(ABANDON_TASK, "tasks/cancel").within(TIME_TO_CANCEL)).await;
        }
        if result.success().is_none() {
            result.logged = self.logged_since(log_start).await;
        }
        result.into_outcome_of(&start)
    }
}
