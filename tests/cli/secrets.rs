//! Leaks are found, ordinary errors are not, and no secret reaches any output.

use std::fs;

use crate::support::*;

const KEY: &str = "k9\"Zé/7f3a1c-made-up";

/// Audits with every kind of output, none of which may hold `secret`. Gives the trace too.
fn audit_hiding(secret: &str, options: &[&str], flags: &[&str]) -> (Ran, String) {
    let folder = tempfile::tempdir().unwrap();
    let files = ["-or.md", "-or.json", "-or.html", "-or.xml", "-or.sarif", "--trace=trace"];
    let mut command = audit_command(&[&files, options].concat(), &[&[&*fixture()], flags].concat());
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary");
    let ran = finish(command.current_dir(&folder));
    let read = |path| fs::read_to_string(path).unwrap();
    let written = fs::read_dir(&folder).unwrap().map(|file| read(file.unwrap().path()));
    let written: Vec<_> = written.collect();
    assert_eq!(written.len(), 7, "{ran:?}");
    for output in written.iter().chain([&ran.stdout, &ran.stderr]) {
        assert!(!output.contains(secret), "{output}");
    }
    let trace = read(folder.path().join("trace"));
    assert!(ran.stdout.contains("[redacted]") && trace.contains("[redacted]"), "{ran:?}");
    (ran, trace)
}

fn the_leak(ran: &Ran) -> String {
    let findings = ran.rule("leak/secret")["findings"].take();
    assert_eq!((ran.code, findings.as_array().map(Vec::len)), (1, Some(1)), "{ran:?}");
    findings[0]["message"].as_str().unwrap().into()
}

#[test]
fn a_given_secret_is_found_in_a_reply_and_appears_in_no_output() {
    for quirk in ["echo-secret", "escaped-secret"] {
        let variable = format!("FIXTURE_API_KEY={KEY}");
        let (ran, _) = audit_hiding("7f3a1c", &["-e", &variable], &["--quirk", quirk]);
        assert_eq!(ran.serious(), ["leak/secret"]);
        assert!(the_leak(&ran).contains("FIXTURE_API_KEY"));
    }
}

#[test]
fn a_credential_in_a_returned_file_is_a_leak_and_a_cursor_is_not() {
    let (ran, trace) = audit_hiding("Vb3nX8qT", &["--only", "leak"], &["--quirk", "config-file"]);
    assert!(the_leak(&ran).ends_with("holds a credential in the field `token`"));
    assert!(trace.contains("Pf6yL2sG9uE4aK8iW3oR7t"));
}

#[test]
fn the_basic_header_made_of_a_urls_password_appears_in_no_output() {
    let options = ["--only", "leak", "http://me:made%40up@127.0.0.1:{port}/mcp"];
    let flags = ["--http", "{port}", "--quirk", "echo-login"];
    let (ran, _) = audit_hiding("bWU6bWFkZUB1cA", &options, &flags);
    assert!(the_leak(&ran).contains("the password in a URL"));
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
        &["run", "http://127.0.0.1:port/mcp?api_key=7f3a1c-made-up"],
        &["run", "127.0.0.1:1/mcp?key=7f3a1c-made-up"],
        &["run", "http://me:made#7f3a1c@127.0.0.1:1/mcp"],
        &["run", "--", "no-such-server --token 7f3a1c-made-up"],
        &["run", "--", "API_KEY=7f3a1c-made-up", "no-such-server"],
        &["run", "no-such-server --password='made up 7f3a1c'"],
        &["compare", "--config", "no-such-file?token=7f3a1c-made-up"],
    ] {
        let ran = run(args);
        assert!(ran.code == 2 && !ran.stderr.contains("7f3a1c"), "{ran:?}");
    }
}

#[test]
fn a_key_in_a_urls_path_appears_in_no_output() {
    let (key, folder) = ("7Hq2Lm9Xw4Rt6Zp1Vn8Kb3Jc", tempfile::tempdir().unwrap());
    let hook = format!("https://hooks.invalid/services/T01/{key}");
    let tools = serde_json::json!([{"name": "notify", "description": hook, "inputSchema": {"type": "object"}}]);
    let catalogue = folder.path().join("tools.json");
    fs::write(&catalogue, tools.to_string()).unwrap();
    let variable = format!("NOTIFY={hook}");
    let options = ["--only", "leak", "-e", &variable];
    let (ran, _) = audit_hiding(key, &options, &["--catalogue", catalogue.to_str().unwrap()]);
    assert_eq!(ran.code, 0, "{ran:?}");
}
