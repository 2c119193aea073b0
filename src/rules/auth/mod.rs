//! A protected server as an OAuth resource server: the way in, and who gets in.

mod discovery;
mod issuer;
mod login;
mod refusals;
#[cfg(test)]
mod tests;
mod tokens;

use super::{Draft, Group, Judge, Rule, group};
use crate::model::Level;
use crate::protocol::{Revision, since};
use crate::record::ProbeSet::{Ladder, ResourceReads, ToolCalls};
use crate::record::auth::{AuthRecord, Rung};
use crate::record::{Exchange, ProbeSet};
use crate::rules::Needs::Probes;
use crate::{secrets, text};

/// A server may ask for its token only once a tool is called or a resource is read.
const NEEDS: &[ProbeSet] = &[Ladder, ToolCalls, ResourceReads];
const ERROR: Rule = Rule {
    revisions: since(Revision::V2025_03_26),
    needs: Probes(NEEDS),
    rungs: &[Rung::NoToken],
    ..Rule::ERROR
};
const WARNING: Rule = Rule { level: Level::Warning, ..ERROR };
const NOTE: Rule = Rule { level: Level::Note, ..ERROR };

pub(crate) static GROUP: Group = Group {
    rules: &[tokens::RULES, refusals::RULES, discovery::RULES, issuer::RULES, login::RULES],
    excludes: group::all_but_http,
    judges_refusals: true,
    ..Group::CONTENT
};

/// Gives what the trials of tokens recorded, and skips the rule if the server asked for no token.
fn record<'a>(j: &mut Judge<'a>) -> Option<&'a AuthRecord> {
    if j.record.auth.is_none() && j.measured.is_measured {
        j.skip("the server did not ask for a token");
    }
    j.record.auth.as_ref()
}

/// Like [`record`], for a rule that binds only a server that uses OAuth, which is optional.
fn oauth_record<'a>(j: &mut Judge<'a>) -> Option<&'a AuthRecord> {
    let with_oauth = Some(record(j)?).filter(|it| !it.is_own_scheme());
    j.or_skip(with_oauth, "the server shows no sign of OAuth, which is optional")
}

/// Fails the rule. The finding is an error only if the server speaks one of the rule's revisions,
/// or hides them.
fn fail<'j>(j: &'j mut Judge, key: &str, message: impl AsRef<str>) -> &'j mut Draft {
    let is_binding = j.record.revisions.is_empty() || j.transcripts().next().is_some();
    let draft = j.fail(key, message);
    if is_binding { draft } else { draft.at_most(Level::Warning) }
}

/// Whether the server has shown that it speaks only revisions before `revision`.
fn predates(j: &Judge, revision: Revision) -> bool {
    j.record.revisions.last().is_some_and(|newest| *newest < revision)
}

/// Shows the request of `rung`, its answer and its challenge as the finding's evidence.
fn show(draft: &mut Draft, rung: Rung, exchange: &Exchange) {
    if let Some(http) = &exchange.http
        && let Some(challenge) = http.head.www_authenticate()
    {
        let challenge = secrets::excerpt(&challenge, 0, 400);
        draft.evidence(
            None,
            format!("HTTP {}\nWWW-Authenticate: {}", http.head.status, text::printable(&challenge)),
        );
    }
    draft.about(&rung.to_string()).during(exchange);
}
