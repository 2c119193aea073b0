//! What mcpbench itself provokes, and what the specification allows, is no error. A real crash is
//! blamed on its real cause.

use serde_json::Value;

use crate::support::*;

const RULES: [&str; 2] = ["--only", "rpc,lifecycle,result,http,catalogue"];

fn assert_clean(ran: &Ran) {
    assert_eq!((ran.code, ran.serious()), (0, vec![]), "{ran:?}");
    assert!(ran.target()["exercised"]["succeeded"].as_u64() > Some(0), "{ran:?}");
}

/// Runs `test` with the fixture's flags for a quirk that needs `--log`, and gives the log too.
fn with_log(quirk: &str, test: impl FnOnce(&[&str]) -> Ran) -> (Ran, String) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let ran = test(&["--quirk", quirk, "--log", log.to_str().unwrap()]);
    (ran, std::fs::read_to_string(log).unwrap())
}

fn only_crash(ran: &Ran) -> Value {
    assert_eq!((ran.code, ran.serious()), (1, vec!["rpc/crash".into()]), "{ran:?}");
    let findings = ran.rule("rpc/crash")["findings"].take();
    assert_eq!(findings.as_array().unwrap().len(), 1, "{findings}");
    findings[0].clone()
}

#[test]
fn a_server_whose_second_copy_cannot_list_is_judged_alone() {
    let (ran, _) = with_log("lists-when-alone", |flags| audit_fixture(&RULES, flags));
    assert_clean(&ran);
    assert_eq!(ran.target()["revisions"].as_array().unwrap().len(), 5);
}

#[test]
fn a_log_message_about_a_malformed_probe_is_no_error() {
    assert_clean(&audit_fixture(&RULES, &["--quirk", "logs-malformed-input"]));
}

#[test]
fn a_list_that_no_client_would_ask_for_is_not_held_to_the_rules_of_results() {
    let ran = audit_fixture(&RULES, &["--quirk", "answers-undeclared-lists"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(ran.rule("result/cache-hints")["outcome"], "pass");
}

#[test]
fn an_ended_session_is_replaced_by_a_new_one() {
    let options = [&RULES[..], &["--revision", "2025-11-25"]].concat();
    let ran = audit_http_fixture(&options, &["--quirk", "forgets-a-session"]);
    assert_clean(&ran);
    assert_eq!(ran.target()["calls"][0]["outcome"], "ok");
}

#[test]
fn a_stream_that_is_closed_early_is_resumed() {
    let (ran, log) = with_log("drops-streams", |flags| {
        audit_http_fixture(&RULES, &[flags, &["--revisions", "2025-11-25"]].concat())
    });
    assert_clean(&ran);
    assert!(log.contains("last-event-id"));
}

#[test]
fn a_batch_of_notifications_is_read_where_the_revision_has_batches() {
    assert_clean(&audit_http_fixture(&RULES, &["--quirk", "batches-notifications"]));
}

#[test]
fn a_generated_call_that_hangs_only_once_is_named_and_not_counted() {
    let options = ["--examples=25", "--max-calls=1000", "--call-timeout=1s", "--only=result/hang"];
    let (ran, _) = with_log("hangs-once", |flags| audit_fixture(&options, flags));
    assert_clean(&ran);
    let warning = ran.target()["warnings"][0].to_string();
    assert!(
        warning.contains("did not happen again") && warning.contains("find_tickets"),
        "{ran:?}"
    );
}

#[test]
fn an_exit_on_a_timer_is_not_blamed_on_a_request() {
    let finding = only_crash(&audit_fixture(&["--only", "rpc"], &["--quirk", "exits-on-a-timer"]));
    assert!(finding["message"].as_str().unwrap().contains("exits by itself"), "{finding}");
    assert!(finding["reply"].as_str().unwrap().contains("the licence check failed"), "{finding}");
}

#[test]
fn a_crash_at_one_timed_launch_fails_the_run_with_its_stderr() {
    let options = ["--only", "rpc/crash,cold-start", "--launches", "20", "-e", "FIXTURE_LAUNCH=18"];
    let (ran, _) = with_log("crash-at-one-launch", |flags| audit_fixture(&options, flags));
    let finding = only_crash(&ran);
    assert!(finding["message"].as_str().unwrap().starts_with("At timed launch"), "{finding}");
    assert!(finding["reply"].as_str().unwrap().contains("NOTES_DIR is not set"), "{finding}");
    assert!(ran.target()["cold_start"].is_null());
}
