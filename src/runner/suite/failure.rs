//! Says why a test failed. Every text is redacted here.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::steps;
use crate::model::TestFailure;
use crate::protocol::exact;
use crate::record::{Exchange, Record, Unmet};
use crate::runner::Cause;
use crate::runner::verdicts::Breach;
use crate::scenario::names::UnknownName;
use crate::scenario::test_case::{Question, TestCase};
use crate::{secrets, text};

const VALUE_BYTES: usize = 1_000;
const STDERR_LINES: usize = 15;

type Checked = Result<(), Box<TestFailure>>;

/// `message` continues a sentence that starts with the step.
pub(crate) fn saying(message: &str) -> TestFailure {
    TestFailure { message: secrets::excerpt(message, 0, VALUE_BYTES), ..TestFailure::default() }
}

/// `number` counts from 1.
pub(crate) fn at(test: &TestCase, number: usize, failure: TestFailure) -> TestFailure {
    let call = secrets::excerpt_of_identifier(&test.steps[number - 1].call.name, 200);
    TestFailure { step: number, call, ..failure }
}

pub(crate) fn before_the_first_step(cause: &Cause) -> TestFailure {
    TestFailure {
        stderr: secrets::excerpt_of_log(&cause.stderr, STDERR_LINES),
        ..saying(&cause.text)
    }
}

/// A token that may not even connect is refused every step.
pub(crate) fn of_refused_opening(test: &TestCase, status: u16) -> Checked {
    let message = format!("was not made: the server refused the connection with HTTP {status}");
    match test.steps.iter().position(|it| it.expect.status != Some(status)) {
        Some(place) => Err(at(test, place + 1, saying(&message)).into()),
        None => Ok(()),
    }
}

pub(crate) fn of_question(question: &Question) -> TestFailure {
    let Question { key, params } = question;
    let asked = params["message"].as_str().map_or_else(|| params.to_string(), Into::into);
    TestFailure {
        actual: Some(excerpt(&asked, 0)),
        ..saying(&format!("got a request for {key}, and the step has no `answer.{key}`"))
    }
}

pub(crate) fn of_unmet(
    unmet: &Unmet,
    exchange: &Exchange,
    outcome: &Value,
    unlisted: Option<UnknownName>,
) -> TestFailure {
    let words = || Some(exchange.words()).filter(|it| !it.is_empty());
    let whole = || (!outcome.is_null()).then(|| exact::to_string(outcome));
    let (expected, actual) = match unmet {
        Unmet::Differs { expected, actual, .. } => {
            (Some(exact::to_string(expected)), Some(exact::to_string(actual)))
        }
        Unmet::Absent { expected, .. } => (expected.as_ref().map(exact::to_string), whole()),
        Unmet::LacksText(text) => (Some(text.clone()), words().or_else(whole)),
        Unmet::HasText { around, .. } => (None, Some(around.clone())),
        _ => (None, words().or_else(whole)),
    };
    // Two long values are shown from where they begin to differ.
    let common = match (unmet, &expected, &actual) {
        (Unmet::Differs { .. }, Some(a), Some(b)) => {
            a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
        }
        _ => 0,
    };
    let hint = unlisted.map(|it| format!(": {it}")).unwrap_or_default();
    TestFailure {
        expected: expected.map(|it| excerpt(&it, common)),
        actual: actual.map(|it| excerpt(&it, common)),
        ..saying(&(unmet.in_words(Some(exchange)) + &hint))
    }
}

pub(crate) fn of_time(took: Duration, most: Duration) -> Checked {
    let in_words = |time| text::millis(text::to_ms(time));
    if took <= most {
        return Ok(());
    }
    Err(Box::new(TestFailure {
        expected: Some(format!("at most {}", in_words(most))),
        actual: Some(in_words(took)),
        ..saying("took longer than `max-time`")
    }))
}

pub(crate) fn of_weight(tokens: Option<u64>, most: u64) -> Checked {
    let in_words = |tokens: u64| text::count(tokens as usize, "token");
    match tokens {
        Some(tokens) if tokens <= most => Ok(()),
        Some(tokens) => Err(Box::new(TestFailure {
            expected: Some(format!("at most {}", in_words(most))),
            actual: Some(in_words(tokens)),
            ..saying("gave a result that weighs more than `max-tokens`")
        })),
        None => Err(saying("gave a result that could not be weighed for `max-tokens`").into()),
    }
}

/// Fails the earliest step that shows an error. One that the opening shows fails only the run.
pub(crate) fn of_breaches(
    test: &TestCase,
    errors: &[Breach],
    record: &Record,
    ends: &[usize],
) -> Checked {
    let number_of = |breach: &Breach| {
        let mut exchanges = record.exchanges().filter(|x| x.sent.scenario == steps::SCENARIO);
        let index = exchanges.find(|x| Arc::ptr_eq(&x.sent, &breach.origin))?.index;
        Some(ends.iter().position(|end| index <= *end)? + 1)
    };
    let placed = errors.iter().filter_map(|breach| Some((number_of(breach)?, breach)));
    let Some((number, Breach { rule, finding, .. })) = placed.min_by_key(|it| it.0) else {
        return Ok(());
    };
    Err(at(test, number, saying(&format!("breaks `{rule}`. {}", finding.message))).into())
}

fn excerpt(text: &str, offset: usize) -> String {
    secrets::excerpt(text, offset, VALUE_BYTES)
}
