//! How the users of a directory reach a server, and what they are told before.

use url::Url;

use super::{ERROR, NOTE, is_listed, manifest, unmet};
use crate::protocol::json;
use crate::protocol::oauth::zones::Zone;
use crate::record::ProbeSet::{Ladder, ResourceReads, ToolCalls};
use crate::record::auth::{AuthRecord, Rung};
use crate::record::{Exchange, Head};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};

const NOT_REMOTE: &str = "the server is on stdio; run this against its URL too";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "publish/authorization",
        needs: Probes(&[Ladder, ToolCalls, ResourceReads]),
        rungs: &[Rung::NoToken],
        summary: "a remote server takes only a fixed token, or its issuer lets no user log in",
        why: "The directories' clients log a user in with OAuth, or send nothing. They have no place for an API key.",
        fix: "Publish protected-resource metadata that names an issuer with the authorization code grant.",
        check: authorization,
        ..ERROR
    },
    Rule {
        id: "publish/address",
        summary: "a remote server is on a private address, or on plain HTTP",
        why: "A directory's client connects from the internet. A server on this machine is taken for a test copy, and is not judged.",
        fix: "Deploy it under a public name, with HTTPS.",
        check: address,
        ..ERROR
    },
    Rule {
        id: "publish/privacy-policy",
        summary: "a bundle's manifest links no privacy policy",
        why: "Claude's directory is said to require one where a server handles user data.",
        fix: "List the policy's URL under `privacy_policies`, which needs `manifest_version` 0.2 or later.",
        check: |j| {
            let Some(document) = manifest(j) else { return };
            j.pass();
            if json::items(&document.root["privacy_policies"]).is_empty() {
                unmet(j, "absent", "manifest.json has no `privacy_policies`");
            }
        },
        ..NOTE
    },
];

fn authorization(j: &mut Judge) {
    if j.or_skip(j.measured.url, NOT_REMOTE).is_none() {
        return;
    }
    match &j.record.auth {
        Some(record) if !record.is_own_scheme() => login(j, record),
        Some(record) if let Some(refusal) = refusal_without_token(record) => {
            let message = "The server wants a token, and names no OAuth issuer to get one from";
            unmet(j, "fixed-token", message).map(|draft| draft.during(refusal));
        }
        _ if j.criteria.release.has_given_key => {
            j.skip("the run sent a key, which a directory's client cannot; run it without")
        }
        _ if is_listed(j) => j.pass(),
        _ => {}
    }
}

fn refusal_without_token(record: &AuthRecord) -> Option<&Exchange> {
    record.exchange(Rung::NoToken).filter(|it| it.head().is_some_and(Head::is_denied))
}

fn login(j: &mut Judge, record: &AuthRecord) {
    let issuers = &record.discovery.issuers;
    if issuers.iter().any(|it| record.is_builtin(it)) {
        return j.skip("the issuer is mcpbench's own");
    }
    // Clients use the first issuer that the server names.
    let metadata = issuers.first().and_then(|it| it.trusted().ok());
    let Some(metadata) = j.or_skip(metadata, "the issuer's metadata could not be used") else {
        return;
    };
    j.pass();
    if let Some(lack) = metadata.lack_for_login() {
        unmet(
            j,
            "no-login",
            format!("No user can log in at {}: it has no {lack}", metadata.issuer),
        );
    }
}

fn address(j: &mut Judge) {
    let Some(url) = j.or_skip(j.measured.url, NOT_REMOTE) else { return };
    let parsed = Url::parse(url).ok().filter(|_| !j.measured.is_launched);
    let parsed = parsed.filter(|url| Zone::written_in(url) != Some(Zone::Loopback));
    let Some(parsed) = j.or_skip(parsed, "the server is on this machine") else { return };
    j.pass();
    let internal = crate::pattern!(r"^[^.]*$|\.(?:local|internal|lan|home\.arpa|test)$");
    let is_private = Zone::written_in(&parsed).is_some_and(|zone| zone != Zone::Public)
        || parsed.domain().is_some_and(|name| internal.is_match(name));
    if is_private {
        unmet(j, "local", format!("{url} cannot be reached from the internet"));
    }
    if parsed.scheme() == "http" {
        unmet(j, "plain", format!("{url} is plain HTTP"));
    }
}
