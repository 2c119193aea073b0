//! The checks that use a server as hosts do: what they send, and what they leave alone.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use mcpbench::internals::client::Connection;
use mcpbench::internals::protocol::Revision;
use mcpbench::internals::record::{Probe, Request, Spelling};
use mcpbench::internals::transport::{Dialer, Endpoint};
use serde_json::json;

use crate::support::*;

/// The run, and every message that the fixture received.
fn logged(options: &[&str], flags: &[&str]) -> (Ran, String) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let ran = audit_fixture(
        &[options, &["--skip", "tokens"]].concat(),
        &[flags, &["--log", log.to_str().unwrap()]].concat(),
    );
    (ran, fs::read_to_string(log).unwrap())
}

#[test]
fn a_tool_that_may_write_is_called_only_as_often_as_it_is_named() {
    let (ran, log) =
        logged(&["--call", r#"add_note={"text":"a"}"#], &["--fault", "catalogue/false-read-only"]);
    let calls = |name: &str| log.matches(&format!(r#""name":"{name}""#)).count();
    assert_eq!((calls("add_note"), calls("clean_up")), (1, 0));
    assert!(calls("search_notes") > 5 && ran.rule("rpc/overlap")["outcome"] == "pass");
}

#[test]
fn without_calls_text_is_still_judged_and_overlap_is_skipped() {
    let (ran, log) = logged(&["--calls", "none"], &["--fault", "rpc/non-ascii"]);
    assert!(!log.contains("tools/call"));
    assert_eq!(ran.serious(), ["rpc/non-ascii"]);
    assert_eq!(ran.rule("rpc/overlap")["outcome"], "skip");
}

#[test]
fn a_named_call_shows_a_blocked_server_without_being_repeated() {
    let options = ["--calls", "none", "--call", "build_report", "--call-timeout", "20s"];
    let (ran, log) = logged(&options, &["--fault", "rpc/blocked"]);
    assert_eq!(ran.serious(), ["rpc/blocked"]);
    assert_eq!(log.matches("tools/call").count(), 1);
}

/// The bytes of one POST, which ends with `}`.
async fn posted(spelling: Spelling) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = Some(format!("http://{}/mcp", listener.local_addr().unwrap()));
    let server = std::thread::spawn(move || {
        let (mut socket, mut bytes, mut part) =
            (listener.accept().unwrap().0, Vec::new(), [0; 512]);
        while !bytes.ends_with(b"}") {
            let length = socket.read(&mut part).unwrap();
            assert!(length > 0);
            bytes.extend(&part[..length]);
        }
        socket.write_all(b"HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n").unwrap();
        String::from_utf8(bytes).unwrap()
    });
    let dialer = Dialer::new(Endpoint { url, ..Endpoint::default() }, Default::default());
    let connection = Connection::dial(&dialer, Revision::NEWEST_LEGACY).await.unwrap();
    connection.send(Request::bare(Probe::BARRIER, "ping").id("é").spelled(spelling)).await;
    server.join().unwrap()
}

#[tokio::test]
async fn header_names_get_capitals_and_a_split_body_keeps_its_length() {
    assert!(posted(Spelling::Capitalised).await.contains("\r\nMcp-Protocol-Version: "));
    let split = posted(Spelling::Split).await;
    let (head, body) = split.split_once("\r\n\r\n").unwrap();
    assert_eq!(body, r#"{"jsonrpc":"2.0","id":"é","method":"ping"}"#);
    assert!(head.contains(&format!("content-length: {}", body.len())), "{head}");
}

/// The run of a file with these tests, each a list of steps, and all that the fixture received.
fn with_tests(tests: &[&[&str]], options: &[&str]) -> (Ran, String) {
    with_tests_under("read-only", tests, options)
}

fn with_tests_under(policy: &str, tests: &[&[&str]], options: &[&str]) -> (Ran, String) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let command = json!([fixture(), "--quirk", "special-queries", "--log", log]);
    let mut file = format!("calls = '{policy}'\n[[target]]\nname = 'notes'\ncommand = {command}\n");
    for (number, steps) in tests.iter().enumerate() {
        file += &format!("[[test]]\nname = 'test {number}'\n");
        steps.iter().for_each(|step| file += &format!("[[test.step]]\n{step}\n"));
    }
    fs::write(folder.path().join("mcpbench.toml"), file).unwrap();
    let options = [options, &["--skip", "tokens", "--call-timeout", "20s"]].concat();
    let ran = finish(audit_command(&options, &[]).current_dir(&folder));
    assert!(ran.code == 0 && ran.serious().is_empty(), "{ran:?}");
    (ran, fs::read_to_string(log).unwrap())
}

fn search(query: &str) -> String {
    format!("tool = 'search_notes'\narguments = {{ query = '{query}' }}")
}

#[test]
fn a_test_supplies_the_slow_call_unless_calls_are_off() {
    let only = ["--only", "rpc/blocked,rpc/after-cancellation"];
    let outcomes = |ran: &Ran| {
        ["rpc/blocked", "rpc/after-cancellation"].map(|id| ran.rule(id)["outcome"].take())
    };
    assert_eq!(outcomes(&with_tests(&[&[&search("slowly")]], &only).0), ["pass", "pass"]);
    let (ran, log) = with_tests_under("none", &[&[&search("slowly")]], &only);
    assert_eq!(outcomes(&ran), ["skip", "skip"]);
    assert_eq!(log.matches("tools/call").count(), 1);
}

#[test]
fn only_a_read_only_step_that_stands_alone_is_made_again() {
    let asking = search("by colour") + "\nanswer.elicitation.action = 'decline'";
    let tests: [&[&str]; 6] = [
        &["tool = 'add_note'\narguments = { text = 'a-write' }", &search("after-a-write")],
        &["tool = 'count_notes'", &search("after-a-read")],
        &[&search("{scratch}/in-scratch")],
        &["tool = 'search_notes'\narguments = { limit = 'an-error' }\nexpect.error = true"],
        &["list = 'tools'", &search("by-itself")],
        &[&asking],
    ];
    // A small budget would go to another check if a busy machine made one call look slow.
    let (_, log) = with_tests(&tests, &["--calls", "all", "--max-calls", "30"]);
    for once in ["\"a-write", "after-a-write", "after-a-read", "in-scratch", "an-error"] {
        assert_eq!(log.matches(once).count(), 1, "{once}");
    }
    assert!(log.matches("by-itself").count() > 4);
    // The test's own two round trips, and at least the capable client's decline and cancel.
    assert!(log.matches("by colour").count() >= 6);
}

#[test]
fn a_request_for_input_must_reach_only_the_client_whose_call_causes_it() {
    let rule = |only: &str, quirk: &[&str]| {
        let flags = [&["--revisions", "2025-11-25"], quirk].concat();
        let options = ["--only", only, "--call-timeout", "20s"];
        audit_http_fixture(&options, &flags).rule("http/second-client")
    };
    for (only, quirk) in [
        ("http/second-client", "asks-the-latest-listener"),
        ("http/second-client,input", "asks-every-listener"),
    ] {
        let rule = rule(only, &["--quirk", quirk]);
        let said =
            "One client was sent the elicitation/create of another's call of `choose_colour`";
        assert!(rule["level"] == "error" && rule.to_string().contains(said), "{quirk}: {rule}");
    }
    for quirk in [&[][..], &["--quirk", "greets-listeners"]] {
        assert_eq!(rule("http/second-client", quirk)["outcome"], "pass", "{quirk:?}");
    }
}
