use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::protocol::Revision;
use crate::record::inputs::PATIENT;
use crate::record::probes::{ACCEPTING, DECLINING};
use crate::record::{Probe, Request};
use crate::rules::testing::Case;

fn calling(revision: Revision, probe: Probe) -> Case {
    let declared = json!({"sampling": {}, "elicitation": {"form": {}}});
    Case::stdio(revision).declaring(declared).call(probe, "a")
}

fn request(case: Case, method: &str, params: Value) -> Case {
    case.message(json!({"id": 7, "method": method, "params": params}))
}

/// The same question in each era, which must get the same verdict.
fn in_both_eras(method: &str, params: Value, id: &str) -> String {
    let requests = json!({"key": {"method": method, "params": params}});
    let modern = calling(Revision::NEWEST, DECLINING)
        .result(json!({"resultType": "input_required", "inputRequests": requests}));
    let verdict = request(calling(Revision::NEWEST_LEGACY, DECLINING), method, params).judge(id);
    assert_eq!(modern.judge(id), verdict);
    verdict
}

fn form(properties: Value) -> Value {
    json!({"message": "Well?", "requestedSchema": {"type": "object", "properties": properties}})
}

fn eliciting(probe: Probe, params: Value) -> Case {
    request(calling(Revision::NEWEST_LEGACY, probe), "elicitation/create", params)
}

#[test]
fn a_form_is_flat_and_a_url_has_an_id() {
    let judge = |params| eliciting(DECLINING, params).judge("input/request-shape");
    assert_snapshot!(judge(form(json!({"n": {"type": "integer"}}))), @"pass");
    assert_snapshot!(judge(form(json!({"n": {"anyOf": []}}))), @"/params/requestedSchema/properties/n/type: The request elicitation/create: `/params/requestedSchema/properties/n/type` is missing");
    assert_snapshot!(judge(json!({"mode": "url", "message": "Go", "url": "https://a.example"})), @"/params/elicitationId: The request elicitation/create: `/params/elicitationId` is missing");
}

#[test]
fn only_a_credential_that_is_typed_in_is_a_secret() {
    let judge = |fields| in_both_eras("elicitation/create", form(fields), "input/form-secret");
    let text = json!({"type": "string"});
    let harmless = json!({
        "page_token": text, "key": text, "secret_name": text, "password_hint": text,
        "reset_password": {"type": "boolean"},
        "api_key": {"type": "string", "enum": ["work", "home"]},
        "label": {"type": "string", "title": "Name of the API key"},
    });
    assert_snapshot!(judge(harmless), @"pass");
    assert_snapshot!(judge(json!({"dbPassword": text})), @"dbPassword: A form asks the user for `dbPassword`");
    assert_snapshot!(judge(json!({"value": {"type": "string", "title": "API key"}})), @"value: A form asks the user for `value`");
}

#[test]
fn a_url_is_read_for_what_it_gives_away() {
    let judge =
        |url| in_both_eras("elicitation/create", json!({"mode": "url", "url": url}), "input/url");
    assert_snapshot!(judge("https://a.example/authorize?state=x&client_id=y"), @"pass");
    assert_snapshot!(judge("http://localhost:3000/link"), @"pass");
    assert_snapshot!(judge("/link"), @"invalid: An elicitation's URL is not valid: relative URL without a base");
    assert_snapshot!(judge("http://a.example/link"), @"(warning) http: An elicitation's URL is not HTTPS");
    assert_snapshot!(judge("https://a.example/?access_token=1"), @"credential: An elicitation's URL holds `access_token`");
    assert_snapshot!(judge("https://a.example/?user=ada%40a.example"), @"(warning) personal: An elicitation's URL holds an e-mail address in `user`");
}

#[test]
fn features_need_declaring_apart_from_their_capability() {
    let judge = |method, params| in_both_eras(method, params, "input/undeclared-feature");
    assert_snapshot!(judge("sampling/createMessage", json!({"tools": [], "includeContext": "none"})), @"pass");
    assert_snapshot!(judge("sampling/createMessage", json!({"tools": [{}]})), @"tools: The server offered tools in sampling to a client without `sampling.tools`");
    assert_snapshot!(judge("sampling/createMessage", json!({"includeContext": "thisServer"})), @"(note) context: The server set `includeContext` for a client without `sampling.context`");
    assert_snapshot!(judge("elicitation/create", json!({"mode": "url"})), @"url: The server asked a client to open a URL, though it had declared forms only");
}

#[test]
fn tool_results_follow_their_uses_alone() {
    let judge = |reply: Value| {
        let messages = json!([{"content": {"type": "tool_use", "id": "1"}}, {"content": reply}]);
        let params = json!({"messages": messages});
        in_both_eras("sampling/createMessage", params, "input/sampling-messages")
    };
    let (result, text) =
        (json!({"type": "tool_result", "toolUseId": "1"}), json!({"type": "text"}));
    assert_snapshot!(judge(json!([result])), @"pass");
    assert_snapshot!(judge(json!([result, text])), @"mixed: A sampling message mixes tool results with other content");
    assert_snapshot!(judge(text), @"unanswered: A tool use in a sampling request has no result in the next message");
}

#[test]
fn a_refusal_may_fail_the_call_but_not_throw_hang_or_loop() {
    const ID: &str = "input/answer-handling";
    let question = || form(json!({}));
    let failing = |text: &str| {
        let result = json!({"content": [{"type": "text", "text": text}], "isError": true});
        eliciting(DECLINING, question()).result(result).judge(ID)
    };
    assert_snapshot!(failing("The user declined."), @"pass");
    assert_snapshot!(failing("'NoneType' object is not subscriptable"), @"throws: `a` throws when the user declines: 'NoneType' object is not subscriptable");

    let again = |case| request(case, "elicitation/create", question());
    let looping = |probe| (0..8).fold(eliciting(probe, question()), |case, _| again(case));
    assert_snapshot!(looping(DECLINING).judge(ID), @"repeats: `a` asks the same again each time that the user declines");
    assert_snapshot!(looping(ACCEPTING).judge(ID), @"skip: `a` asked more than 8 questions");

    let slow = || eliciting(DECLINING, question()).silence();
    let patient = Request::tool_call(DECLINING, &json!({"name": "a"}), json!({})).case(PATIENT);
    assert_snapshot!(slow().judge(ID), @"skip: `a` did not end in time after its elicitation");
    assert_snapshot!(again(slow().send(patient)).silence().judge(ID), @"hangs: `a` never answers once the user declines");
}
