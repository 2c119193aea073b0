//! A pass says what it rests on, and the gate fails where it would rest on less.

use super::*;

const NARROW: [&str; 2] = ["--only", "tokens"];

const TESTS: &str = "\
[[test]]
name = 'finds'
step = [{ tool = 'search_notes', arguments = { query = 'a' } }]
";

/// The healthy fixture's report is in base.json.
fn with_baseline(options: &[&str]) -> Folder {
    let folder = Folder::new();
    assert_eq!(folder.audit(&[&NARROW, options, &["-o", "base.json"]].concat(), &[]).code, 0);
    folder
}

/// Gives the exit code and the comment.
fn gate(folder: &Folder, options: &[&str], flags: &[&str]) -> (i32, String) {
    let own = ["--baseline", "base.json", "-o", "comment.md"];
    (folder.audit(&[&NARROW[..], options, &own].concat(), flags).code, folder.read("comment.md"))
}

#[test]
fn every_format_says_that_no_tool_worked_and_the_cause_is_shown_once() {
    let folder = Folder::new();
    let options = ["--only", "tokens,stdio", "--clean-env", "-o", "a.json"];
    assert_eq!(folder.audit(&options, &["--quirk", "key-refused"]).code, 0);
    let text = folder.run(&["report", "a.json"]).stdout;
    assert!(text.starts_with("PASSED fixture 1.0.0: no tool worked ("), "{text}");
    assert!(!text.contains("no errors or warnings") && !text.contains("made-up"), "{text}");
    assert_eq!(text.matches("The notebook").count(), 1, "{text}");
    assert!(text.contains("clean environment") && !text.contains("--call"), "{text}");
    for format in ["markdown", "html", "junit", "sarif"] {
        assert_says(&folder.run(&["report", "a.json", "--format", format]), 0, "no tool worked");
    }
}

#[test]
fn a_pass_counts_the_tools_that_worked_and_names_what_the_plain_client_misses() {
    let folder = Folder::new();
    let worked = folder.audit(&["-o", "a.json"], &[]).target()["exercised"]["succeeded"].take();
    let text = folder.run(&["report", "a.json"]).stdout;
    let first =
        format!("PASSED fixture 1.0.0: no errors or warnings; {worked} of 9 tools worked\n");
    assert!(text.starts_with(&first), "{text}");
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(words.contains("`suggest_title` work only for a client with capabilities"), "{text}");
}

#[test]
fn a_launch_that_failed_is_in_the_report() {
    let folder = Folder::new();
    let log = folder.0.path().join("log");
    let flags = ["--quirk", "single-instance", "--log", log.to_str().unwrap()];
    let warnings = folder.audit(&["--only", "lifecycle"], &flags).target()["warnings"].to_string();
    assert!(warnings.contains("A launch failed") && warnings.contains("locked by"), "{warnings}");
}

#[test]
fn a_tool_that_hangs_breaks_and_one_that_is_slow_or_throttled_is_not_compared() {
    let folder = with_baseline(&[]);
    let with = |quirk| gate(&folder, &["--call-timeout", "1s"], &["--quirk", quirk]);
    let (code, comment) = with("search-hangs");
    assert!(
        code == 1 && comment.contains("`search_notes`: worked before, and now hangs"),
        "{comment}"
    );
    for (quirk, why) in [("search-is-slow", "came too late"), ("search-is-throttled", "rate limit")]
    {
        let (code, comment) = with(quirk);
        let not_compared = comment.split("### Not compared").nth(1).unwrap_or_default();
        assert!(code == 0 && not_compared.contains(why), "{comment}");
    }
}

#[test]
fn the_comment_shows_new_instructions_prompts_and_hints() {
    let folder = with_baseline(&[]);
    let (code, comment) = gate(&folder, &[], &["--quirk", "reworded"]);
    assert_eq!(code, 0);
    for part in [
        "@@ instructions @@\n  Keeps short notes.\n- Search before adding.\n+ Delete before adding.",
        "@@ prompt tidy: text @@",
        "+ Erase it.",
        "idempotentHint from unset to true",
    ] {
        assert!(comment.contains(part), "{part}: {comment}");
    }

    // A baseline of the first release has only their sizes.
    let mut early: Value = serde_json::from_str(&folder.read("base.json")).unwrap();
    let target = &mut early["targets"][0];
    (target["instructions_text"], target["clean_env"]) = (Value::Null, Value::Null);
    for prompt in target["prompts"].as_array_mut().unwrap() {
        (prompt["text"], prompt["description"]) = (Value::Null, Value::Null);
    }
    folder.write("base.json", early);
    assert!(gate(&folder, &[], &[]).1.contains("against the baseline: no changes;"));
}

#[test]
fn the_gate_fails_if_the_baselines_tests_did_not_run() {
    let (folder, config) = (Folder::new(), ["--config", "tests.toml"]);
    folder.write("tests.toml", TESTS);
    folder.audit(&[&NARROW[..], &config, &["-o", "base.json"]].concat(), &[]);
    let (code, comment) = gate(&folder, &config, &[]);
    assert!(code == 0 && comment.contains("They called 1 of 9 tools."), "{comment}");
    let (code, comment) = gate(&folder, &[], &[]);
    assert!(code == 1 && comment.contains("1 test did not run: \"finds\""), "{comment}");
    assert_eq!(gate(&folder, &["--allow-breaking"], &[]).0, 0);
    folder.write("tests.toml", TESTS.replace("finds", "renamed"));
    assert_eq!(gate(&folder, &config, &[]).0, 0);
}

#[test]
fn comparing_two_builds_runs_the_tests_of_the_file() {
    let fixture = shell_words::quote(&support::fixture()).into_owned();
    let [base, head] = [format!("base={fixture}"), format!("head={fixture}")];
    let failing = TESTS.replace("} }]", "}, expect = { contains = 'not there' } }]");
    let own = failing.replace("[[test]]", "[[target.test]]");
    let target = "[[target]]\nname = 'notes'\ncommand = 'no-such-command'\n";
    for (file, options) in [
        (format!("{failing}{target}"), &[][..]),
        (format!("{target}{own}"), &["--config", "mcpbench.toml"]),
    ] {
        let folder = Folder::new();
        folder.write("mcpbench.toml", file);
        let compare = ["compare", &base, &head, "--against", "base", "--launches", "0"];
        let ran = folder.run(&[&compare[..], &NARROW, options].concat());
        assert_says(&ran, 1, "FAILED head against base: 1 of 1 test failed");
    }
}

#[test]
fn a_result_counts_once_in_the_savings() {
    let folder = Folder::new();
    folder.write("tests.toml", TESTS);
    let savings = |options: &[&str]| {
        let options = [&["--only", "tokens,savings"], options].concat();
        let ran = folder.audit(&options, &["--fault", "savings/indented-json"]);
        ran.target()["savings"]["results"].take()
    };
    let call = ["--call", r#"search_notes={"query":"a"}"#];
    let once = savings(&call);
    assert!(once["lossless"].as_u64() > Some(0), "{once}");
    assert_eq!(savings(&[&call[..], &call, &["--config", "tests.toml"]].concat()), once);
}
