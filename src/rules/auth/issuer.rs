//! The authorization servers that a server sends its clients to.

use url::Url;

use super::discovery::{allow_for_network, show_document};
use super::{ERROR, NOTE, fail, oauth_record, predates};
use crate::model::Level;
use crate::protocol::oauth::metadata::IssuerMetadata;
use crate::protocol::oauth::zones;
use crate::protocol::{Revision, since};
use crate::record::auth::{AuthRecord, Document, NamedIssuer, Rung};
use crate::rules::{Judge, Rule};
use crate::secrets;

const METADATA: &str =
    "basic/authorization/authorization-server-discovery#authorization-server-metadata-discovery";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "auth/issuer-metadata",
        spec: METADATA,
        summary: "an authorization server that the server names has no metadata that leads to a token",
        why: "Without it a client knows neither where to log in nor where to get a token. A server of 2025-03-26 may \
              have `/authorize` and `/token` at its root instead.",
        fix: "Check that the issuer is up, and that `authorization_servers` holds its identifier, not one of its endpoints.",
        check: issuer_metadata,
        ..ERROR
    },
    Rule {
        id: "auth/issuer-match",
        spec: METADATA,
        summary: "an authorization server calls itself something other than the server does",
        why: "Clients compare the two character by character and must stop if they differ, even by a trailing slash.",
        fix: "Copy the `issuer` of the authorization server's metadata into `authorization_servers`, exactly.",
        check: issuer_match,
        ..ERROR
    },
    Rule {
        id: "auth/pkce",
        revisions: since(Revision::V2025_11_25),
        spec: "basic/authorization/security-considerations#authorization-code-protection",
        summary: "an authorization server does not say that it offers PKCE with S256",
        why: "Clients must refuse to log in there.",
        fix: "Have the issuer list `S256` in `code_challenge_methods_supported`.",
        check: |j| {
            login(
                j,
                IssuerMetadata::offers_s256,
                "does not list S256 in `code_challenge_methods_supported`",
            )
        },
        ..ERROR
    },
    Rule {
        id: "auth/response-issuer",
        revisions: since(Revision::V2026_07_28),
        spec: "basic/authorization#authorization-response-validation",
        summary: "an authorization server does not promise `iss` in its answers to a login",
        why: "`iss` (RFC 9207) is how a client that talks to many issuers knows which one has answered.",
        fix: "Have the issuer send `iss` and set `authorization_response_iss_parameter_supported`.",
        check: |j| {
            login(
                j,
                IssuerMetadata::promises_iss,
                "does not set `authorization_response_iss_parameter_supported`",
            )
        },
        ..NOTE
    },
    Rule {
        id: "auth/registration",
        spec: "basic/authorization/client-registration",
        summary: "a client cannot register with an authorization server by itself",
        why: "Each host then needs a client ID that someone has made by hand.",
        fix: "Have the issuer accept client ID metadata documents, or dynamic registration.",
        check: |j| {
            login(
                j,
                |issuer| {
                    issuer.takes_metadata_documents() || issuer.registration_endpoint.is_some()
                },
                "offers neither client ID metadata documents nor dynamic registration",
            )
        },
        ..NOTE
    },
    Rule {
        id: "auth/https",
        spec: "basic/authorization/security-considerations#communication-security",
        summary: "metadata or an authorization server is on plain HTTP, other than on loopback",
        why: "Passwords, codes, tokens and keys could be read or changed on the way.",
        fix: "Use https URLs. Behind a proxy, build them from the public address, not from the request.",
        check: https,
        ..ERROR
    },
];

/// Gives each issuer a key without its port, since a port may change from run to run.
fn issuers<'a>(j: &mut Judge<'a>) -> Vec<(String, &'a NamedIssuer)> {
    let Some(record) = oauth_record(j) else { return Vec::new() };
    if record.discovery.issuers.is_empty() {
        j.skip("the server names no authorization server");
    }
    if record.discovery.has_more_issuers() {
        j.skip("the server names more authorization servers than mcpbench looks at");
    }
    let key = |named: &NamedIssuer| match Url::parse(&named.name) {
        Ok(url) => format!("{}{}", url.host_str().unwrap_or_default(), url.path()),
        Err(_) => named.name.clone(),
    };
    record.discovery.issuers.iter().map(|named| (key(named), named)).collect()
}

fn issuer_metadata(j: &mut Judge) {
    let Some(record) = oauth_record(j) else { return };
    if !record.discovery.shows_oauth() && predates(j, Revision::V2025_06_18) {
        return default_endpoints(j, record);
    }
    for (key, named) in issuers(j) {
        match &named.metadata {
            Ok(document) => match document.content.lack_for_login() {
                Some(lack) if !document.content.has_grant_without_login() => {
                    let message = format!(
                        "The issuer {} allows no login and no other grant: its metadata has no {lack}",
                        named.name
                    );
                    let draft = fail(j, &key, message).fix(format!(
                        "Have the issuer publish {lack}, or list the grant that clients are to use in `grant_types_supported`."
                    ));
                    show_document(draft, document, format!("(no {lack})"));
                }
                _ => j.pass(),
            },
            Err(misses) if misses.is_unjudged() => j.skip(misses),
            Err(misses) => {
                let message =
                    format!("The issuer {} has no usable metadata ({misses})", named.name);
                allow_for_network(fail(j, &key, message), misses);
            }
        }
    }
}

/// Missing endpoints are only a warning, since a gateway in front of the server may supply them.
fn default_endpoints(j: &mut Judge, record: &AuthRecord) {
    match record.discovery.default_login {
        _ if record.served(Rung::NoToken) == Some(true) => {
            j.skip("the server did not ask for a token")
        }
        _ if record.discovery.has_default_login() => j.pass(),
        Some(404) => {
            j.fail("default-endpoints", "The server has neither metadata nor a login page at /authorize")
                .at_most(Level::Warning)
                .evidence(Some("GET /authorize".into()), "HTTP 404".into())
                .page(Revision::V2025_03_26, "basic/authorization#fallbacks-for-servers-without-metadata-discovery")
                .fix("Serve /.well-known/oauth-authorization-server, or else /authorize and /token, at the root of the server's host.");
        }
        None => j.skip("the server names no authorization server"),
        Some(_) => j.skip("the server has no metadata, and /authorize gave no clear answer"),
    }
}

fn issuer_match(j: &mut Judge) {
    for (key, named) in issuers(j) {
        match &named.metadata {
            Ok(document) if document.content.issuer == named.name => j.pass(),
            Ok(document) => {
                let own = &document.content.issuer;
                let message = format!(
                    "The server names the issuer `{}`, which calls itself `{own}`",
                    named.name
                );
                // In 2025-03-26 the server's root is the only place for another issuer's metadata.
                let is_relayed =
                    j.record.auth.as_ref().is_some_and(|it| it.discovery.resource().is_none());
                let draft = fail(j, &key, message);
                if is_relayed {
                    draft.at_most(Level::Warning).fix("Publish protected-resource metadata that names the issuer, in place of a copy of the issuer's own.");
                }
                show_document(draft, document, format!("\"issuer\": \"{}\"", secrets::brief(own)));
            }
            Err(_) => j.skip("the issuer's metadata could not be read"),
        }
    }
}

/// Judges what a login needs, at each real issuer at which a user can log in.
fn login(j: &mut Judge, is_offered: fn(&IssuerMetadata) -> bool, lack: &str) {
    for (key, named) in issuers(j) {
        match &named.metadata {
            _ if j.record.auth.as_ref().is_some_and(|record| record.is_builtin(named)) => {
                j.skip("the issuer is mcpbench's own");
            }
            Err(_) => j.skip("the issuer's metadata could not be read"),
            Ok(document) if document.content.lack_for_login().is_some() => {
                j.skip("the issuer offers no login");
            }
            Ok(document) if is_offered(&document.content) => j.pass(),
            Ok(document) => {
                fail(j, &key, format!("The issuer's metadata at {} {lack}", document.url));
            }
        }
    }
}

fn https(j: &mut Judge) {
    let Some(record) = oauth_record(j) else { return };
    let found = &record.discovery;
    let pointer = found.challenge.iter().filter_map(|it| it.resource_metadata.as_ref());
    // On the server's own origin, the scheme is the one that mcpbench was told to use.
    let pointer = pointer.filter_map(|url| Url::parse(url).ok());
    let mut urls: Vec<_> = pointer.filter(|url| url.origin() != found.server.origin()).collect();
    for (_, named) in issuers(j) {
        urls.extend(Url::parse(&named.name));
        match &named.metadata {
            _ if record.is_builtin(named) => j.skip("the issuer is mcpbench's own"),
            Err(_) => j.skip("the issuer's metadata could not be read"),
            Ok(Document { content: it, .. }) => {
                j.pass();
                let optional =
                    [&it.authorization_endpoint, &it.registration_endpoint, &it.jwks_uri];
                urls.extend(optional.into_iter().flatten().chain([&it.token_endpoint]).cloned());
            }
        }
    }
    for url in urls.iter().filter(|url| zones::is_exposed(url)) {
        let message = format!("Clients are sent to {url}, which is plain HTTP");
        fail(j, url.host_str().unwrap_or_default(), message).about(url.as_str());
    }
}
