//! `mcpbench test`, `mcpbench init`, and tests within `run` and `compare`.

mod expectations;
mod init;
mod mistakes;
mod results;
#[cfg(unix)]
mod side_by_side;
#[cfg(unix)]
mod watch;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

struct Project(TempDir);

impl Project {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// `tests` at the top of the file, and the fixture with `flags` as its target.
    fn new(tests: &str, flags: &[&str]) -> Self {
        let command = json!([&[&*fixture()], flags].concat());
        Self::of_file(&format!("{tests}\n[[target]]\nname = 'notes'\ncommand = {command}"))
    }

    fn of_file(text: &str) -> Self {
        let project = Self::empty();
        project.write("mcpbench.toml", text);
        project
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    #[track_caller]
    fn expect(&self, code: i32, args: &[&str]) -> Ran {
        let ran = finish(mcpbench(args).current_dir(&self.0));
        assert_eq!(ran.code, code, "{args:?}: {ran:?}");
        ran
    }

    #[track_caller]
    fn tests(&self, code: i32, options: &[&str]) -> Vec<Value> {
        let ran = self.expect(code, &[&["test", "--format", "json"], options].concat());
        serde_json::from_value(ran.target()["tests"].take()).unwrap()
    }
}

/// A test with these steps, each the inside of an inline table.
fn test(name: &str, steps: &[&str]) -> String {
    format!("[[test]]\nname = '{name}'\nstep = [{{ {} }}]\n", steps.join(" }, { "))
}

fn outcomes(tests: &[Value]) -> Vec<&str> {
    tests.iter().map(|test| test["outcome"].as_str().unwrap()).collect()
}

#[test]
fn an_argument_called_key_is_no_credential() {
    let tools = json!([
        {"name": "get_value", "inputSchema": {"type": "object", "properties": {"key": {}, "api_key": {}}}},
        {"name": "list_keys", "description": "Such as user:1234.", "inputSchema": {"type": "object"}},
    ]);
    for (name, code) in [("key", 0), ("api_key", 1)] {
        let step = format!("tool = 'get_value', arguments.{name} = 'user:1234'");
        let project =
            Project::new(&test("keys", &[&step, "list = 'tools'"]), &["--catalogue", "tools.json"]);
        project.write("tools.json", &tools.to_string());
        let ran = project.expect(code, &["test"]);
        assert_eq!(ran.stdout.contains("leak/secret"), code == 1, "{ran:?}");
    }
}

#[test]
fn captures_and_answers_reach_the_server_in_both_eras() {
    let steps = [
        "tool = 'count_notes', capture.n.path = '$.structuredContent.count'",
        "resource = 'notes://index', capture.title = '[a-z]+'",
        "tool = 'search_notes', arguments = { query = 'a{n}', limit = '{n}' }",
        "resource = 'notes://by-title/{title}', expect.json = { '$.contents[*].text' = ['tea'] }",
        "prompt = 'summarise', arguments.title = '{title}', expect.contains = 'called {title}.'",
        "list = 'tools', expect.json = { '$.tools[8].name' = 'add_note' }",
        "tool = 'name_notebook', answer.elicitation = { action = 'accept', content.name = '{title}' }, expect.contains = 'Named it groceries.'",
        "tool = 'name_notebook', answer.elicitation.action = 'decline', expect.contains = 'keeps'",
        "tool = 'search_notes', expect = { error = true, contains = 'query' }",
    ];
    let project = Project::new(&test("all", &steps), &["--quirk", "elicits"]);
    for revision in ["2025-11-25", "2026-07-28"] {
        assert_eq!(outcomes(&project.tests(0, &["--revision", revision])), ["pass"]);
    }
}

#[test]
fn a_failure_names_its_step_and_stops_no_other_test() {
    let answered = "tool = 'name_notebook', answer.elicitation.action = 'cancel'";
    let tests = [
        test(
            "value",
            &[
                "prompt = 'tidy'",
                "tool = 'count_notes', expect.json = { '$.structuredContent.count' = 2 }",
            ],
        ),
        test("name", &["tool = 'count_note'"]),
        test("weight", &["tool = 'check_index', expect.max-tokens = 4"]),
        test("question", &[answered, "tool = 'name_notebook'"]),
        test("success", &["tool = 'count_notes', expect.error = true"]),
        test("sound", &["tool = 'check_index', expect.max-tokens = 5"]),
    ];
    let project = Project::new(&tests.concat(), &["--quirk", "elicits"]);
    let tests = project.tests(1, &["-o", "junit.xml"]);
    assert_eq!(outcomes(&tests), ["fail", "fail", "fail", "fail", "fail", "pass"]);
    let message = "gave a result with another value at `$.structuredContent.count`";
    assert_eq!(
        tests[0]["failure"],
        json!({"step": 2, "call": "count_notes", "message": message, "expected": "2", "actual": "1"})
    );
    for (test, said) in tests[1..].iter().zip([
        "nearest are `count_notes`",
        "5 tokens",
        "no `answer.elicitation`",
        "expected to fail",
    ]) {
        assert!(test["failure"].to_string().contains(said), "{test}");
    }
    assert_eq!(project.read("junit.xml").matches("<failure").count(), 5);
    assert_eq!(outcomes(&project.tests(0, &["--filter", "sou"])), ["pass"]);
    assert!(project.expect(2, &["test", "--filter", "absent"]).stderr.contains("no test to run"));
    project.expect(2, &["test", "--", &fixture()]);
    Project::new("", &[]).expect(2, &["test"]);
}

#[test]
fn only_update_writes_a_snapshot() {
    const FILE: &str = "mcpbench.snapshots/the-count.1.json";
    let step = "tool = 'count_notes', expect = { snapshot = true, ignore = ['$..at'] }";
    let project = Project::new(&test("The count", &[step]), &["--result", "result.json"]);
    let answer = |count: u8, at: u8| {
        let structured = json!({"count": count, "at": at});
        let text = json!({"type": "text", "text": structured.to_string()});
        let result =
            json!({"resultType": "complete", "content": [text], "structuredContent": structured});
        project.write("result.json", &result.to_string());
    };
    answer(1, 1);
    assert!(project.expect(1, &["test"]).stdout.contains("--update"));
    assert!(!project.0.path().join(FILE).exists());
    project.expect(0, &["test", "--update"]);
    project.write(FILE, &format!("\u{feff}{}", project.read(FILE).replace('\n', "\r\n")));
    answer(1, 2);
    project.expect(0, &["test", "--revision", "2025-06-18"]);
    answer(2, 2);
    let diff = project.tests(1, &[])[0]["failure"]["diff"].to_string();
    assert!(diff.contains(r#"\n-    \"count\": 1\n+    \"count\": 2"#), "{diff}");
}

#[test]
fn an_error_that_a_step_shows_fails_its_test_unless_it_is_accepted() {
    const RULE: &str = "result/structured-content";
    let tests =
        [test("a", &["prompt = 'tidy'", "tool = 'count_notes'"]), test("b", &["prompt = 'tidy'"])];
    let project = Project::new(&tests.concat(), &["--fault", RULE]);
    let tests = project.tests(1, &[]);
    assert_eq!(outcomes(&tests), ["fail", "pass"]);
    assert!(tests[0]["failure"]["step"] == 2 && tests[0]["failure"].to_string().contains(RULE));
    project.expect(0, &["test", "--accept", &format!("{RULE}: known")]);
}

#[test]
fn tests_of_a_server_that_cannot_start_are_skipped_with_its_cause() {
    let project = Project::new(&test("a", &["prompt = 'tidy'"]), &["--no-such-flag"]);
    let target = project.expect(3, &["test", "--format", "json"]).target();
    assert_eq!(target["tests"][0]["outcome"], "skip");
    assert!(target["stderr"].as_str().unwrap().contains("--no-such-flag"));
}

#[test]
fn run_and_compare_make_the_tests_and_count_their_calls() {
    let steps =
        ["tool = 'add_note', arguments.text = 'a'", "tool = 'search_notes', expect.error = true"];
    let tests = format!("launches = 0\ncalls = 'none'\nonly = ['result']\n{}", test("a", &steps));
    let project = Project::new(&tests, &[]);
    for command in ["run", "compare"] {
        let target = project.expect(0, &[command, "--format", "json"]).target();
        assert_eq!(target["tests"][0]["outcome"], "pass");
        assert_eq!(
            target["exercised"],
            json!({"tools": 9, "called": 2, "succeeded": 1, "calls": 2})
        );
        assert_eq!(rule(&target, "result/tool-shape")["outcome"], "pass");
    }
    assert!(!project.expect(0, &["run"]).stdout.contains("Calls that failed"));

    let project = Project::new(&tests.replace("error = true", "error = false"), &[]);
    project.expect(1, &["run"]);
    project.expect(0, &["run", "--skip", "tests"]);
    let ran = project.expect(0, &["run", "--only", "stdio/dirty-stdout", "--", &fixture()]);
    assert!(ran.stderr.starts_with("mcpbench.toml is not read"), "{ran:?}");
}

#[test]
fn each_launch_has_a_scratch_folder_that_goes_with_it() {
    let tests = ["a", "b"].map(|name| {
        test(name, &["resource = '{scratch}', expect.contains = 'never', expect.error = true"])
    });
    let project = Project::new(&tests.concat(), &["--log", "{scratch}/log"]);
    project.tests(1, &["--trace", "trace.jsonl"]);
    let trace = project.read("trace.jsonl");
    let folder = regex::Regex::new(r#"[^"]*mcpbench-scratch-\w+"#).unwrap();
    let folders: std::collections::HashSet<_> =
        folder.find_iter(&trace).map(|it| it.as_str()).collect();
    assert_eq!(folders.len(), 2, "{trace}");
    assert!(folders.iter().all(|folder| !std::path::Path::new(folder).exists()));
}

#[test]
fn a_test_with_scopes_shows_whether_a_reader_can_write() {
    let with = |scopes: &str, name, step| test(name, &[step]) + &format!("scopes = [{scopes}]\n");
    let tests = [
        with("'notes:read'", "reader", "tool = 'add_note', expect.status = 403"),
        with("'notes:read', 'notes:write'", "writer", "tool = 'add_note'"),
        with("", "stranger", "tool = 'look_up', expect.status = 403"),
        test("usual", &["tool = 'add_note'"]),
    ]
    .concat();
    let protected = |flags: &[&str]| {
        let words =
            [&*example("protected"), "--port", "{port}", "--issuer", "{issuer}"].map(String::from);
        let target = format!("command = {}\nargs = {}", json!(words), json!(flags));
        Project::of_file(&format!(
            "{tests}[[target]]\nname = 'p'\nurl = '{URL_ON_A_PORT}'\nauth.issuer = 'builtin'\n{target}"
        ))
    };
    for flags in [&[][..], &["--open-catalogue"]] {
        assert_eq!(outcomes(&protected(flags).tests(0, &[])), ["pass"; 4]);
    }
    assert_eq!(
        outcomes(&protected(&["--fault", "auth/scope"]).tests(1, &[])),
        ["fail", "pass", "fail", "pass"]
    );
    let audited = protected(&[]).expect(0, &["run", "--only", "auth", "--format", "json"]);
    assert_eq!(
        [&audited.rule("auth/scope")["outcome"], &audited.rule("auth/challenge")["outcome"]],
        ["pass"; 2]
    );
    let on_stdio = Project::new(&tests, &[]).tests(1, &[]);
    assert_eq!(outcomes(&on_stdio)[..3], ["skip"; 3]);
}
