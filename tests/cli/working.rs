//! Arguments that make tools work, outside the sandbox.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const SHELVES: [&str; 2] = ["--quirk", "shelves"];
const CALLS_ONLY: [&str; 2] = ["--only", "result/tool-failed"];

/// The report's target, and the arguments of each call that the fixture received, with its tool.
fn received(options: &[&str]) -> (Value, Vec<(String, Value)>) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let flags = [&SHELVES[..], &["--log", log.path().to_str().unwrap()]].concat();
    let target = audit_fixture(&[options, &["--call-timeout", "1m"]].concat(), &flags).target();
    let lines = fs::read_to_string(log).unwrap();
    let messages = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let calls = messages.filter(|it| it["method"] == "tools/call").filter_map(|mut it| {
        Some((it["params"]["name"].as_str()?.to_owned(), it["params"]["arguments"].take()))
    });
    (target, calls.collect())
}

fn of_tool<'a>(calls: &'a [(String, Value)], tool: &str) -> Vec<&'a Value> {
    calls.iter().filter(|(name, _)| name == tool).map(|(_, arguments)| arguments).collect()
}

fn in_folder(folder: &TempDir, args: &[&str], day: &str) -> Ran {
    finish(mcpbench(args).current_dir(folder).env("DAY", day))
}

#[test]
fn a_default_run_follows_ids_cursors_and_refusals_and_stores_no_live_value() {
    let (target, calls) = received(&["--skip", "tokens"]);
    assert_eq!((&target["exercised"]["succeeded"], serious(&target)), (&json!(4), vec![]));
    assert!(of_tool(&calls, "get_book").contains(&&json!({"book_id": "B-x4711"})));
    assert!(of_tool(&calls, "list_shelves").contains(&&json!({"cursor": "C-x4711"})));
    let shelf = target["calls"].as_array().unwrap().iter();
    let shelf = shelf.filter(|it| it["tool"] == "get_shelf" && it["outcome"] == "ok");
    assert_eq!(
        Vec::from_iter(shelf.map(|it| &it["sources"])),
        [&json!({"/shelf_id": "list_shelves: $.content[*].text.shelves[*].id"})]
    );
    assert!(!target.to_string().contains("x4711"), "{target}");
    let notes = rule(&target, "result/tool-failed")["findings"].take();
    let keys = Vec::from_iter(notes.as_array().unwrap().iter().map(|it| &it["key"]));
    assert_eq!(keys, ["get_shelf_secret", "get_loan"]);
}

#[test]
fn outside_the_sandbox_nothing_that_is_found_can_write_or_show_a_secret() {
    let (_, calls) = received(&[&CALLS_ONLY[..], &["--calls", "all"]].concat());
    assert_eq!(of_tool(&calls, "burn_shelf"), [&json!({"shelf_id": "test", "answer": "test"})]);
    assert_eq!(of_tool(&calls, "get_shelf_secret"), [&json!({"shelf_id": "test"})]);
    let orders = of_tool(&calls, "sort_shelves").into_iter().map(|it| &it["order"]);
    assert_eq!(Vec::from_iter(orders), ["test", "height", "height"]);
}

#[test]
fn the_search_keeps_within_max_calls() {
    let (_, calls) = received(&[&CALLS_ONLY[..], &["--max-calls", "2"]].concat());
    assert_eq!(of_tool(&calls, "sort_shelves").len(), 2);
}

#[test]
fn generated_calls_vary_the_call_that_worked_and_stop_where_all_fail_alike() {
    let (target, calls) =
        received(&["--only", "result/hang", "--examples", "25", "--max-calls=99"]);
    let generated = |tool| {
        let all = target["generated"]["tools"].as_array().unwrap();
        all.iter().find(|it| it["tool"] == tool).unwrap().clone()
    };
    assert!(of_tool(&calls, "sort_shelves").contains(&&json!({"order": "height", "day": ""})));
    assert!(generated("get_book")["succeeded"].as_u64() > Some(0));
    let loan = generated("get_loan");
    assert_eq!(
        (&loan["calls"], &loan["cut_short"]),
        (&json!(8), &json!("its calls all failed in the same way"))
    );
}

#[test]
fn the_gate_compares_a_call_whose_id_has_changed() {
    let (folder, fixture) = (tempfile::tempdir().unwrap(), fixture());
    let run = |options: &[&str], quirks: &[&str], day| {
        let start = ["run", "--launches", "0", "--call-timeout", "1m"];
        let args = [&start[..], &CALLS_ONLY, options, &["--", &fixture], &SHELVES, quirks];
        in_folder(&folder, &args.concat(), day)
    };
    assert_eq!(run(&["-o", "base.json"], &[], "x4711").code, 0);
    let same = run(&["--baseline", "base.json"], &[], "x4712");
    assert!(same.code == 0 && !same.stdout.contains("arguments differ"), "{same:?}");
    let broken = run(&["--baseline", "base.json"], &["--quirk", "loses-a-shelf"], "x4712");
    assert!(broken.code == 1 && broken.stdout.contains("{shelf_id}"), "{broken:?}");
}

#[test]
fn a_tool_that_does_not_work_is_shown_with_its_refusal_and_a_test_to_fill_in() {
    let start = ["run", "--launches", "0", "--verbose", "--call-timeout", "1m"];
    let ran = run(&[&start[..], &CALLS_ONLY, &["--", &fixture()], &SHELVES].concat());
    for expected in ["There is no loan", r#"tool = "get_loan""#, r#"arguments = { loan = "…" }"#]
    {
        assert!(ran.stdout.contains(expected), "{}", ran.stdout);
    }
    assert!(!ran.stdout.contains(r#"tool = "get_shelf""#));
}

#[test]
fn init_writes_a_test_for_each_tool_that_worked_and_captures_its_ids() {
    let folder = tempfile::tempdir().unwrap();
    let ran = in_folder(&folder, &[&["init", "--", &fixture()], &SHELVES[..]].concat(), "x4711");
    assert!(ran.stdout.contains("with 4 tests"), "{ran:?}");
    let written = fs::read_to_string(folder.path().join("mcpbench.toml")).unwrap();
    assert!(!written.contains("x4711") && !written.contains("burn_shelf"), "{written}");
    assert!(written.contains("# tool = \"get_loan\""), "{written}");
    let tested = in_folder(&folder, &["test", "--format", "json"], "x4712");
    assert_eq!((tested.code, tested.target()["tests"].as_array().unwrap().len()), (0, 4));
}

#[test]
fn too_few_working_tools_fail_the_budget() {
    check_each(&[("4", 0), ("5", 1), ("57%", 0), ("58%", 1)], |(least, code)| {
        let only = ["--only", "budget/working-tools", "--call-timeout", "1m"];
        let ran = audit_fixture(&[&only[..], &["--min-working-tools", least]].concat(), &SHELVES);
        assert_eq!(ran.code, *code, "{ran:?}");
    });
}

#[test]
fn completions_and_the_uris_of_resources_give_values_too() {
    let (folder, fixture) = (tempfile::tempdir().unwrap(), fixture());
    let tools = [("find_note", "title"), ("get_note", "note_id")].map(|(name, argument)| {
        let input = json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]});
        json!({"name": name, "inputSchema": input, "annotations": {"readOnlyHint": true}})
    });
    let refusal = json!({"content": [{"type": "text", "text": "Not found."}], "isError": true});
    fs::write(folder.path().join("tools.json"), json!(tools).to_string()).unwrap();
    fs::write(folder.path().join("result.json"), refusal.to_string()).unwrap();
    let server =
        [&*fixture, "--catalogue", "tools.json", "--result", "result.json", "--log", "log"];
    let options = [&CALLS_ONLY[..], &["--revision", "2025-11-25"]].concat();
    finish(audit_command(&options, &server).current_dir(&folder));
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(
        log.contains(r#"{"title":"groceries"}"#) && log.contains(r#"{"note_id":"index"}"#),
        "{log}"
    );
}
