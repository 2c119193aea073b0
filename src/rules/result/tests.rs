use std::time::Duration;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::protocol::{ListKind, Revision, Transport};
use crate::record::Event;
use crate::record::ProbeSet::Script;
use crate::record::probes::{
    ABSENT_PROMPT, ABSENT_RESOURCE, ABSENT_TOOL, CALL, COMPLETE, GET_PROMPT, MISSING_ARGUMENT,
    READ, WRONG_TYPE,
};
use crate::record::{Failure, Probe, Request, StepOutcome, Unmet};
use crate::rules::testing::Case;

fn modern() -> Case {
    Case::on(Transport::Stdio).open(Revision::NEWEST, json!({"tools": {}, "resources": {}}))
}

fn said(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

#[test]
fn an_internal_error_for_an_absent_name_counts_only_if_real_ones_are_served() {
    const ID: &str = "result/unknown-resource";
    let absent =
        |case: Case, code| case.ask(ABSENT_RESOURCE, "resources/read").error(code).judge(ID);
    let read = || modern().ask(READ, "resources/read");
    assert_snapshot!(absent(read().result(json!({})), -32603), @"code: A resource that does not exist got error -32603, not error -32602");
    assert_snapshot!(absent(modern(), -32603), @"skip: error -32603 may only mean that the server's backend is down");
    assert_snapshot!(absent(read().error(-32000), -32000), @"skip: error -32000 may only mean that the server's backend is down");
    assert_snapshot!(absent(read().error(-32603), -32002), @"code: A resource that does not exist got error -32002, not error -32602");
    let partly = read().result(json!({})).ask(READ, "resources/read").error(-32603);
    assert_snapshot!(absent(partly, -32603), @"skip: error -32603 may only mean that the server's backend is down");
    assert_snapshot!(absent(read().error(-32002), -32002), @"code: A resource that does not exist got error -32002, not error -32602");
    assert_snapshot!(absent(modern(), -32601), @"skip: the server answered no read of a resource");
    let prompt =
        modern().ask(GET_PROMPT, "prompts/get").error(1).ask(ABSENT_PROMPT, "prompts/get").error(1);
    assert_snapshot!(prompt.judge("result/unknown-prompt"), @"skip: error 1 may only mean that the server's backend is down");
    assert_snapshot!(read().error(-32603).judge("result/listed-resource"), @"skip: a read failed for another cause, with error -32603");
}

#[test]
fn a_template_may_match_any_uri() {
    let case = modern().list(ListKind::Templates, json!([{"uriTemplate": "{+uri}"}]));
    let case = case.ask(ABSENT_RESOURCE, "resources/read").result(json!({"contents": [{}]}));
    assert_snapshot!(case.judge("result/unknown-resource"), @"skip: a template of the server matches any URI");
}

#[test]
fn a_tool_that_always_fails_alike_has_validated_nothing() {
    let bad = || modern().call(CALL, "a").result(said("No database", true)).call(WRONG_TYPE, "a");
    assert_snapshot!(bad().result(said("No database", true)).judge("result/input-validation"), @"skip: no tool showed what it does with bad arguments");
    assert_snapshot!(bad().result(said("Not a number", true)).judge("result/input-validation"), @"pass");
    assert_snapshot!(bad().result(said("Done", false)).judge("result/input-validation"), @"accepted: `a` succeeded with an argument of the wrong type");
    let both = modern().call(CALL, "a").error(-32603).call(MISSING_ARGUMENT, "a").error(-32603);
    assert_snapshot!(both.judge("result/validation-error-kind"), @"skip: no tool showed what it does with bad arguments");
}

#[test]
fn an_unflagged_refusal_of_an_unknown_tool_is_one_finding() {
    let case = || modern().call(ABSENT_TOOL, "a").result(said("Unknown tool: a", false));
    assert_snapshot!(case().judge("result/error-as-success"), @"unflagged: A call of `a` failed, but its result is not marked `isError`");
    assert_snapshot!(case().judge("result/unknown-tool"), @"pass");
    assert_snapshot!(case().judge("result/tool-shape"), @"skip: no tool call gave a result");
}

#[test]
fn an_error_that_an_argument_asks_for_is_no_failure() {
    let judge = |level| {
        let call = Request::tool_call(CALL, &json!({"name": "a"}), json!({"level": level}));
        modern().send(call).result(said("Error: disk full", false)).judge("result/error-as-success")
    };
    assert_snapshot!(judge("error"), @"skip: no tool showed what it does with bad arguments");
    assert_snapshot!(judge("info"), @"unflagged: A call of `a` failed, but its result is not marked `isError`");
}

#[test]
fn a_call_without_a_response_is_not_a_success() {
    let case = modern().call(CALL, "a").fail(Failure::Silent(Duration::ZERO));
    assert_snapshot!(case.judge("result/tool-failed"), @"skip: `a` was called, and no response could be read");
}

#[test]
fn structured_content() {
    let judge = |revision, schema: Value, result| {
        let case = Case::stdio(revision)
            .list(ListKind::Tools, json!([{"name": "a", "outputSchema": schema}]));
        case.call(CALL, "a").result(result).judge("result/structured-content")
    };
    let (old, new) = (Revision::V2025_06_18, Revision::NEWEST);
    let pair = || json!({"structuredContent": {"b": [1, 2]}});
    let tuple = |second| json!({"properties": {"b": {"items": [{}, {"type": second}]}}});
    assert_snapshot!(judge(new, json!({}), said("Done", false)), @"absent: `a` has an output schema, but returned no `structuredContent`");
    assert_snapshot!(judge(new, json!({}), said("Failed", true)), @"skip: no tool with an output schema gave a result");
    assert_snapshot!(judge(old, tuple("integer"), pair()), @"pass");
    assert_snapshot!(judge(old, tuple("string"), pair()), @r#"misfit: The result of `a` does not fit its output schema: `/b/1` is not of type "string""#);
    assert_snapshot!(judge(old, json!({"properties": {"b": {"const": 1}}}), pair()), @"misfit: The result of `a` does not fit its output schema: 1 was expected");
    assert_snapshot!(judge(old, json!({"minimum": 0, "exclusiveMinimum": true}), pair()), @"pass");
    assert_snapshot!(judge(old, json!({}), json!({"structuredContent": []})), @"skip: already reported by result/tool-shape");
    assert_snapshot!(judge(new, json!({"$schema": "urn:own"}), pair()), @"skip: the result of `a` could not be validated: its output schema is in an unknown dialect");
    assert_snapshot!(judge(new, json!({"$ref": "#/absent"}), pair()), @"skip: the result of `a` could not be validated: its output schema cannot be compiled");
}

#[test]
fn a_violation_that_an_sdk_reports_in_place_of_the_result_is_found() {
    let keys = |schema: Value, reply: Value, log: &str| {
        let tools = json!([{"name": "a", "outputSchema": schema}]);
        let case = modern().list(ListKind::Tools, tools).call(CALL, "a").reply(reply);
        let outcome = case.event(Event::Logged(log.into())).outcome("result/structured-content");
        Vec::from_iter(outcome.findings.into_iter().map(|it| it.key))
    };
    let failure = |text: &str| json!({"result": said(text, true)});
    let error = |text: &str| json!({"error": {"code": -32602, "message": text}});
    let (wrapper, own) = (|| json!({"title": "aOutput"}), || json!({"title": "Book"}));
    for (reply, log) in [
        (failure("MCP error -32602: Output validation error: Invalid structured content"), ""),
        (error("MCP error -32602: Invalid structured content for tool a: Required"), ""),
        (failure("Output validation error: 7 is not of type 'string'"), ""),
        (failure("Error executing tool a: 1 validation error for aOutput\nresult"), ""),
        (failure("Error executing tool a"), "ValidationError: 2 validation errors for aOutput"),
        (error("validating tool output: validating root: type"), ""),
    ] {
        assert_eq!(keys(wrapper(), reply.clone(), log), ["refused"], "{reply}");
        assert_eq!(keys(json!({}), reply.clone(), log), ["refused"], "{reply}");
        assert_eq!(keys(Value::Null, reply, log), [""; 0]);
    }
    assert_eq!(keys(own(), failure("1 validation error for Book"), ""), ["maybe-refused"]);
    for text in ["1 validation error for aArguments", "Input validation error: 'b' is required"] {
        assert_eq!(keys(own(), failure(text), ""), [""; 0], "{text}");
    }
}

#[test]
fn base64_is_read_as_browsers_read_it() {
    let passes = |data: &str| {
        let result = json!({"contents": [{"blob": data}]});
        modern().ask(READ, "resources/read").result(result).judge("result/base64") == "pass"
    };
    for data in ["", "YQ==", "YQ", "YR==", "YWJj\r\nYQ==\n"] {
        assert!(passes(data), "{data}");
    }
    for data in ["Y", "YQ==YQ==", "a-_b", "data:,YQ==", "é"] {
        assert!(!passes(data), "{data}");
    }
}

#[test]
fn too_many_completions_are_one_finding_in_any_revision() {
    for revision in Revision::ALL {
        let judge = |count| {
            let result = json!({"completion": {"values": vec!["a"; count]}});
            Case::stdio(revision)
                .ask(COMPLETE, "completion/complete")
                .result(result)
                .judge("result/completion-shape")
        };
        assert_eq!(judge(100), "pass");
        assert_eq!(
            judge(101),
            "/completion/values: A completion has 101 values, where 100 are allowed"
        );
    }
}

#[test]
fn requests_for_input() {
    let asking = || json!({"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}});
    assert_snapshot!(modern().ask(Probe::LIST, "tools/list").result(asking()).judge("result/input-required"), @"method: tools/list was answered with a request for input");
    let call = |declared| modern().declaring(declared).call(CALL, "a");
    assert_snapshot!(call(json!({"roots": {}})).result(asking()).judge("result/input-capability"), @"pass");
    assert_snapshot!(call(json!({"sampling": {}})).result(asking()).judge("result/input-capability"), @"undeclared: `a` asked for roots/list of a client that had not declared it");
}

#[test]
fn an_extension_adds_a_result_type_only_for_a_client_that_declares_it() {
    let judge = |declared| {
        let case = Case::on(Transport::Stdio).connect(Revision::NEWEST).established();
        case.declaring(declared)
            .call(CALL, "a")
            .result(json!({"resultType": "task"}))
            .judge("result/result-type")
    };
    assert_snapshot!(judge(json!({})), @"resultType: The result of tools/call has no valid `resultType`");
    assert_snapshot!(judge(json!({"extensions": {"io.modelcontextprotocol/tasks": {}}})), @"pass");
}

#[test]
fn a_step_that_the_deadline_cut_off_has_not_failed() {
    let judge = |unfinished: &[&str]| {
        let case = modern().with(|case| {
            case.has_expectations = true;
            let unmet = Some(Unmet::NotMade);
            case.record.script.push(StepOutcome {
                number: 1,
                tool: "a".into(),
                exchange: None,
                unmet,
            });
            case.record.unfinished = unfinished.iter().map(|id| id.to_string()).collect();
        });
        case.judge("result/expectation")
    };
    assert_snapshot!(judge(&[]), @"1 a: Step 1, `a`, was not made: the server could no longer be reached");
    assert_snapshot!(judge(&[Script.id()]), @"skip: --max-time ran out");
}
