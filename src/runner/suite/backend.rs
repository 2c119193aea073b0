//! Gives a step's answers to the stand-in, and checks the requests that the step has caused.

use super::failure::saying;
use crate::backend::{ExpectedRequest, OtherRequests, Watch};
use crate::caller::expect::Captured;
use crate::caller::{Session, Step};
use crate::model::TestFailure;
use crate::record::backend::AnsweredBy;
use crate::runner::describe_backend;
use crate::text;
use crate::transport::Endpoint;

const MOST_SHOWN: usize = 10;

type Checked = Result<(), Box<TestFailure>>;

/// The stand-in while one step is being made.
pub(super) struct StepBackend<'a> {
    watch: Watch,
    expected: Option<Vec<ExpectedRequest>>,
    has_answers: bool,
    endpoint: &'a Endpoint,
}

impl<'a> StepBackend<'a> {
    /// Gives `None` if the server has no stand-in.
    pub(super) fn begin(
        session: &Session<'_>,
        endpoint: &'a Endpoint,
        step: &Step,
        captured: &Captured,
    ) -> Result<Option<Self>, Box<TestFailure>> {
        let Some(stand_in) = session.stand_in() else { return Ok(None) };
        let invalid = |cause| saying(&format!("was not made: with the captured values, {cause}"));
        let answers = step.backend.iter().map(|it| it.fill(captured)).collect::<Result<_, _>>();
        let expected = step.expect.requests.as_ref();
        let expected = expected.map(|all| all.iter().map(|it| it.fill(captured)).collect());
        Ok(Some(Self {
            expected: expected.transpose().map_err(invalid)?,
            watch: stand_in.answer_with(answers.map_err(invalid)?),
            has_answers: !step.backend.is_empty(),
            endpoint,
        }))
    }

    /// This comes before any other check, since it is why the result is not as expected.
    pub(super) fn check_matches(&self) -> Checked {
        let requests = self.watch.requests();
        let Some(unmatched) = requests.iter().find(|it| it.answered_by == AnsweredBy::Unmatched)
        else {
            return self.check_arrival();
        };
        let nearest = unmatched.nearest.as_ref().map(|it| format!(". The nearest is {it}"));
        let nearest = nearest.unwrap_or_default();
        Err(saying(&format!("sent `{unmatched}`, for which there is no answer{nearest}")).into())
    }

    /// A step whose answers were all passed over has not tested what it was written for.
    fn check_arrival(&self) -> Checked {
        if !self.has_answers || !self.watch.requests().is_empty() {
            return Ok(());
        }
        let message = "has `backend` answers, and sent no request to the stand-in.";
        Err(saying(
            describe_backend::with_likely_cause(message, self.endpoint).trim_end_matches('.'),
        )
        .into())
    }

    pub(super) fn check_requests(&self) -> Checked {
        let Some(Err(OtherRequests { expected, actual })) =
            self.expected.as_ref().map(|it| self.watch.expect(it))
        else {
            return Ok(());
        };
        let message = match actual.is_empty() {
            true => describe_backend::with_likely_cause(
                "sent no request to the stand-in.",
                self.endpoint,
            ),
            false => "sent other requests than `expect.requests`".into(),
        };
        Err(Box::new(TestFailure {
            expected: Some(in_one_text(&expected)),
            actual: Some(in_one_text(&actual)),
            ..saying(message.trim_end_matches('.'))
        }))
    }

    /// Each continues a sentence that starts with the step.
    pub(super) fn warnings(&self) -> Vec<String> {
        let unused = self.watch.unused_answers().into_iter();
        let mut warnings =
            Vec::from_iter(unused.map(|it| format!("has an answer to `{it}` that was not used")));
        let may_go_round = self.endpoint.sandbox().is_none()
            && self.endpoint.backend.as_ref().is_some_and(|it| !it.has_upstream);
        if may_go_round && self.expected.as_ref().is_some_and(Vec::is_empty) {
            warnings.push("expects no request, which only `--sandbox` or `{upstream}` can show for every client".into());
        }
        warnings
    }
}

fn in_one_text(requests: &[String]) -> String {
    let rest = requests.len().saturating_sub(MOST_SHOWN);
    let rest = (rest > 0).then(|| format!("and {} more", text::thousands(rest as u64)));
    let lines = requests.iter().take(MOST_SHOWN).cloned().chain(rest);
    lines.reduce(|all, line| all + "\n" + &line).unwrap_or_else(|| "no request".into())
}
