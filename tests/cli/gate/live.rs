//! The gate on servers that really run.

use super::*;

const DIRTY: [&str; 2] = ["--fault", "stdio/dirty-stdout"];

fn fixture_with(name: &str, flags: &str) -> String {
    format!("{name}={} {flags}", shell_words::quote(&support::fixture()))
}

#[test]
fn a_baseline_holds_old_findings_and_stops_new_ones() {
    let folder = Folder::new();
    assert_eq!(folder.audit(&["-o", "clean.json"], &[]).code, 0);
    let first = folder.audit(&["--baseline", "clean.json", "-o", "dirty.json"], &DIRTY);
    assert_eq!(first.code, 1);
    assert_eq!(first.json()["diff"]["targets"][0]["new_findings"][0]["rule"], "stdio/dirty-stdout");

    let again =
        folder.audit(&["--baseline", "dirty.json", "--fail-on", "warning", "-o", "a.md"], &DIRTY);
    assert_says(&again, 0, "the baseline holds it");
    assert!(
        folder.read("a.md").lines().next().unwrap().contains("against the baseline: no changes;")
    );
    assert_says(&folder.run(&["diff", "dirty.json", "clean.json"]), 0, "1 fixed finding");

    let narrow =
        folder.audit(&["--baseline", "dirty.json", "--only", "tokens", "--calls", "none"], &[]);
    let diff = &narrow.json()["diff"]["targets"][0];
    assert_eq!(
        (narrow.code, &diff["changes"], &diff["fixed_findings"]),
        (0, &json!([]), &json!([]))
    );

    let legacy = folder.audit(&["--baseline", "clean.json"], &["--revisions", "2025-11-25"]);
    assert_says(&legacy, 1, "Revision `2026-07-28`: no longer spoken");
    assert_says(
        &folder.audit(&["--baseline", "clean.json"], &["--quirk", "crash-at-start"]),
        3,
        "unreachable",
    );
}

#[test]
fn an_exception_holds_with_its_reason_and_is_reported_once_it_is_not_needed() {
    let with = |exception: &[&str], flags| {
        support::audit_fixture(&[&["--only", "stdio"], exception].concat(), flags)
    };
    let accept = ["--accept", "stdio/dirty-stdout: a dependency prints it"];
    let lower = ["--level", "stdio/dirty-stdout=warning: hosts skip the line"];

    let accepted = with(&accept, &DIRTY);
    let finding = &accepted.rule("stdio/dirty-stdout")["findings"][0];
    assert_eq!((accepted.code, &finding["accepted"]), (0, &json!("a dependency prints it")));
    assert!(accepted.target()["warnings"].is_null());
    let lowered = with(&lower, &DIRTY);
    assert_eq!(
        (lowered.code, &lowered.rule("stdio/dirty-stdout")["level"]),
        (0, &json!("warning"))
    );
    assert_says(&lowered, 0, "hosts skip the line");

    assert_says(
        &with(&["--accept", "stdio/dirty-stdout=other: r"], &DIRTY),
        1,
        "no longer applies",
    );
    assert_says(&with(&accept, &[]), 0, "no longer applies: no finding matches it");
    assert_says(&with(&lower, &[]), 0, "no longer applies: the rule passes");
    let unselected = with(&[accept[0], accept[1], "--skip", "stdio/dirty-stdout"], &[]);
    assert!(unselected.target()["warnings"].is_null());
}

#[test]
fn only_the_others_are_gated_against_a_target() {
    let compare = |base: &str, head: &str| {
        let (base, head) = (fixture_with("base", base), fixture_with("head", head));
        support::run(&["compare", &head, &base, "--against", "base", "--only", "stdio"])
    };
    let dirty = DIRTY.join(" ");
    assert_says(&compare(&dirty, ""), 0, "head against base: 1 fixed finding");
    assert_says(&compare("", &dirty), 1, "head against base: 1 new error");
    assert_says(&compare("--tools 3", "--tools 2"), 1, "1 breaking change");
    assert_says(&compare("--quirk crash-at-start", ""), 3, "base could not be measured");
    let (a, b) = (fixture_with("a", ""), fixture_with("b", ""));
    assert_says(&support::run(&["compare", &a, &b, "--against", "c"]), 2, "the targets are a, b");
}

#[test]
fn timings_of_targets_that_took_turns_are_gated_unasked() {
    let (base, head) = (fixture_with("base", ""), fixture_with("head", ""));
    let options =
        ["--against", "base", "--only", "cold-start", "--launches", "5", "--format", "json"];
    let ran = support::run(&[&["compare", &base, &head], &options[..]].concat());
    let timing = &ran.json()["diff"]["targets"][0]["cold_start"];
    assert!(
        timing["gated"] == true
            && timing["threshold_percent"] == 10.0
            && timing["p_value"].is_f64()
    );
    assert_eq!(ran.code, i32::from(timing["verdict"] == "slower"));
}

#[test]
fn a_files_policy_yields_to_flags_and_its_exception_is_needed_while_one_target_needs_it() {
    let folder = Folder::new();
    let compare = |rule: &str, options: &[&str]| {
        let fixture = json!(support::fixture());
        let config = format!(
            r#"only = ["stdio"]
            policy.level = [{{ rule = "{rule}", level = "warning", reason = "known" }}]
            policy.fail-on = "warning"
            target = [
                {{ name = "clean", command = [{fixture}] }},
                {{ name = "dirty", command = [{fixture}, "--fault", "stdio/dirty-stdout"] }},
            ]"#
        );
        folder.write("mcpbench.toml", config);
        folder.run(&[&["compare", "--config", "mcpbench.toml"], options].concat())
    };
    let strict = compare("stdio/dirty-stdout", &[]);
    assert_says(&strict, 1, "stdio/dirty-stdout");
    assert!(!strict.stdout.contains("longer applies"), "{}", strict.stdout);
    assert_eq!(compare("stdio/dirty-stdout", &["--fail-on", "error"]).code, 0);
    assert_says(&compare("stdio/dirty", &[]), 2, "which is not a rule");
}

#[test]
fn a_catalogue_that_cannot_be_finished_fails_a_run_that_only_weighs() {
    let folder = Folder::new();
    let looping = ["--fault", "catalogue/pagination"];
    assert_eq!(folder.audit(&["--only", "tokens", "-o", "whole.json"], &[]).code, 0);
    let alone = folder.audit(&["--only", "tokens"], &looping);
    assert_eq!((alone.code, alone.serious()), (1, vec!["catalogue/pagination".into()]));
    let gated = folder.audit(&["--only", "tokens", "--baseline", "whole.json"], &looping);
    assert_says(&gated, 1, "the list can no longer be finished");
}

#[test]
fn merged_reports_keep_their_regressions() {
    let folder = Folder::new();
    folder.audit(&["--only", "tokens", "-o", "old.json"], &["--tools", "3"]);
    let options = ["--only", "tokens", "--baseline", "old.json", "-o", "new.json"];
    assert_eq!(folder.audit(&options, &["--tools", "2"]).code, 1);
    let merged = folder.run(&["report", "old.json", "new.json", "--format", "json"]);
    assert_eq!((merged.code, &merged.json()["diff"]["targets"][0]["target"]), (1, &json!(1)));
}

#[test]
fn a_call_that_starts_to_fail_is_stopped_by_each_command() {
    let folder = Folder::new();
    let error = json!({"isError": true, "content": [{"type": "text", "text": "no such column"}]});
    folder.write("error", error);
    let (sound, broken) = (["--tools", "1"], ["--tools", "1", "--result", "error"]);
    let call = ["--only", "result", "--call", "get_record_1"];
    let audit = |options: &[&str], flags: &[&str]| folder.audit(&[&call, options].concat(), flags);
    let words = "Tool `get_record_1`: worked before, and now gets a tool error";
    assert_eq!(audit(&["-o", "sound.json"], &sound).code, 0);
    assert_says(&audit(&["--baseline", "sound.json", "-o", "broken.json"], &broken), 1, words);
    assert_says(&folder.run(&["diff", "sound.json", "broken.json"]), 1, words);
    assert_says(&folder.run(&["diff", "broken.json", "sound.json"]), 0, "now works");
    let (base, head) =
        (fixture_with("base", &sound.join(" ")), fixture_with("head", &broken.join(" ")));
    let compare = [&["compare", &base, &head, "--against", "base"], &call[..]].concat();
    assert_says(&folder.run(&compare), 1, words);
}

#[test]
fn the_comment_agrees_with_the_run_that_was_gated() {
    let folder = Folder::new();
    folder.audit(&["--only", "tokens", "-o", "base.json"], &["--tools", "2"]);
    let gate = ["--only", "tokens", "--baseline", "base.json", "--max-token-growth", "5%"];
    let outputs = ["-o", "new.json", "-o", "run.md"];
    assert_eq!(folder.audit(&[&gate[..], &outputs].concat(), &["--tools", "3"]).code, 1);
    assert_eq!(folder.run(&["diff", "base.json", "new.json", "-o", "diff.md"]).code, 1);
    for comment in ["run.md", "diff.md"].map(|name| folder.read(name)) {
        let heading = comment.lines().next().unwrap();
        assert!(heading.starts_with("## FAILED") && heading.contains("token growth"), "{comment}");
        assert!(comment.split("<details>").next().unwrap().contains("past the allowance of 5%"));
    }
    let laxer = folder.run(&["diff", "base.json", "new.json", "--max-token-growth", "100%"]);
    assert_says(&laxer, 0, "PASSED");
}
