//! The `host/` and `savings/` rules, and hosts' own configuration files.

mod host_files;
#[cfg(unix)]
mod host_starts;
mod hosts;
mod hosts_page;
mod savings;

use serde_json::Value;

use crate::support::*;

/// Takes three launches of ten seconds, so it has a test of its own.
const SLOW_START: &str = "host/slow-start";
/// The healthy fixture itself lists its tools on several pages.
const PAGINATION: &str = "host/pagination";

fn catalogue_file(tools: &str) -> tempfile::TempPath {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&file, tools).unwrap();
    file
}

/// [`audit_fixture`] on a server that lists `tools`.
fn audit_catalogue(options: &[&str], tools: &Value) -> Ran {
    audit_fixture(options, &["--catalogue", catalogue_file(&tools.to_string()).to_str().unwrap()])
}

fn keys(rule: &Value) -> Vec<&str> {
    rule["findings"].as_array().unwrap().iter().map(|it| it["key"].as_str().unwrap()).collect()
}

#[test]
fn each_fault_trips_its_rule_and_no_other_error_or_warning() {
    let healthy = audit_fixture(&[], &[]).target();
    let rules = mcpbench::internals::rules::all()
        .iter()
        .filter(|it| ["host", "savings"].contains(&it.group()));
    let ids: Vec<_> =
        rules.map(|rule| rule.id).filter(|id| ![SLOW_START, PAGINATION].contains(id)).collect();
    check_each(&ids, |id| {
        let ran = audit_fault(id, &[], &[&fixture()]);
        let (faulty, sound) = (ran.rule(id), rule(&healthy, id));
        assert!(keys(&faulty).iter().any(|key| !keys(&sound).contains(key)), "{id}: {faulty}");
        assert_ne!(sound["outcome"], "skip", "{id}");
        assert!(ran.serious().iter().all(|other| other == id), "{id}: {:?}", ran.serious());
    });
}

#[test]
fn a_start_of_ten_seconds_is_a_caveat_for_codex() {
    let options = ["--only", SLOW_START, "--launches", "1", "--revision", "2026-07-28"];
    let ran = audit_fault(SLOW_START, &options, &[&fixture()]);
    assert_eq!(keys(&ran.rule(SLOW_START)), ["over-10s"]);
    assert_eq!(ran.rule(SLOW_START)["level"], "note");
    assert_eq!(audit_fixture(&options, &[]).rule(SLOW_START)["outcome"], "pass");
}

#[test]
fn the_reference_server_breaks_no_host_and_has_nothing_to_save() {
    let target =
        audit(&["--launches", "1", "--only", "host,savings", "--calls", "all"], &[INCIDENTS])
            .target();
    for rule in target["rules"].as_array().unwrap() {
        assert_eq!(rule["outcome"], "pass", "{rule}");
    }
    assert!(target["hosts"].as_array().unwrap().iter().all(|fit| fit["verdict"] == "fits"));
    assert_eq!(target["savings"]["catalogue"]["combined"], 0);
    assert_eq!(target["savings"]["results"]["combined"], 0);
}
