//! Files, addresses and the order of calls in the sandbox.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn tools_get_the_files_that_they_ask_for_and_nothing_is_left_behind() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a-secrets.csv", "rows.csv"] {
        fs::write(folder.path().join(name), "own,rows\n").unwrap();
    }
    let options = ["--sandbox", "--call-timeout", "1m", "--only", "result"];
    let mut command = audit_command(&options, &[&fixture(), "--quirk", "files"]);
    let target = finish(command.current_dir(&folder)).target();
    let sources = |tool: &str| -> Value {
        let mut calls = target["calls"].as_array().unwrap().iter();
        let working = calls.find(|it| it["tool"] == tool && it["outcome"] == "ok");
        working.unwrap_or_else(|| panic!("{tool} did not work: {target}"))["sources"].clone()
    };
    assert_eq!(sources("count_rows"), json!({"/path": "the path rows.csv"}));
    assert_eq!(sources("count_pages"), json!({"/uri": "the path mcpbench-samples/sample.pdf"}));
    assert_eq!(sources("open_store"), json!({"/path": "the path mcpbench-samples/sample.db"}));
    assert_eq!(target["exercised"]["succeeded"], 6);
    assert_eq!(target["sandbox"]["writes"], json!([]));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);

    assert_eq!(serious(&target), ["result/internal-error"]);
    let words = rule(&target, "result/internal-error")["findings"][0]["reproduce"].take();
    let words: Vec<String> = serde_json::from_value(words).unwrap();
    let again = finish(mcpbench(&words[1..]).current_dir(&folder));
    assert!(again.stdout.contains("reading 'width'"), "{words:?}: {again:?}");
}

#[test]
fn a_call_that_names_no_sample_sees_none() {
    let folder = tempfile::tempdir().unwrap();
    let call = format!("run_errand={}", json!({"list": ["read mcpbench-samples/sample.txt"]}));
    let args = ["call", &call, "--sandbox", "--", &fixture(), "--quirk", "errands"];
    assert!(finish(mcpbench(args).current_dir(&folder)).stdout.starts_with("no"));
}
