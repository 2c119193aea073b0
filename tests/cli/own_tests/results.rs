//! A test sees all of a result, and nothing of the machine that it runs on.

use serde_json::{Value, json};

use super::{Project, outcomes, test};
use crate::support::*;

const SNAPSHOT: &str = "tool = 'check_index', expect.snapshot = true";
const FILE: &str = "mcpbench.snapshots/a.1.json";

/// A project whose server answers each call with what [`answer`] has written.
fn project(tests: &str) -> Project {
    Project::new(tests, &["--result", "result.json", "--log", "log"])
}

/// `structured` is JSON as text, so that it can hold any number.
fn answer(project: &Project, text: &str, structured: Option<&str>) {
    let content = json!([{"type": "text", "text": text}]);
    let structured = structured.map(|it| format!(r#","structuredContent":{it}"#));
    let members = format!(r#""content":{content}{}"#, structured.unwrap_or_default());
    project.write("result.json", &format!(r#"{{"resultType":"complete",{members}}}"#));
}

/// One test for each of these expectations.
fn expecting(expectations: &[&str]) -> Project {
    let step = |it| format!("tool = 'check_index', expect.{it}");
    let tests = expectations.iter().zip(1..).map(|(it, n)| test(&format!("t{n}"), &[&step(it)]));
    project(&tests.collect::<String>())
}

#[test]
fn queries_see_json_that_a_result_has_as_text() {
    let project = expecting(&[
        "json = { '$..password' = [] }",
        "json = { '$..name' = ['Ann'], '$.content[0].text.name' = 'Ann' }",
        r#"json = { '$.content[0].text' = '{"name":"Ann","password":"abc"}' }"#,
    ]);
    let user = r#"{"name":"Ann","password":"abc"}"#;
    for structured in [None, Some(user)] {
        answer(&project, user, structured);
        assert_eq!(outcomes(&project.tests(1, &[])), ["fail", "pass", "pass"]);
    }
}

#[test]
fn structured_content_weighs_unless_it_only_wraps_the_text() {
    let project = expecting(&["max-tokens = 4"]);
    answer(&project, "Here it is.", Some(r#"{"result":"Here it is."}"#));
    project.tests(0, &[]);
    let values = Vec::from_iter(0..200);
    for heavy in [json!({"values": values}), json!({"result": "Here it is.", "values": values})] {
        answer(&project, "Here it is.", Some(&heavy.to_string()));
        assert!(project.tests(1, &[])[0]["failure"].to_string().contains("weighs more"));
    }
    let budget = ["--only", "budget", "--max-result-tokens", "100", "--skip", "tests"];
    let ran = project.expect(1, &[&["run", "--format", "json"], &budget[..]].concat());
    assert_eq!(ran.serious(), ["budget/result-tokens"]);
}

#[test]
fn a_result_near_the_memory_limit_is_never_taken_for_null() {
    let project = project(&test("a", &[SNAPSHOT]));
    // A short text that takes much memory: it can be held once, but not twice.
    answer(&project, "rows", Some(&format!(r#"{{"rows":[{}7]}}"#, "[],".repeat(600_000))));
    project.tests(0, &["--update"]);
    project.tests(0, &[]);
    project.write(FILE, &project.read(FILE).replace('7', "8"));
    let diff = project.tests(1, &[])[0]["failure"]["diff"].take();
    assert!(diff.as_str().unwrap().contains("-      8\n+      7"), "{diff}");

    let called = project.expect(0, &["call", "check_index", "--format", "json"]).json();
    assert_eq!(called["structuredContent"]["rows"][600_000], 7);

    project.write(FILE, "null\n");
    project.tests(1, &[]);
    answer(&project, "no rows", None);
    project.tests(1, &[]);
}

#[test]
fn a_snapshot_keeps_every_digit_of_a_number() {
    let project = project(&test("a", &[SNAPSHOT]));
    let [old, new] = ["100000000000000000001", "100000000000000000999"];
    for is_text in [true, false] {
        let balance = |wei: &str| {
            let json = format!(r#"{{"wei":{wei}}}"#);
            answer(&project, if is_text { &json } else { "Done." }, (!is_text).then_some(&json));
        };
        balance(old);
        project.tests(0, &["--update"]);
        assert!(project.read(FILE).contains(&format!(r#""wei": {old}"#)));
        project.tests(0, &[]);
        balance(new);
        let diff = project.tests(1, &[])[0]["failure"]["diff"].to_string();
        assert!(diff.contains(old) && diff.contains(new), "{diff}");
    }
}

#[test]
fn expectations_and_captures_keep_every_digit_of_a_number() {
    const WEI: &str = "100000000000000000001";
    let project = expecting(&[
        "json = { '$..wei' = 1e20 }",
        "json = { '$..wei' = '100000000000000000002' }",
        "json = { '$..wei' = '100000000000000000001' }",
        "json = { '$..wei' = 100_000_000_000_000_000_002 }",
        "json = { '$.structuredContent' = { wei = 100000000000000000001, unit = 'w' } }",
        "json = { '$[?@.wei > 5].unit' = 'w' }",
    ]);
    let balance = format!(r#"{{"wei":{WEI},"unit":"w"}}"#);
    answer(&project, "Done.", Some(&balance));
    let tests = project.tests(1, &[]);
    assert_eq!(outcomes(&tests), ["fail", "fail", "pass", "fail", "pass", "pass"]);
    assert_eq!(tests[0]["failure"]["actual"], WEI);

    let steps = [
        "tool = 'check_index', capture.wei.path = '$..wei'",
        "tool = 'search_notes', arguments = { query = 'is {wei}', limit = '{wei}' }, \
         expect.json = { '$..wei' = '{wei}' }",
    ];
    let project = self::project(&test("a", &steps));
    answer(&project, &balance, None);
    project.tests(0, &[]);
    let sent = format!(r#"{{"query":"is {WEI}","limit":{WEI}}}"#);
    assert!(project.read("log").contains(&sent), "{}", project.read("log"));
    let typed = format!(r#"{{"query":"typed","limit":{WEI}}}"#);
    project.expect(0, &["call", &format!("search_notes={typed}")]);
    assert!(project.read("log").contains(&typed), "{}", project.read("log"));
}

#[test]
fn a_snapshot_does_not_depend_on_the_shell_and_holds_no_secret() {
    let project = project(&test("a", &[SNAPSHOT]));
    let with = |password: &str, options: &[&str]| -> Value {
        let mut command = mcpbench([&["test", "--format", "json"], options].concat());
        let ran = finish(command.env("DB_PASSWORD", password).current_dir(&project.0));
        ran.target()["tests"][0].take()
    };
    answer(&project, "3 tickets are open", None);
    project.tests(0, &["--update"]);
    let plain = project.read(FILE);
    assert_eq!(with("tickets", &[])["outcome"], "pass");
    assert_eq!(with("tickets", &["--update"])["outcome"], "pass");
    assert_eq!(project.read(FILE), plain);

    // Release 0.1.0 stored the word like this.
    project.write(FILE, &plain.replace("tickets", "[redacted]"));
    assert_eq!(with("tickets", &[])["outcome"], "pass");

    project.write(FILE, &plain);
    answer(&project, "3 incidents are open", None);
    assert!(with("tickets", &[])["failure"]["diff"].to_string().contains("incidents"));

    for (password, text) in [
        ("swordfish", "Logged in with the password swordfish"),
        ("swordfish", r#"{"db_password": "swordfish"}"#),
        ("swordfish", "Using app:swordfish@db"),
        ("swordfish", "Sent c3dvcmRmaXNo"),
        ("Xk3-made-up-9Qz", "Using Xk3-made-up-9Qz"),
    ] {
        answer(&project, text, None);
        with(password, &["--update", "--accept", "leak/secret: on purpose"]);
        let saved = project.read(FILE);
        assert!(saved.contains("[redacted]") && !saved.contains(password), "{saved}");
    }
}

#[test]
fn an_expectation_of_several_lines_holds_whatever_the_files_line_ends() {
    let project = expecting(&[
        "contains = '''one\ntwo'''",
        "json = { '$.content[0].text' = \"\"\"\none\ntwo\"\"\" }",
        r#"contains = "one\r\ntwo""#,
    ]);
    answer(&project, "one\ntwo", None);
    let file = project.read("mcpbench.toml");
    for end in ["\n", "\r\n"] {
        project.write("mcpbench.toml", &file.replace('\n', end));
        assert_eq!(outcomes(&project.tests(1, &[])), ["pass", "pass", "fail"], "{end:?}");
    }
}
