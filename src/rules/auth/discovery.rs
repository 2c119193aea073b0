//! The server's own metadata (RFC 9728).

use super::{ERROR, NOTE, fail, oauth_record, predates, record, show};
use crate::model::Level;
use crate::protocol::oauth::metadata::{self, ResourceMetadata};
use crate::protocol::{Revision, since};
use crate::record::auth::{AuthRecord, Document, Misses, Rung, Source};
use crate::rules::{Draft, Judge, Rule};
use crate::secrets;

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "auth/resource-metadata",
        revisions: since(Revision::V2025_06_18),
        spec: "basic/authorization/authorization-server-discovery#authorization-server-location",
        summary: "the 401 leads to no metadata that names an authorization server",
        why: "This document is how a client finds out where to log in. OAuth is optional, so this is an error only if \
              the server or the source of its tokens shows OAuth.",
        fix: "Serve JSON with `resource` and `authorization_servers` at /.well-known/oauth-protected-resource, without asking for a token. \
              If the server takes a key of its own instead, send that with -H.",
        check: resource_metadata,
        ..ERROR
    },
    Rule {
        id: "auth/resource-match",
        revisions: since(Revision::V2025_06_18),
        spec: "https://www.rfc-editor.org/rfc/rfc9728#section-3.3",
        summary: "the metadata's `resource` is not this server",
        why: "Clients must not use such metadata, since it would have them hand this server a token that is meant for another.",
        fix: "Set `resource` to the URL that clients use. If mcpbench reaches the server by another, give the public one with --audience.",
        check: resource_match,
        ..ERROR
    },
    Rule {
        id: "auth/well-known",
        revisions: since(Revision::V2025_06_18),
        spec: "https://www.rfc-editor.org/rfc/rfc9728#section-3",
        summary: "the metadata is not at its well-known path",
        why: "MCP lets the challenge alone point to it, but a client that looks before it has been refused finds nothing.",
        fix: "Also serve it at /.well-known/oauth-protected-resource, followed by the endpoint's path.",
        check: well_known,
        ..NOTE
    },
    Rule {
        id: "auth/offline-access",
        revisions: since(Revision::V2026_07_28),
        spec: "basic/authorization#refresh-tokens",
        summary: "the server asks for the scope `offline_access`",
        why: "That scope asks for a refresh token, which is between the client and the issuer.",
        fix: "Take `offline_access` out of the challenge and out of `scopes_supported`.",
        check: offline_access,
        ..NOTE
    },
];

fn resource_metadata(j: &mut Judge) {
    let Some(record) = record(j) else { return };
    let found = &record.discovery;
    let misses = match found.by_header.as_ref().unwrap_or(&found.by_path) {
        Ok(document)
            if document.content.authorization_servers.iter().flatten().next().is_some() =>
        {
            return j.pass();
        }
        Ok(document) => {
            let message = format!("The metadata at {} names no authorization server", document.url);
            return show_first_refusal(fail(j, "issuers", message), record);
        }
        Err(misses) => misses,
    };
    if let Some(reason) = excuse(j, record, misses) {
        return j.skip(reason);
    }
    let draft = if record.is_own_scheme() {
        j.fail("no-oauth", "The server asks for credentials, and shows clients no way to log in")
            .at_most(Level::Warning)
    } else if found.by_header.is_some() {
        j.fail("challenge", format!("The challenge points to no usable metadata ({misses})"))
    } else {
        j.fail(
            "absent",
            format!("The server asks for a token and has no usable metadata ({misses})"),
        )
    };
    allow_for_network(draft, misses);
    show_first_refusal(draft, record);
}

/// Why a server needs no metadata, or may have some after all.
fn excuse(j: &Judge, record: &AuthRecord, misses: &Misses) -> Option<String> {
    let found = &record.discovery;
    // A 401 hides the revisions, and this is how 2025-03-26 leads to the login.
    let may_be_old = j.record.revisions.is_empty()
        && found.by_header.is_none()
        && (!found.issuers.is_empty() || found.has_default_login());
    let reason = if record.served(Rung::NoToken) == Some(true) {
        "the server did not ask for a token"
    } else if predates(j, Revision::V2025_06_18) {
        "it concerns revisions that the server does not speak"
    } else if may_be_old {
        "the server is its own issuer, as in 2025-03-26, and may speak nothing newer"
    } else if record.is_own_scheme() && record.source != Source::Nowhere {
        "the server takes a key of its own and shows no sign of OAuth"
    } else {
        return misses.is_unjudged().then(|| misses.to_string());
    };
    Some(reason.into())
}

fn show_first_refusal(draft: &mut Draft, record: &AuthRecord) {
    if let Some(exchange) = record.exchange(Rung::NoToken) {
        show(draft, Rung::NoToken, exchange);
    }
}

pub(crate) fn show_document<T>(draft: &mut Draft, document: &Document<T>, part: String) {
    draft.evidence(Some(format!("GET {}", secrets::brief(&document.url))), part);
}

/// A CI job often has no way out to the internet.
pub(crate) fn allow_for_network(draft: &mut Draft, misses: &Misses) {
    if misses.may_be_the_network() {
        draft
            .at_most(Level::Warning)
            .fix("Check that this address is right and up, and that this machine can reach it.");
    }
}

fn document<'a>(j: &mut Judge<'a>) -> Option<(&'a AuthRecord, &'a Document<ResourceMetadata>)> {
    let record = oauth_record(j)?;
    Some((record, j.or_skip(record.discovery.resource(), "the server has no metadata")?))
}

fn resource_match(j: &mut Judge) {
    let Some((record, document)) = document(j) else { return };
    let (resource, server) = (&document.content.resource, &record.discovery.server);
    if metadata::identifies(resource, server) || record.given_audience.as_ref() == Some(resource) {
        return j.pass();
    }
    let message = format!(
        "The metadata describes {resource}, but the server is at {}",
        metadata::canonical(server)
    );
    let draft = fail(j, "resource", message);
    if metadata::identifies_by_alias(resource, server) {
        draft.at_most(Level::Warning).fix("Both name this machine, but clients compare the text. Use one spelling in `resource` and in the URL that clients are given.");
    }
    show_document(draft, document, format!("\"resource\": \"{}\"", secrets::brief(resource)));
}

fn well_known(j: &mut Judge) {
    let Some((record, _)) = document(j) else { return };
    match &record.discovery.by_path {
        Ok(_) => j.pass(),
        Err(misses) if misses.is_unjudged() => j.skip(misses),
        Err(misses) => {
            j.fail("absent", format!("Only the challenge leads to the metadata ({misses})"));
        }
    }
}

fn offline_access(j: &mut Judge) {
    let Some((record, _)) = document(j) else { return };
    let mut scopes =
        record.discovery.challenged_scopes().iter().chain(record.discovery.supported_scopes());
    j.pass();
    if scopes.any(|scope| scope == "offline_access") {
        j.fail("offline_access", "The server lists `offline_access` among its scopes");
    }
}
