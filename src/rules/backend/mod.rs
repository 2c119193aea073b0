//! How a server treats the HTTP API behind it.

mod faults;
mod requests;
mod retries;

use serde_json::Value;

use super::{Draft, Group, Judge, Needs, Rule};
use crate::record::ProbeSet::{BackendFaults, GeneratedCalls, ToolCalls};
use crate::record::backend::{Change, Fault, Trial};

pub(crate) static GROUP: Group = Group {
    rules: &[faults::RULES, retries::RULES, requests::RULES],
    judges_tests: true,
    ..Group::CONTENT
};

const ON_TRIALS: Rule = Rule {
    needs: Needs::Probes(&[ToolCalls, GeneratedCalls, BackendFaults]),
    spec: "server/tools#error-handling",
    idle: "no call of a tool reached the stand-in for the backend",
    ..Rule::WARNING
};

/// The calls that were repeated in the sandbox. Without a sandbox, it skips the rule.
fn trials<'a>(j: &mut Judge<'a>) -> &'a [Trial] {
    let reason = "only `mcpbench run --sandbox` repeats calls against a backend that fails";
    j.or_skip(j.record.backend.trials.as_deref(), reason).unwrap_or_default()
}

/// The trials in which a request failed, each with its fault.
fn faulted<'a>(j: &mut Judge<'a>) -> Vec<(&'a Trial, Fault)> {
    let failed = trials(j).iter().filter(|it| it.failed_requests().next().is_some());
    failed.filter_map(|it| Some((it, it.fault()?))).collect()
}

/// The tool's first definition in the newest revision that lists it, or null. The revision of a
/// call does not count here, since an older one may lack the annotations.
fn tool<'a>(j: &Judge<'a>, name: &str) -> &'a Value {
    j.tools().find(|tool| tool["name"] == name).unwrap_or_default()
}

/// Gives words such as "when its backend answers 500". They name the failed request unless it was
/// the first.
fn circumstance(trial: &Trial, fault: Fault) -> String {
    match (&trial.change, trial.failed_requests().next()) {
        (Change::Fault { spared: 1.., .. }, Some(request)) => {
            format!("{}, at the later request `{}`", fault.circumstance(), request.endpoint())
        }
        _ => fault.circumstance().into(),
    }
}

/// Fails with the trial as evidence, and adds to the fix the line of a test that does the same.
fn fail<'j>(j: &'j mut Judge, key: &str, message: String, trial: &Trial) -> &'j mut Draft {
    let staged = match trial.fault() {
        Some(Fault::Unauthorized) => "status = 401",
        Some(Fault::RateLimited) => "status = 429, headers = { retry-after = 2 }",
        Some(Fault::Page) => r#"body = "<html>""#,
        Some(Fault::CutJson) => r#"body = '{"a":'"#,
        Some(Fault::Reset) => r#"fault = "reset""#,
        Some(Fault::Silence) => r#"fault = "silence""#,
        _ => "status = 500",
    };
    let step = trial.failed_requests().next().map(|it| {
        let request = format!("{} {}", it.method, it.path());
        format!(
            " A test's step does the same with `backend = [{{ request = {request:?}, {staged} }}]`."
        )
    });
    let fix = format!("{}{}", j.rule.fix, step.unwrap_or_default());
    j.fail(key, message).fix(fix).on(&trial.exchange)
}
