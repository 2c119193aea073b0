//! Faults that are easy to miss or to report twice: each gives one finding, under the right rule.

use serde_json::json;

use crate::support::*;

const PATIENT: [&str; 4] = ["--skip", "tokens", "--call-timeout", "20s"];

fn assert_only(ran: &Ran, code: i32, id: &str) {
    assert_eq!((ran.code, ran.serious()), (code, vec![id.into()]), "{}", ran.stdout);
    assert_eq!(ran.rule(id)["findings"].as_array().unwrap().len(), 1, "{}", ran.rule(id));
}

#[test]
fn each_quirk_is_found_by_one_rule() {
    for (quirk, code, id) in [
        ("one-tool-logs-unasked", 1, "rpc/log-unrequested"),
        ("empty-for-any-title", 0, "result/unknown-resource"),
        ("no-subscribe", 0, "lifecycle/unserved-capability"),
        ("modern-calls-throw", 1, "lifecycle/calls-refused"),
        ("samples-in-legacy", 1, "rpc/client-capability"),
        ("unknown-dates-are-legacy", 1, "lifecycle/unsupported-version"),
    ] {
        assert_only(&audit_fixture(&PATIENT, &["--quirk", quirk]), code, id);
    }
}

#[test]
fn an_http_refusal_of_a_readable_request_keeps_its_id() {
    let ran = audit_http_fixture(&PATIENT, &["--quirk", "refusals-lack-id"]);
    assert_only(&ran, 1, "rpc/response-id");
}

#[test]
fn a_request_on_the_get_stream_needs_its_capability_too() {
    let ran = audit_http_fixture(&PATIENT, &["--quirk", "asks-on-get-stream"]);
    assert_only(&ran, 1, "rpc/client-capability");
}

#[test]
fn a_revision_without_calls_is_not_reported_as_spoken() {
    let fault = ["--fault", "lifecycle/calls-refused"];
    for ran in [audit_fixture(&PATIENT, &fault), audit_http_fixture(&PATIENT, &fault)] {
        assert_only(&ran, 1, "lifecycle/calls-refused");
        assert_eq!(
            ran.target()["revisions"],
            json!(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
        );
    }
    let required = audit_fixture(&["--only", "budget", "--require-revision", "2026-07-28"], &fault);
    assert_only(&required, 1, "budget/revision");
}

#[test]
fn tools_that_a_dead_backend_hides_could_not_be_measured() {
    let ran = audit_fixture(&[], &["--quirk", "tools-backend-down"]);
    assert_eq!((ran.code, ran.serious()), (3, vec![]), "{}", ran.stdout);
    assert!(ran.target()["cause"].as_str().unwrap().contains("The notebook is down"));
}

#[test]
fn a_crash_on_ping_is_one_finding_with_the_line_that_names_the_error() {
    let ran = audit_fixture(&PATIENT, &["--quirk", "crashes-on-ping"]);
    assert_only(&ran, 1, "rpc/crash");
    let evidence = &ran.rule("rpc/crash")["findings"][0]["reply"];
    assert_eq!(evidence, "(stderr) TypeError: pong is not a function");
}

#[test]
fn an_unknown_method_needs_an_error_beside_its_404() {
    let ran = audit_http_fixture(&PATIENT, &["--quirk", "bare-404"]);
    assert_only(&ran, 1, "http/error-status");
    assert_eq!(ran.rule("http/error-status")["findings"][0]["key"], "body");
}

#[test]
fn a_stack_trace_for_a_large_body_names_the_size() {
    let ran = audit_http_fixture(&PATIENT, &["--quirk", "traces-a-large-body"]);
    assert_only(&ran, 0, "leak/internals");
    let finding = &ran.rule("leak/internals")["findings"][0];
    assert_eq!(finding["message"], "The reply to a request of 250 kB shows a stack trace");
    assert!(finding["subjects"].is_null(), "{finding}");
}

#[test]
fn an_address_that_the_user_gave_is_a_note() {
    let options = ["--only", "leak", "-e", "NOTEBOOK=10.0.3.7:5999"];
    let rule = audit_fixture(&options, &["--quirk", "repeats-its-backend"]).rule("leak/internals");
    assert_eq!(
        json!([rule["level"], rule["findings"][0]["key"]]),
        json!(["note", "configured-address"])
    );
}

#[test]
fn a_default_of_an_official_sdk_is_a_note_that_names_it() {
    let ran = audit_http_fixture(&["--only", "http"], &["--quirk", "primes-with-zero"]);
    assert_eq!((ran.code, ran.serious()), (0, vec![]), "{}", ran.stdout);
    assert_eq!(ran.rule("http/event-id")["findings"][0]["sdk"], "rmcp, the Rust SDK");
}
