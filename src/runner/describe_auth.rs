//! What the report says of a server's OAuth.

use crate::model::{self, Auth, AuthIssuer, GoodToken, Outcome, TargetReport};
use crate::record::auth::{AuthRecord, NamedIssuer, Rung, Source, Verdict};
use crate::record::{Head, Record};
use crate::secrets;

const MOST_SCOPES: usize = 100;

pub(crate) fn describe(all: &Record, report: &mut TargetReport) {
    let Some(record) = &all.auth else { return };
    report.auth = Some(auth(record));
    report.ladder = record.rungs.keys().map(|rung| row(record, *rung)).collect();
}

fn auth(record: &AuthRecord) -> Auth {
    let found = &record.discovery;
    let source = match record.source {
        Source::Nowhere => None,
        Source::Header => Some("header"),
        Source::User => Some("supplied"),
        Source::Issuer if record.builtin_issuer.is_some() => Some("builtin"),
        Source::Issuer => Some("grant"),
    };
    let was_asked_for = record.source == Source::Issuer;
    Auth {
        metadata_by_header: found.by_header.iter().flatten().next().map(|it| short(&it.url)),
        metadata_by_path: found.by_path.as_ref().ok().map(|it| short(&it.url)),
        resource: found.resource().map(|it| short(&it.content.resource)),
        scopes: scopes(found.scopes()),
        issuers: found.issuers.iter().map(|named| issuer(record, named)).collect(),
        token: source.map(|source| GoodToken {
            source: source.into(),
            audience: was_asked_for.then(|| short(&record.audience)),
            scopes: was_asked_for.then(|| scopes(&record.scopes)),
        }),
    }
}

fn issuer(record: &AuthRecord, named: &NamedIssuer) -> AuthIssuer {
    let document = named.metadata.as_ref().ok();
    let metadata = document.map(|document| &document.content);
    AuthIssuer {
        issuer: short(&named.name),
        builtin: record.is_builtin(named),
        metadata: document.map(|document| short(&document.url)),
        s256: metadata.map(|it| it.offers_s256()),
        response_iss: metadata.map(|it| it.promises_iss()),
        registration: metadata.map(|it| {
            let ways = [
                ("metadata-document", it.takes_metadata_documents()),
                ("dynamic", it.registration_endpoint.is_some()),
            ];
            ways.into_iter().filter(|(_, offered)| *offered).map(|(way, _)| way.into()).collect()
        }),
    }
}

fn row(record: &AuthRecord, rung: Rung) -> model::Rung {
    let head = record.exchange(rung).and_then(|exchange| exchange.head());
    let (outcome, reason) = match record.verdict(rung) {
        Verdict::Right => (Outcome::Pass, None),
        Verdict::Wrong(_) | Verdict::WrongStatus(_) => (Outcome::Fail, None),
        Verdict::Unproven(reason) => (Outcome::Skip, Some(short(&reason.to_string()))),
    };
    model::Rung {
        rung: rung.to_string(),
        status: head.map(|head| head.status.as_u16()),
        www_authenticate: head.and_then(Head::www_authenticate).map(|header| short(&header)),
        expected: Some(rung.expected()),
        outcome: Some(outcome),
        reason,
    }
}

fn scopes(scopes: &[String]) -> Vec<String> {
    scopes.iter().take(MOST_SCOPES).map(|scope| short(scope)).collect()
}

fn short(text: &str) -> String {
    secrets::excerpt(text, 0, 1000)
}
