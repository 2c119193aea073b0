//! Servers that are easy to judge wrongly.

use serde_json::json;

use crate::support::*;

const PATIENT: [&str; 4] = ["--skip", "tokens", "--call-timeout", "20s"];
const LEGACY: [&str; 2] = ["--revisions", "2025-11-25"];

fn over_stdio(quirk: &str) -> Ran {
    audit_fixture(&PATIENT, &["--quirk", quirk])
}

fn over_http(quirk: &str, flags: &[&str]) -> Ran {
    audit_http_fixture(&PATIENT, &[&["--quirk", quirk], flags].concat())
}

fn call_of(ran: &Ran, tool: &str) -> Option<serde_json::Value> {
    ran.target()["calls"].as_array().unwrap().iter().find(|call| call["tool"] == tool).cloned()
}

#[track_caller]
fn assert_serious(ran: &Ran, ids: &[&str]) {
    assert_eq!(ran.serious(), ids, "{}", ran.stdout);
}

#[test]
fn a_dead_backend_shows_nothing_of_how_absent_names_are_refused() {
    let ran = over_stdio("dead-backend");
    assert_serious(&ran, &[]);
    for id in ["result/unknown-resource", "result/unknown-prompt", "result/listed-resource"] {
        assert_eq!(ran.rule(id)["outcome"], "skip", "{id}");
    }
}

#[test]
fn a_tool_may_take_one_item_for_a_list() {
    assert_eq!(over_stdio("wraps-scalars").rule("result/input-validation")["outcome"], "pass");
}

#[test]
fn a_schema_of_exponential_cost_is_skipped_by_its_limit() {
    let ran = over_stdio("costly-schema");
    assert_serious(&ran, &[]);
    assert!(ran.rule("result/structured-content")["reason"].to_string().contains("the limit of"));
}

#[test]
fn the_result_of_a_task_must_fit_the_output_schema_in_either_era() {
    for revision in ["2025-11-25", "2026-07-28"] {
        let flags = ["--quirk", "task-misfits", "--revisions", revision];
        let ran = audit_fixture(&["--only", "result/structured-content"], &flags);
        assert_eq!(
            ran.rule("result/structured-content")["findings"][0]["key"],
            "misfit",
            "{ran:?}"
        );
    }
}

#[test]
fn a_pattern_that_only_javascript_takes_is_checked_within_the_time_limit() {
    let rule = |quirk| {
        let ran = audit_fixture(&["--only", "result/structured-content"], &["--quirk", quirk]);
        ran.rule("result/structured-content")
    };
    let message = rule("javascript-pattern")["findings"][0]["message"].to_string();
    assert!(message.contains("`/shelf` does not match"), "{message}");
    assert!(rule("endless-pattern")["reason"].to_string().contains("the limit of 3 s"));
}

#[test]
fn data_may_speak_of_an_error_and_a_tool_that_says_it_erases_is_never_called() {
    let ran = over_stdio("misleading-words");
    assert_serious(&ran, &[]);
    let call = call_of(&ran, "get_fit").unwrap();
    assert!(call["outcome"] == "ok" && call["error"].is_null(), "{call}");
    assert_eq!(call_of(&ran, "tidy"), None);
}

#[test]
fn a_number_in_a_narrow_range_gets_a_valid_value() {
    assert_eq!(call_of(&over_stdio("narrow-range"), "sample").unwrap()["outcome"], "ok");
}

#[test]
fn an_invalid_header_annotation_is_one_finding() {
    assert_serious(&over_http("bad-mirror", &[]), &["catalogue/header-annotation"]);
}

#[test]
fn the_tools_may_depend_on_the_token() {
    let options = [&PATIENT[..], &["--token-env", "MEMBER", URL_ON_A_PORT]].concat();
    let server = [&*fixture(), "--http", "{port}", "--quirk", "members-see-more"];
    let ran = finish(audit_command(&options, &server).env("MEMBER", "member-token-123456"));
    assert_ne!(ran.rule("catalogue/stable-set")["outcome"], "fail", "{}", ran.stdout);
}

#[test]
fn a_reply_that_is_not_json_is_one_finding_and_the_call_counts() {
    for flags in [&[][..], &["--json"]] {
        let ran = over_http("not-a-number", flags);
        assert_serious(&ran, &["http/body"]);
        let finding = ran.rule("http/body")["findings"][0].take();
        assert_eq!(finding["subjects"][0], "count_notes");
        assert!(finding["reply"].to_string().contains("NaN"), "{finding}");
        assert!(ran.target()["calls"].to_string().contains("count_notes"));
    }
}

#[test]
fn a_reply_that_is_not_utf_8_is_one_finding() {
    for flags in [&[][..], &["--json"]] {
        let ran = over_http("latin-1", flags);
        assert_serious(&ran, &["http/body"]);
        assert_eq!(ran.rule("http/body")["findings"][0]["key"], "encoding");
    }
}

#[test]
fn the_get_stream_holds_only_messages() {
    assert_serious(&over_http("noisy-get", &LEGACY), &["http/body"]);
}

#[test]
fn an_encoded_name_must_not_be_refused_with_any_code() {
    assert_serious(&over_http("undecoded-name", &[]), &["http/header-encoding"]);
}

#[test]
fn a_completion_has_at_most_100_values_in_every_revision() {
    let flags = [&LEGACY[..], &["--fault", "result/completion-shape"]].concat();
    assert_serious(&audit_fixture(&PATIENT, &flags), &["result/completion-shape"]);
}

#[test]
fn replies_that_do_not_fit_in_memory_together_are_all_judged() {
    let only = "result/base64,result/tool-failed,budget/result-tokens,savings/indented-json";
    let options = ["--only", only, "--max-result-tokens", "100", "--call-timeout", "1m"];
    let target = audit_fixture(&options, &["--tools", "50", "--quirk", "large-images"]).target();
    assert_eq!(rule(&target, "result/tool-failed")["outcome"], "pass");
    for id in ["result/base64", "budget/result-tokens"] {
        let findings = rule(&target, id)["findings"].take();
        assert_eq!(findings.as_array().unwrap().len(), 1, "{findings}");
        assert_eq!(findings[0]["subjects"], json!(["get_record_50"]));
    }
    assert_eq!(target["savings"]["kinds"][0]["subjects"].as_array().unwrap().len(), 50);
}
