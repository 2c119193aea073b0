//! Opening saved reports, and refusing those that cannot serve.

use super::*;

fn unreachable() -> Value {
    report(&[json!({"name": "notes", "status": "unreachable", "cause": "it exited with code 7"})])
}

#[test]
fn reports_of_format_1_open_in_every_release() {
    for name in ["report-format-1.json", "report-format-1-minimal.json"] {
        let path = support::root().join("fixtures/compat").join(name);
        let path = path.to_str().unwrap();
        assert_says(&support::run(&["diff", path, path]), 0, ": no changes");
        for format in ["text", "markdown", "json", "html", "junit", "sarif"] {
            let ran = support::run(&["report", path, "--format", format]);
            assert_says(&ran, 1, "stdio/dirty-stdout");
        }
    }
}

#[test]
fn a_report_that_cannot_serve_is_refused_with_its_cause() {
    let whole = report(&[target()]).to_string();
    for (content, cause) in [
        (&whole[..whole.len() / 2], "truncated"),
        (" \n", "empty"),
        (r#"{"format": 2, "mcpbench": "3.0.0", "targets": {}}"#, "format 2, newer"),
        (r#"{"name": "a package"}"#, "not a report"),
        ("## notes", "not valid JSON"),
        (r#"{"format": 1, "mcpbench": "0.1.0", "targets": [{}]}"#, "missing field `name`"),
        (r#"{"format": 1, "mcpbench": "0.1.0", "targets": []}"#, "no target"),
    ] {
        let folder = Folder::new();
        folder.write("good.json", &whole);
        folder.write("bad.json", content);
        for pair in [["bad.json", "good.json"], ["good.json", "bad.json"]] {
            let ran = folder.run(&["diff", pair[0], pair[1]]);
            assert_says(&ran, 2, cause);
            assert!(ran.stderr.contains("bad.json") && ran.stdout.is_empty());
        }
    }
}

#[test]
fn an_unreachable_target_is_no_baseline_and_no_pass() {
    let healthy = report(&[target()]);
    assert_says(
        &diff_reports(&unreachable(), &healthy, &[]),
        2,
        "unreachable in it (it exited with code 7)",
    );
    let ran = diff_reports(&healthy, &unreachable(), &[]);
    assert_says(&ran, 3, "it exited with code 7");
    assert!(!ran.stdout.contains("removed"));
}

#[test]
fn a_mistake_in_the_gate_is_refused_before_anything_is_launched() {
    let folder = Folder::new();
    folder.write("down.json", unreachable());
    folder.write("up.json", report(&[target()]));
    let mistakes: [(&[&str], &str); 9] = [
        (&["--baseline", "down.json"], "unreachable"),
        (&["--baseline", "absent.json"], "absent.json"),
        (&["--baseline", "up.json", "-o", "./up.json"], "both the baseline and an output"),
        (&["--baseline", "up.json", "--gate-timings"], "at least 5 launches"),
        (
            &["--baseline", "up.json", "--max-token-growth", "1", "--skip", "tokens"],
            "needs `tokens`",
        ),
        (&["--max-token-growth", "5%"], "need --baseline or --against"),
        (&["--accept", "stdio/dirty-stdot: old"], "did you mean `stdio/dirty-stdout`"),
        (&["--accept", "stdio/dirty-stdout"], "the reason is required"),
        (&["--level", "stdio/dirty-stdout=off: old"], "error, warning or note"),
    ];
    for (options, cause) in mistakes {
        assert_says(&folder.audit(options, &["--log", "log"]), 2, cause);
    }
    assert!(!folder.0.path().join("log").exists());
}
