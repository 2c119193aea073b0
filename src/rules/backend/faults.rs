//! What becomes of a call when its backend fails.

use std::collections::HashSet;
use std::time::Duration;

use super::{ON_TRIALS, circumstance, fail, faulted};
use crate::guess::{Confidence, backend as guess};
use crate::model::Level;
use crate::record::Exchange;
use crate::record::backend::{Change, Fault, Trial};
use crate::rules::{Judge, Rule};

/// The official SDKs' clients, and so most hosts, give up on a call after this long.
const HOSTS_WAIT: Duration = Duration::from_secs(60);

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "backend/crash",
        level: Level::Error,
        summary: "the server exits when its backend fails",
        why: "Every API fails now and then, and the user then loses all of the server's tools. \
              In the sandbox, each call that reached the backend is repeated against a 401, a 429, a 500, an HTML page, cut JSON, a reset and silence. \
              An exit counts only if it happens again with no other call open.",
        fix: "Catch every failure of the request and of reading its body, and return a tool error.",
        check: crash,
        ..ON_TRIALS
    },
    Rule {
        id: "backend/hang",
        summary: "a tool waits for a failed or silent backend, with no time-out of its own",
        why: "The host gives up after about a minute, and the model never learns why. \
              mcpbench waits twice --call-timeout. Below a minute the finding is a note, since the tool may have a longer time-out; `--call-timeout 31s` settles that.",
        fix: "Give each request a time-out below a minute, and end the call with a tool error on every failure.",
        check: hang,
        ..ON_TRIALS
    },
    Rule {
        id: "backend/failure-as-success",
        summary: "a tool reports success though its request to the backend failed",
        why: "The model takes an empty list for the truth, or tells the user that a change was made. \
              It is a note where the request may be optional: one that most tools send, or a later read. \
              A request that the tool does not wait for does not count, and neither does a tool that checks the backend's health.",
        fix: "Check the status of each response, and return a result with `isError: true` that says what failed.",
        check: failure_as_success,
        ..ON_TRIALS
    },
];

fn crash(j: &mut Judge) {
    for (trial, fault) in faulted(j) {
        j.pass();
        let call = &trial.exchange;
        if let Some(death) = call.death().filter(|_| call.has_exited()) {
            let message = format!(
                "In a call of `{}` {}, {death}",
                call.subject(),
                circumstance(trial, fault)
            );
            j.fail("exit", &message).showing_stderr(call.logged.as_deref().unwrap_or_default());
            fail(j, "exit", message, trial);
        }
    }
}

fn hang(j: &mut Judge) {
    for (trial, fault) in faulted(j) {
        let (call, Some(last)) = (&trial.exchange, trial.failed_requests().last()) else {
            continue;
        };
        let (waited, patience) =
            (trial.ended.saturating_sub(last.at), call.request.patience.unwrap_or_default());
        // The tool may be about to try again, or its turn may have come late.
        let may_retry = matches!(fault, Fault::RateLimited | Fault::ServerError | Fault::Reset);
        let is_unsure = waited < patience / 2 || (may_retry && waited < HOSTS_WAIT);
        if call.has_reply() || trial.failed_requests().any(|it| it.was_given_up) {
            j.pass_if(fault == Fault::Silence);
        } else if call.is_silent() && !is_unsure {
            let (name, when, seconds) =
                (call.subject(), circumstance(trial, fault), waited.as_secs_f64().round());
            let message = format!("`{name}` was still waiting after {seconds} s {when}");
            let key = if fault == Fault::Silence { "no-time-out" } else { "no-answer" };
            match waited >= HOSTS_WAIT {
                true => fail(j, key, message, trial),
                false => {
                    let message =
                        format!("{message}. `--call-timeout 31s` shows whether it ever gives up");
                    fail(j, key, message, trial).at_most(Level::Note)
                }
            };
        }
    }
}

fn failure_as_success(j: &mut Judge) {
    let all = faulted(j);
    let is_garbled = |fault: Fault| matches!(fault, Fault::Page | Fault::CutJson);
    // A tool that answers while its request is still open does not depend on it.
    let is_detached = |(trial, fault): &&(&Trial, Fault)| {
        *fault == Fault::Silence
            && trial.exchange.has_reply()
            && !trial.failed_requests().any(|it| it.was_given_up)
    };
    let detached = HashSet::<&str>::from_iter(
        all.iter().filter(is_detached).map(|it| it.0.exchange.subject()),
    );
    let is_unflagged = |x: &&Exchange| x.hidden_failure() == Some(Confidence::High);
    let unflagged =
        HashSet::<&str>::from_iter(j.tool_calls().filter(is_unflagged).map(Exchange::subject));
    let (garbled, refused): (Vec<_>, Vec<_>) = all.iter().copied().partition(|it| is_garbled(it.1));
    let mut blamed = HashSet::new();
    for (trial, fault) in refused.into_iter().chain(garbled) {
        let (call, name) = (&trial.exchange, trial.exchange.subject());
        let Some(request) = trial.failed_requests().find(|it| it.at < trial.ended) else {
            continue;
        };
        // If the caller named the page, the tool may rightly return its status as data.
        let is_callers = call.request.params["arguments"].to_string().contains(&request.host);
        if !call.has_reply()
            || is_callers
            || detached.contains(name)
            || guess::reports_health(name).is_some()
        {
            continue;
        }
        j.pass();
        let Some(result) = call.success().filter(|_| !blamed.contains(name)) else { continue };
        let is_admitted = call.hides_failure()
            || result.to_string().contains(Fault::MARK)
            || guess::mentions_failure(&call.words()).is_some();
        let is_later = matches!(trial.change, Change::Fault { spared: 1.., .. });
        let when = circumstance(trial, fault);
        let (key, level, deed) = match () {
            () if is_garbled(fault) && request.method != "GET" => continue,
            () if is_garbled(fault) => ("garbled", Level::Note, "still reports success"),
            () if is_admitted && is_later => continue,
            () if is_admitted => {
                ("unflagged", Level::Warning, "returns the failure without `isError`")
            }
            () if trial.is_shared || (is_later && request.method == "GET") => {
                ("maybe-swallowed", Level::Note, "seems to hide the failure")
            }
            () => ("swallowed", Level::Warning, "reports success, with no word of the failure,"),
        };
        blamed.insert(name);
        if !(is_admitted && unflagged.contains(name) && j.defers_to("result/error-as-success")) {
            fail(j, key, format!("`{name}` {deed} {when}"), trial).at_most(level);
        }
    }
}
