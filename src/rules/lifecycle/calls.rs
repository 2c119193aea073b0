//! A revision at which the server lists its tools, and lets none be called.

use std::collections::HashSet;

use crate::model::Level;
use crate::protocol::{ListKind, Revision, Transport, codes};
use crate::record::ProbeSet::{AbsentNames, OtherEraCalls, ToolCalls, UnknownMethod};
use crate::record::{Exchange, Kind, ProbeSet, Record};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule, blame};

pub(crate) const ID: &str = "lifecycle/calls-refused";

/// These probes show whether calls can be made.
pub(crate) const EVIDENCE: &[ProbeSet] = &[ToolCalls, OtherEraCalls, AbsentNames, UnknownMethod];

pub(crate) static RULES: &[Rule] = &[Rule {
    id: ID,
    needs: Passive(EVIDENCE),
    spec: "server/tools#calling-tools",
    summary: "the server offers a revision, and refuses every tool call there",
    why: "A client that picks this revision lists the tools and can use none. The report does not count it as spoken. \
          Where the refusal may have another cause, this is a warning.",
    fix: "Serve `tools/call` at this revision, or stop offering the revision. At 2026-07-28 no `initialize` comes first, so a handler cannot rely on a session.",
    idle: "no tool call got a result",
    check,
    ..Rule::ERROR
}];

struct Refusal<'a> {
    call: &'a Exchange,
    /// Another revision at which the same call was served.
    served_at: Option<Revision>,
    /// Whether nothing but the revision explains it.
    is_certain: bool,
}

/// The revisions that the server agreed to, without those at which no call can be made.
pub(crate) fn spoken(record: &Record) -> Vec<Revision> {
    let is_spoken = |it: &Revision| refusal(record, *it).is_none_or(|it| !it.is_certain);
    record.revisions.iter().copied().filter(is_spoken).collect()
}

fn check(j: &mut Judge) {
    j.pass_if(tool_calls_of(j.record).any(|x| x.is_ordinary_call() && x.result().is_some()));
    for Refusal { call, served_at, is_certain } in
        j.record.revisions.iter().rev().filter_map(|it| refusal(j.record, *it))
    {
        let (revision, trouble) = (call.revision, call.trouble());
        let contrast = served_at.map(|it| format!(", though it is served at {it}"));
        let message = format!(
            "No tool can be called at {revision}{}. {trouble}",
            contrast.unwrap_or_default()
        );
        match served_at {
            _ if is_certain => j.fail("refused", message).certain(),
            // It stands only if it happens again while no other copy of the server runs.
            Some(revision) => j.fail("refused", message).in_contrast_to(revision),
            None => j.fail("doubtful", message).at_most(Level::Warning).fix(
                "If a setting or a backend is missing, return a result with `isError: true`. -32600 tells the client that its request was malformed.",
            ),
        }
        .on(call);
    }
}

fn tool_calls_of(record: &Record) -> impl Iterator<Item = &Exchange> {
    let calls = record
        .exchanges()
        .filter(|x| x.method() == "tools/call" && x.is_call() && x.probe().kind != Kind::Repeat);
    calls.filter(|x| !x.was_turned_away())
}

/// An error that asks the client for something comes from a tool that has run.
fn is_refused(call: &Exchange) -> bool {
    let asks =
        matches!(call.error_code(), Some(codes::MISSING_CAPABILITY | codes::URL_ELICITATION));
    !asks && call.is_refused()
}

fn refusal(record: &Record, revision: Revision) -> Option<Refusal<'_>> {
    let (here, elsewhere): (Vec<_>, Vec<_>) =
        tool_calls_of(record).partition(|x| x.revision == revision);
    let (absent, real): (Vec<_>, Vec<_>) = here.into_iter().partition(|x| x.probe().is_absent());
    if !real.iter().all(|call| is_refused(call)) {
        return None;
    }
    let plain = || real.iter().copied().filter(|x| x.is_ordinary_call());
    let first = plain().next()?;
    // The server refuses before it looks for the tool.
    let is_like = |x: &Exchange| (x.error_code(), x.words()) == (first.error_code(), first.words());
    let is_blanket = absent.first().is_some_and(|x| is_like(x)) && plain().all(is_like);
    let is_served = |x: &&&Exchange| x.result().is_some() && (is_blanket || !x.has_failed());
    let is_same = |a: &Exchange, b: &Exchange| {
        a.subject() == b.subject() && a.request.params["arguments"] == b.request.params["arguments"]
    };
    let mut served = elsewhere.iter().filter(is_served);
    if let Some((call, twin)) = served.find_map(|x| Some((plain().find(|it| is_same(it, x))?, x))) {
        // On stdio each era has its own process, and the second may be locked out of its data.
        let is_certain = call.is_protocol_refusal() || record.transport != Transport::Stdio;
        return Some(Refusal { call, served_at: Some(twin.revision), is_certain });
    }
    let is_invalid = is_blanket && first.error_code() == Some(codes::INVALID_REQUEST);
    let is_certain = (is_invalid && record.revisions == [Revision::NEWEST])
        || (is_blanket && first.error_code() == Some(codes::UNSUPPORTED_VERSION))
        || (plain().all(is_like) && lacks_method(record, first, plain()));
    (is_certain || is_invalid).then_some(Refusal { call: first, served_at: None, is_certain })
}

/// Servers give -32601 for a tool without a handler too, so that code alone proves nothing.
fn lacks_method<'a>(
    record: &Record,
    first: &Exchange,
    calls: impl Iterator<Item = &'a Exchange>,
) -> bool {
    let called: HashSet<_> = calls.map(Exchange::subject).collect();
    let are_all_called = record
        .listing(ListKind::Tools)
        .is_some_and(|tools| tools.identities().iter().all(|name| called.contains(name)));
    blame::is_unknown_method(record, first)
        && blame::reads_as_unknown(record, first)
        && (are_all_called || first.words().contains(first.method()))
}
