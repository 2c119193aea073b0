//! OAuth: how a client finds its way in, and the answer to each kind of token.

use indexmap::IndexSet;

use super::omissions::by_reason;
use super::{figure, grouped, label, outcome_cell};
use crate::model::{Auth, AuthIssuer, Outcome, Rung, TargetReport};
use crate::protocol::oauth::Challenge;
use crate::render::document::{BLANK, Document, Table};
use crate::text;

pub(crate) fn add(document: &mut Document, targets: &[TargetReport]) {
    let protected: Vec<_> = targets.iter().filter(|target| !target.ladder.is_empty()).collect();
    document.section("OAuth ladder", |document| match targets {
        [target] => {
            target.auth.iter().for_each(|auth| document.table(discovered(auth)));
            document.table(one_ladder(&target.ladder));
            document.list(unproven(&target.ladder));
        }
        _ => {
            let (table, is_marked) = side_by_side(&protected);
            document.table(table);
            let key = is_marked.then(|| format!("✗ is a wrong answer, ? one that proves nothing, and {BLANK} a rung that was not tried."));
            let reasons = protected.iter().flat_map(|target| {
                unproven(&target.ladder).into_iter().map(|line| format!("{}: {line}", label(&target.name)))
            });
            document.list(key.into_iter().chain(reasons));
        }
    });
}

pub(crate) fn in_one_line(ladder: &[Rung]) -> Option<String> {
    let with = |outcome| ladder.iter().filter(|rung| rung.outcome == Some(outcome)).count();
    let (passed, failed, skipped) = (with(Outcome::Pass), with(Outcome::Fail), with(Outcome::Skip));
    let passed = text::count(passed, "rung");
    (!ladder.is_empty()).then(|| format!("{passed} passed, {failed} failed, {skipped} skipped"))
}

fn discovered(auth: &Auth) -> Table {
    let mut table = Table::new(["Discovery", "Result"]);
    let metadata = match (&auth.metadata_by_header, &auth.metadata_by_path) {
        (Some(_), Some(_)) => "found by the challenge and by the well-known path",
        (Some(_), None) => "found by the challenge only",
        (None, Some(_)) => "found by the well-known path only",
        (None, None) => "not found",
    };
    table.row(["Metadata", metadata]);
    table.fact("Resource", auth.resource.as_deref().map(label));
    if !auth.scopes.is_empty() {
        table.row(["Scopes", &*text::clip(&text::some_of(&auth.scopes, 8), 300)]);
    }
    auth.issuers.iter().for_each(|it| table.fact("Issuer", issuer(it)));
    if let Some(token) = &auth.token {
        let source = match &*token.source {
            "builtin" => "from the built-in issuer",
            "grant" => "from the authorization server",
            "header" => "given with -H",
            _ => "supplied",
        };
        table.row(["Good token", source]);
    }
    table
}

fn issuer(issuer: &AuthIssuer) -> String {
    let with =
        |feature: &str, has| format!("{}{feature}", if has == Some(true) { "" } else { "no " });
    let features = match issuer.registration.as_deref() {
        _ if issuer.builtin => "built in".into(),
        None => "no usable metadata".into(),
        Some(ways) => {
            let ways = if ways.is_empty() { "manual".into() } else { ways.join(" or ") };
            format!(
                "{}, {}, {ways} registration",
                with("S256", issuer.s256),
                with("iss", issuer.response_iss)
            )
        }
    };
    format!("{} ({features})", label(&issuer.issuer))
}

fn one_ladder(ladder: &[Rung]) -> Table {
    let mut table = Table::new(["Rung", "Expected", "Got", "Result", "WWW-Authenticate (scope)"]);
    for rung in
        ladder.iter().filter(|rung| rung.status.is_some() || rung.outcome != Some(Outcome::Skip))
    {
        let result = rung.outcome.map_or(BLANK, outcome_cell).into();
        let challenge = rung.www_authenticate.as_deref().map(gist).unwrap_or_default();
        table.row([
            label(&rung.rung),
            figure(rung.expected),
            figure(rung.status),
            result,
            challenge,
        ]);
    }
    table
}

/// The table, and whether any cell holds more than a right answer.
fn side_by_side(targets: &[&TargetReport]) -> (Table, bool) {
    let names = targets.iter().map(|target| label(&target.name));
    let mut table = Table::new(["Rung".into(), "Expected".into()].into_iter().chain(names));
    let all = targets.iter().flat_map(|target| &target.ladder);
    let mut is_marked = false;
    for (name, expected) in all.map(|rung| (&rung.rung, rung.expected)).collect::<IndexSet<_>>() {
        let cells = targets.iter().map(|target| {
            let rung = target.ladder.iter().find(|rung| rung.rung == *name);
            let (got, outcome) = rung.map_or((None, None), |rung| (rung.status, rung.outcome));
            is_marked |= outcome != Some(Outcome::Pass);
            match outcome {
                Some(Outcome::Fail) => format!("{} ✗", figure(got)),
                Some(Outcome::Skip) if got.is_some() => format!("{} ?", figure(got)),
                _ => figure(got),
            }
        });
        table.row([label(name), figure(expected)].into_iter().chain(cells));
    }
    (table, is_marked)
}

/// The error and the scopes, which differ from rung to rung. The JSON report has the whole header.
fn gist(header: &str) -> String {
    let Ok(challenge) = Challenge::parse(Some(header)) else { return label(header) };
    let scope = (!challenge.scopes.is_empty()).then(|| format!("({})", challenge.scopes.join(" ")));
    let error = challenge.error.unwrap_or("Bearer".into());
    let parts: Vec<_> = [error].into_iter().chain(scope).collect();
    text::clip(&parts.join(" "), 100).into_owned()
}

fn unproven(ladder: &[Rung]) -> Vec<String> {
    let reasons = ladder.iter().filter_map(|rung| Some((rung.reason.as_deref()?, &*rung.rung)));
    by_reason("Skipped", grouped(reasons), 4)
}
