//! What a report says first, what it leaves to `--verbose`, and how it shows calls and tests.

use serde_json::{Value, json};

use crate::support::*;

const FORMATS: [&str; 4] = ["text", "markdown", "html", "junit"];
const TRACEBACK: &str =
    "Traceback (most recent call last):\n  File \"notes.py\", line 9\nKeyError: titel";

fn show(target: &Value, options: &[&str]) -> Ran {
    show_with(target, options, &[])
}

fn show_with(target: &Value, options: &[&str], variables: &[(&str, &str)]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let report = json!({"format": 1, "mcpbench": "0.1.0", "targets": [target]});
    std::fs::write(folder.path().join("r.json"), report.to_string()).unwrap();
    let mut command = mcpbench([&["report", "r.json"], options].concat());
    finish(command.envs(variables.iter().copied()).current_dir(&folder))
}

/// On one line, so that wrapping makes no difference.
fn words(ran: &Ran) -> String {
    ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(ran: &Ran, parts: &[&str]) {
    let shown = words(ran);
    let mut rest = &*shown;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no {part:?} in its place:\n{}", ran.stdout))
            .1;
    }
}

fn rule_with(id: &str, level: &str, finding: Value) -> Value {
    json!({"id": id, "level": level, "outcome": "fail", "findings": [finding]})
}

fn note(id: &str) -> Value {
    rule_with(id, "note", json!({"key": "lossless", "message": format!("About {id}")}))
}

/// Three tools, of which `find` is read-only and works.
fn target() -> Value {
    let tool = |name, read_only| json!({"name": name, "tokens": 1000, "definition": {"annotations": {"readOnlyHint": read_only}}});
    let not_called =
        |name| json!({"method": "tools/call", "name": name, "reason": "not marked readOnlyHint"});
    json!({
        "name": "notes", "status": "measured", "call_policy": "read-only",
        "catalogue": {
            "tokens": {"tools": 3000, "model_facing": 2000},
            "tools": [tool("find", true), tool("add", false), tool("drop", false)],
        },
        "calls": [{"tool": "find", "arguments": "plain", "outcome": "ok"}],
        "not_called": [not_called("add"), not_called("drop")],
        "rules": [note("rpc/batch"), note("catalogue/description"),
                  {"id": "http/host", "level": "note", "outcome": "skip", "reason": "it is stdio"}],
    })
}

fn tested() -> Value {
    let failure = json!({"step": 2, "call": "close_ticket", "message": "`$.status` differs",
        "expected": "closed", "actual": "open", "diff": "@@ -1 +1 @@\n-before\n+after", "stderr": TRACEBACK});
    json!({"name": "tickets", "status": "measured", "tests": [
        {"name": "opens", "outcome": "pass", "ms": 12.0},
        {"name": "closes", "outcome": "fail", "ms": 30.0, "failure": failure},
        {"name": "needs a token", "outcome": "skip", "reason": "no issuer"},
    ]})
}

#[test]
fn a_healthy_servers_report_opens_with_the_verdict_and_fits_40_lines() {
    for server in [INCIDENTS, &fixture()] {
        let ran = run(&["run", "--launches", "6", "--", server]);
        assert!(
            ran.stdout.starts_with("PASSED ") && ran.stdout.lines().count() <= 40,
            "{}",
            ran.stdout
        );
        assert_in_order(&ran, &["no errors or warnings", "Exercised called", "Cold start"]);
    }
}

#[test]
fn only_a_passing_report_drops_its_table_to_fit() {
    let with = |level, lines| {
        let mut it = target();
        let finding = json!({"key": "k", "message": "m", "reply": "line\n".repeat(lines)});
        it["rules"][0] = rule_with("leak/internals", level, finding);
        show(&it, &[]).stdout
    };
    assert!(with("warning", 1).contains("Heaviest") && with("error", 22).contains("Heaviest"));
    assert!(with("warning", 22).lines().count() <= 40 && !with("warning", 22).contains("Heaviest"));
}

#[test]
fn every_format_puts_the_verdict_and_figures_before_findings_and_those_before_tables() {
    let mut faulty = target();
    faulty["rules"][0] = rule_with(
        "leak/secret",
        "error",
        json!({"key": "k", "message": "A key", "fix": "Drop it."}),
    );
    for format in &FORMATS[..3] {
        let ran = show(&faulty, &["--format", format]);
        assert_eq!(ran.code, 1);
        let parts = [
            "FAILED",
            "notes: 1 error",
            "3,000 tokens",
            "leak/secret",
            "Fix: Drop it.",
            "catalogue/description",
            "Share",
        ];
        assert_in_order(&ran, &parts);
    }
    assert_in_order(
        &show(&faulty, &["--format", "markdown"]),
        &["Drop it.", "<details>", "Share", "</details>"],
    );
    assert_in_order(
        &show(&faulty, &["--fail-on", "never"]),
        &["PASSED notes: 1 error, under --fail-on never"],
    );
}

#[test]
fn notes_from_the_sdk_small_savings_and_skipped_rules_wait_for_verbose() {
    let mut target = target();
    let saving = |rule, tokens| json!({"rule": rule, "scope": "catalogue", "how": rule, "lossless": true, "tokens": tokens});
    target["savings"] = json!({"catalogue": {"before": 3000, "lossless": 99, "combined": 99},
        "kinds": [saving("savings/generated-titles", 49), saving("savings/unused-defs", 50)]});
    target["rules"]
        .as_array_mut()
        .unwrap()
        .extend([note("savings/generated-titles"), note("savings/unused-defs")]);
    target["not_measured"] = json!({"resident_bytes": "it ran in a container"});
    let hidden = ["rpc/batch", "savings/generated-titles", "it is stdio"];
    for format in ["text", "markdown"] {
        let short = show(&target, &["--format", format]);
        assert_in_order(
            &short,
            &[
                "4 notes",
                "catalogue/description",
                "savings/unused-defs",
                "1 SDK note, 1 small saving",
            ],
        );
        assert!(hidden.iter().all(|it| !words(&short).contains(it)), "{}", short.stdout);
        let long = show(&target, &["--format", format, "-v"]);
        assert_in_order(&long, &[&hidden[..2], &["container): memory.", hidden[2]]].concat());
    }
    let page = show(&target, &["--format", "html"]);
    assert!(!page.stdout.contains(hidden[1]));
    assert_in_order(&page, &["catalogue/description", "Share", "what the SDK does", hidden[0]]);
    target["savings"]["catalogue"]["before"] = json!(2450);
    assert!(show(&target, &[]).stdout.contains(hidden[1]), "49 tokens are 2% of 2,450");
}

#[test]
fn the_report_says_how_much_was_exercised_and_what_would_raise_it() {
    let says = |target: &Value, said| assert_in_order(&show(target, &[]), &[said]);
    let mut it = target();
    says(&it, "called 1 of 3 tools, 1 succeeded; --calls all");
    it["calls"] = json!([
        {"tool": "find", "arguments": "plain", "outcome": "ok", "reads_as_failure": true},
        {"tool": "find", "arguments": "missing", "outcome": "ok"},
        {"tool": "add", "arguments": "given", "outcome": "ok"},
        {"tool": "add", "arguments": "given", "outcome": "ok"},
        {"tool": "drop", "arguments": "given", "outcome": "tool-error"},
        {"tool": "unlisted", "arguments": "given", "outcome": "ok"},
    ]);
    says(&it, "called 3 of 3 tools, 1 succeeded; give arguments with --call");
    (it["calls"], it["call_policy"], it["not_called"][0]["name"]) =
        (json!([]), json!("none"), json!("find"));
    says(&it, "called 0 of 3 tools; --calls read-only");
    says(&it, "PASSED notes: no errors or warnings, but no tool was called");

    let live = audit(&[], &[INCIDENTS]).target();
    assert_eq!(["tools", "called", "succeeded"].map(|it| &live["exercised"][it]), [3, 1, 1]);
}

#[test]
fn a_failed_call_read_or_prompt_is_named_with_its_stderr() {
    let mut it = target();
    it["calls"][0] = json!({"tool": "find", "arguments": "plain", "outcome": "tool-error", "error": "It broke", "stderr": TRACEBACK});
    it["resources"] = json!([{"uri": "all-notes", "outcome": "protocol-error", "error": "Internal", "stderr": "OSError"}]);
    it["prompts"] = json!([{"name": "digest", "outcome": "unanswered", "error": "the server exited"}, {"name": "slow", "outcome": "unanswered"}]);
    for format in &FORMATS[..3] {
        let ran = show(&it, &["--format", format]);
        assert_in_order(
            &ran,
            &[
                "tool find",
                "It broke",
                "KeyError: titel",
                "resource all-notes",
                "OSError",
                "prompt digest",
                "no reply: the server exited",
            ],
        );
        assert!(!ran.stdout.contains("prompt slow"));
    }
}

#[test]
fn a_report_of_tests_alone_reads_as_a_test_runners() {
    let text = show(&tested(), &[]);
    assert_eq!(text.code, 1);
    assert!(text.stdout.starts_with("FAILED tickets: 1 of 3 tests failed\n"), "{}", text.stdout);
    assert_in_order(
        &text,
        &[
            "pass opens 12.0 ms",
            "FAIL closes",
            "skip needs a token (no issuer)",
            "failed test: closes",
        ],
    );
    assert!(text.stdout.ends_with("\n3 tests: 1 passed, 1 failed, 1 skipped in 42.0 ms.\n"));
    assert!(!text.stdout.contains("Protocol") && !text.stdout.contains("verbose"));

    let mut audited = target();
    audited["tests"] = tested()["tests"].take();
    let failure =
        ["closes", "Step 2", "expected: closed", "actual: open", "-before", "+after", "KeyError"];
    for (target, format) in
        [tested(), audited].iter().flat_map(|it| FORMATS.map(|format| (it, format)))
    {
        assert_in_order(&show(target, &["--format", format]), &failure);
    }
    let junit = show(&tested(), &["--format", "junit"]);
    assert_in_order(
        &junit,
        &[r#"skipped="1""#, r#"failures="1""#, r#"name="opens""#, r#"time="0.012""#],
    );

    let annotated =
        show_with(&tested(), &["--format", "json"], &[("GITHUB_ACTIONS", "true")]).stderr;
    assert!(
        annotated.starts_with("::error title=Failed test%3A closes (tickets)::Step 2"),
        "{annotated}"
    );
    assert!(annotated.lines().count() == 1 && annotated.contains("%0Aexpected: closed%0A"));

    let mut passing = tested();
    passing["tests"].as_array_mut().unwrap().remove(1);
    assert!(show(&passing, &[]).stdout.starts_with("PASSED tickets: 1 test passed, 1 skipped\n"));
}

#[test]
fn text_in_calls_and_tests_stays_text() {
    let hostile = "```\n</details><script>\u{1b}[2J\r\n::error::a ##[error]b";
    let mut it = target();
    let failure = json!({"step": 1, "call": hostile, "message": hostile, "actual": hostile, "diff": hostile, "stderr": hostile});
    it["tests"] = json!([{"name": hostile, "outcome": "fail", "failure": failure}]);
    it["resources"] =
        json!([{"uri": hostile, "outcome": "protocol-error", "error": hostile, "stderr": hostile}]);
    for format in FORMATS {
        let shown = show(&it, &["--format", format]).stdout;
        assert!(!shown.contains(['\u{1b}', '\r']) && !shown.contains("##["), "{shown}");
        assert!(!shown.lines().any(|line| line.trim_start().starts_with("::")), "{shown}");
        let outside_fences: String = shown.split("````").step_by(2).collect();
        assert!(format == "text" || !outside_fences.contains("<script>"), "{shown}");
    }
}

#[cfg(unix)]
#[test]
fn a_shell_reads_a_reproduce_command_back_as_its_words() {
    let long = "a long word ".repeat(12);
    let odd = [
        "t={\"a\":\"it's $(echo x) `echo y`\"}",
        "~",
        "{a,b}",
        "!!",
        "",
        "a\nb\u{1b}é",
        "##[x]",
        "::x",
        &long,
    ];
    let with = |program: &str| {
        let mut it = target();
        let reproduce = [&[program], &odd[..]].concat();
        it["rules"][0] = rule_with(
            "rpc/crash",
            "error",
            json!({"key": "k", "message": "m", "reproduce": reproduce}),
        );
        it
    };
    for format in ["text", "markdown"] {
        let shown = show(&with("mcpbench"), &["--format", format]).stdout;
        let line = shown.lines().find(|line| line.trim_start().starts_with("mcpbench ")).unwrap();
        let script = format!("mcpbench() {{ printf '%s\\0' \"$@\"; }}\n{line}");
        let ran = finish(std::process::Command::new("bash").args(["-c", &script]));
        assert_eq!(ran.stdout.split_terminator('\0').collect::<Vec<_>>(), odd);
    }
    assert!(
        show(&with("mcpbench"), &["--format", "junit"]).stdout.contains("Reproduce: mcpbench ")
    );
    assert!(!show(&with("other"), &[]).stdout.contains("reproduce"));
}
