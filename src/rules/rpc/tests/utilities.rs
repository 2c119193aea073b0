use insta::assert_snapshot;
use serde_json::json;

use super::{LEGACY, MODERN};
use crate::protocol::meta;
use crate::record::probes::{BAD_LEVEL, CALL, CANCEL_UNKNOWN, LOGGED_CALL, SET_LEVEL, SUBSCRIBE};
use crate::record::{Await, Probe, Request};
use crate::rules::testing::Case;

fn call_with_token(case: Case) -> Case {
    let call = Request::tool_call(CALL, &json!({"name": "a"}), json!({}));
    case.send(call.meta("progressToken", "mcpbench-0"))
}

fn progress(case: Case, value: u32) -> Case {
    case.notify("progress", json!({"progressToken": "mcpbench-0", "progress": value}))
}

fn listen(case: Case) -> Case {
    let params = json!({"notifications": {"toolsListChanged": true}});
    case.send(Request {
        awaits: Await::Acknowledgement,
        ..Request::new(SUBSCRIBE, "subscriptions/listen", params)
    })
}

fn acknowledge(case: Case, filter: &str) -> Case {
    let params = json!({"_meta": {meta::SUBSCRIPTION_ID: 2}, "notifications": {filter: true}});
    case.notify("subscriptions/acknowledged", params)
}

#[test]
fn progress_stops_at_the_response_unless_the_call_goes_on() {
    let rule = "rpc/progress-token";
    let call = || call_with_token(Case::stdio(LEGACY));
    let later = |case: Case| progress(case.ask(Probe::BARRIER, "ping"), 1).judge(rule);
    assert_snapshot!(later(call().result(json!({}))), @"token: Progress for `a` came after its response");
    assert_snapshot!(progress(call().result(json!({})), 1).judge(rule), @"token: Progress for `a` came after its response");
    assert_snapshot!(later(call().silence()), @"pass");
    assert_snapshot!(later(call().silence().result(json!({}))), @"pass");
    assert_snapshot!(later(call().result(json!({"task": {}}))), @"pass");
    let stream = Case::http(LEGACY).send(Request::http(Probe::other("get"), http::Method::GET));
    assert_snapshot!(call_with_token(progress(stream, 1)).result(json!({})).judge(rule), @"pass");
}

#[test]
fn one_report_of_progress_shows_no_increase() {
    let once = || progress(call_with_token(Case::stdio(LEGACY)), 2);
    assert_snapshot!(once().judge("rpc/progress-increases"), @"skip: no call reported progress twice");
    assert_snapshot!(progress(once(), 1).judge("rpc/progress-increases"), @"progress: Progress went from 2 to 1");
}

#[test]
fn cancellations() {
    let cancel =
        |probe| Request::notification(probe, "notifications/cancelled", json!({"requestId": 9}));
    assert_snapshot!(Case::stdio(LEGACY).send(cancel(CANCEL_UNKNOWN)).exit().judge("rpc/cancel-unknown"), @"death: After the cancellation of an unknown request: the server exited with status 1");
    let refused = Case::http(LEGACY).send(cancel(CANCEL_UNKNOWN)).head(400, &[]).error(-32600);
    assert_snapshot!(refused.judge("rpc/cancel-unknown"), @"pass");
    let of_the_call = Request { params: json!({"requestId": 2}), ..cancel(Probe::CANCEL) };
    let stuck = Case::stdio(LEGACY).call(CALL, "a").silence().send(of_the_call);
    assert_snapshot!(stuck.ask(Probe::BARRIER, "ping").silence().judge("rpc/cancelled-reply"), @"skip: the server answered nothing after the cancellation");
    let called = listen(Case::stdio(MODERN)).call(CALL, "a").result(json!({}));
    assert_snapshot!(called.notify("cancelled", json!({"requestId": 2})).judge("rpc/server-cancellation"), @"pass");
}

#[test]
fn only_a_call_that_did_not_ask_for_logs_shows_that_none_come_unasked() {
    let rule = "rpc/log-unrequested";
    let log = |case: Case| case.notify("message", json!({"level": "info", "data": ""}));
    let asked = |case: Case| {
        let call = Request::bare(LOGGED_CALL, "tools/call").meta(meta::LOG_LEVEL, "info");
        log(case.send(call)).result(json!({}))
    };
    assert_snapshot!(asked(Case::stdio(MODERN)).judge(rule), @"skip: no call that could show it got a result");
    assert_snapshot!(Case::stdio(MODERN).call(CALL, "a").error(-32600).judge(rule), @"skip: no call that could show it got a result");
    assert_snapshot!(log(asked(Case::stdio(MODERN)).call(CALL, "a")).judge(rule), @"skip: no call that could show it got a result");
    assert_snapshot!(log(asked(Case::http(MODERN)).call(CALL, "a")).judge(rule), @"log: The server sent a log message although no request had named a log level");
}

#[test]
fn a_level_binds_once_it_is_accepted() {
    let debug = |case: Case| case.call(CALL, "a").notify("message", json!({"level": "debug"}));
    let set = || {
        Case::stdio(LEGACY).send(Request::new(
            SET_LEVEL,
            "logging/setLevel",
            json!({"level": "info"}),
        ))
    };
    assert_snapshot!(debug(set().result(json!({}))).judge("rpc/log-level"), @"level: A debug message came although the level was info");
    assert_snapshot!(debug(set().error(-32601)).judge("rpc/log-level"), @"skip: the server sent no log message at a level that was set");
    let unknown = Case::stdio(LEGACY).ask(BAD_LEVEL, "logging/setLevel").error(-32601);
    assert_snapshot!(unknown.judge("rpc/invalid-log-level"), @"skip: the server takes no log level");
}

#[test]
fn a_subscription_is_acknowledged_unless_it_is_refused() {
    let rule = "rpc/subscription-ack";
    assert_snapshot!(listen(Case::stdio(MODERN)).silence().judge(rule), @"missing: The subscription was never acknowledged");
    assert_snapshot!(listen(Case::http(MODERN)).head(404, &[]).judge(rule), @"skip: the server offers no subscription");
    let broadcast = || {
        let case = listen(Case::stdio(MODERN)).notify("tools/list_changed", json!({}));
        acknowledge(case, "toolsListChanged")
    };
    assert_snapshot!(broadcast().judge(rule), @"pass");
    assert_snapshot!(broadcast().judge("rpc/subscription-id"), @"id: A notification lacks the id of its subscription");
}

#[test]
fn promising_too_much_is_less_than_sending_it() {
    let rule = "rpc/subscription-filter";
    assert_snapshot!(acknowledge(listen(Case::stdio(MODERN)), "promptsListChanged").judge(rule), @"(warning) promised: The acknowledgement promises `promptsListChanged`, which was not asked for");
    assert_snapshot!(Case::stdio(MODERN).notify("resources/updated", json!({})).judge(rule), @"unrequested: The server sent notifications/resources/updated although no subscription had asked for it");
}
