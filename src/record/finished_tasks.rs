//! The tool calls that succeeded as tasks, which the plain client cannot see to their end.

use serde_json::Value;

use super::{Exchange, FinalResult, Record};
use crate::protocol::ListKind;

pub(crate) struct FinishedTasks<'a> {
    record: &'a Record,
    /// Each call that started a task, with the tool's result.
    pub all: Vec<(&'a Exchange, &'a Value)>,
}

impl<'a> FinishedTasks<'a> {
    pub(crate) fn of(record: &'a Record) -> Self {
        let all = record.transcripts.iter().flat_map(|transcript| {
            let starts = transcript.exchanges.iter().filter(|x| x.started_task().is_some());
            starts.filter_map(|x| Some((x, FinalResult::of(transcript, x)?.success()?)))
        });
        Self { record, all: all.collect() }
    }

    /// The result that a task gave for `call`, if the call itself had none because it needs a task.
    pub(crate) fn result_for(&self, call: &Exchange) -> Option<&'a Value> {
        let arguments = &call.request.params["arguments"];
        let (_, result) = self.all.iter().find(|(start, _)| {
            start.subject() == call.subject() && start.request.params["arguments"] == *arguments
        })?;
        let mut tools = self.record.listing(ListKind::Tools)?.items();
        // A modern tool does not say that it needs a task.
        let needs_task = call.revision.is_modern()
            || call.started_task().is_some()
            || tools.any(|it| {
                it["name"] == call.subject() && it["execution"]["taskSupport"] == "required"
            });
        (needs_task && call.success().is_none()).then_some(result)
    }
}
