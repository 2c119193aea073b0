//! Whether a refusal tells the client what to do next.

use super::{ERROR, NOTE, WARNING, fail, oauth_record, show};
use crate::model::Level;
use crate::protocol::oauth::{BadChallenge, Challenge};
use crate::protocol::{Revision, since};
use crate::record::auth::{AuthRecord, Rung, Verdict};
use crate::record::{Exchange, Failure, Head};
use crate::rules::{Judge, Rule};

const SCOPE_ERRORS: &str = "basic/authorization#runtime-insufficient-scope-errors";
const REQUIRED_CHALLENGE: &str = "https://modelcontextprotocol.io/specification/2025-06-18/basic/authorization#authorization-server-location";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "auth/scope",
        rungs: &[Rung::MissingScope],
        spec: SCOPE_ERRORS,
        summary: "a token without the scope that the server asks for is not answered with 403",
        why: "If it is served, the scope protects nothing. If it gets 401, the client logs in again with the same scopes, for ever.",
        fix: "Check the token's scopes, and answer 403 with `error=\"insufficient_scope\"` where one is missing.",
        check: scope,
        ..WARNING
    },
    Rule {
        id: "auth/challenge-scope",
        rungs: &[Rung::MissingScope],
        revisions: since(Revision::V2025_11_25),
        spec: SCOPE_ERRORS,
        summary: "the 403 challenge does not name the scope",
        why: "The challenge is how a client learns what to ask the user for.",
        fix: "Send `WWW-Authenticate: Bearer error=\"insufficient_scope\", scope=\"…\"` with every scope that the request needs.",
        check: challenge_scope,
        ..WARNING
    },
    Rule {
        id: "auth/refusal-status",
        rungs: &Rung::ALL,
        spec: "basic/authorization#token-handling",
        summary: "a missing or bad token is refused, but not with 401",
        why: "A client refreshes its token or logs in only after a 401. Anything else reaches the user as a broken server.",
        fix: "Catch whatever the verifier throws, and answer 401 with a Bearer challenge.",
        check: refusal_status,
        ..ERROR
    },
    Rule {
        id: "auth/challenge",
        spec: "https://www.rfc-editor.org/rfc/rfc6750#section-3",
        summary: "the 401 has no Bearer challenge that can be parsed",
        why: "The challenge tells a client that OAuth is the way in, where the metadata is and which scopes to ask for. \
              Only 2025-06-18 requires it: for a server that does not speak that revision, a missing one is a warning.",
        fix: "Send `WWW-Authenticate: Bearer resource_metadata=\"…\", scope=\"…\"`, with each value in quotes and commas between them.",
        check: challenge,
        ..ERROR
    },
    Rule {
        id: "auth/challenge-metadata",
        revisions: since(Revision::V2025_06_18),
        spec: "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
        summary: "the challenge does not point to the server's metadata",
        why: "Since 2025-11-25 clients fall back on the well-known path, but one written for 2025-06-18 may rely on the challenge.",
        fix: "Add `resource_metadata=\"…\"` to the challenge.",
        check: challenge_metadata,
        ..NOTE
    },
];

fn challenge_in(exchange: &Exchange) -> Result<Challenge, BadChallenge> {
    Challenge::parse(exchange.head().and_then(Head::www_authenticate).as_deref())
}

fn unexpected_answer(rung: Rung, exchange: &Exchange) -> String {
    let got = match &exchange.failure {
        Some(death @ Failure::Exited(_)) => format!("no answer: {death}"),
        _ => exchange.outcome(),
    };
    format!("{} with {} got {got}, not {}", exchange.method(), rung.carries(), rung.expected())
}

fn scope(j: &mut Judge) {
    let Some(record) = oauth_record(j) else { return };
    let rung = Rung::MissingScope;
    let (key, exchange) = match record.verdict(rung) {
        Verdict::Right => return j.pass(),
        Verdict::Unproven(reason) => return j.skip(reason),
        Verdict::Wrong(exchange) => ("served", exchange),
        Verdict::WrongStatus(exchange) => ("status", exchange),
    };
    show(j.fail(key, unexpected_answer(rung, exchange)), rung, exchange);
}

fn challenge_scope(j: &mut Judge) {
    let Some(record) = oauth_record(j) else { return };
    let rung = Rung::MissingScope;
    let exchange = match (record.verdict(rung), record.exchange(rung)) {
        (Verdict::Right, Some(exchange)) => exchange,
        (Verdict::Unproven(reason), _) => return j.skip(reason),
        _ => return j.skip("the server did not answer 403"),
    };
    let (key, flaw) = match challenge_in(exchange) {
        Err(flaw) => ("challenge", flaw.to_string()),
        Ok(found) if found.scopes.is_empty() => {
            ("scope", "has a challenge that does not name the scope".into())
        }
        Ok(found) if !found.is_insufficient_scope() => {
            ("error", "has a challenge whose error is not `insufficient_scope`".into())
        }
        Ok(_) => return j.pass(),
    };
    show(j.fail(key, format!("The 403 for {} {flaw}", rung.carries())), rung, exchange);
}

fn refusal_status(j: &mut Judge) {
    let Some(record) = oauth_record(j) else { return };
    let mut reason = None;
    let mut was_refused = false;
    for rung in Rung::ALL.into_iter().filter(|rung| rung.expected() == 401) {
        match record.verdict(rung) {
            Verdict::Right => was_refused = true,
            Verdict::WrongStatus(exchange) => {
                let key = exchange.status().map_or("exit".into(), |status| status.to_string());
                show(fail(j, &key, unexpected_answer(rung, exchange)), rung, exchange);
            }
            Verdict::Unproven(why) => reason = reason.or(Some(why)),
            Verdict::Wrong(_) => {}
        }
    }
    if was_refused {
        j.pass()
    } else {
        j.skip(reason.map_or("the server refused nothing".into(), |it| it.to_string()))
    }
}

/// The 401 that a client meets first. A server with open methods may give one only to a bad token.
fn first_401<'a>(j: &mut Judge<'a>) -> Option<(&'a AuthRecord, Rung, &'a Exchange)> {
    let record = oauth_record(j)?;
    let answers = [Rung::NoToken, Rung::Garbage].map(|it| Some((record, it, record.exchange(it)?)));
    let first = answers.into_iter().flatten().find(|(.., answer)| answer.status() == Some(401));
    j.or_skip(first, "no request got 401")
}

fn challenge(j: &mut Judge) {
    let Some((record, rung, exchange)) = first_401(j) else { return };
    let Err(flaw) = challenge_in(exchange) else { return j.pass() };
    let is_missing = flaw != BadChallenge::Malformed;
    if is_missing && !record.discovery.shows_oauth() {
        // That is one cause, and `auth/resource-metadata` reports it.
        return j.skip("the server shows no sign of OAuth");
    }
    let is_required = j.record.revisions.contains(&Revision::V2025_06_18);
    let draft = fail(j, "401", format!("The 401 {flaw}"));
    match (is_missing, is_required) {
        (true, true) => _ = draft.at(Revision::V2025_06_18).link(REQUIRED_CHALLENGE),
        (true, false) => _ = draft.at_most(Level::Warning),
        (false, _) => {}
    }
    show(draft, rung, exchange);
}

fn challenge_metadata(j: &mut Judge) {
    let Some((record, rung, exchange)) = first_401(j) else { return };
    match challenge_in(exchange) {
        Ok(found) if found.resource_metadata.is_some() => j.pass(),
        Ok(_) if record.discovery.resource().is_some() => {
            show(j.fail("401", "The challenge has no `resource_metadata`"), rung, exchange);
        }
        Ok(_) => j.skip("the server has no metadata"),
        Err(_) => j.skip("the 401 has no usable challenge"),
    }
}
