//! Wrong usage, and servers that cannot be measured.

use std::fs;

use crate::support::*;

pub fn assert_unreachable(ran: &Ran, cause: &str) {
    let target = ran.target();
    assert!(ran.code == 3 && target["status"] == "unreachable", "{ran:?}");
    assert!(
        target["cause"].as_str().unwrap().contains(cause),
        "{} lacks {cause:?}",
        target["cause"]
    );
    assert!(
        target["rules"]
            .as_array()
            .unwrap()
            .iter()
            .all(|rule| rule["outcome"] != "pass"
                || rule["id"].as_str().unwrap().starts_with("auth/"))
    );
    assert!(target["catalogue"].is_null() && target["cold_start"].is_null());
}

#[test]
fn wrong_usage_exits_with_2_and_names_the_mistake() {
    for (args, said) in [
        (&["run", "--", "mcpbench-no-such-command"][..], "command not found"),
        (&["run"], "required"),
        (&["run", "node", "--", "x"], "put `--` before a command"),
        (
            &["run", "--only", "stdio/dirty-stdot", "--", INCIDENTS],
            "did you mean `stdio/dirty-stdout`",
        ),
        (&["run", "--timeout", "30", "--", INCIDENTS], "like 500ms"),
        (&["run", "--revision", "2025", "--", INCIDENTS], "2026-07-28"),
        (&["run", "--call", "a={", "--", INCIDENTS], "not a JSON object"),
        (
            &["run", "--launches", "0", "--max-cold-start", "1s", "--", INCIDENTS],
            "needs timed launches",
        ),
        (
            &["run", "-H", "X-Key: ${MCPBENCH_UNSET}", "http://127.0.0.1:1"],
            "MCPBENCH_UNSET is not set",
        ),
        (&["run", "-o", "report.txt", "--", INCIDENTS], "the extension"),
        (&["rules", "leak/secrets"], "did you mean"),
    ] {
        let ran = run(args);
        assert!(
            ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains(said),
            "{args:?}: {ran:?}"
        );
    }
}

#[test]
fn an_unwritable_path_is_refused_before_anything_is_launched() {
    let folder = tempfile::tempdir().unwrap();
    let ran = finish(
        audit_command(&["-o", "absent/report.md"], &[&fixture(), "--log", "log"])
            .current_dir(&folder),
    );
    assert!(ran.code == 2 && ran.stderr.contains("absent/report.md"), "{ran:?}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_crash_at_start_shows_the_status_and_the_end_of_stderr() {
    let ran = audit_fixture(&[], &["--quirk", "crash-at-start"]);
    assert_unreachable(&ran, "exited with status 7");
    assert!(ran.target()["stderr"].as_str().unwrap().ends_with("NOTES_DIR is not set"));
}

#[test]
fn silence_ends_at_the_time_out() {
    for quirk in ["silent", "never-reads"] {
        assert_unreachable(
            &audit_fixture(&["--timeout", "300ms"], &["--quirk", quirk]),
            "timed out",
        );
    }
}

#[test]
fn another_framing_or_a_passed_limit_is_named() {
    for (quirk, cause) in [
        ("content-length-framing", "Content-Length"),
        ("pretty-printed", "several lines"),
        ("flood", "flood"),
        ("text-flood", "flood"),
        ("endless-line", "32 MiB"),
        ("deep-nesting", "128"),
        ("wide-message", "memory limit"),
    ] {
        assert_unreachable(&audit_fixture(&["--timeout", "5m"], &["--quirk", quirk]), cause);
    }
}

#[test]
fn a_list_that_cannot_be_finished_is_an_error_and_gets_no_weight() {
    for (flags, cause) in [
        (["--fault", "catalogue/pagination"], "loop"),
        (["--quirk", "endless-pages"], "1,000 pages"),
    ] {
        let ran = audit_fixture(&[], &flags);
        assert_eq!((ran.code, ran.serious()), (1, vec!["catalogue/pagination".into()]));
        assert!(ran.rule("catalogue/pagination").to_string().contains(cause));
        assert!(
            ran.target()["status"] == "measured" && ran.target()["catalogue"]["tokens"].is_null()
        );
    }
}

#[test]
fn a_flood_on_stderr_is_drained() {
    let ran = audit_fixture(&[], &["--quirk", "stderr-flood"]);
    assert_eq!((ran.code, ran.serious()), (0, vec![]));
}
