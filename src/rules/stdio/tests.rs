//! The branches that the fault fixtures do not reach.

use std::collections::HashSet;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;

use crate::protocol::Revision;
use crate::record::probes::{CALL, MALFORMED};
use crate::record::{Ending, Event, Probe, Request, Stray, StrayKind};
use crate::rules::testing::Case;

const DIRTY: &str = "stdio/dirty-stdout";

fn server() -> Case {
    Case::stdio(Revision::NEWEST_LEGACY)
}

fn line(kind: StrayKind, text: &str) -> Event {
    Event::StrayLine(Stray::new(kind, text.as_bytes()))
}

fn ended(ending: Ending) -> Case {
    server().event(Event::Ended(ending.into()))
}

#[test]
fn each_kind_of_line_has_its_own_fix() {
    use StrayKind::*;
    let lines =
        [Text, Blank, Json, NotUtf8, ByteOrderMark, Glued, Batch].map(|kind| line(kind, "a"));
    let lines = lines.into_iter().chain([line(Text, r#"{"jsonrpc":NaN}"#)]);
    let fix = |line| server().event(line).outcome(DIRTY).findings.remove(0).fix;
    assert_eq!(lines.map(fix).collect::<HashSet<_>>().len(), 8);
}

#[test]
fn the_evidence_shows_the_flaw_and_marks_each_cut() {
    let padding = "a".repeat(400);
    let reply = format!(r#"{{"jsonrpc":"2.0","result":["{padding}",NaN]}}"#);
    let case = server().call(CALL, "mean").event(line(StrayKind::Text, &reply));
    let case = (0..3).fold(case, |case, _| case.event(line(StrayKind::Text, "b")));
    let finding = case.outcome(DIRTY).findings.remove(0);
    assert_snapshot!(finding.message, @"stdout carried 4 stray lines, starting with a message that is not valid JSON during tools/call of mean");
    let evidence = finding.reply.unwrap();
    assert!(evidence.contains("] …a") && evidence.contains("NaN"), "{evidence}");
    assert!(evidence.ends_with("… and 2 more lines"), "{evidence}");
}

#[test]
fn a_line_that_only_malformed_input_draws_is_a_warning() {
    let provoked = |case: Case| {
        let case =
            case.send(Request::raw(MALFORMED, "ping", "{".into())).ask(Probe::BARRIER, "ping");
        case.event(line(StrayKind::Text, "bad line")).result(json!({})).judge(DIRTY)
    };
    assert_snapshot!(provoked(server()), @"(warning) bad-input: stdout carried 1 stray line, starting with text after input that a client should not send");
    assert_snapshot!(provoked(server().event(line(StrayKind::Blank, ""))), @"stdout: stdout carried 2 stray lines, starting with a blank line after initialize");
}

#[test]
fn a_copy_that_could_not_start_does_not_dirty_the_others() {
    let clean = ended(Ending { read_to_end: true, ..Ending::default() });
    let second = clean.connect(Revision::NEWEST).ask(Probe::OPENING, "server/discover");
    assert_snapshot!(second.event(line(StrayKind::Text, "locked")).exit().judge(DIRTY), @"pass");
    assert_snapshot!(server().judge(DIRTY), @"skip: stdout could not be read to its end");
}

#[test]
fn a_server_with_a_call_in_flight_may_stay() {
    let stayed =
        |was_busy| ended(Ending { was_busy, waited: Duration::from_secs(5), ..Ending::default() });
    assert_snapshot!(stayed(true).judge("stdio/exit-on-eof"), @"skip: no connection ended without a call in flight");
    assert_snapshot!(stayed(false).judge("stdio/exit-on-eof"), @"stdin: The server was still running 5s after its stdin was closed");
    assert_snapshot!(stayed(false).judge("stdio/orphan-process"), @"skip: the server did not exit by itself");
}
