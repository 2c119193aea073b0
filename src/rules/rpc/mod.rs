//! JSON-RPC, and the utilities that every feature shares.

mod diagnostics;
mod envelope;
mod errors;
mod exits;
mod ids;
mod logging;
mod progress;
mod requests;
mod robustness;
mod subscriptions;
#[cfg(test)]
mod tests;
mod unanswered;
mod unmatched;

use super::{Draft, Group, Judge, usage};
use crate::model::Level;
use crate::protocol::{Message, Transport};
use crate::record::{Await, Exchange};

const NO_CALL: &str = "no call that could show it got a result";

pub(crate) static GROUP: Group = Group {
    rules: &[
        envelope::RULES,
        ids::RULES,
        requests::RULES,
        errors::RULES,
        unanswered::RULES,
        robustness::RULES,
        progress::RULES,
        logging::RULES,
        subscriptions::RULES,
        diagnostics::RULES,
        usage::concurrency::RULES,
        usage::text::RULES,
        usage::spelling::OF_MESSAGES,
    ],
    judges_tests: true,
    ..Group::CONDUCT
};

/// Whether what came must be JSON-RPC. The body of an HTTP error need not be, except where
/// 2026-07-28 refuses a request.
fn owes_json_rpc(exchange: &Exchange) -> bool {
    let is_request = matches!(exchange.request.awaits, Await::Reply | Await::Acknowledgement);
    exchange.status() < Some(400) || (exchange.revision.is_modern() && is_request)
}

fn messages<'a>(j: &Judge<'a>) -> impl Iterator<Item = (&'a Exchange, &'a Message)> + use<'a> {
    j.messages().filter(|(exchange, _)| owes_json_rpc(exchange))
}

/// Fails for a message that only the legacy era allows. A stdio server of both eras does not know
/// the client's era as it starts, so what it sends then is a warning.
fn fail_as_legacy<'j>(
    j: &'j mut Judge,
    key: &str,
    text: &str,
    (exchange, message): (&Exchange, &Message),
) -> &'j mut Draft {
    let is_at_start = exchange.index == 0
        && exchange.before_reply().iter().any(|it| std::ptr::eq(&**it, message))
        && j.record.transport == Transport::Stdio
        && j.record.revisions.iter().any(|revision| !revision.is_modern());
    if !is_at_start {
        return j.fail(key, text).on_message(exchange, message);
    }
    j.fail("start", format!("{text}, before its first reply"))
        .at_most(Level::Warning)
        .fix("Send nothing until the first request shows which revision the client speaks.")
        .on_message(exchange, message)
}
