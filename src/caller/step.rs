//! A call that the user wrote down, with what they expect of it. `--call`, `[[call]]` and
//! `[[test.step]]` all become steps.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::Value;

use super::expect::{Capture, Captured, Expectation};
use super::query::Query;
use super::step_backend::WrittenAnswer;
use super::{Action, Call};
use crate::record::probes::{FETCH, MEANT_TO_FAIL, SCRIPTED};
use crate::record::{Probe, Request};

#[derive(Clone, Debug)]
pub struct Step {
    /// `{name}` in a string stands for what an earlier step captured under that name.
    pub call: Call,
    pub capture: IndexMap<String, Capture>,
    pub expect: Expectation,
    pub answers: Answers,
    /// What the server's backend answers during the step.
    pub backend: Vec<WrittenAnswer>,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub path: PathBuf,
    pub ignore: Vec<Query>,
}

/// Each list is used in order, and its last answer again for every further question.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub elicitation: Vec<Value>,
    pub sampling: Vec<String>,
    pub roots: Option<Vec<String>>,
}

impl From<Call> for Step {
    fn from(call: Call) -> Self {
        let (capture, expect, answers, backend) = Default::default();
        Self { call, capture, expect, answers, backend }
    }
}

impl Step {
    pub fn expects_something(&self) -> bool {
        self.expect.is_stated() || !self.capture.is_empty()
    }

    pub fn needs_stand_in(&self) -> bool {
        !self.backend.is_empty() || self.expect.requests.is_some()
    }

    /// Whether the step expects the server to ask the user or the model.
    pub fn is_asked(&self) -> bool {
        !self.answers.elicitation.is_empty() || !self.answers.sampling.is_empty()
    }

    pub fn request(&self, captured: &Captured) -> Request {
        let (written, mut call) = (&self.call, self.call.with(captured.fill(&self.call.arguments)));
        let probe = match call.action {
            Action::Call if self.expect.is_failure() => MEANT_TO_FAIL,
            Action::Call => SCRIPTED,
            Action::Read | Action::Prompt => FETCH,
            Action::List(_) => Probe::LIST,
        };
        if call.action == Action::Read {
            call.name = captured.fill_text(&written.name).into();
        }
        let template = (call.arguments != written.arguments).then(|| written.arguments.clone());
        Request { template, ..call.request(probe) }
    }
}
