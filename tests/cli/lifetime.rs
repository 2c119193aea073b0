//! A server's whole life in a host.

#[cfg(unix)]
mod start;

use serde_json::{Value, json};

use crate::support::*;

/// The level and the key of each finding of the rule.
fn keys(ran: &Ran, rule: &str) -> Vec<String> {
    let own = findings(&ran.target()).into_iter().filter(|[id, ..]| id == rule);
    own.map(|[_, level, key]| format!("{level} {key}")).collect()
}

#[test]
fn a_request_that_a_tool_swallows_is_an_error() {
    let options =
        ["--only", "rpc/unanswered,rpc/blocked", "--call", "sync_notes", "--call-timeout", "2s"];
    let ran = audit_fixture(&options, &["--quirk", "loses-a-request"]);
    assert_eq!(keys(&ran, "rpc/unanswered"), ["error during-call"]);
    assert_eq!(ran.serious(), ["rpc/unanswered"]);
}

#[test]
fn a_crash_is_blamed_on_the_hang_up_and_not_on_the_cancellation() {
    let flags = ["--quirk", "dies-of-hang-up", "--revisions", "2025-11-25", "--tools", "1"];
    let ran = audit_http_fixture(
        &["--only", "rpc/after-cancellation,rpc/crash", "--max-calls", "40"],
        &flags,
    );
    assert_eq!(keys(&ran, "rpc/crash"), ["error hang-up"]);
}

#[test]
fn a_page_that_is_ignored_is_found() {
    let ran = audit_fixture(&["--only", "result/paging"], &["--quirk", "ignores-offset"]);
    assert_eq!(keys(&ran, "result/paging"), ["warning page"]);
}

#[test]
fn arguments_as_hosts_send_them_give_only_notes() {
    let rule = "result/host-arguments";
    let ran = audit_fixture(&["--only", rule, "--max-calls", "20"], &["--fault", rule]);
    assert_eq!(keys(&ran, rule), ["note string", "note null", "note untyped"]);
}

#[test]
fn content_is_held_against_its_label() {
    let gif = "R0lGODlhAQABAAAAACw=";
    let image = |label, data| json!({"type": "image", "mimeType": label, "data": data});
    let text = |text| json!({"type": "text", "text": text});
    let json_file = json!({"uri": "a:b", "mimeType": "application/json", "text": "{'a': 1}"});
    let cases: [(Value, &[&str]); 7] = [
        (image("image/gif", gif), &[]),
        (image("image/png", gif), &["warning content"]),
        (image("image/png", "aGVsbG8="), &["warning content"]),
        (image("image/svg+xml", "PHN2Zy8+"), &[]),
        (json!({"type": "resource", "resource": json_file}), &["warning content"]),
        (text(r#"{"mean":NaN}"#), &["note json"]),
        (text("<coroutine object find at 0x7f>"), &["warning value"]),
    ];
    check_each(&cases, |(block, expected)| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, json!({"content": [block]}).to_string()).unwrap();
        let options = ["--only", "result/mime-type,result/serialization"];
        let flags = [
            "--tools",
            "1",
            "--revisions",
            "2025-11-25",
            "--result",
            file.path().to_str().unwrap(),
        ];
        let ran = audit_fixture(&options, &flags);
        let found = [keys(&ran, "result/mime-type"), keys(&ran, "result/serialization")].concat();
        assert_eq!(found, *expected, "{block}");
    });
}

#[test]
fn a_named_call_is_made_once_and_by_a_client_that_can_be_asked() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let options = ["--only", "input", "--call", r#"add_note={"text":"a"}"#];
    audit_fixture(&options, &["--log", log.path().to_str().unwrap()]);
    let log = std::fs::read_to_string(log).unwrap();
    let calls = Vec::from_iter(log.lines().filter(|it| it.contains(r#""name":"add_note""#)));
    assert!(matches!(calls[..], [only] if only.contains(r#"{"elicitation":{}}"#)), "{calls:?}");
}

#[test]
fn a_load_shows_the_descriptors_that_each_call_leaves_open() {
    let options =
        ["load", "--format", "json", "--call", "count_notes", "--duration", "2s", "--rate", "80"];
    let server = ["--concurrency", "1", "--", &fixture(), "--quirk", "leaks-descriptors"];
    let load = run(&[&options[..], &server].concat()).target()["load"].take();
    let descriptors = &load["resources"][0];
    let grown = descriptors["after"].as_u64().unwrap() - descriptors["before"].as_u64().unwrap();
    assert!(
        descriptors["resource"] == "descriptors" && Some(grown) >= load["succeeded"].as_u64(),
        "{load}"
    );
}

#[test]
fn a_failure_that_no_model_can_use_is_a_warning() {
    let cases = [
        ("throws", "result/internal-error", "warning none-type-object-is-not-iterable"),
        ("structures-its-error", "result/structured-content", "warning in-error"),
    ];
    check_each(&cases, |(quirk, rule, expected)| {
        assert_eq!(keys(&audit_fixture(&["--only", rule], &["--quirk", quirk]), rule), [*expected]);
    });
}

#[test]
fn a_reply_that_stays_in_a_buffer_is_explained() {
    let options = ["--timeout", "2s", "--revision", "2025-11-25", "--only", "tokens"];
    let ran = audit_fixture(&options, &["--quirk", "flushes-at-exit"]);
    assert!(ran.code == 3 && ran.stdout.contains("flush stdout"), "{ran:?}");
}
