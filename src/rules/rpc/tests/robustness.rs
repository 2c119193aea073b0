use insta::assert_snapshot;
use serde_json::json;

use super::{LEGACY, MODERN};
use crate::protocol::{ListKind, Message, Revision};
use crate::record::inputs::BATCH_IDS;
use crate::record::probes::{
    BATCH, BOGUS_CURSOR, CALL, CANCEL_UNKNOWN, MALFORMED, ODD_ID, PING, UNDECLARED_LIST,
    UNKNOWN_METHOD,
};
use crate::record::{
    Crash, Event, Exit, Failure, NoMessage, Occasion, Probe, Request, Stray, StrayKind,
};
use crate::rules::testing::Case;

const UNANSWERED: &str = "rpc/unanswered";

fn listed(case: Case) -> Case {
    case.list(ListKind::Tools, json!([]))
}

fn empty_reply(case: Case, status: u16, kind: &str) -> Case {
    case.head(status, &[("content-type", kind)]).fail(NoMessage::Empty(status.try_into().unwrap()))
}

#[test]
fn silence_counts_by_what_was_asked() {
    let silent = |request| listed(Case::stdio(LEGACY)).send(request).silence().judge(UNANSWERED);
    assert_snapshot!(silent(Request::bare(ODD_ID, "ping").id(0)), @"id: With the id `0`, ping: timed out with no reply after 30,000 ms");
    assert_snapshot!(silent(Request::bare(BOGUS_CURSOR, "tools/list")), @"(warning) cursor: With a cursor that the server never gave, tools/list: timed out with no reply after 30,000 ms");
    assert_snapshot!(silent(Request::bare(Probe::LIST, "prompts/list")), @"pass");
    assert_snapshot!(silent(Request::bare(UNDECLARED_LIST, "prompts/list")), @"pass");
    assert_snapshot!(silent(Request::bare(CALL, "tools/call")), @"pass");
}

#[test]
fn a_whole_http_reply_without_a_response_leaves_a_call_unanswered() {
    let call = || listed(Case::http(LEGACY)).call(CALL, "a");
    assert_snapshot!(empty_reply(call(), 202, "text/plain").judge(UNANSWERED), @"skip: already reported by http/body");
    assert_snapshot!(empty_reply(call(), 500, "text/html").judge(UNANSWERED), @"tools/call: tools/call: HTTP 500 Internal Server Error with no JSON-RPC reply");
    let ended = empty_reply(call(), 200, "text/event-stream").event(Event::BodyEnded);
    assert_snapshot!(ended.judge(UNANSWERED), @"tools/call: tools/call: HTTP 200 OK with no JSON-RPC reply");
    for (status, kind) in [(400, "text/html"), (502, "text/html"), (200, "text/event-stream")] {
        assert_eq!(empty_reply(call(), status, kind).judge(UNANSWERED), "pass");
    }
}

#[test]
fn an_unreadable_response_is_reported_once() {
    let nan = || Stray::new(StrayKind::Text, br#"{"jsonrpc":"2.0","id":2,"result":NaN}"#);
    let body = || {
        let call = Case::http(LEGACY).call(CALL, "a");
        empty_reply(call, 200, "application/json").event(Event::StrayBody(nan()))
    };
    assert_snapshot!(body().judge(UNANSWERED), @"skip: already reported by http/body");
    assert_snapshot!(body().with(|it| it.selection.skip = vec!["http".into()]).judge(UNANSWERED), @"tools/call: tools/call: HTTP 200 OK with no JSON-RPC reply");
    let line = Case::stdio(LEGACY).ask(Probe::LIST, "tools/list").event(Event::StrayLine(nan()));
    assert_snapshot!(line.silence().judge(UNANSWERED), @"skip: already reported by stdio/dirty-stdout");
}

#[test]
fn an_exit_is_reported_by_one_rule() {
    let rules =
        ["rpc/crash", "rpc/survives-bad-input", "rpc/unknown-method", "lifecycle/ping", UNANSWERED];
    let blamed = |case: &dyn Fn() -> Case| {
        let verdicts = rules.map(|rule| (rule, case().judge(rule))).into_iter();
        let failed = verdicts.filter(|(_, it)| it != "pass" && !it.starts_with("skip"));
        failed.map(|(rule, it)| format!("{rule} {it}")).collect::<Vec<_>>().join("\n")
    };
    let on = |probe, method| move || Case::stdio(LEGACY).ask(probe, method).exit();
    assert_snapshot!(blamed(&on(PING, "ping")), @"rpc/crash ping: On ping, the server exited with status 1");
    assert_snapshot!(blamed(&on(Probe::LIST, "tools/list")), @"rpc/crash tools/list: On tools/list, the server exited with status 1");
    assert_snapshot!(blamed(&on(BOGUS_CURSOR, "tools/list")), @"rpc/survives-bad-input request: After a cursor that it never gave, the server exited with status 1");
    assert_snapshot!(blamed(&on(UNDECLARED_LIST, "prompts/list")), @"rpc/survives-bad-input request: After a request for a list that it does not declare, the server exited with status 1");
    assert_snapshot!(blamed(&on(Probe::provocation("odd"), "tools/list")), @"rpc/survives-bad-input request: After a request that a client should not send, the server exited with status 1");
    let both = || {
        let again = on(UNDECLARED_LIST, "prompts/list")().open(LEGACY, json!({}));
        again.ask(UNKNOWN_METHOD, "a/b").exit()
    };
    assert_snapshot!(blamed(&both), @"rpc/unknown-method not-refused: An unknown method got no reply, and then the server stopped answering (the server exited with status 1)");
}

#[test]
fn a_crash_names_the_message_before_the_barrier_and_the_error_in_the_log() {
    let cancel = Request::notification(Probe::CANCEL, "notifications/cancelled", json!({}));
    let log = "TypeError: x is null\n    at cancel (a.js:1:2)\n\nNode.js v22\n";
    let case = Case::stdio(MODERN).send(cancel).ask(Probe::BARRIER, "server/discover").exit();
    let finding = &case.event(Event::Stderr(log.into())).outcome("rpc/crash").findings[0];
    assert_snapshot!(finding.message, @"On notifications/cancelled, the server exited with status 1");
    assert_snapshot!(finding.reply.as_ref().unwrap(), @"(stderr) TypeError: x is null");
}

#[test]
fn a_server_that_hangs_on_bad_input_is_not_also_blamed_for_the_code() {
    let hangs = || {
        let silent = Failure::Silent(std::time::Duration::from_secs(1));
        let case = Case::stdio(LEGACY).send(Request::raw(MALFORMED, "ping", "{".into()));
        case.event(Event::Aftermath(silent.into()))
    };
    assert_snapshot!(hangs().judge("rpc/survives-bad-input"), @"input: After input that it could not read, the server stopped answering");
    assert_snapshot!(hangs().judge("rpc/parse-error"), @"skip: the server did not survive malformed JSON");
}

#[test]
fn a_batch_needs_both_results() {
    let sent = || {
        Case::stdio(Revision::V2025_03_26)
            .send(Request::raw(BATCH, "a batch", "[]".into()).id(BATCH_IDS[0]))
    };
    let result = |id| json!({"jsonrpc": "2.0", "id": id, "result": {}});
    let batch = |replies: serde_json::Value| {
        let reply = Message::parse(&replies.to_string()).unwrap().unwrap();
        sent().event(Event::Reply(reply)).judge("rpc/batch")
    };
    assert_snapshot!(batch(json!(BATCH_IDS.map(result))), @"pass");
    assert_snapshot!(batch(json!([result(BATCH_IDS[1])])), @"batch: A batch of two pings got only one result");
    assert_snapshot!(batch(json!([{"jsonrpc": "2.0", "id": BATCH_IDS[0], "error": {}}])), @"batch: A batch of two pings got no result");
    let one_by_one =
        sent().result(json!({})).ask(Probe::BARRIER, "ping").message(result(BATCH_IDS[1]));
    assert_snapshot!(one_by_one.judge("rpc/batch"), @"pass");
}

#[test]
fn no_request_is_to_blame_for_a_server_that_exits_by_itself() {
    let exits_on = |probe| {
        let occasion = Occasion::Idle(std::time::Duration::from_secs(1));
        let crash = Crash { occasion, how: Exit::Status(1), stderr: String::new() };
        Case::stdio(LEGACY).ask(probe, "a/b").exit().with(|it| it.record.crashes.push(crash))
    };
    for (probe, rule) in [
        (MALFORMED, "rpc/survives-bad-input"),
        (CANCEL_UNKNOWN, "rpc/cancel-unknown"),
        (UNKNOWN_METHOD, "rpc/unknown-method"),
    ] {
        assert!(exits_on(probe).judge(rule).starts_with("skip"), "{rule}");
    }
    assert_snapshot!(exits_on(PING).judge("rpc/crash"), @"idle: The server exits by itself, whatever it is sent: left idle, it exited with status 1 after 1,000 ms");
}
