//! Makes one test's steps, up to the first that does not go as expected.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::snapshot::Pending;
use super::{Suite, failure};
use crate::client::Connection;
use crate::measure::weights;
use crate::model::TestFailure;
use crate::protocol::{ListKind, json};
use crate::record::probes::ROOTS_CHANGED;
use crate::record::{Exchange, Listing, Probe, Request, Unmet};
use crate::runner::{describe_calls, inspect};
use crate::scenario::expect::{self, Captured};
use crate::scenario::test_case::{Scripted, TestCase, TestStep};
use crate::scenario::{Action, Step, names};

/// Marks the requests that are steps, and not the opening or the list that they need.
pub(crate) const SCENARIO: &str = "test";
const TIME_TO_ASK: Duration = Duration::from_secs(1);
const TIME_TO_TAKE_IN: Duration = Duration::from_millis(50);

pub(crate) struct Steps<'a> {
    connection: &'a Connection,
    test: &'a TestCase,
    answers: &'a Scripted,
    tools: Option<Listing>,
    captured: Captured,
    /// The place in the transcript of each step's last exchange.
    pub ends: Vec<usize>,
    pub pending: Pending,
}

impl<'a> Steps<'a> {
    pub(crate) async fn new(
        connection: &'a Connection,
        test: &'a TestCase,
        answers: &'a Scripted,
        suite: &mut Suite<'_>,
    ) -> Self {
        // As a host does, and since the rules need each tool's schemas.
        let makes_calls = test.steps.iter().any(|it| it.step.action == Action::Call);
        let tools =
            if makes_calls { inspect::listing(connection, ListKind::Tools).await } else { None };
        let names = tools.iter().flat_map(Listing::identities);
        suite.tested.listed.extend(names.map(Into::into));
        let mut captured = Captured::default();
        if let Some(path) = suite.access.dialer.scratch.get() {
            captured.insert("scratch", path.into());
        }
        connection.set_scenario(SCENARIO);
        Self {
            connection,
            test,
            answers,
            tools,
            captured,
            ends: Vec::new(),
            pending: Pending::new(),
        }
    }

    pub(crate) async fn make_all(&mut self, suite: &mut Suite<'_>) -> Result<(), Box<TestFailure>> {
        for (step, number) in self.test.steps.iter().zip(1..) {
            let start = self.connection.log_position();
            if let Err(failure) = self.make(step, number, suite).await {
                let stderr = self.connection.logged_since(start).await;
                return Err(
                    TestFailure { stderr, ..failure::at(self.test, number, *failure) }.into()
                );
            }
        }
        Ok(())
    }

    async fn make(
        &mut self,
        planned: &TestStep,
        number: usize,
        suite: &mut Suite<'_>,
    ) -> Result<(), Box<TestFailure>> {
        let (connection, step) = (self.connection, &planned.step);
        let has_new_roots = self.answers.begin(&planned.answers, &self.captured);
        if (has_new_roots || number == 1) && !connection.revision().is_modern() {
            self.offer_roots(has_new_roots).await;
        }
        let patience = suite.target.endpoint.timeout.max(suite.target.calls.timeout);
        let (exchange, whole_list) = self.send(step, patience).await?;
        self.ends.push(exchange.index);
        suite.tested.calls.extend(describe_calls::call(&exchange, suite.manner.weighs));
        if let Some(question) =
            self.answers.unanswered().filter(|it| it.key != "roots" || exchange.needs_input())
        {
            return Err(failure::of_question(&question).into());
        }
        let outcome = whole_list.map_or(Cow::Borrowed(expect::outcome(&exchange)), Cow::Owned);
        let unlisted = self.unlisted(step);
        if let Err(unmet) = step.check(&exchange, &outcome, &mut self.captured) {
            let unlisted = unlisted.filter(|_| matches!(unmet, Unmet::Failed));
            return Err(failure::of_unmet(&unmet, &exchange, &outcome, unlisted).into());
        }
        if let Some(unknown) = unlisted.filter(|_| step.expect.error == Some(true)) {
            suite.tested.warn(
                self.test,
                number,
                &format!("may fail for the wrong reason: {unknown}"),
            );
        }
        for key in self.answers.unused() {
            let what = format!("has an `answer.{key}` that the server did not ask for");
            suite.tested.warn(self.test, number, &what);
        }
        if let Some(most) = planned.max_tokens {
            failure::of_weight(weight(step, &exchange, &outcome), most)?;
        }
        match &planned.snapshot {
            Some(snapshot) => suite.snapshots.check(snapshot, &outcome, &mut self.pending),
            None => Ok(()),
        }
    }

    /// A legacy server often fetches roots in the background, and a step must not overtake that.
    async fn offer_roots(&self, have_changed: bool) {
        if have_changed {
            let method = "notifications/roots/list_changed";
            self.connection.send(Request::notification(ROOTS_CHANGED, method, json!({}))).await;
        }
        let (started, was_owed) = (Instant::now(), self.answers.owes_roots());
        while self.answers.owes_roots() && started.elapsed() < TIME_TO_ASK {
            tokio::time::sleep(TIME_TO_TAKE_IN / 10).await;
        }
        if was_owed && !self.answers.owes_roots() {
            self.connection.send(Request::bare(Probe::BARRIER, "ping").within(TIME_TO_ASK)).await;
            tokio::time::sleep(TIME_TO_TAKE_IN).await;
        }
    }

    /// For a list, also gives the items of all its pages as one result.
    async fn send(
        &self,
        step: &Step,
        patience: Duration,
    ) -> Result<(Exchange, Option<Value>), Box<TestFailure>> {
        let request = step.request(self.tools.as_ref(), &self.captured).within(patience);
        let exchange = self.connection.call_as_listed(request, self.tools.as_ref(), None).await;
        let (Action::List(kind), Some(_)) = (step.action, exchange.result()) else {
            return Ok((exchange, None));
        };
        let listing = self.connection.list_on(Listing::new(kind, exchange)).await;
        if let Some(trouble) = listing.trouble() {
            return Err(failure::saying(&format!("gave an incomplete list: {trouble}")).into());
        }
        let whole = json!({kind.key(): Vec::from_iter(listing.items())});
        Ok((listing.last_page().clone(), Some(whole)))
    }

    fn unlisted(&self, step: &Step) -> Option<names::UnknownName> {
        let tools = self.tools.as_ref().filter(|_| step.action == Action::Call)?;
        names::check(tools, &step.name, &step.arguments).err()
    }
}

/// What a model would read of it. Binary content has no tokens.
fn weight(step: &Step, exchange: &Exchange, outcome: &Value) -> Option<u64> {
    let size = match (step.action, exchange.result()) {
        (Action::List(kind), Some(_)) => {
            let items = json::items(&outcome[kind.key()]);
            weights::size_of_texts(&Vec::from_iter(items.iter().map(Value::to_string)), true)
        }
        (_, Some(result)) => weights::size_of_result(result, true),
        (_, None) => weights::size_of_texts(&[exchange.words()], true),
    };
    size.tokens.or(size.chars.is_none().then_some(0))
}
