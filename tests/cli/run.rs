//! `mcpbench run` on servers that work.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// The methods and subjects of the calls, reads and prompts that reached the fixture.
fn calls_received(options: &[&str]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    audit_fixture(options, &["--log", log.to_str().unwrap()]);
    let messages = fs::read_to_string(log)
        .unwrap()
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect::<Vec<Value>>();
    let calls = messages.iter().filter(|it| {
        matches!(it["method"].as_str(), Some("tools/call" | "resources/read" | "prompts/get"))
    });
    calls
        .map(|it| {
            it["params"]["name"].as_str().or(it["params"]["uri"].as_str()).unwrap().to_owned()
        })
        .collect()
}

#[test]
fn the_default_run_on_the_reference_server_measures_everything_and_finds_nothing_serious() {
    let ran = run(&["run", "--format", "json", "--", INCIDENTS]);
    let target = ran.target();
    assert_eq!((ran.code, ran.serious()), (0, vec![]));
    // On a busy machine the run lasts long enough to print its progress.
    assert!(ran.stderr.lines().all(|line| line.ends_with(" s)")), "{}", ran.stderr);
    assert_eq!(
        (&ran.json()["format"], &target["status"], &target["revision"]),
        (&json!(1), &json!("measured"), &json!("2026-07-28"))
    );
    let tools = target["catalogue"]["tools"].as_array().unwrap();
    assert_eq!(
        target["catalogue"]["tokens"]["tools"],
        tools.iter().map(|tool| tool["tokens"].as_u64().unwrap()).sum::<u64>()
    );
    assert_eq!(
        target["resources"],
        json!([{"uri": "incidents://open", "outcome": "ok", "chars": 136, "tokens": 39}])
    );
    let timing = &target["cold_start"];
    let mut samples: Vec<f64> = serde_json::from_value(timing["samples_ms"].clone()).unwrap();
    samples.sort_by(f64::total_cmp);
    assert_eq!(samples.len(), 25);
    let figures = [
        &timing["min_ms"],
        &timing["interval"]["low_ms"],
        &timing["median_ms"],
        &timing["interval"]["high_ms"],
        &timing["max_ms"],
    ];
    assert_eq!(
        figures.map(|it| it.as_f64().unwrap()),
        [0, 7, 12, 17, 24].map(|rank| samples[rank])
    );
}

#[test]
fn a_weight_is_over_the_definition_as_it_was_sent() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.json");
    fs::write(&path, r#"[ {"name": "b", "inputSchema": {"type": "object", "default": [1.0, 1E5]}, "description": "\u5173\u95ed <|endoftext|>"} ]"#).unwrap();
    let ran = audit_fixture(
        &["--only", "tokens", "--calls", "none"],
        &["--catalogue", path.to_str().unwrap()],
    );
    let compact = r#"{"name":"b","inputSchema":{"type":"object","default":[1.0,1E5]},"description":"关闭 <|endoftext|>"}"#;
    assert!(ran.stdout.contains(compact), "{}", ran.stdout);
    assert_eq!(
        ran.target()["catalogue"]["tokens"]["tools"],
        tiktoken_rs::o200k_base().unwrap().encode_ordinary(compact).len()
    );
}

#[test]
fn every_page_is_weighed() {
    let target =
        audit_fixture(&["--only", "tokens", "--calls", "none"], &["--tools", "250"]).target();
    assert_eq!(target["catalogue"]["tools"].as_array().unwrap().len(), 250);
    assert!(target["cold_start"].is_null() && target["rules"] == json!([]));
}

#[test]
fn the_call_policy_is_kept_on_the_wire() {
    assert_eq!(calls_received(&["--calls", "none"]), [""; 0]);
    assert_eq!(
        calls_received(&["--calls", "none", "--call", r#"add_note={"text":"a"}"#]),
        ["add_note"]
    );
    let (by_default, all) = (calls_received(&[]), calls_received(&["--calls", "all"]));
    assert!(
        by_default.contains(&"search_notes".into()) && by_default.contains(&"notes://index".into())
    );
    assert!(!by_default.contains(&"add_note".into()) && all.contains(&"add_note".into()));
    assert!(!all.contains(&"preview_link".into()), "a URL was invented");
}

#[test]
fn a_slow_call_is_listed_as_unanswered_and_is_no_fault() {
    let ran = audit_fixture(&["--call-timeout", "1s"], &["--slow-tool"]);
    let target = ran.target();
    let call =
        target["calls"].as_array().unwrap().iter().find(|call| call["tool"] == "wait").unwrap();
    assert_eq!((ran.code, &call["outcome"]), (0, &json!("unanswered")));
}

#[test]
fn only_the_revisions_that_work_are_reported() {
    let revisions =
        |flags: &[&str]| audit_fixture(&[], flags).target()["revisions"].as_array().unwrap().len();
    assert_eq!(revisions(&["--quirk", "locks-era"]), 5);
    assert_eq!(revisions(&["--revisions", "2026-07-28"]), 1);
    let old = audit_fixture(
        &["--require-revision", "2026-07-28"],
        &["--revisions", "2024-11-05", "--quirk", "silent-on-unknown"],
    );
    assert_eq!(old.target()["revisions"], json!(["2024-11-05"]));
    assert_eq!(
        (old.code, old.serious()),
        (1, vec!["rpc/unknown-method".into(), "budget/revision".into()])
    );
    assert_eq!(
        audit_fixture(&["--revision", "2025-03-26"], &[]).target()["revision"],
        "2025-03-26"
    );
    assert_eq!(
        audit_fixture(&["--revision", "2025-03-26"], &["--revisions", "2025-11-25"]).code,
        3
    );
}

#[test]
fn a_server_that_runs_only_once_at_a_time_gets_one_warning() {
    let folder = tempfile::tempdir().unwrap();
    let ran = audit_fixture(
        &[],
        &["--quirk", "single-instance", "--log", folder.path().join("log").to_str().unwrap()],
    );
    assert_eq!(
        (ran.code, ran.serious(), ran.target()["revisions"].as_array().unwrap().len()),
        (0, vec!["stdio/host-start".into()], 5)
    );
}

#[test]
fn each_kind_of_stray_output_is_shown_and_measuring_goes_on() {
    for (quirk, shown) in [
        ("json-log-line", "before the first reply] {\"level\":30"),
        ("not-utf8", r"caf\xe9"),
        ("bom", r"\u{feff}"),
        ("glued", "Working..."),
        ("stray-during-call", "during tools/call of search_notes] searching"),
        ("stray-at-exit", "at exit, after stdin was closed] notebook closed"),
    ] {
        let ran = audit_fixture(&[], &["--quirk", quirk]);
        let evidence = ran.rule("stdio/dirty-stdout")["findings"][0]["reply"].take();
        assert!(evidence.as_str().unwrap().contains(shown), "{quirk}: {evidence}");
        assert_eq!((ran.code, ran.serious()), (1, vec!["stdio/dirty-stdout".into()]), "{quirk}");
        assert!(ran.target()["catalogue"]["tokens"]["tools"].is_u64());
    }
}

#[test]
fn each_budget_fails_when_it_is_passed_and_only_then() {
    for (rule, flag, tight, loose) in [
        ("budget/tokens", "--max-tokens", "10", "9000"),
        ("budget/tool-tokens", "--max-tool-tokens", "10", "9000"),
        ("budget/result-tokens", "--max-result-tokens", "10", "9000"),
        ("budget/cold-start", "--max-cold-start", "1us", "1h"),
    ] {
        let with =
            |limit| audit(&["--launches", "1", "--only", "stdio", flag, limit], &[INCIDENTS]);
        let (over, within) = (with(tight), with(loose));
        assert_eq!((over.code, over.serious()), (1, vec![rule.into()]));
        assert_eq!((within.code, &within.rule(rule)["outcome"]), (0, &json!("pass")));
    }
}

#[test]
fn fail_on_chooses_the_level() {
    let code = |fault, level| {
        audit_fixture(&["--fail-on", level, "--only", "leak"], &["--fault", fault]).code
    };
    assert_eq!(
        [
            code("leak/internals", "error"),
            code("leak/internals", "warning"),
            code("leak/secret", "never")
        ],
        [0, 1, 0]
    );
}

#[test]
fn text_fits_80_columns_and_has_no_colour_without_a_terminal() {
    let ran = run(&[
        "run",
        "--launches",
        "6",
        "--",
        &fixture(),
        "--fault",
        "leak/internals",
        "--fault",
        "stdio/dirty-stdout",
    ]);
    let too_long: Vec<_> = ran
        .stdout
        .lines()
        .filter(|line| line.chars().count() > 80 && !line.contains("https://"))
        .filter(|line| !line.trim_start().starts_with("mcpbench "))
        .collect();
    assert!(too_long.is_empty() && !ran.stdout.contains('\x1b'), "{too_long:?}");
    let place = |heading| ran.stdout.find(heading).unwrap();
    assert!(
        [
            place("FAILED"),
            place("Cold start"),
            place("error: stdio"),
            place("warning: leak"),
            place("\nHeaviest tools"),
        ]
        .is_sorted()
    );
}

#[test]
fn a_servers_markup_stays_text_in_a_terminal_and_in_markdown() {
    for format in ["text", "markdown"] {
        let shown = run(&[
            "run",
            "--launches",
            "0",
            "--format",
            format,
            "--",
            &fixture(),
            "--quirk",
            "markup",
        ])
        .stdout;
        assert!(shown.contains("alert(1)") && !shown.contains(['\x1b', '\r', '\x07']), "{shown}");
        assert!(
            !shown
                .lines()
                .any(|line| line.trim_start().starts_with("::") || line.starts_with("# g")),
            "{shown}"
        );
        let prose = shown.split("```").step_by(2).collect::<String>();
        assert!(format == "text" || !prose.contains("<script>"), "{prose}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = finish(mcpbench(["rules"]).stdout(writer));
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
}
