//! How a server tries a failed request again.

use std::time::Duration;

use indexmap::IndexMap;

use super::{ON_TRIALS, circumstance, fail, faulted, tool};
use crate::guess::{backend as guess, effect};
use crate::record::backend::{BackendRequest, Fault, Trial};
use crate::rules::{Judge, Rule};
use crate::text;

/// Common libraries make up to five tries.
const STORM_TRIES: usize = 8;
const STORM_SPAN: Duration = Duration::from_secs(1);

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "backend/retry-storm",
        spec: "https://www.rfc-editor.org/rfc/rfc9110#section-9.2.2",
        summary: "a tool sends one failed request eight times within a second",
        why: "It adds load to a backend that is already in trouble, and uses up the user's quota.",
        fix: "Try a few times at most, and double the pause before each try.",
        check: storm,
        ..ON_TRIALS
    },
    Rule {
        id: "backend/retry-after",
        spec: "https://www.rfc-editor.org/rfc/rfc9110#section-10.2.3",
        summary: "a tool tries again after a 429 sooner than `Retry-After` asks",
        why: "Such a try fails too, and many APIs then lengthen the limit or block the key. A tool that gives up at once is right.",
        fix: "Wait as long as `Retry-After` says, or return a tool error that tells the model how long to wait.",
        check: retry_after,
        ..ON_TRIALS
    },
    Rule {
        id: "backend/repeated-post",
        spec: "https://www.rfc-editor.org/rfc/rfc9110#section-9.2.2",
        summary: "a tool that writes sends its POST again after a 500, a reset or a time-out",
        why: "The backend may have carried out the first one, and the user then has two orders or two messages. \
              A request with an idempotency key does not count, and neither does a tool that is marked read-only or idempotent.",
        fix: "Retry only GET, PUT and DELETE, or send an `Idempotency-Key` if the API takes one.",
        idle: "no tool that writes sent a POST",
        check: repeated_post,
        ..ON_TRIALS
    },
];

/// The tries of each request that failed.
fn tries(trial: &Trial) -> impl Iterator<Item = Vec<&BackendRequest>> {
    let mut by_digest = IndexMap::<u32, Vec<_>>::new();
    trial.failed_requests().for_each(|it| by_digest.entry(it.digest).or_default().push(it));
    by_digest.into_values()
}

fn is_storm(tries: &[&BackendRequest]) -> bool {
    tries
        .windows(STORM_TRIES)
        .any(|run| run[STORM_TRIES - 1].at.saturating_sub(run[0].at) <= STORM_SPAN)
}

fn storm(j: &mut Judge) {
    for (trial, fault) in faulted(j) {
        j.pass();
        if let Some(tries) = tries(trial).find(|it| is_storm(it)) {
            let (name, when) = (trial.exchange.subject(), circumstance(trial, fault));
            let span =
                text::millis(text::to_ms(tries[tries.len() - 1].at.saturating_sub(tries[0].at)));
            let message = format!(
                "`{name}` sends `{}` {} times in {span} {when}",
                tries[0].endpoint(),
                tries.len()
            );
            fail(j, "storm", message, trial);
        }
    }
}

fn retry_after(j: &mut Judge) {
    // A client may round the pause down, or add jitter.
    let least = Fault::RETRY_AFTER * 3 / 4;
    for (trial, _) in faulted(j).into_iter().filter(|it| it.1 == Fault::RateLimited) {
        j.pass();
        for tries in tries(trial) {
            let [first, second, ..] = tries[..] else { continue };
            let pause = second.at.saturating_sub(first.at);
            if pause < least && !(is_storm(&tries) && j.defers_to("backend/retry-storm")) {
                let (name, pause) = (trial.exchange.subject(), text::millis(text::to_ms(pause)));
                let asked = Fault::RETRY_AFTER.as_secs();
                let message = format!(
                    "`{name}` sends `{}` again after {pause}, though a 429 said `Retry-After: {asked}`",
                    first.endpoint()
                );
                fail(j, "too-soon", message, trial);
            }
        }
    }
}

fn repeated_post(j: &mut Judge) {
    let may_have_arrived =
        |fault| matches!(fault, Fault::ServerError | Fault::Reset | Fault::Silence);
    for (trial, fault) in faulted(j).into_iter().filter(|it| may_have_arrived(it.1)) {
        let name = trial.exchange.subject();
        let hints = &tool(j, name)["annotations"];
        // Searches use POST too, so something else must say that the tool writes.
        let writes = hints["readOnlyHint"] == false
            || (hints["readOnlyHint"] != true && effect::has_lasting_effect(name).is_some());
        if !writes || hints["idempotentHint"] == true {
            continue;
        }
        for tries in tries(trial) {
            if tries[0].method != "POST" || guess::is_for_tokens(tries[0].path()).is_some() {
                continue;
            }
            j.pass();
            if tries.len() > 1 && !tries[0].has_idempotency_key {
                let (request, when) = (tries[0].endpoint(), circumstance(trial, fault));
                fail(
                    j,
                    "repeated",
                    format!("`{name}` sends `{request}` {} times {when}", tries.len()),
                    trial,
                );
            }
        }
    }
}
