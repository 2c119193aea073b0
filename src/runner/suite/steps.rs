//! Makes one test's steps, up to the first that does not go as expected.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::backend::StepBackend;
use super::failure;
use super::snapshot::Pending;
use super::trial::Trial;
use crate::caller::expect::Captured;
use crate::caller::{Action, Session, Step};
use crate::measure::weights;
use crate::model::TestFailure;
use crate::protocol::{ListKind, exact, json};
use crate::record::probes::ROOTS_CHANGED;
use crate::record::{Exchange, Probe, Request, Unmet};
use crate::runner::describe_calls;
use crate::scenario::names::{self, UnknownName};
use crate::scenario::test_case::{Scripted, TestCase};

/// Marks the requests that are steps, and not the opening or the list that they need.
pub(crate) const SCENARIO: &str = "test";
const TIME_TO_ASK: Duration = Duration::from_secs(1);
const TIME_TO_TAKE_IN: Duration = Duration::from_millis(50);

pub(crate) struct Steps<'a, 's> {
    session: &'a mut Session<'s>,
    test: &'a TestCase,
    answers: &'a Scripted,
    captured: Captured,
    /// The place in the transcript of each step's last exchange.
    pub ends: Vec<usize>,
    pub pending: Pending,
}

impl<'a, 's> Steps<'a, 's> {
    pub(crate) async fn new(
        session: &'a mut Session<'s>,
        test: &'a TestCase,
        answers: &'a Scripted,
        trial: &mut Trial<'_>,
    ) -> Self {
        // The tools are listed first, as a host does, since the rules need each tool's schemas.
        if test.steps.iter().any(|it| it.call.action == Action::Call)
            && let Some(tools) = session.list_if_offered(ListKind::Tools).await
        {
            trial.tested.listed.extend(tools.identities().into_iter().map(Into::into));
        }
        let mut captured = Captured::default();
        if let Some(path) = trial.dialer.scratch.get() {
            captured.insert("scratch", path.into());
        }
        session.scenario = SCENARIO;
        Self { session, test, answers, captured, ends: Vec::new(), pending: Pending::new() }
    }

    pub(crate) async fn make_all(&mut self, trial: &mut Trial<'_>) -> Result<(), Box<TestFailure>> {
        for (step, number) in self.test.steps.iter().zip(1..) {
            let start = self.session.log_position();
            if let Err(failure) = self.make(step, number, trial).await {
                let stderr = self.session.logged_since(start).await;
                return Err(
                    TestFailure { stderr, ..failure::at(self.test, number, *failure) }.into()
                );
            }
        }
        Ok(())
    }

    async fn make(
        &mut self,
        step: &Step,
        number: usize,
        trial: &mut Trial<'_>,
    ) -> Result<(), Box<TestFailure>> {
        let suite = trial.suite;
        let unlisted = self.unlisted(step);
        // Most servers ignore such an argument, so the step would pass without testing it.
        if let Some(unknown @ UnknownName::Argument { .. }) = &unlisted
            && !step.expect.is_failure()
        {
            return Err(failure::saying(&format!("was not made: {unknown}")).into());
        }
        let has_new_roots = self.answers.begin(&step.answers, &self.captured);
        if (has_new_roots || number == 1) && !self.session.revision.is_modern() {
            self.offer_roots(has_new_roots).await;
        }
        let patience = suite.target.endpoint.timeout.max(suite.target.calls.timeout);
        let patience = patience.max(step.expect.max_time.unwrap_or_default());
        let backend =
            StepBackend::begin(self.session, &suite.target.endpoint, step, &self.captured)?;
        let made = self.session.make_step(step, &mut self.captured, patience).await;
        let made = made.map_err(|reason| failure::saying(&reason.to_string()))?;
        let (exchange, outcome) = (&made.exchange, made.outcome());
        self.ends.push(exchange.index);
        trial.tested.calls.extend(describe_calls::call(exchange, suite.weighs));
        if let Some(question) =
            self.answers.unanswered().filter(|it| it.key != "roots" || exchange.needs_input())
        {
            return Err(failure::of_question(&question).into());
        }
        backend.iter().try_for_each(StepBackend::check_matches)?;
        if let Some(unmet) = &made.unmet {
            let unlisted = unlisted.filter(|_| matches!(unmet, Unmet::Failed));
            return Err(failure::of_unmet(unmet, exchange, &outcome, unlisted).into());
        }
        if let Some(backend) = &backend {
            backend.check_requests()?;
            backend.warnings().iter().for_each(|it| trial.tested.warn(self.test, number, it));
        }
        if let Some(unknown) = unlisted.filter(|_| step.expect.error == Some(true)) {
            trial.tested.warn(
                self.test,
                number,
                &format!("may fail for the wrong reason: {unknown}"),
            );
        }
        for key in self.answers.unused() {
            let what = format!("has an `answer.{key}` that the server did not ask for");
            trial.tested.warn(self.test, number, &what);
        }
        if let Some(most) = step.expect.max_time {
            failure::of_time(made.took, most)?;
        }
        if let Some(most) = step.expect.max_tokens {
            failure::of_weight(weight(step, exchange, &outcome), most)?;
        }
        match &step.expect.snapshot {
            Some(snapshot) => suite.snapshots.check(snapshot, &outcome, &mut self.pending),
            None => Ok(()),
        }
    }

    /// A legacy server often fetches roots in the background, and a step must not overtake that.
    async fn offer_roots(&mut self, have_changed: bool) {
        if have_changed {
            let method = "notifications/roots/list_changed";
            self.session.send(Request::notification(ROOTS_CHANGED, method, json!({}))).await;
        }
        let (started, was_owed) = (Instant::now(), self.answers.owes_roots());
        while self.answers.owes_roots() && started.elapsed() < TIME_TO_ASK {
            tokio::time::sleep(TIME_TO_TAKE_IN / 10).await;
        }
        if was_owed && !self.answers.owes_roots() {
            self.session.send(Request::bare(Probe::BARRIER, "ping").within(TIME_TO_ASK)).await;
            tokio::time::sleep(TIME_TO_TAKE_IN).await;
        }
    }

    fn unlisted(&self, step: &Step) -> Option<UnknownName> {
        let tools =
            self.session.listing(ListKind::Tools).filter(|_| step.call.action == Action::Call)?;
        names::check(&tools, &step.call.name, &self.captured.fill(&step.call.arguments)).err()
    }
}

/// What a model would read of it. Binary content has no tokens.
fn weight(step: &Step, exchange: &Exchange, outcome: &Value) -> Option<u64> {
    let size = match (step.call.action, exchange.result()) {
        (Action::List(kind), Some(_)) => {
            let items = json::items(&outcome[kind.key()]);
            weights::size_of_texts(&Vec::from_iter(items.iter().map(exact::to_string)), true)
        }
        (_, Some(result)) => weights::size_of_result(result, true),
        (_, None) => weights::size_of_texts(&[exchange.words()], true),
    };
    size.tokens.or(size.chars.is_none().then_some(0))
}
