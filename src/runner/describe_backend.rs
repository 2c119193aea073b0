//! What the report says of the server's backend.

use crate::model::{BackendMode, MissingAnswer, TargetReport};
use crate::record::Exchange;
use crate::record::backend::AnsweredBy;
use crate::transport::Endpoint;

const NOTHING_ARRIVED: &str = "No request of the server's reached the stand-in for its backend.";
const MAY_GO_ROUND: &str = "A client that ignores proxy variables goes straight to the real backend. \
                            `--sandbox` and `{upstream}` catch its requests too.";

/// Adds the requests so far. A run in which no request could have been seen says nothing.
pub(crate) fn add(report: &mut TargetReport, endpoint: &Endpoint) {
    let Some(backend) = &endpoint.backend else { return };
    let described = backend.describe();
    if backend.is_in_use() || !described.hosts().is_empty() {
        report.warnings.extend(nothing_arrived(endpoint).filter(|_| report.is_measured()));
        report.backend = Some(described);
    }
}

/// The warning for a recording or a replay that has had no effect.
pub(crate) fn nothing_arrived(endpoint: &Endpoint) -> Option<String> {
    let backend = endpoint.backend.as_ref().filter(|it| it.mode() != BackendMode::Down)?;
    backend.describe().requests.is_empty().then(|| with_likely_cause(NOTHING_ARRIVED, endpoint))
}

/// Adds to `sentence` why a request may not have been seen, unless the sandbox rules that out.
pub(crate) fn with_likely_cause(sentence: &str, endpoint: &Endpoint) -> String {
    match endpoint.sandbox() {
        Some(_) => sentence.into(),
        None => format!("{sentence} {MAY_GO_ROUND}"),
    }
}

pub(crate) fn missing_answer(call: &Exchange) -> Option<MissingAnswer> {
    let is_unmatched = call.backend.iter().any(|it| it.answered_by == AnsweredBy::Unmatched);
    let missing = if is_unmatched { MissingAnswer::Unmatched } else { MissingAnswer::MadeUp };
    call.rests_on_made_up_answers().then_some(missing)
}
