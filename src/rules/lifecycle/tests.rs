//! The branches that the fault fixtures do not reach.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::protocol::{ListKind, Revision, Transport};
use crate::record::probes::{
    ABSENT_TOOL, CALL, NEGOTIATION, NO_CLIENT_INFO, OTHER_ERA_CALL, PING, STATELESS, SUBSCRIBE,
    SUBSCRIBE_RESOURCE, UNKNOWN_METHOD, UNKNOWN_VERSION, UNSUBSCRIBE_RESOURCE,
};
use crate::record::{Probe, Request};
use crate::rules::testing::Case;

const LEGACY: Revision = Revision::NEWEST_LEGACY;
const MODERN: Revision = Revision::NEWEST;
const CALLS: &str = super::calls::ID;

fn declaring(revision: Revision, capabilities: Value) -> Case {
    Case::on(Transport::Stdio).open(revision, capabilities)
}

fn refuse(case: Case, code: i64, message: &str) -> Case {
    case.reply(json!({"error": {"code": code, "message": message}}))
}

fn in_legacy(case: Case) -> Case {
    case.open(LEGACY, json!({"tools": {}})).call(OTHER_ERA_CALL, "a")
}

#[test]
fn calls_that_another_revision_serves() {
    let refused = |case: Case, code| in_legacy(case.call(CALL, "a").error(code));
    let served = |case, code| refused(case, code).result(json!({"content": []})).judge(CALLS);
    assert_snapshot!(served(Case::stdio(MODERN), -32602), @"refused: No tool can be called at 2026-07-28, though it is served at 2025-11-25. tools/call got error -32602: Refused");
    assert_snapshot!(served(Case::http(MODERN), -32603), @"refused: No tool can be called at 2026-07-28, though it is served at 2025-11-25. tools/call got HTTP 200 and error -32603: Refused");
    assert_snapshot!(served(Case::stdio(MODERN), -32603), @"refused: No tool can be called at 2026-07-28, though it is served at 2025-11-25. tools/call got error -32603: Refused");
    assert_snapshot!(served(Case::stdio(MODERN), -32021), @"pass");
    let failure = json!({"content": [], "isError": true});
    assert_snapshot!(refused(Case::http(MODERN), -32603).result(failure.clone()).judge(CALLS), @"pass");
    let blanket = Case::stdio(MODERN).call(ABSENT_TOOL, "x").error(-32600);
    assert_snapshot!(refused(blanket, -32600).result(failure).judge(CALLS), @"refused: No tool can be called at 2026-07-28, though it is served at 2025-11-25. tools/call got error -32600: Refused");
    let slow = Case::stdio(MODERN).call(CALL, "b").silence();
    assert_snapshot!(served(slow, -32602), @"pass");
}

#[test]
fn calls_that_no_revision_serves() {
    let refused = |revision, code, tools| {
        let case = Case::stdio(revision).list(ListKind::Tools, tools).call(CALL, "a").error(code);
        let case = case.call(ABSENT_TOOL, "x").error(code);
        case.ask(UNKNOWN_METHOD, "a/b").error(-32601).judge(CALLS)
    };
    let (one, two) = (|| json!([{"name": "a"}]), json!([{"name": "a"}, {"name": "b"}]));
    assert_snapshot!(refused(MODERN, -32600, one()), @"refused: No tool can be called at 2026-07-28. tools/call got error -32600: Refused");
    assert_snapshot!(refused(LEGACY, -32600, one()), @"(warning) doubtful: No tool can be called at 2025-11-25. tools/call got error -32600: Refused");
    assert_snapshot!(refused(LEGACY, -32601, one()), @"refused: No tool can be called at 2025-11-25. tools/call got error -32601: Refused");
    assert_snapshot!(refused(LEGACY, -32601, two), @"skip: no tool call got a result");
    assert_snapshot!(refused(MODERN, -32603, one()), @"skip: no tool call got a result");
}

#[test]
fn a_declared_list_fails_only_by_a_refusal_of_its_method() {
    let rule = "lifecycle/declared-capability";
    let tools = || Case::stdio(LEGACY).ask(Probe::LIST, "tools/list");
    assert_snapshot!(tools().error(-32602).judge(rule), @"tools: `tools` is declared, but tools/list got error -32602: Refused");
    assert_snapshot!(tools().error(-32603).judge(rule), @"skip: tools/list got error -32603: Refused");
    let prompts =
        |revision| declaring(revision, json!({"prompts": {}})).ask(Probe::LIST, "prompts/list");
    assert_snapshot!(prompts(MODERN).error(-32600).judge(rule), @"skip: prompts/list got error -32600: Refused");
    assert_snapshot!(prompts(LEGACY).error(-32601).judge(rule), @"skip: the server declares no list that it must serve");
    assert_snapshot!(prompts(LEGACY).error(-32601).judge("lifecycle/unserved-capability"), @"prompts: `prompts` is declared, but prompts/list got error -32601: Refused");
    let in_words =
        refuse(prompts(MODERN), -32603, "Unknown: prompts/list").ask(UNKNOWN_METHOD, "a/b");
    assert_snapshot!(refuse(in_words, -32603, "Unknown: a/b").judge(rule), @"prompts: `prompts` is declared, but prompts/list got error -32603: Unknown: prompts/list");
}

#[test]
fn declared_subscriptions_are_served() {
    let rule = "lifecycle/unserved-capability";
    let subscribe = || declaring(LEGACY, json!({})).ask(SUBSCRIBE_RESOURCE, "resources/subscribe");
    assert_snapshot!(subscribe().error(-32002).judge(rule), @"pass");
    assert_snapshot!(subscribe().silence().judge(rule), @"skip: resources/subscribe: timed out with no reply after 30,000 ms");
    let unsubscribe =
        subscribe().result(json!({})).ask(UNSUBSCRIBE_RESOURCE, "resources/unsubscribe");
    assert_snapshot!(unsubscribe.error(-32601).judge(rule), @"subscribe: `subscribe` is declared, but resources/unsubscribe got error -32601: Refused");
    let listen = Case::http(MODERN).ask(SUBSCRIBE, "subscriptions/listen");
    assert_snapshot!(listen.head(404, &[]).judge(rule), @"listChanged: `listChanged` is declared, but subscriptions/listen got HTTP 404");
}

#[test]
fn undeclared_logs_are_reported_once() {
    let logs = |revision| Case::stdio(revision).notify("message", json!({"level": "info"}));
    assert_snapshot!(logs(LEGACY).judge("lifecycle/undeclared-capability"), @"logging: The server sends log messages, but does not declare `logging`");
    assert_snapshot!(logs(MODERN).judge("lifecycle/undeclared-capability"), @"skip: already reported by rpc/log-unrequested");
}

#[test]
fn ping_gets_an_object() {
    let ping = || Case::stdio(LEGACY).ask(PING, "ping");
    assert_snapshot!(ping().result(json!("pong")).judge("lifecycle/ping"), @"ping: ping got a result that is not an object");
    assert_snapshot!(ping().silence().judge("lifecycle/ping"), @"ping: ping got no reply, not an empty result");
    assert_snapshot!(ping().exit().judge("lifecycle/ping"), @"skip: the server exited on ping");
}

#[test]
fn an_unknown_revision_is_refused_for_what_it_is() {
    let rule = "lifecycle/unsupported-version";
    let first = || {
        let case = Case::stdio(MODERN).list(ListKind::Tools, json!([]));
        case.connect(MODERN).established().ask(UNKNOWN_VERSION, "tools/list")
    };
    assert_snapshot!(first().error(-32022).judge(rule), @"data: Error -32022 lacks `data.supported` or `data.requested`");
    assert_snapshot!(first().error(-32600).judge(rule), @"code: A request in an unknown revision got error -32600, not error -32022");
    assert_snapshot!(first().exit().judge(rule), @"skip: the server gave no occasion for it");
    let both = || first().error(-32600).ask(STATELESS, "tools/list").error(-32600);
    assert_snapshot!(both().judge(rule), @"skip: tools/list was refused whatever its revision");
    assert_snapshot!(both().judge("lifecycle/stateless"), @"refused: tools/list on a new connection, without server/discover first, got error -32600");
}

#[test]
fn a_refusal_without_discovery_proves_nothing_if_the_list_always_fails() {
    let case = Case::stdio(MODERN).ask(Probe::LIST, "tools/list").error(-32603);
    let case = case.connect(MODERN).established().ask(STATELESS, "tools/list").error(-32603);
    assert_snapshot!(case.judge("lifecycle/stateless"), @"skip: no list of tools could be compared with one that came without server/discover");
}

#[test]
fn a_listed_revision_passes_only_once_it_was_agreed_to() {
    let asked = || {
        let greeting = json!({"supportedVersions": [LEGACY, MODERN]});
        let case =
            Case::on(Transport::Stdio).connect(MODERN).ask(Probe::OPENING, "server/discover");
        let initialize =
            Request::new(Probe::OPENING, "initialize", json!({"protocolVersion": LEGACY}));
        case.result(greeting).established().connect(LEGACY).send(initialize)
    };
    let rule = "lifecycle/supported-versions";
    assert_snapshot!(asked().error(-32601).judge(rule), @"unspoken: server/discover lists 2025-11-25, but initialize does not agree to it");
    assert_snapshot!(asked().error(-32603).judge(rule), @"skip: initialize got no answer about 2025-11-25");
    assert_snapshot!(asked().silence().judge(rule), @"skip: initialize got no answer about 2025-11-25");
}

#[test]
fn initialize_may_refuse_an_unknown_revision() {
    let refused =
        || Case::stdio(LEGACY).connect(LEGACY).ask(NEGOTIATION, "initialize").error(-32602);
    assert_snapshot!(refused().judge("lifecycle/version-negotiation"), @"pass");
    assert_snapshot!(refused().judge("lifecycle/version-fallback"), @"skip: the server offered no revision in place of an unknown one");
}

#[test]
fn an_extension_needs_a_well_formed_prefix() {
    let case = declaring(MODERN, json!({"extensions": {"1.com/a": {}, "com.example/a": {}}}));
    assert_snapshot!(case.judge("lifecycle/extension-id"), @"1.com/a: `1.com/a` is not a valid identifier for an extension");
}

#[test]
fn a_bare_http_error_refuses_a_request_without_client_info() {
    let case = Case::http(MODERN).ask(NO_CLIENT_INFO, "server/discover").head(400, &[]);
    assert_snapshot!(case.judge("lifecycle/optional-client-info"), @"refused: server/discover without `clientInfo` got HTTP 400");
}
