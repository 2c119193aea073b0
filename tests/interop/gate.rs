//! What CI systems are given, read by programs that others wrote.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{self, finish, interop, root};

const READ_JUNIT: &str = "
import json, sys, junitparser
suites = junitparser.JUnitXml.fromfile(sys.argv[1])
print(json.dumps([
    {'failures': suite.failures, 'errors': suite.errors, 'skipped': suite.skipped,
     'cases': {case.name: [[type(r).__name__, r.message] for r in case.result] for case in suite}}
    for suite in suites]))
";

/// The first suite as junitparser reads it, and the same target in the JSON report.
fn junit(options: &[&str], flags: &[&str]) -> (Value, Value) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.xml");
    let ran = support::audit_fixture(&[options, &["-o", path.to_str().unwrap()]].concat(), flags);
    let read = finish(Command::new(interop("tools/bin/python")).args(["-c", READ_JUNIT]).arg(path));
    (read.json()[0].take(), ran.target())
}

#[test]
fn junitparser_reads_the_xml() {
    let (suite, target) = junit(&[], &["--fault", "stdio/dirty-stdout", "--quirk", "markup"]);
    let rules = target["rules"].as_array().unwrap();
    let count = |keep: fn(&&Value) -> bool| json!(rules.iter().filter(keep).count());
    assert_eq!(suite["cases"]["stdio/dirty-stdout"][0][0], "Failure");
    assert_eq!(suite["cases"].as_object().unwrap().len(), rules.len() + 1);
    assert_eq!(suite["failures"], count(|it| it["outcome"] == "fail" && it["level"] == "error"));
    assert_eq!(suite["skipped"], count(|it| it["outcome"] == "skip"));

    let (suite, target) = junit(&[], &["--quirk", "crash-at-start"]);
    assert_eq!(suite["cases"]["the target can be measured"], json!([["Error", target["cause"]]]));
}

#[test]
fn a_warning_is_a_junit_failure_only_at_the_failing_level() {
    for (level, failures) in [("error", 0), ("warning", 1)] {
        let options = ["--fail-on", level, "--level", "stdio/dirty-stdout=warning: known"];
        assert_eq!(junit(&options, &["--fault", "stdio/dirty-stdout"]).0["failures"], failures);
    }
}

#[test]
fn actionlint_passes_the_example_workflow_and_its_use_of_the_action() {
    let project = tempfile::tempdir().unwrap();
    let workflows = project.path().join(".github/workflows");
    fs::create_dir_all(&workflows).unwrap();
    fs::create_dir(project.path().join(".git")).unwrap();
    fs::copy(root().join("action.yml"), project.path().join("action.yml")).unwrap();
    let lint = |workflow: &str| {
        fs::write(workflows.join("mcpbench.yml"), workflow).unwrap();
        finish(Command::new(interop("actionlint/bin/actionlint")).current_dir(&project))
    };
    let example = fs::read_to_string(root().join("docs/examples/github.yml")).unwrap();
    // actionlint checks the inputs of a local action only.
    let local = example.replace("OWNER/mcpbench@v0.1.0", "./");
    for ran in [lint(&example), lint(&local)] {
        assert_eq!(ran.code, 0, "{ran:?}");
    }
    assert_eq!(lint(&local.replace("args:", "argz:")).code, 1);
}

#[test]
fn the_action_passes_on_its_arguments_as_words_and_the_exit_code() {
    let action = fs::read_to_string(root().join("action.yml")).unwrap();
    let script = action.rsplit("run: |\n").next().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let step = |args: &str| {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).env_remove("GITHUB_ACTIONS");
        bash.env("MCPBENCH", support::MCPBENCH).env("ARGS", args).env("RUNNER_TEMP", folder.path());
        finish(&mut bash)
    };
    let fixture = support::fixture();
    let options = "--format json --launches 0 --only stdio --name 'a $(b) c'";
    let ran = step(&format!("run {options}\n-- '{fixture}' --fault stdio/dirty-stdout"));
    assert_eq!((ran.code, &ran.target()["name"]), (1, &json!("a $(b) c")));
    assert_ne!(step("--version 'unclosed").code, 0);
}
