//! Calls that are generated from the schemas, on tools that break at one edge each.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const GENERATE: [&str; 7] =
    ["--examples", "25", "--max-calls=1000", "--calls", "all", "--call-timeout", "1m"];

/// Asserts that `rule` alone fails, with these arguments, and that its command shows it again.
fn assert_found(options: &[&str], flags: &[&str], rule: &str, smallest: &str) -> Vec<String> {
    let ran = audit_fixture(&[options, &["--skip", "tokens"]].concat(), flags);
    assert_eq!(ran.serious(), [rule], "{ran:?}");
    let findings = ran.rule(rule)["findings"].take();
    let [finding] = &findings.as_array().unwrap()[..] else { panic!("{findings}") };
    assert!(finding["message"].as_str().unwrap().contains(smallest), "{finding}");
    let words: Vec<String> = serde_json::from_value(finding["reproduce"].clone()).unwrap();
    let again = finish(&mut mcpbench(&words[1..]));
    assert!(
        again.code == 1 || [&again.stdout, &again.stderr].iter().any(|it| it.contains(rule)),
        "{words:?}: {again:?}"
    );
    words
}

#[test]
fn a_failure_at_one_edge_is_found_shrunk_and_repeated_by_one_call() {
    for (flags, rule, smallest) in [
        (["--fault", "result/internal-error"], "result/internal-error", r#""labels":[]"#),
        (["--quirk", "crash-on-one-enum-value"], "rpc/crash", r#""order":"oldest""#),
        (["--quirk", "misfit-at-the-maximum"], "result/structured-content", r#""limit":500"#),
        (["--quirk", "masks-an-exception"], "result/internal-error", r#""order":"oldest""#),
        (["--quirk", "leak-on-one-option"], "leak/internals", r#""owner":"test""#),
    ] {
        let smallest = format!(r#"{{"query":"test",{smallest}}}"#);
        let words = assert_found(&GENERATE, &flags, rule, &smallest);
        assert_eq!(words[1..3], ["call".into(), format!("find_tickets={smallest}")]);
        assert_eq!(audit_fixture(&["--calls", "all", "--only", rule], &flags).serious(), [""; 0]);
    }
}

#[test]
fn a_failure_on_an_id_from_an_earlier_call_is_repeated_by_its_seed() {
    let (flags, after) = (["--quirk", "fails-on-a-real-id"], "after calling `create_ticket`");
    let words = assert_found(&GENERATE, &flags, "result/internal-error", after);
    assert!(words.join(" ").contains("--examples 25 --seed 0"), "{words:?}");
}

#[test]
fn a_word_of_networks_in_a_tools_name_does_not_excuse_its_error() {
    let flags = ["--quirk", "named-like-a-network"];
    assert_found(&GENERATE, &flags, "result/internal-error", r#"{"room":""}"#);
}

#[test]
fn a_crash_over_http_is_shrunk_too() {
    let options = [&GENERATE[..], &["--only", "rpc/crash"]].concat();
    let ran = audit_http_fixture(&options, &["--quirk", "crash-on-one-enum-value"]);
    let message = ran.rule("rpc/crash")["findings"][0]["message"].to_string();
    assert!(ran.code == 1 && message.contains("oldest"), "{ran:?}");
}

#[test]
fn a_random_failure_is_shrunk_to_its_cause() {
    let options = [
        "--examples",
        "60",
        "--max-calls=1000",
        "--call-timeout",
        "1m",
        "--only",
        "result/internal-error",
    ];
    let ran = audit_fixture(&options, &["--quirk", "fails-on-a-pair"]);
    let call = ran.rule("result/internal-error")["findings"][0]["reproduce"][2].take();
    let arguments: Value =
        serde_json::from_str(call.as_str().unwrap().split_once('=').unwrap().1).unwrap();
    assert_eq!(Vec::from_iter(arguments.as_object().unwrap().keys()), ["query", "limit", "owner"]);
    assert_eq!(arguments["limit"], 41);
}

#[test]
fn a_hang_is_found_and_a_tool_that_is_always_slow_is_none() {
    let options =
        ["--examples", "25", "--max-calls=1000", "--call-timeout", "1s", "--only", "result/hang"];
    let ran = audit_fixture(&options, &["--fault", "result/hang", "--slow-tool"]);
    let findings = ran.rule("result/hang")["findings"].take();
    assert_eq!(
        (&findings[0]["key"], &findings[1]),
        (&json!("find_tickets"), &Value::Null),
        "{ran:?}"
    );
}

#[test]
fn sound_servers_stay_clean() {
    for server in [&*fixture(), INCIDENTS] {
        let ran = audit(&GENERATE, &[server]);
        assert_eq!((ran.code, ran.serious()), (0, vec![]), "{ran:?}");
        for rule in ["result/internal-error", "result/hang"] {
            assert_eq!(ran.rule(rule)["outcome"], "pass", "{rule}");
        }
    }
    let options = [&GENERATE[..], &["--only", "result/unenforced-limit"]].concat();
    let lax = audit_fixture(&options, &["--fault", "result/unenforced-limit"]);
    assert_eq!((lax.code, &lax.rule("result/unenforced-limit")["outcome"]), (0, &json!("fail")));
}

/// The parameters of each generated call that the fixture received.
fn sent(options: &[&str]) -> Vec<Value> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let flags = ["--fault", "result/unenforced-limit", "--log", log.path().to_str().unwrap()];
    audit_fixture(
        &[options, &["--only", "result/hang", "--call-timeout", "1m", "--max-calls=1000"]].concat(),
        &flags,
    );
    let lines = fs::read_to_string(log.path()).unwrap();
    let lines = lines.lines().filter(|line| line.contains("mcpbench-generated"));
    lines.map(|line| serde_json::from_str::<Value>(line).unwrap()["params"].take()).collect()
}

#[test]
fn the_same_seed_gives_the_same_calls_within_the_policy() {
    let first = sent(&["--examples", "30"]);
    assert_eq!(first, sent(&["--examples", "30", "--seed", "0"]));
    assert_ne!(first, sent(&["--examples", "30", "--seed", "1"]));
    let count = |tool: &str| first.iter().filter(|call| call["name"] == tool).count();
    assert_eq!(["find_tickets", "add_note", "preview_link"].map(count), [30, 0, 0]);
    assert!(sent(&[]).is_empty() && sent(&["--examples", "30", "--calls", "none"]).is_empty());
}

#[test]
fn a_tool_that_no_arguments_fit_is_listed_as_not_called() {
    let tool = |name, property: Value| json!({"name": name, "inputSchema": {"type": "object", "required": ["it"], "properties": {"it": property}}});
    let tools = json!([
        tool("never", json!({"type": "integer", "minimum": 5, "maximum": 1})),
        tool("huge", json!({"type": "array", "minItems": 1_000_000_000})),
        tool("coded", json!({"type": "string", "pattern": "^[A-Z]{3}-\\d+$"})),
    ]);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), tools.to_string()).unwrap();
    let options = [&GENERATE[..], &["--only", "result/hang"]].concat();
    let target = audit_fixture(&options, &["--catalogue", file.path().to_str().unwrap()]).target();
    let reasons = target["not_called"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{}: {}", it["name"], it["reason"]));
    let [never, huge] = &Vec::from_iter(reasons)[..] else { panic!("{target}") };
    assert!(never.contains("fit its schema") && huge.contains("very large"), "{never} {huge}");
    assert_eq!(target["exercised"], json!({"tools": 3, "called": 1, "succeeded": 1, "calls": 26}));
}

#[test]
fn a_demanded_option_is_a_mismatch_and_a_refusal_of_the_callers_word_is_none() {
    let options = [&GENERATE[..], &["--only", "result"]].concat();
    let serious = |quirk| audit_fixture(&options, &["--quirk", quirk]).serious();
    assert_eq!(serious("demands-an-option"), ["result/handler-mismatch"]);
    assert_eq!(serious("evaluates-the-query"), [""; 0]);
}
