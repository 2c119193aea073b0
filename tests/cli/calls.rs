//! Calls cost money: how many the audit makes, when it stops, and where it makes them.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const LEGACY: [&str; 2] = ["--revisions", "2025-11-25"];

/// The run, and each `tools/call` that the fixture received.
fn received(
    audit: fn(&[&str], &[&str]) -> Ran,
    options: &[&str],
    flags: &[&str],
) -> (Ran, Vec<Value>) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let ran = audit(
        &[options, &["--skip", "tokens"]].concat(),
        &[flags, &["--log", log.path().to_str().unwrap()]].concat(),
    );
    (ran, tool_calls(&fs::read_to_string(log).unwrap()))
}

fn tool_calls(log: &str) -> Vec<Value> {
    let messages = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.filter(|it| it["method"] == "tools/call").collect()
}

/// The most calls of one tool. It leaves out wrong arguments, and the later rounds of a call.
fn most_of_one_tool(calls: &[Value]) -> usize {
    let mut counts = BTreeMap::new();
    for params in calls.iter().map(|it| &it["params"]) {
        let lacks = |tool, name| params["name"] == tool && params["arguments"][name].is_null();
        let is_wrong = lacks("search_notes", "query")
            || lacks("list_region", "region")
            || params["name"] == "mcpbench_no_such_name"
            || params["arguments"].to_string().contains("unexpected");
        let is_round = !params["requestState"].is_null() || !params["inputResponses"].is_null();
        *counts.entry(params["name"].to_string()).or_default() +=
            usize::from(!is_wrong && !is_round);
    }
    counts.into_values().max().unwrap()
}

fn skipped_for(ran: &Ran, words: &str) -> Vec<String> {
    let rules = ran.target()["rules"].take();
    let has_reason = |it: &&Value| it["reason"].as_str().is_some_and(|it| it.contains(words));
    rules
        .as_array()
        .unwrap()
        .iter()
        .filter(has_reason)
        .map(|it| it["id"].as_str().unwrap().into())
        .collect()
}

#[test]
fn no_tool_gets_more_than_twelve_calls_and_the_report_has_the_true_count() {
    check_each(&[&[][..], &LEGACY], |flags| {
        let (ran, calls) = received(audit_fixture, &[], flags);
        assert!((6..=12).contains(&most_of_one_tool(&calls)), "{calls:?}");
        assert_eq!(ran.target()["exercised"]["calls"], calls.len());
        assert_eq!(skipped_for(&ran, "--max-calls"), [""; 0]);
    });
}

#[test]
fn the_budget_of_a_single_tool_is_enough_for_every_check() {
    let ran = audit(&["--skip", "tokens"], &[INCIDENTS]);
    assert_eq!(skipped_for(&ran, "--max-calls"), [""; 0]);
    assert_eq!(ran.rule("rpc/overlap")["outcome"], "pass");
}

#[test]
fn what_a_smaller_budget_leaves_out_is_skipped_and_named_calls_are_all_made() {
    let (ran, calls) = received(audit_fixture, &["--max-calls", "1"], &LEGACY);
    assert_eq!(most_of_one_tool(&calls), 1);
    assert!(skipped_for(&ran, "--max-calls").contains(&"rpc/large-request".into()), "{ran:?}");
    assert_eq!((ran.code, &ran.rule("rpc/crash")["outcome"]), (0, &json!("pass")));

    let options = ["--max-calls", "1", "--call", "count_notes", "--call", "count_notes"];
    let (_, calls) = received(audit_fixture, &options, &LEGACY);
    assert_eq!(calls.iter().filter(|it| it["params"]["name"] == "count_notes").count(), 2);
}

#[test]
fn the_capable_client_of_one_era_leaves_the_other_its_half_of_the_budget() {
    for audit in [audit_fixture, audit_http_fixture] {
        let (_, calls) = received(audit, &["--only", "input", "--max-calls", "2"], &[]);
        let params = calls.iter().map(|it| &it["params"]);
        let first_rounds =
            params.filter(|it| it["name"] == "choose_colour" && it["inputResponses"].is_null());
        let (modern, legacy): (Vec<_>, Vec<_>) =
            first_rounds.partition(|it| it["_meta"].to_string().contains("2026-07-28"));
        assert_eq!((modern.len(), legacy.len()), (1, 1), "{calls:?}");
    }
}

#[test]
fn generated_calls_keep_to_the_budget_and_say_so() {
    let options = ["--examples", "25", "--only", "result/hang"];
    let target = audit_fixture(&options, &[]).target();
    let tools = target["generated"]["tools"].as_array().unwrap();
    let search = tools.iter().find(|it| it["tool"] == "search_notes").unwrap();
    assert_eq!(search["calls"], 11, "one plain call comes before them");
    assert!(search["cut_short"].as_str().unwrap().contains("--max-calls"));
}

#[test]
fn a_rate_limit_is_no_finding_and_the_rest_is_skipped_with_that_reason() {
    check_each(&["rate-limit-as-error", "rate-limit-as-status"], |quirk| {
        let ran = audit_http_fixture(&["--skip", "tokens"], &["--quirk", quirk]);
        assert_eq!((ran.code, ran.serious()), (0, vec![]), "{ran:?}");
        assert!(skipped_for(&ran, "rate limit").contains(&"http/origin".into()), "{ran:?}");
    });
}

#[test]
fn a_tool_that_meets_a_rate_limit_is_not_called_again_and_the_others_are() {
    let flags = [&LEGACY[..], &["--quirk", "rate-limit-as-result"]].concat();
    let (ran, calls) = received(audit_fixture, &["--max-calls", "100"], &flags);
    let searches = calls.iter().filter(|it| it["params"]["arguments"]["query"].is_string());
    assert_eq!(searches.count(), 2);
    assert_eq!((ran.serious(), &ran.rule("rpc/overlap")["outcome"]), (vec![], &json!("pass")));
    assert!(ran.target()["warnings"].to_string().contains("`search_notes` met a rate limit"));
}

#[test]
fn calls_none_as_a_flag_refuses_a_file_that_calls_and_as_a_key_runs_its_tests() {
    let test = "[[test]]\nname = 'counts'\n[[test.step]]\ntool = 'count_notes'";
    let none = ["--calls", "none"];
    let run_file = |key: &str, rest: &str, options: &[&str]| {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("log");
        let command = json!([fixture(), "--log", log]);
        let file = format!("{key}\n[[target]]\nname = 'notes'\ncommand = {command}\n{rest}\n");
        fs::write(folder.path().join("mcpbench.toml"), file).unwrap();
        let options = [options, &["--only", "rpc/crash"]].concat();
        let ran = finish(audit_command(&options, &[]).current_dir(&folder));
        (ran, fs::read_to_string(log).ok().map(|log| tool_calls(&log).len()))
    };
    for (rest, remedy) in [(test, "--skip tests"), ("[[call]]\ntool = 'count_notes'", "[[call]]")] {
        let (ran, calls) = run_file("", rest, &none);
        assert_eq!((ran.code, calls), (2, None), "the server must not be launched");
        assert!(ran.stderr.contains(remedy) && ran.stderr.contains(r#"calls = "none""#), "{ran:?}");
    }
    let (ran, calls) = run_file("", test, &[&none[..], &["--skip", "tests"]].concat());
    assert_eq!((ran.code, calls), (0, Some(0)));
    let (ran, calls) = run_file("calls = 'none'", test, &[]);
    assert_eq!((ran.code, calls), (0, Some(1)));
}

#[test]
fn generated_calls_are_made_in_the_era_that_takes_calls() {
    let only = "lifecycle/calls-refused,result/internal-error";
    let options =
        ["--examples", "25", "--max-calls", "1000", "--call-timeout", "1m", "--only", only];
    let faults = ["--fault", "lifecycle/calls-refused", "--fault", "result/internal-error"];
    let ran = audit_fixture(&options, &faults);
    assert_eq!(ran.serious(), ["lifecycle/calls-refused", "result/internal-error"]);
    assert!(ran.rule("result/internal-error").to_string().contains("The smallest arguments"));
}

#[test]
fn a_server_that_tries_its_port_before_it_listens_is_measured_at_every_launch() {
    let options = ["--examples", "2", "--only", "result/hang"];
    let ran = audit_http_fixture(&options, &["--quirk", "tries-its-port"]);
    assert_eq!((ran.code, &ran.rule("result/hang")["outcome"]), (0, &json!("pass")), "{ran:?}");
    assert!(ran.target()["generated"]["tools"][0]["calls"].as_u64() > Some(0));
}

#[test]
fn a_task_is_asked_only_of_a_server_that_declares_tasks() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let flags = [
        "--quirk",
        "task-only",
        "--fault",
        "task/capability",
        "--log",
        log.path().to_str().unwrap(),
    ];
    let ran = run(&[&["call", "find_twins", "--", &fixture()], &LEGACY[..], &flags].concat());
    let calls = tool_calls(&fs::read_to_string(log).unwrap());
    assert_eq!((ran.code, calls.len(), calls[0]["params"].get("task")), (1, 1, None));
}

#[test]
fn a_tool_that_finished_as_a_task_is_listed_as_one_that_works() {
    let flags = [&LEGACY[..], &["--quirk", "task-only"]].concat();
    check_each(&[&[][..], &["--call", "find_twins"]], |options| {
        let ran =
            audit_fixture(&[options, &["--only", "task,result/tool-failed"][..]].concat(), &flags);
        let target = ran.target();
        let calls =
            target["calls"].as_array().unwrap().iter().filter(|it| it["tool"] == "find_twins");
        assert_eq!(Vec::from_iter(calls.map(|it| &it["outcome"])), ["ok"], "{ran:?}");
        let complaints = json!([target["not_called"], ran.rule("result/tool-failed")]);
        assert!(!complaints.to_string().contains("find_twins"), "{complaints}");
    });
}
