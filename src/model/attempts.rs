//! Calls, reads and prompts as one kind of thing, and how much of a server they exercised.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use traversable::TraversableMut;

use super::{
    Arguments, Call, CallOutcome, Fetch, GeneratedCalls, MissingAnswer, Offering, Prompt, Resource,
    Size, TargetReport,
};

/// Counts of distinct listed tools.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TraversableMut,
)]
pub struct Exercised {
    pub tools: u64,
    pub called: u64,
    /// How many gave a result that is no failure, on arguments that should work.
    pub succeeded: u64,
    /// How many `tools/call` requests the whole run sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<u64>,
}

/// A call with arguments that should work, a read of a resource, or a request for a prompt.
#[derive(Clone, Copy, Debug)]
pub struct Attempt<'a> {
    pub kind: Offering,
    pub name: &'a str,
    pub outcome: CallOutcome,
    pub reads_as_failure: bool,
    pub backend_answer: Option<MissingAnswer>,
    /// Where the arguments of a tool call came from.
    pub arguments: Option<Arguments>,
    /// How many of its arguments mcpbench has looked for, in place of making them up.
    pub found_arguments: usize,
    /// What the server answered, or why no answer can come.
    pub error: Option<&'a str>,
    pub stderr: Option<&'a str>,
}

impl Exercised {
    pub fn count(listed: &HashSet<&str>, calls: &[Call], generated: &[GeneratedCalls]) -> Self {
        let count = |keep: fn(&Call) -> bool, number: fn(&GeneratedCalls) -> u64| {
            let tools = calls.iter().filter(|call| keep(call)).map(|call| &*call.tool);
            let tools =
                tools.chain(generated.iter().filter(|it| number(it) > 0).map(|it| &*it.tool));
            tools.filter(|tool| listed.contains(tool)).collect::<HashSet<_>>().len() as u64
        };
        Self {
            tools: listed.len() as u64,
            calls: None,
            called: count(|_| true, |it| it.calls),
            succeeded: count(
                |call| call.attempt().is_some_and(|it| it.worked()),
                |it| it.succeeded,
            ),
        }
    }
}

impl Attempt<'_> {
    pub fn succeeded(&self) -> bool {
        self.outcome == CallOutcome::Ok && !self.reads_as_failure
    }

    /// Whether it succeeded on real answers of its backend, if it needed any.
    pub fn worked(&self) -> bool {
        self.succeeded() && self.backend_answer.is_none()
    }

    pub fn is_unmatched(&self) -> bool {
        self.backend_answer == Some(MissingAnswer::Unmatched)
    }

    /// An attempt that was only slow, or that asked for input, neither succeeded nor failed.
    pub fn failed(&self) -> bool {
        match self.outcome {
            CallOutcome::Ok => self.reads_as_failure,
            CallOutcome::ToolError | CallOutcome::ProtocolError => true,
            CallOutcome::Unanswered => self.error.is_some(),
            CallOutcome::InputRequired => false,
        }
    }

    /// "a tool error", to follow "got".
    pub fn outcome_in_words(&self) -> &'static str {
        match self.outcome {
            CallOutcome::Ok if self.reads_as_failure => "a result that reads as an error",
            CallOutcome::Ok if self.is_unmatched() => "no answer from the recording",
            CallOutcome::Ok => "a result",
            CallOutcome::ToolError => "a tool error",
            CallOutcome::ProtocolError => "a protocol error",
            CallOutcome::InputRequired => "a request for input",
            CallOutcome::Unanswered => "no reply",
        }
    }
}

impl Call {
    /// `None` for a call that is meant to fail.
    pub fn attempt(&self) -> Option<Attempt<'_>> {
        let is_unanswered = self.outcome == CallOutcome::Unanswered;
        (self.arguments.should_work() && !self.expected_to_fail).then(|| Attempt {
            kind: Offering::Tool,
            name: &self.tool,
            outcome: self.outcome,
            reads_as_failure: self.reads_as_failure,
            backend_answer: self.backend_answer,
            arguments: Some(self.arguments),
            found_arguments: self.sources.len(),
            error: if is_unanswered { &self.cause } else { &self.error }.as_deref(),
            stderr: self.stderr.as_deref(),
        })
    }
}

impl Resource {
    /// `None` if it was not read, or if the report does not tell.
    pub fn attempt(&self) -> Option<Attempt<'_>> {
        self.fetch.attempt(Offering::Resource, &self.uri, self.size)
    }
}

impl Prompt {
    /// `None` if it was not asked for, or if the report does not tell.
    pub fn attempt(&self) -> Option<Attempt<'_>> {
        self.fetch.attempt(Offering::Prompt, &self.name, self.size)
    }
}

impl Fetch {
    /// Early reports have no outcome. There, only a success has a size.
    fn attempt<'a>(&'a self, kind: Offering, name: &'a str, size: Size) -> Option<Attempt<'a>> {
        Some(Attempt {
            kind,
            name,
            outcome: self.outcome.or((size != Size::default()).then_some(CallOutcome::Ok))?,
            reads_as_failure: false,
            backend_answer: None,
            arguments: None,
            found_arguments: 0,
            error: self.error.as_deref(),
            stderr: self.stderr.as_deref(),
        })
    }
}

impl TargetReport {
    pub fn attempts(&self) -> impl Iterator<Item = Attempt<'_>> {
        let calls = self.calls.iter().filter_map(Call::attempt);
        let reads = self.resources.iter().filter_map(Resource::attempt);
        calls.chain(reads).chain(self.prompts.iter().filter_map(Prompt::attempt))
    }

    /// The names of what succeeded at least once, be it only on generated arguments.
    pub fn names_that_succeeded(&self) -> HashSet<&str> {
        let generated = self.generated_calls().iter().filter(|it| it.succeeded > 0);
        let attempts = self.attempts().filter(Attempt::succeeded);
        attempts.map(|it| it.name).chain(generated.map(|it| &*it.tool)).collect()
    }

    pub fn generated_calls(&self) -> &[GeneratedCalls] {
        self.generated.as_ref().map_or(&[], |it| &it.tools)
    }

    /// Counts from `catalogue` and `calls`. It gives `None` if the tools were not listed in full.
    pub fn count_exercised(&self) -> Option<Exercised> {
        let listed = self.whole_catalogue()?.tools.iter().map(|tool| &*tool.name).collect();
        let mut counts = Exercised::count(&listed, &self.calls, self.generated_calls());
        let works_otherwise = self.capable_client.iter().flat_map(|it| &it.working_tools);
        let worked = self.calls.iter().filter_map(Call::attempt).filter(Attempt::worked);
        let counted = HashSet::<&str>::from_iter(worked.map(|it| it.name));
        let is_further =
            |it: &&String| listed.contains(it.as_str()) && !counted.contains(it.as_str());
        counts.succeeded += works_otherwise.filter(is_further).count() as u64;
        Some(counts)
    }

    /// The recorded counts. For a report that lacks them, they are counted from its calls.
    pub fn exercised(&self) -> Option<Exercised> {
        self.exercised.or_else(|| self.count_exercised())
    }
}
