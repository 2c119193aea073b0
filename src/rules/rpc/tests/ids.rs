use insta::assert_snapshot;
use serde_json::json;

use super::{LEGACY, MODERN};
use crate::protocol::Transport;
use crate::record::probes::{
    CALL, MALFORMED, NO_CAPABILITIES, ODD_ID, UNKNOWN_NOTIFICATION, USUAL_ID,
};
use crate::record::{Probe, Request};
use crate::rules::testing::Case;

#[test]
fn a_refusal_owes_its_id_where_the_body_was_read() {
    let refused = |revision, code: i64| {
        let error = json!({"id": null, "error": {"code": code, "message": "No"}});
        Case::http(revision).call(CALL, "a").head(400, &[]).reply(error).judge("rpc/response-id")
    };
    assert_snapshot!(refused(MODERN, -32602), @"refusal: The request with id `2` got HTTP 400 and error -32602, with id `null`");
    assert_snapshot!(refused(MODERN, -32022), @"(warning) refusal: The request with id `2` got HTTP 400 and error -32022, with id `null`");
    assert_snapshot!(refused(MODERN, -32020), @"pass");
    assert_snapshot!(refused(LEGACY, -32602), @"pass");
    let malformed = Case::stdio(MODERN).ask(NO_CAPABILITIES, "tools/list");
    let error = json!({"id": null, "error": {"code": -32602, "message": "No"}});
    assert_snapshot!(malformed.reply(error).judge("rpc/response-id"), @"(warning) refusal: The request with id `2` got error -32602, with id `null`");
}

#[test]
fn an_id_keeps_its_type_and_not_its_spelling() {
    let answered = |id| {
        let reply = json!({"id": id, "result": {}});
        Case::stdio(LEGACY).call(CALL, "a").reply(reply).judge("rpc/response-id")
    };
    assert_snapshot!(answered(json!("2")), @r#"id: The request with id `2` was answered with id `"2"`"#);
    assert_snapshot!(answered(json!(2.0)), @"pass");
}

#[test]
fn an_id_is_to_blame_only_if_another_is_served() {
    let refused = |id| {
        let error = json!({"id": null, "error": {"code": -32600, "message": "No"}});
        Case::stdio(LEGACY)
            .send(Request::bare(ODD_ID, "ping").id(id))
            .reply(error)
            .ask(USUAL_ID, "ping")
    };
    assert_snapshot!(refused(json!(0)).result(json!({})).judge("rpc/id-type"), @"zero: ping with the id 0 got error -32600, and with another id a result");
    assert_snapshot!(refused(json!("a")).error(-32600).judge("rpc/id-type"), @"skip: ping was refused whatever its id");
    assert_snapshot!(refused(json!("a")).result(json!({})).judge("rpc/response-id"), @"skip: already reported by rpc/id-type");
}

#[test]
fn a_response_with_a_made_up_id_belongs_to_the_message_that_drew_it() {
    let after = |line: Request, id| {
        let case = Case::stdio(LEGACY).send(Request::bare(ODD_ID, "ping").id(0)).result(json!({}));
        let response = json!({"id": id, "error": {"code": -32601, "message": "No"}});
        case.send(line).ask(Probe::BARRIER, "ping").message(response).result(json!({}))
    };
    let notification = || Request::notification(UNKNOWN_NOTIFICATION, "notifications/x", json!({}));
    let malformed = || Request::raw(MALFORMED, "ping", "{".into());
    for id in [json!(0), json!("unknown")] {
        for rule in ["rpc/response-id", "rpc/duplicate-response"] {
            assert_eq!(after(notification(), id.clone()).judge(rule), "pass");
            assert_eq!(after(malformed(), id.clone()).judge(rule), "pass");
        }
    }
    assert_snapshot!(after(notification(), json!(0)).judge("rpc/notification-reply"), @"answered: The notification notifications/x got a response");
    assert_snapshot!(after(notification(), json!(1)).judge("rpc/duplicate-response"), @"twice: initialize was answered a second time");
}

#[test]
fn http_may_refuse_a_notification_with_a_body() {
    let answered = |status| {
        let notification =
            Request::notification(UNKNOWN_NOTIFICATION, "notifications/x", json!({}));
        Case::http(LEGACY).send(notification).head(status, &[]).error(-32601)
    };
    assert_snapshot!(answered(400).judge("rpc/notification-reply"), @"pass");
    assert_snapshot!(answered(200).judge("rpc/notification-reply"), @"answered: The notification notifications/x got HTTP 200 and error -32601");
}

#[test]
fn the_servers_own_ids_are_new_within_a_session() {
    let ping = |id| json!({"id": id, "method": "ping"});
    let twice = |case: Case| {
        case.call(CALL, "a").message(ping(json!(1))).call(CALL, "b").message(ping(json!(1)))
    };
    assert_snapshot!(twice(Case::http(LEGACY)).judge("rpc/request-id"), @"pass");
    assert_snapshot!(twice(Case::stdio(LEGACY)).judge("rpc/request-id"), @"reused: The server used the request id `1` twice");
    let session = |case: Case, probe| {
        case.ask(probe, "initialize").head(200, &[("mcp-session-id", "a")]).message(ping(json!(1)))
    };
    let first = || {
        session(Case::on(Transport::StreamableHttp).connect(LEGACY), Probe::OPENING).established()
    };
    assert_snapshot!(session(first(), Probe::REOPENING).judge("rpc/request-id"), @"pass");
    assert_snapshot!(first().call(CALL, "a").message(ping(json!(1))).judge("rpc/request-id"), @"reused: The server used the request id `1` twice");
    assert_snapshot!(Case::stdio(LEGACY).message(ping(json!(1.5))).judge("rpc/request-id"), @"type: A request from the server has the id `1.5`");
    assert_snapshot!(Case::stdio(LEGACY).message(ping(json!(null))).judge("rpc/request-id"), @"type: A request from the server has the id `null`");
}
