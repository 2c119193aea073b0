//! Which tokens get in, and where they go from there.

use super::{ERROR, WARNING, fail, record, show};
use crate::model::Level;
use crate::protocol::{Revision, since};
use crate::record::auth::Rung::*;
use crate::record::auth::{AuthRecord, Source, Verdict};
use crate::rules::{Judge, Rule};

const HANDLING: &str = "basic/authorization#token-handling";
const USAGE: &str = "basic/authorization#token-requirements";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "auth/no-token",
        spec: USAGE,
        summary: "a server that is meant to be protected serves requests without a token",
        why: "A source of tokens was named, so the server is meant to ask for one. It answered everything that was tried \
              to a client that had none. A server may leave some tools open: if it publishes OAuth metadata and has a tool \
              that was not called, this is a warning.",
        fix: "Put the token check in front of the MCP endpoint, and answer 401 where there is no token.",
        check: no_token,
        ..ERROR
    },
    Rule {
        id: "auth/invalid-token",
        rungs: &[Garbage, EmptyToken],
        spec: HANDLING,
        summary: "a made-up string is accepted as a token",
        why: "The server looks only at whether a token is there, so anyone can get in.",
        fix: "Verify each token: its signature by the issuer's keys, or the whole of it by introspection.",
        check: ladder,
        ..ERROR
    },
    Rule {
        id: "auth/valid-token",
        spec: HANDLING,
        summary: "the good token is refused",
        why: "No client can get in, and the refusals of bad tokens prove nothing.",
        fix: "Check that the server trusts this issuer, spelled exactly, and expects this audience. --audience and --scope change the token.",
        check: valid_token,
        ..ERROR
    },
    Rule {
        id: "auth/audience",
        rungs: &[WrongAudience, NoAudience, AudiencePrefix],
        revisions: since(Revision::V2025_06_18),
        spec: HANDLING,
        summary: "a token that was not issued for this server is accepted",
        why: "Every other server of the same issuer is handed tokens by its users, and could use them here. \
              Many JWT libraries check the audience only when told to, or only in tokens that have one.",
        fix: "Require `aud`, and compare it, or each entry of it, whole with the server's own URL.",
        check: ladder,
        ..ERROR
    },
    Rule {
        id: "auth/audience-list",
        rungs: &[AudienceList],
        spec: "https://www.rfc-editor.org/rfc/rfc7519#section-4.1.3",
        summary: "a token is refused although its list of audiences includes the server",
        why: "`aud` is a string or a list, and many issuers send a list.",
        fix: "Accept a token if any one of its audiences is the server.",
        check: ladder,
        ..WARNING
    },
    Rule {
        id: "auth/expiry",
        rungs: &[Expired, NotYetValid],
        spec: HANDLING,
        summary: "a token is accepted outside its lifetime",
        why: "Expiry is what limits the harm of a stolen token. The built-in issuer's dates are an hour off, which is beyond any leeway for clocks.",
        fix: "Refuse a token after its `exp` and before its `nbf`.",
        check: ladder,
        ..ERROR
    },
    Rule {
        id: "auth/missing-expiry",
        rungs: &[NoExpiry],
        spec: "https://www.rfc-editor.org/rfc/rfc9068#section-2.2",
        summary: "a token without `exp` is accepted",
        why: "Such a token works for ever. Most JWT libraries check `exp` only in tokens that have it, and so does the official Python SDK.",
        fix: "Make `exp` a required claim.",
        check: ladder,
        ..WARNING
    },
    Rule {
        id: "auth/signature",
        rungs: &[WrongKey, AlgNone],
        spec: HANDLING,
        summary: "a token that the issuer did not sign is accepted",
        why: "Anyone can write such a token, with whatever claims they like.",
        fix: "Verify the signature with the issuer's keys, and allow only the algorithms that it uses.",
        check: ladder,
        ..ERROR
    },
    Rule {
        id: "auth/issuer",
        rungs: &[WrongIssuer],
        spec: HANDLING,
        summary: "a token that names another issuer is accepted",
        why: "Hosted issuers sign the tokens of many tenants with the same keys, and only `iss` tells them apart.",
        fix: "Require `iss`, and compare it exactly with the issuer's identifier.",
        check: ladder,
        ..ERROR
    },
    Rule {
        id: "auth/query-token",
        rungs: &[QueryToken],
        spec: USAGE,
        summary: "a token in the query string is accepted",
        why: "URLs end up in logs and histories, so OAuth 2.1 allows no token in them.",
        fix: "Read the token from the Authorization header only.",
        check: ladder,
        ..ERROR
    },
    Rule {
        id: "auth/session",
        rungs: &[SessionWithoutToken],
        spec: USAGE,
        summary: "a session can be used without its token",
        why: "The session's id then is a credential, which outlives the token and is not guarded like one.",
        fix: "Check the token of every request, not only that of `initialize`.",
        check: ladder,
        ..ERROR
    },
    Rule {
        id: "auth/passthrough",
        revisions: since(Revision::V2025_06_18),
        spec: "basic/authorization/security-considerations#access-token-privilege-restriction",
        summary: "the client's token reaches the server's backend",
        why: "The token was issued for this server. Its backend can now act as the user here, and cannot tell who is really calling.",
        fix: "Call the backend with the server's own credentials, or exchange the token for one that is meant for the backend.",
        check: passthrough,
        ..ERROR
    },
];

/// A server that omits one check fails several rungs. They give one finding, named after the first.
/// The rule passes by its first rung, since a real issuer does not make the tokens of the others.
fn ladder(j: &mut Judge) {
    let Some(record) = record(j) else { return };
    let rungs = j.rule.rungs;
    let mut first_wrong = None;
    for &rung in rungs {
        match record.verdict(rung) {
            Verdict::Wrong(exchange) => {
                let key = first_wrong.get_or_insert(rung).to_string();
                let did = if rung.expected() == 200 { "refused" } else { "served" };
                let message =
                    format!("The server {did} {} with {}", exchange.method(), rung.carries());
                let draft = fail(j, &key, message);
                // Without OAuth, it is an error only if a bad key lets a handler run.
                let is_oauths_own = matches!(rung, QueryToken | SessionWithoutToken);
                if record.is_own_scheme() && (is_oauths_own || !exchange.role().runs_handler()) {
                    draft.at_most(Level::Warning);
                }
                show(draft, rung, exchange);
            }
            Verdict::Unproven(reason) if rung == rungs[0] => j.skip(reason),
            Verdict::Unproven(_) => {}
            Verdict::Right | Verdict::WrongStatus(_) => j.pass(),
        }
    }
}

fn no_token(j: &mut Judge) {
    let Some(record) = record(j) else { return };
    let exchange = match record.verdict(NoToken) {
        Verdict::Right | Verdict::WrongStatus(_) => return j.pass(),
        Verdict::Unproven(reason) => return j.skip(reason),
        Verdict::Wrong(exchange) => exchange,
    };
    let message = format!("The server served {} with no token", exchange.method());
    let draft = if record.has_untried_tools && record.discovery.shows_oauth() {
        j.fail("no-token", message + ". Only the tools that were not called may still be guarded")
            .at_most(Level::Warning)
            .fix("If only some tools need a token, name one with --call. Otherwise put the token check in front of the MCP endpoint.")
    } else {
        j.fail("no-token", message)
    };
    show(draft, NoToken, exchange);
}

fn valid_token(j: &mut Judge) {
    let Some(record) = record(j) else { return };
    match record.verdict(Valid) {
        Verdict::Right => j.pass(),
        Verdict::Unproven(reason) => j.skip(reason),
        _ if record.source != Source::Issuer => {
            j.skip("the token that was given is refused, but it may really be bad")
        }
        Verdict::Wrong(exchange) | Verdict::WrongStatus(exchange) => {
            let message = format!(
                "A fresh token for the server's audience and scopes got {}{}",
                exchange.outcome(),
                hint(record)
            );
            show(j.fail("valid", message), Valid, exchange);
        }
    }
}

/// The usual reasons why a server under test refuses the built-in issuer.
fn hint(record: &AuthRecord) -> String {
    let found = &record.discovery;
    let resource = found.resource().map(|document| &document.content.resource);
    match (found.issuers.first(), resource) {
        (Some(named), _)
            if record.builtin_issuer.is_some()
                && !found.issuers.iter().any(|it| record.is_builtin(it)) =>
        {
            format!(". The server names the issuer {}: is it given `{{issuer}}`?", named.name)
        }
        (_, Some(resource)) if *resource != record.audience => {
            format!(
                ". Its audience was {}, and the server calls itself {resource}",
                record.audience
            )
        }
        _ => format!(". Its audience was {}", record.audience),
    }
}

fn passthrough(j: &mut Judge) {
    let Some(record) = record(j) else { return };
    let Some(backend) = &record.backend else {
        return j.skip("needs --sandbox, --backend, or `{upstream}` as the server's backend");
    };
    match &backend.passthrough {
        Some(place) => {
            let message = format!("The client's token reached the server's backend, in {place}");
            let draft = fail(j, "upstream", message);
            // The key may be the backend's own.
            if record.is_own_scheme() {
                draft.at_most(Level::Warning);
            }
        }
        None if backend.was_called => j.pass(),
        None => {
            j.skip("nothing reached the stand-in for the backend during a tool call with a token")
        }
    }
}
