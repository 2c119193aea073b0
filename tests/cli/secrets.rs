//! Leaks are found, ordinary errors are not, and no secret reaches any output.

use std::fs;

use crate::support::*;

const KEY: &str = "k9\"Zq/7f3a1c-made-up";

#[test]
fn a_given_secret_is_found_in_a_reply_and_appears_in_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["r.md", "r.json", "r.html", "r.xml", "r.sarif"].map(|name| format!("-o{name}"));
    let variable = format!("FIXTURE_API_KEY={KEY}");
    let options =
        [&files.each_ref().map(String::as_str)[..], &["--trace", "trace.jsonl", "-e", &variable]]
            .concat();
    let ran = finish(
        audit_command(&options, &[&fixture(), "--quirk", "echo-secret"]).current_dir(&folder),
    );
    assert_eq!((ran.code, ran.serious()), (1, vec!["leak/secret".into()]));
    assert!(
        ran.rule("leak/secret")["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("FIXTURE_API_KEY")
    );
    let written: Vec<_> = fs::read_dir(&folder)
        .unwrap()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert_eq!(written.len(), 6);
    for output in written.iter().chain([&ran.stdout]) {
        assert!(output.contains("redacted") && !output.contains("7f3a1c"), "{output}");
    }
}

#[test]
fn an_inherited_secret_counts_unless_the_environment_is_clean() {
    let server = [&*fixture(), "--quirk", "echo-secret"];
    assert_eq!(
        finish(audit_command(&[], &server).env("FIXTURE_API_KEY", KEY)).serious(),
        ["leak/secret"]
    );
    let clean = finish(audit_command(&["--clean-env"], &server).env("FIXTURE_API_KEY", KEY));
    assert_eq!(clean.serious(), ["rpc/crash"], "the fixture gives up without its variable");
}

#[test]
fn ordinary_errors_are_no_leak() {
    let ran = audit_fixture(
        &["--call", r#"list_region={"region":"10.0.3.7:5432"}"#],
        &["--quirk", "ordinary-errors"],
    );
    assert_eq!(
        [&ran.rule("leak/internals")["outcome"], &ran.rule("leak/secret")["outcome"]],
        ["pass", "pass"],
        "{}",
        ran.stdout
    );
}

#[test]
fn without_calls_the_leak_rules_do_not_pass() {
    let ran = audit_fixture(&["--calls", "none"], &["--fault", "leak/secret"]);
    assert_eq!(
        [&ran.rule("leak/internals")["outcome"], &ran.rule("leak/secret")["outcome"]],
        ["skip", "skip"]
    );
}

#[test]
fn a_stack_trace_in_an_http_error_body_is_a_leak() {
    assert_eq!(
        audit_http_fixture(&[], &["--quirk", "stack-trace-body"]).serious(),
        ["leak/internals"]
    );
}

#[test]
fn a_mistake_in_the_arguments_does_not_echo_a_secret() {
    for args in [
        &["run", "-H", "Bearer 7f3a1c-made-up", "http://127.0.0.1:1"][..],
        &["run", "--token=7f3a1c-made-up", "--", "x"],
    ] {
        let ran = run(args);
        assert!(ran.code == 2 && !ran.stderr.contains("7f3a1c"), "{ran:?}");
    }
}
