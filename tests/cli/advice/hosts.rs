use serde_json::{Value, json};

use super::{audit_catalogue, keys};
use crate::support::*;

fn fit(ran: &Ran, host: &str) -> Value {
    ran.target()["hosts"].as_array().unwrap().iter().find(|it| it["host"] == host).unwrap().clone()
}

#[test]
fn the_healthy_fixture_gets_no_warning() {
    let ran = audit_fixture(&["--only", "host", "--fail-on", "warning"], &[]);
    assert_eq!((ran.code, ran.serious()), (0, vec![]));
}

#[test]
fn the_chosen_hosts_decide_what_is_judged_and_how_seriously() {
    let judged = |hosts| {
        let options = ["--only", "host", "--fail-on", "warning", "--hosts", hosts];
        audit_fixture(&options, &["--fault", "host/root-combinator"])
    };
    let api = judged("anthropic-api,cursor");
    assert_eq!((api.code, api.serious()), (1, vec!["host/root-combinator".into()]));
    assert_eq!(fit(&api, "anthropic-api")["verdict"], "rejected");
    assert_eq!(fit(&api, "cursor")["verdict"], "fits");
    assert_eq!(api.target()["hosts"].as_array().unwrap().len(), 2);

    let code = judged("claude-code");
    assert_eq!((code.code, &code.rule("host/root-combinator")["level"]), (0, &json!("note")));
    assert_eq!(fit(&code, "claude-code")["verdict"], "caveat");
    assert_eq!(fit(&code, "claude-code")["unchecked"], json!(["host/slow-start"]));

    assert_eq!(judged("vscode").rule("host/root-combinator")["outcome"], "skip");
    let mistyped = judged("vs-code");
    assert_eq!(mistyped.code, 2);
    assert!(mistyped.stderr.contains("did you mean `vscode`"), "{mistyped:?}");
}

#[test]
fn every_released_host_and_rule_is_still_known() {
    let hosts = "anthropic-api,claude-code,claude-desktop,openai-api,codex,vscode,copilot-cli,cursor,gemini,go-sdk";
    let rules = "root-combinator property-key tuple-items boolean-schema output-dialect tool-name array-items \
        object-properties schema-subset description-length name-length tool-count result-size discover-probe slow-start crlf";
    let rules = Vec::from_iter(rules.split(' ').map(|id| format!("host/{id}")));
    let target = audit_fixture(&["--hosts", hosts, "--only", &rules.join(",")], &[]).target();
    let count = |field: &str| target[field].as_array().unwrap().len();
    assert_eq!((count("hosts"), count("rules")), (10, 16));
}

#[test]
fn the_deferred_weight_is_that_of_names_and_instructions() {
    let tool = |name, always| json!({"name": name, "inputSchema": {"type": "object"}, "_meta": {"anthropic/alwaysLoad": always}});
    // Each of these names is one token.
    let ran =
        audit_catalogue(&["--only", "tokens,host"], &json!([tool("a", true), tool("b", false)]));
    let target = ran.target();
    let (tokens, instructions) =
        (&target["catalogue"]["tokens"], &target["instructions"]["tokens"]);
    assert_eq!(tokens["deferred"], instructions.as_u64().unwrap() + 2);
    assert_eq!(tokens["always_loaded"], tokens["model_facing"].as_u64().unwrap() / 2);
    let loads = ["claude-code", "gemini", "cursor"].map(|host| fit(&ran, host)["loads"].take());
    assert_eq!(json!(loads), json!(["names", "definitions", null]));
}

#[test]
fn what_is_just_within_each_limit_passes() {
    let properties = json!({
        "k".repeat(64): {"type": "string", "format": "date-time"},
        "anyOf": {"anyOf": [{"type": "array", "items": {}}, {"type": "null"}]},
        "nested": {"type": "object", "additionalProperties": true, "default": {"type": "array"}},
        "exclusiveMinimum": {"type": "object", "properties": {"$top": {"enum": ["1"]}}},
    });
    let tool = |number: usize| {
        json!({"name": format!("{number:a>51}"), "description": "é".repeat(4_096),
            "inputSchema": {"type": "object", "properties": properties}})
    };
    let ran = audit_catalogue(&["--only", "host"], &(0..128).map(tool).collect());
    let target = ran.target();
    let rules = target["rules"].as_array().unwrap();
    let not_passed = rules.iter().filter(|rule| rule["outcome"] != "pass");
    assert_eq!(
        Value::from_iter(not_passed.map(|rule| json!([rule["id"], rule["outcome"]]))),
        json!([
            ["host/lost-keywords", "fail"],
            ["host/result-size", "skip"],
            ["host/slow-start", "skip"]
        ])
    );
}

#[test]
fn one_cause_on_many_tools_is_one_finding() {
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object", "properties": {}}});
    let ran = audit_catalogue(&["--only", "host"], &json!([tool("a.b"), tool("c"), tool("d.e")]));
    let rule = ran.rule("host/tool-name");
    assert_eq!(keys(&rule), ["name"]);
    assert_eq!(rule["findings"][0]["subjects"], json!(["a.b", "d.e"]));
}

#[test]
fn what_a_catalogue_rule_reports_is_not_repeated_yet_counts_against_the_host() {
    let ran = audit_fixture(&[], &["--fault", "catalogue/tool-name"]);
    assert_eq!(ran.rule("host/tool-name")["outcome"], "skip");
    assert_eq!(fit(&ran, "openai-api")["verdict"], "rejected");
    assert_eq!(fit(&ran, "openai-api")["rules"], json!(["catalogue/tool-name"]));
}

#[test]
fn silence_on_discover_is_a_note() {
    let server = ["--revisions", "2025-11-25", "--quirk", "silent-on-unknown"];
    let rule =
        audit_fixture(&["--only", "host/discover-probe"], &server).rule("host/discover-probe");
    assert_eq!((keys(&rule), &rule["level"]), (vec!["silence"], &json!("note")));
}

#[test]
fn a_server_that_cannot_be_measured_fits_no_host() {
    let target = audit(&["--only", "host,savings"], &[&fixture(), "--no-such-flag"]).target();
    assert!(target["rules"].as_array().unwrap().iter().all(|rule| rule["outcome"] == "skip"));
    assert!(target["hosts"].is_null() && target["savings"].is_null());
}

fn with_argument(name: &str, schema: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": {"x": schema}}})
}

fn lost_in_each(ran: &Ran) -> Value {
    json!(["codex", "gemini", "opencode"].map(|host| fit(ran, host)["lost_tools"].take()))
}

#[test]
fn a_boolean_schema_costs_every_tool_in_two_hosts() {
    let tools = json!([with_argument("a", json!({})), with_argument("b", json!(true))]);
    let ran = audit_catalogue(&["--only", "host"], &tools);
    assert_eq!(ran.serious(), ["host/boolean-schema"]);
    assert_eq!(lost_in_each(&ran), json!([null, ["a", "b"], ["a", "b"]]));
    let gemini = fit(&ran, "gemini");
    assert_eq!(json!([gemini["verdict"], gemini["measured_on"]]), json!(["rejected", "0.72.0"]));
    assert!(fit(&ran, "cursor")["measured_on"].is_null());
}

#[test]
fn each_host_loses_only_the_tools_that_it_cannot_take() {
    let tuple = json!({"type": "array", "items": [{}]});
    let tools = json!([
        with_argument("pair", tuple.clone()),
        with_argument("unread_pair", json!({"type": "array", "not": tuple})),
        with_argument("old_style", json!({"type": "string", "required": true})),
        with_argument("a.b", json!({})),
        with_argument("a_b", json!({})),
    ]);
    // The verdicts are the same whether or not a `catalogue/` rule reports the faults.
    for rules in ["host", "host,catalogue"] {
        let ran = audit_catalogue(&["--only", rules], &tools);
        assert_eq!(lost_in_each(&ran), json!([["pair", "old_style"], null, ["a.b"]]), "{rules}");
        assert_eq!(fit(&ran, "codex")["verdict"], "caveat");
    }
}

#[test]
fn a_flaw_that_one_host_takes_does_not_count_against_it() {
    let lost_with = |key: &str, value: Value| {
        let mut tool = with_argument("a", json!({}));
        tool[key] = value;
        lost_in_each(&audit_catalogue(&["--only", "host,catalogue"], &json!([tool])))
    };
    assert_eq!(lost_with("description", Value::Null), json!([null, ["a"], ["a"]]));
    assert_eq!(lost_with("outputSchema", json!({"type": "array"})), json!([null, ["a"], null]));
    let output = json!({"type": "object", "properties": {"id": {"pattern": r"[\w-.]"}}});
    assert_eq!(lost_with("outputSchema", output), json!([null, null, ["a"]]));
}

#[test]
fn lost_keywords_are_one_note_and_codex_has_a_weight_for_each_mode() {
    let tools = json!([
        with_argument("a", json!({"type": "integer", "minimum": 1})),
        with_argument("b", json!({"type": "string", "default": "x"})),
        with_argument("c", json!({"type": "string", "default": null, "title": "X"})),
    ]);
    let ran = audit_catalogue(&["--only", "tokens,host"], &tools);
    let rule = ran.rule("host/lost-keywords");
    assert_eq!((keys(&rule), &rule["level"]), (vec!["keywords"], &json!("note")));
    assert_eq!(rule["findings"][0]["subjects"], json!(["a", "b"]));
    let weights = fit(&ran, "codex")["weights"].take();
    let [code, search, all] = [0, 1, 2].map(|place| weights[place]["tokens"].as_u64().unwrap());
    assert!(code == search && code > 0 && all > code + 60, "{weights}");
}

#[test]
fn gemini_loses_the_tools_past_the_first_page() {
    let lost = |tools| lost_in_each(&audit_fixture(&["--only", "host"], &["--tools", tools]));
    assert_eq!(lost("100"), json!([null, null, null]));
    let of_two_pages = lost("102");
    assert_eq!(of_two_pages[1].as_array().unwrap().len(), 2);
    assert!(of_two_pages[0].is_null() && of_two_pages[2].is_null());
}
