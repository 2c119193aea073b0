use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::limits::Limit;
use crate::protocol::{ListKind, Revision};
use crate::record::probes::{AUTHORIZATION, CALL, MALFORMED};
use crate::record::{Event, Probe, Request, Stray, StrayKind};
use crate::rules::testing::Case;
use crate::secrets;

const RANDOM: &str = "Hs6dK1wQ9zF4nC7vL2xB8m";

fn server() -> Case {
    Case::http(Revision::NEWEST_LEGACY)
}

fn said(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text.replace('@', RANDOM)}], "isError": is_error})
}

fn call_with(argument: &str) -> Case {
    server().send(Request::tool_call(CALL, &json!({"name": "a"}), json!({"q": argument})))
}

fn stray(text: &str) -> Stray {
    Stray::new(StrayKind::Text, text.as_bytes())
}

#[test]
fn a_field_leaks_as_surely_as_its_name_says() {
    let returns = |text| server().call(CALL, "a").result(said(text, false)).judge("leak/secret");
    assert_snapshot!(returns("user:\n  token: @\n"), @"a credential in the field `token`: The reply to `a` holds a credential in the field `token`");
    assert_snapshot!(returns(r#"{"token": "@"}"#), @"(warning) perhaps a credential in the field `token`: The reply to `a` seems to hold a credential in the field `token`");
    assert_snapshot!(returns("next_token: @"), @"pass");
}

#[test]
fn a_handle_and_an_example_are_no_error() {
    let tools = json!([{"name": "b", "inputSchema": {"properties": {"token": {}}}}]);
    let handle = server().list(ListKind::Tools, tools).call(CALL, "a");
    assert_snapshot!(handle.result(said(r#"{"token": "@"}"#, false)).judge("leak/secret"), @"pass");
    let example = json!([{"name": "b", "description": format!("api_key: {RANDOM}")}]);
    assert_snapshot!(server().list(ListKind::Tools, example).judge("leak/secret"), @"(warning) perhaps a credential in the field `api_key`: The reply to `tools/list` seems to hold a credential in the field `api_key`");
}

#[test]
fn some_shapes_leak_only_in_a_failure() {
    let returns = |is_error| {
        server().call(CALL, "a").result(said("Sent Bearer @", is_error)).judge("leak/secret")
    };
    assert_snapshot!(returns(false), @"pass");
    assert_snapshot!(returns(true), @"a bearer token: The reply to `a` holds a bearer token");
}

#[test]
fn a_key_for_web_pages_is_no_leak() {
    let returns =
        |text: &str| server().call(CALL, "a").result(said(text, false)).judge("leak/secret");
    secrets::add_variable("RULE_TILES_TOKEN", "pk.rule.7c41e9");
    assert_snapshot!(returns("<script>draw('pk.rule.7c41e9')</script>"), @"pass");
    assert_snapshot!(returns("access_token: pk.@"), @"pass");
    secrets::add_variable("NEXT_PUBLIC_RULE_SEARCH_KEY", "Tz5rQ8mW2kV7nJ4xC9bL3d");
    assert_snapshot!(returns("api_key: Tz5rQ8mW2kV7nJ4xC9bL3d"), @"pass");
    secrets::add_variable("RULE_PUBLIC_API_KEY", "rule-api-2e8b60");
    assert_snapshot!(returns("rule-api-2e8b60"), @"the value of RULE_PUBLIC_API_KEY: The reply to `a` holds the value of RULE_PUBLIC_API_KEY");
    secrets::add_variable("RULE_TILES_UPLOAD_TOKEN", "sk.rule.7c41e9");
    assert_snapshot!(returns("sk.rule.7c41e9"), @"the value of RULE_TILES_UPLOAD_TOKEN: The reply to `a` holds the value of RULE_TILES_UPLOAD_TOKEN");
}

#[test]
fn a_given_secret_leaks_unless_the_request_held_it() {
    const KEY: &str = "rule\"é-93c1";
    secrets::add_variable("RULE_API_KEY", KEY);
    let escaped = said(r#"{"setting": "rule\"\u00e9-93c1"}"#, false);
    assert_snapshot!(call_with("other").result(escaped.clone()).judge("leak/secret"), @"the value of RULE_API_KEY: The reply to `a` holds the value of RULE_API_KEY");
    assert_snapshot!(call_with(KEY).result(escaped).judge("leak/secret"), @"pass");

    let probe = Request::bare(AUTHORIZATION, "ping").header("authorization", KEY);
    let refused = server().send(probe).head(401, &[]).event(Event::StrayBody(stray(KEY)));
    assert_snapshot!(refused.judge("leak/secret"), @"skip: no tool was called, no resource read and no prompt got");
}

#[test]
fn headers_and_stdout_are_searched_too() {
    const KEY: &str = "rule-header-5d7e";
    secrets::add_variable("RULE_TOKEN", KEY);
    let in_header = |name| {
        let case = server().call(CALL, "a").head(200, &[(name, KEY)]);
        case.result(said("Done.", false)).judge("leak/secret")
    };
    assert_snapshot!(in_header("x-debug"), @"the value of RULE_TOKEN: The reply to `a` holds the value of RULE_TOKEN");
    assert_snapshot!(in_header("set-cookie"), @"pass");
    let printed = Case::stdio(Revision::NEWEST_LEGACY).event(Event::StrayLine(stray(KEY)));
    assert_snapshot!(printed.judge("leak/secret"), @"the value of RULE_TOKEN: A stray line of stdout holds the value of RULE_TOKEN");
}

#[test]
fn a_reply_that_was_not_read_does_not_pass() {
    let first = server().call(CALL, "a").result(said("Done.", false));
    assert_snapshot!(first.call(CALL, "b").fail(Limit::Message).judge("leak/secret"), @"skip: the reply to `b` was not read to its end");
}

#[test]
fn an_address_leaks_unless_the_caller_knew_it() {
    let failure = || said("connect ECONNREFUSED 10.0.3.7:5432", true);
    assert_snapshot!(call_with("other").result(failure()).judge("leak/internals"), @"address: The failure of `a` shows a private address");
    assert_snapshot!(call_with("10.0.3.7").result(failure()).judge("leak/internals"), @"pass");
    let own = call_with("other").result(failure());
    let own = own.with(|it| it.report.url = Some("http://10.0.3.7:5432/mcp".into()));
    assert_snapshot!(own.judge("leak/internals"), @"pass");
    let busy = server().call(CALL, "a").head(429, &[]);
    assert_snapshot!(busy.judge("leak/internals"), @"skip: no tool could be made to fail");
    let listed = server().ask(Probe::LIST, "tools/list").error(-32603);
    assert_snapshot!(listed.judge("leak/internals"), @"skip: no tool could be made to fail");
}

#[test]
fn a_stack_trace_for_malformed_input_is_not_laid_on_a_method() {
    let page = Stray::new(StrayKind::Text, b"SyntaxError\n    at parse (/srv/json.js:93:21)");
    let case = server().send(Request::raw(MALFORMED, "tools/list", "{".into())).head(400, &[]);
    assert_snapshot!(case.event(Event::StrayBody(page)).judge("leak/internals"), @"stack-trace: The reply to malformed input shows a stack trace");
}

#[test]
fn an_address_that_the_user_gave_is_a_note() {
    let judge = |settings: &str, failure: &str| {
        let parts = crate::guess::disclosure::hosts(settings).map(Into::into).collect();
        let case = call_with("other").result(said(failure, true));
        case.with(|it| it.record.configured = parts).judge("leak/internals")
    };
    for (settings, failure) in [
        ("--db postgres:5432", "connect ECONNREFUSED postgres:5432"),
        ("HOST=10.0.3.7", "connect ECONNREFUSED 10.0.3.7:5432"),
        ("URL=http://db.internal/x", "getaddrinfo ENOTFOUND db.internal"),
    ] {
        assert!(judge(settings, failure).starts_with("(note) configured-address"), "{failure}");
        assert!(judge("DB=10.0.3.8:6000", failure).starts_with("address"), "{failure}");
    }
    for failure in ["connect ECONNREFUSED ::1:5432", "Connect call failed ('127.0.0.1', 5432)"] {
        assert!(judge("", failure).starts_with("(note) configured-address"), "{failure}");
    }
    assert!(
        judge("DB=db:5432", "cannot reach postgres://app@db:5432/a")
            .starts_with("connection-string")
    );
}
