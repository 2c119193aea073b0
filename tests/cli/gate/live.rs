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
        folder.read("a.md").lines().next().unwrap().ends_with("against the baseline: no changes")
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
