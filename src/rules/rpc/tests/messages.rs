use insta::assert_snapshot;
use serde_json::json;

use super::{LEGACY, MODERN};
use crate::protocol::{ListKind, Revision};
use crate::record::probes::{ABSENT_RESOURCE, CALL, UNKNOWN_METHOD};
use crate::record::{Event, Failure, Probe, Stray, StrayKind};
use crate::rules::testing::Case;

#[test]
fn the_body_of_a_legacy_http_error_need_not_be_json_rpc() {
    let refused = |revision| {
        let body = json!({"jsonrpc": null, "error": "No session", "result": {}});
        Case::http(revision)
            .call(CALL, "a")
            .error(-32602)
            .call(CALL, "b")
            .head(400, &[])
            .reply(body)
    };
    for rule in ["rpc/jsonrpc-version", "rpc/result-or-error", "rpc/error-object"] {
        assert_eq!(refused(LEGACY).judge(rule), "pass");
        assert_ne!(refused(MODERN).judge(rule), "pass");
    }
}

#[test]
fn flaws_of_the_envelope() {
    let call = || Case::stdio(LEGACY).call(CALL, "a");
    assert_snapshot!(call().reply(json!({})).judge("rpc/result-or-error"), @"neither: A response has neither `result` nor `error`");
    assert_snapshot!(call().reply(json!({"result": {}, "error": null})).judge("rpc/result-or-error"), @"both: A response has both `result` and `error`");
    assert_snapshot!(call().reply(json!({"error": {"code": "E1", "message": "No"}})).judge("rpc/error-object"), @"error: An error lacks an integer `code` or a string `message`");
    assert_snapshot!(call().result(json!({})).judge("rpc/error-object"), @"skip: the server sent no error");
    let with_id = json!({"id": 1, "method": "notifications/tools/list_changed"});
    assert_snapshot!(call().message(with_id).judge("rpc/notification-shape"), @"id: The notification notifications/tools/list_changed has an id");
    let tools = json!([{"name": "a", "_meta": {"-a": 1}}]);
    assert_snapshot!(Case::stdio(LEGACY).list(ListKind::Tools, tools).judge("rpc/meta-key"), @"-a: `-a` is not a well-formed key for `_meta`");
}

#[test]
fn an_unknown_method_is_refused_in_any_way_that_a_client_notices() {
    let rule = "rpc/unknown-method";
    let over = |case: Case| case.ask(UNKNOWN_METHOD, "a/b");
    assert_snapshot!(over(Case::http(LEGACY)).head(404, &[]).judge(rule), @"pass");
    assert_snapshot!(over(Case::http(LEGACY)).head(500, &[]).judge(rule), @"not-refused: An unknown method got HTTP 500");
    assert_snapshot!(over(Case::stdio(LEGACY)).silence().judge(rule), @"not-refused: An unknown method got no reply");
    assert_snapshot!(over(Case::stdio(LEGACY)).exit().judge(rule), @"not-refused: An unknown method got no reply, and then the server stopped answering (the server exited with status 1)");
    assert_snapshot!(over(Case::http(LEGACY)).fail(Failure::Busy(429)).judge(rule), @"skip: the server gave no occasion for it");
    let text = Event::StrayBody(Stray::new(StrayKind::Text, b"OK"));
    assert_snapshot!(over(Case::http(LEGACY)).head(200, &[]).event(text).judge(rule), @"skip: already reported by http/body");
}

#[test]
fn retired_codes_count_except_for_the_absent_resource() {
    let refused = |probe, code| Case::stdio(MODERN).ask(probe, "resources/read").error(code);
    assert_snapshot!(refused(CALL, -32002).judge("rpc/reserved-error-code"), @"-32002: resources/read got the reserved code -32002");
    assert_snapshot!(refused(CALL, -32002).judge("rpc/legacy-error-code"), @"pass");
    assert_snapshot!(refused(ABSENT_RESOURCE, -32002).judge("rpc/reserved-error-code"), @"skip: the server sent no error");
}

#[test]
fn asking_an_incapable_client_is_an_error_from_2025_06_18() {
    let asks = |revision| Case::stdio(revision).message(json!({"id": 1, "method": "roots/list"}));
    assert_snapshot!(asks(LEGACY).judge("rpc/client-capability"), @"roots/list: The server sent roots/list to a client that had not declared `roots`");
    assert_snapshot!(asks(Revision::V2025_03_26).judge("rpc/client-capability"), @"(warning) roots/list: The server sent roots/list to a client that had not declared `roots`");
    assert_snapshot!(Case::stdio(LEGACY).judge("rpc/client-capability"), @"skip: no call that could show it got a result");
    let capable = asks(LEGACY).declaring(json!({"roots": {}})).call(CALL, "a").result(json!({}));
    assert_snapshot!(capable.judge("rpc/client-capability"), @"pass");
    let all = json!({"roots": {}, "sampling": {}, "elicitation": {}});
    let lacks_nothing = asks(LEGACY).declaring(all).call(CALL, "a").result(json!({}));
    assert_snapshot!(lacks_nothing.judge("rpc/client-capability"), @"skip: no call that could show it got a result");
}

#[test]
fn a_server_of_both_eras_cannot_know_the_era_as_it_starts() {
    let pings = |case: Case| {
        let case = case.connect(MODERN).ask(Probe::OPENING, "server/discover");
        case.message(json!({"id": 1, "method": "ping"})).result(json!({})).established()
    };
    assert_snapshot!(pings(Case::stdio(LEGACY)).judge("rpc/server-request"), @"(warning) start: The server sent the request ping, before its first reply");
    assert_snapshot!(pings(Case::stdio(MODERN)).judge("rpc/server-request"), @"request: The server sent the request ping");
}

#[test]
fn what_handlers_might_send_does_not_pass_without_a_call() {
    for rule in ["rpc/server-request", "rpc/server-cancellation", "rpc/log-unrequested"] {
        assert_eq!(
            Case::stdio(MODERN).judge(rule),
            "skip: no call that could show it got a result"
        );
    }
}

#[test]
fn what_a_provocation_draws_is_no_finding() {
    let drawn = |revision, probe| {
        let case = Case::stdio(revision).call(CALL, "a").result(json!({})).ask(probe, "tools/list");
        case.message(json!({"id": null, "method": "roots/list"}))
            .message(json!({"id": "made-up", "error": {}}))
            .notify("message", json!({"level": "loud"}))
            .notify("progress", json!({"progressToken": "made-up", "progress": 1}))
            .notify("tools/list_changed", json!({}))
            .error(-32050)
    };
    for (revision, rule) in [
        (LEGACY, "rpc/request-id"),
        (LEGACY, "rpc/client-capability"),
        (LEGACY, "rpc/response-id"),
        (LEGACY, "rpc/progress-token"),
        (LEGACY, "rpc/notification-shape"),
        (LEGACY, "lifecycle/undeclared-capability"),
        (LEGACY, "lifecycle/list-changed"),
        (MODERN, "rpc/log-unrequested"),
        (MODERN, "rpc/subscription-filter"),
        (MODERN, "rpc/server-request"),
        (MODERN, "rpc/reserved-error-code"),
    ] {
        let findings = |probe| drawn(revision, probe).outcome(rule).findings.len();
        assert_eq!(findings(Probe::provocation("odd")), 0, "{rule}");
        assert_ne!(findings(Probe::other("sound")), 0, "{rule}");
    }
}
