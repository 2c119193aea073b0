//! Lists of texts, texts that must be absent, time limits, unknown arguments and unused snapshots.

use serde_json::json;

use super::{Project, outcomes, test};

#[test]
fn every_listed_text_must_be_there_and_no_unwanted_one_anywhere() {
    let cases = [
        ("contains = ['tea', 'open']", ""),
        ("contains = ['tea', 'shut']", "without the text \"shut\""),
        ("not-contains = ['shut', 'content', 'text']", ""),
        ("not-contains = ['shut', 'tea']", "with the text \"tea\""),
        ("not-contains = 'only structured'", "with the text"),
        ("not-contains = 'café'", "with the text"),
    ];
    let tests = cases.iter().enumerate().map(|(number, (expect, _))| {
        test(&number.to_string(), &[&format!("tool = 'check_index', expect.{expect}")])
    });
    let project = Project::new(&tests.collect::<String>(), &["--result", "result.json"]);
    let text = r#"{"tea": "open", "at": "caf\u00e9"}"#;
    let result = json!({"content": [{"type": "text", "text": text}], "structuredContent": {"a": "only structured"}});
    project.write("result.json", &result.to_string());
    for (made, (expect, said)) in project.tests(1, &["--revision", "2025-11-25"]).iter().zip(cases)
    {
        let message = made["failure"]["message"].as_str().unwrap_or_default();
        assert!(
            message.contains(said) && message.is_empty() == said.is_empty(),
            "{expect}: {made}"
        );
    }
    let empty = Project::new(&test("a", &["tool = 'check_index', expect.contains = []"]), &[]);
    assert!(empty.expect(2, &["test"]).stderr.contains("would check nothing"));
}

#[test]
fn a_step_that_takes_too_long_fails_with_its_time() {
    let step =
        |most| format!("tool = 'search_notes', arguments.query = 'a', expect.max-time = '{most}'");
    let tests = test("strict", &[&step("1s")]) + &test("lax", &[&step("5m")]);
    let made = Project::new(&tests, &["--quirk", "search-is-slow"]).tests(1, &[]);
    assert_eq!(outcomes(&made), ["fail", "pass"]);
    assert_eq!(made[0]["failure"]["expected"], "at most 1,000 ms");
}

#[test]
fn an_argument_that_the_tool_lacks_is_not_sent_unless_an_error_is_expected() {
    let tests = test("typo", &["tool = 'search_notes', arguments = { query = 'a', limt = 1 }"])
        + &test("meant", &["tool = 'search_notes', arguments.qery = 'a', expect.error = true"]);
    let project = Project::new(&tests, &["--log", "log.jsonl"]);
    let made = project.tests(1, &[]);
    assert_eq!(outcomes(&made), ["fail", "pass"]);
    assert_eq!(
        made[0]["failure"]["message"],
        "was not made: `search_notes` has no argument `limt`; it has `limit`, `query`"
    );
    let log = project.read("log.jsonl");
    assert!(log.contains("qery") && !log.contains("limt"), "{log}");
}

#[test]
fn an_update_names_the_snapshots_of_no_test_and_keeps_them() {
    let with_snapshot = |name| test(name, &["tool = 'count_notes', expect.snapshot = true"]);
    let project = Project::new(&["old", "kept", "other"].map(with_snapshot).concat(), &[]);
    assert!(!project.expect(0, &["test", "--update"]).stderr.contains("No test uses"));
    project.write("mcpbench.toml", &project.read("mcpbench.toml").replace("'old'", "'new'"));
    let said = project.expect(0, &["test", "--update", "--filter", "kept"]).stderr;
    let unused = Vec::from_iter(said.lines().filter(|line| line.starts_with("No test uses")));
    assert!(matches!(unused[..], [line] if line.contains("old.1.json")), "{said}");
    assert!(project.read("mcpbench.snapshots/old.1.json").contains("count"));
}

#[test]
fn one_tool_is_listed_whole() {
    let project = Project::new("", &[]);
    let tool = project.expect(0, &["list", "--tool", "count_notes", "--format", "json"]).json();
    assert_eq!(tool["outputSchema"]["required"], json!(["count"]));
    let shown = project.expect(0, &["list", "--tool", "count_notes"]).stdout;
    assert!(shown.starts_with("count_notes  (") && shown.contains("com.example/cost"), "{shown}");
    assert!(!shown.contains("search_notes"));
    let refusal = project.expect(2, &["list", "--tool", "count_note"]).stderr;
    assert!(refusal.contains("the nearest are `count_notes`"), "{refusal}");
}
