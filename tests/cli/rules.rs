//! Every rule against its faulty fixture and its healthy twin, driven by the registry.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::*;

/// These need more than a flag of the fixture server, and have tests of their own.
const TESTED_ELSEWHERE: &[&str] = &[
    "result/read-only-writes",
    "result/internal-error",
    "result/hang",
    "result/unenforced-limit",
    "auth/",
    "backend/",
    "budget/",
    "host/",
    "publish/",
    "savings/",
    "result/expectation",
];

fn registry() -> Vec<Value> {
    run(&["rules", "--format", "json"]).json().as_array().unwrap().clone()
}

fn with_fixtures() -> Vec<Value> {
    let is_here = |rule: &Value| {
        !TESTED_ELSEWHERE.iter().any(|start| rule["id"].as_str().unwrap().starts_with(start))
    };
    registry().into_iter().filter(is_here).collect()
}

/// The options, and the fixture's command, with which the fault of this id shows.
fn set_up_for<'a>(id: &str, fixture: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    // These two faults are a late reply and silence, which are waited out.
    let call_timeout = if id == "rpc/cancelled-reply" { "1s" } else { "20s" };
    let timeout = if id == "rpc/unanswered" { "3s" } else { "1m" };
    let (url, flags): (&[_], &[_]) = match id {
        "http/deprecated-sse" => (&["http://127.0.0.1:{port}/sse"], &["--sse", "{port}"]),
        _ if id.starts_with("http/") => (&[URL_ON_A_PORT], &["--http", "{port}"]),
        // The server's exit ends the pause.
        "lifecycle/idle" => (&["--idle", "1m"], &[]),
        _ => (&[], &[]),
    };
    let options = [&["--call-timeout", call_timeout, "--timeout", timeout], url].concat();
    (options, [&[fixture], flags].concat())
}

#[test]
fn each_rule_fails_on_its_own_fault_and_takes_no_neighbour_with_it() {
    let fixture = fixture();
    check_each(&with_fixtures(), |rule| {
        let id = rule["id"].as_str().unwrap();
        let (mut options, server) = set_up_for(id, &fixture);
        if id != "catalogue/context-size" {
            options.extend(["--skip", "tokens"]);
        }
        let ran = audit_fault(id, &options, &server);
        let target = ran.target();
        let result = crate::support::rule(&target, id);
        for field in ["key", "message", "fix", "spec"] {
            assert!(result["findings"][0][field].is_string(), "{id} has no {field}: {result}");
        }
        let expected = if rule["level"] == "note" { vec![] } else { vec![id] };
        assert_eq!(serious(&target), expected, "{id}: {result}");
        assert_eq!(ran.code, i32::from(rule["level"] == "error"), "{id}: {result}");
    });
}

/// A saved record cannot show this, since a scenario may build on the calls of one that the rule
/// forgot to name.
#[test]
fn each_rule_finds_its_fault_when_it_is_the_only_one_selected() {
    let fixture = fixture();
    check_each(&with_fixtures(), |rule| {
        let id = rule["id"].as_str().unwrap();
        let (mut options, mut server) = set_up_for(id, &fixture);
        options.extend(["--only", id]);
        server.extend(["--fault", id]);
        let rules = audit(&options, &server).target()["rules"].take();
        let is_found = rules.as_array().unwrap().len() == 1 && rules[0]["outcome"] == "fail";
        assert!(is_found, "{id}: {rules}");
    });
}

#[test]
fn each_rule_passes_on_a_healthy_twin() {
    let twins = [
        audit_fixture(&["--call-timeout", "2s"], &["--slow-tool"]),
        audit_fixture(
            &[],
            &[
                "--revisions",
                "2024-11-05,2025-03-26,2025-06-18,2025-11-25",
                "--quirk",
                "announces-changes",
            ],
        ),
        audit_http_fixture(
            &["--idle", "50ms"],
            &["--quirk", "pages", "--quirk", "takes-any-arguments"],
        ),
        audit_http_fixture(&[], &["--json", "--revisions", "2026-07-28"]),
        audit_fixture(&["http://127.0.0.1:{port}/sse"], &["--sse", "{port}"]),
    ];
    let mut passed = BTreeSet::new();
    for twin in &twins {
        assert_eq!((twin.code, twin.serious()), (0, vec![]), "{}", twin.stdout);
        let target = twin.target();
        passed.extend(
            target["rules"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["outcome"] == "pass")
                .map(|it| it["id"].to_string()),
        );
    }
    let never: Vec<_> = with_fixtures()
        .iter()
        .map(|rule| rule["id"].to_string())
        .filter(|id| !passed.contains(id))
        .collect();
    assert!(never.is_empty(), "never passed: {never:?}");
}

#[test]
fn the_reference_server_has_no_error_or_warning_on_either_transport() {
    for ran in [
        audit(&["--calls", "all"], &[INCIDENTS]),
        audit(&["--calls", "all", URL_ON_A_PORT], &[INCIDENTS, "--http", "127.0.0.1:{port}"]),
    ] {
        let target = ran.target();
        assert_eq!((ran.code, ran.serious()), (0, vec![]), "{}", ran.stdout);
        assert_eq!(target["revisions"].as_array().unwrap().len(), 5);
        // Only its resource takes no arguments, and a read has none to leave out.
        assert_eq!(rule(&target, "result/optional-arguments")["outcome"], "skip");
        assert_eq!(target["rules"].as_array().unwrap().len(), registry().len());
        for rule in target["rules"].as_array().unwrap() {
            assert_eq!(rule["outcome"] == "skip", rule["reason"].is_string(), "{rule}");
        }
    }
}

#[test]
fn every_rule_explains_itself_and_the_list_in_the_docs_is_current() {
    let rules = registry();
    for rule in &rules {
        assert!(
            ["summary", "explanation", "fix"].iter().all(|field| rule[field]
                .as_str()
                .unwrap()
                .len()
                > 5),
            "{rule}"
        );
    }
    assert_eq!(
        rules.iter().map(|rule| rule["id"].to_string()).collect::<BTreeSet<_>>().len(),
        rules.len()
    );
    // Ids and levels are for ever, so a change to this file is one to look at twice.
    let heading = "# Rules\n\nGenerated by `mcpbench rules --format markdown`. `mcpbench rules ID` explains one, with its fix and its link.\n\n";
    assert_committed(
        "docs/rules.md",
        &(heading.to_owned() + &run(&["rules", "--format", "markdown"]).stdout),
    );
}
