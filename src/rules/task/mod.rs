//! Tasks, in 2025-11-25 and as the extension of 2026-07-28.

mod lifecycle;
mod messages;
mod refusals;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::input::ASKING;
use super::{Draft, Group, Judge, Rule};
use crate::protocol::{Revision, since};
use crate::record::{Exchange, Transcript};
use crate::rules::Needs::Passive;

const TASK: Rule = Rule {
    revisions: since(Revision::V2025_11_25),
    needs: Passive(ASKING),
    spec: "https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/tasks",
    idle: "no tool that may be called ran as a task",
    ..Rule::ERROR
};
const LEGACY_TASK: Rule = Rule { revisions: Revision::V2025_11_25..=Revision::V2025_11_25, ..TASK };
const EXTENSION: &str = "https://github.com/modelcontextprotocol/ext-tasks";

pub(crate) static GROUP: Group =
    Group { rules: &[messages::RULES, lifecycle::RULES, refusals::RULES], ..Group::CONDUCT };

/// One task, from the call that started it.
struct Run<'a> {
    transcript: &'a Transcript,
    start: &'a Exchange,
    /// The task, as the reply to that call gave it.
    task: &'a Value,
}

fn runs<'a>(j: &Judge<'a>) -> Vec<Run<'a>> {
    let of = |transcript: &'a Transcript| {
        let calls = transcript.exchanges.iter().filter(|x| !x.provoked);
        calls.filter_map(move |start| Some(Run { transcript, start, task: start.started_task()? }))
    };
    // `result/result-type` reports a task for a client without the extension.
    j.transcripts().filter(|it| !it.is_plain()).flat_map(of).collect()
}

impl<'a> Run<'a> {
    /// The sound requests about it, in order.
    fn requests(&self) -> impl Iterator<Item = &'a Exchange> {
        // An id that is given out again names another task from then on.
        let later = self.later().take_while(|x| x.started_task().is_none());
        later
            .filter(|x| x.request.params.get("taskId") == self.task.get("taskId"))
            .filter(|x| matches!(x.method(), "tasks/get" | "tasks/result" | "tasks/cancel"))
            .filter(|x| !x.provoked && !x.was_turned_away())
    }

    /// The exchanges that followed its start in the same session.
    fn later(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        let later = self.transcript.exchanges[self.start.index + 1..].iter();
        later.take_while(|x| !x.was_sent_again())
    }

    fn fail<'j>(
        &self,
        j: &'j mut Judge,
        evidence: &Exchange,
        key: &str,
        message: impl AsRef<str>,
    ) -> &'j mut Draft {
        linked(j.fail(key, message).about(self.start.subject()), evidence)
    }
}

fn linked<'d>(draft: &'d mut Draft, evidence: &Exchange) -> &'d mut Draft {
    if evidence.revision.is_modern() {
        draft.link(EXTENSION);
    }
    draft.during(evidence)
}
