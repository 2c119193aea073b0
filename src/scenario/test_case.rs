//! The user's own tests, and the answers that they give to the server's questions.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value, json};

use crate::caller::expect::Captured;
use crate::caller::step::Answers;
use crate::caller::{Action, Step};
use crate::client::{Responder, Response};
use crate::transport::scratch;

const ELICITATION: &str = "elicitation/create";
const SAMPLING: &str = "sampling/createMessage";

#[derive(Clone, Debug, Default)]
pub struct TestCase {
    pub name: String,
    /// The scopes of the test's token, in place of the ones that the server asks for.
    pub scopes: Option<Vec<String>>,
    /// Variables that only its own launch gets.
    pub env: Vec<(String, String)>,
    pub steps: Vec<Step>,
    /// What relative roots start from.
    pub folder: PathBuf,
}

impl TestCase {
    /// Its tool call that needs nothing else of the test. That can only be the first one, since
    /// even a read-only call may leave state that the next one needs.
    pub fn standalone_step(&self) -> Option<&Step> {
        let first = self.steps.iter().find(|it| !matches!(it.call.action, Action::List(_)))?;
        let stands_alone = first.call.action == Action::Call
            && !first.expect.is_failure()
            && !Captured::has_reference(&first.call.arguments.to_string())
            && self.scopes.is_none()
            && self.env.is_empty()
            && first.backend.is_empty()
            && self.steps.iter().all(|it| it.answers.roots.is_none());
        stands_alone.then_some(first)
    }

    pub fn needs_stand_in(&self) -> bool {
        self.steps.iter().any(Step::needs_stand_in)
    }

    /// Whether its server may be launched with other variables than the target's.
    pub fn changes_the_launch(&self) -> bool {
        !self.env.is_empty() || self.needs_stand_in()
    }

    /// Only what some step answers, so that any other test sees the server as the audit does.
    pub fn capabilities(&self) -> Map<String, Value> {
        let any = |has: fn(&Answers) -> bool| self.steps.iter().any(|it| has(&it.answers));
        let all = [
            ("elicitation", any(|it| !it.elicitation.is_empty()), json!({"form": {}, "url": {}})),
            ("sampling", any(|it| !it.sampling.is_empty()), json!({})),
            ("roots", any(|it| it.roots.is_some()), json!({"listChanged": true})),
        ];
        all.into_iter().filter(|it| it.1).map(|(name, _, options)| (name.into(), options)).collect()
    }
}

/// Answers for whichever step is being made.
pub(crate) struct Scripted {
    capabilities: Map<String, Value>,
    folder: PathBuf,
    scratch: scratch::Latest,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Roots hold until a later step names others.
    roots: Vec<String>,
    has_given_roots: bool,
    elicitation: Turns,
    sampling: Turns,
    unanswered: Option<Question>,
}

#[derive(Default)]
struct Turns {
    answers: Vec<Value>,
    asked: usize,
}

/// Something that the server asked, and that the step has no answer for.
pub(crate) struct Question {
    /// The key under `answer` that would give one.
    pub key: &'static str,
    pub params: Value,
}

impl Turns {
    fn next(&mut self) -> Option<Value> {
        self.asked += 1;
        self.answers.get(self.asked - 1).or(self.answers.last()).cloned()
    }
}

impl Scripted {
    pub(crate) fn new(test: &TestCase, scratch: scratch::Latest) -> Self {
        // A server may ask for roots as soon as it is connected.
        let roots = test.steps.iter().find_map(|it| it.answers.roots.clone()).unwrap_or_default();
        let state = State { roots, ..State::default() }.into();
        Self { capabilities: test.capabilities(), folder: test.folder.clone(), scratch, state }
    }

    /// Tells whether the roots have changed.
    pub(crate) fn begin(&self, answers: &Answers, captured: &Captured) -> bool {
        let mut state = self.state();
        let message = |text: &String| {
            let content = json!({"type": "text", "text": captured.fill_text(text)});
            json!({"role": "assistant", "content": content, "model": "mcpbench", "stopReason": "endTurn"})
        };
        let turns = |answers| Turns { answers, asked: 0 };
        state.elicitation = turns(answers.elicitation.iter().map(|it| captured.fill(it)).collect());
        state.sampling = turns(answers.sampling.iter().map(message).collect());
        state.unanswered = None;
        let roots = answers.roots.clone().filter(|roots| *roots != state.roots);
        roots.map(|roots| (state.roots, state.has_given_roots) = (roots, false)).is_some()
    }

    /// Whether the test has roots that the server has not asked for yet.
    pub(crate) fn owes_roots(&self) -> bool {
        self.capabilities.contains_key("roots") && !self.state().has_given_roots
    }

    pub(crate) fn unanswered(&self) -> Option<Question> {
        self.state().unanswered.take()
    }

    /// The keys under `answer` of which the step did not need every answer.
    pub(crate) fn unused(&self) -> Vec<&'static str> {
        let state = self.state();
        let both = [("elicitation", &state.elicitation), ("sampling", &state.sampling)];
        both.into_iter().filter(|(_, it)| it.asked < it.answers.len()).map(|it| it.0).collect()
    }

    fn root(&self, written: &str) -> Option<Value> {
        let uri = if written.starts_with("file://") {
            written.to_owned()
        } else {
            let path = std::path::absolute(self.folder.join(self.scratch.fill(written))).ok()?;
            url::Url::from_file_path(path.canonicalize().unwrap_or(path)).ok()?.into()
        };
        Some(json!({"uri": uri}))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Responder for Scripted {
    fn respond<'a>(&'a self, method: &'a str, params: &'a Value) -> Response<'a> {
        Box::pin(async { self.answer(method, params) })
    }
}

impl Scripted {
    pub(crate) fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        let mut state = self.state();
        let (key, answer) = match method {
            ELICITATION => ("elicitation", state.elicitation.next()),
            SAMPLING => ("sampling", state.sampling.next()),
            "roots/list" => {
                state.has_given_roots = true;
                let roots: Vec<_> = state.roots.iter().filter_map(|it| self.root(it)).collect();
                ("roots", self.capabilities.contains_key("roots").then(|| json!({"roots": roots})))
            }
            _ => return None,
        };
        if answer.is_none() {
            state.unanswered.get_or_insert_with(|| Question { key, params: params.clone() });
        }
        answer
    }
}
