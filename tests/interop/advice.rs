//! Savings and hosts' verdicts on public servers, started from a host's file.

use serde_json::{Value, json};

use crate::isolated::{mcpbench_in, pinned};
use crate::support::*;

/// The text and the JSON report on the public servers of these names.
fn compare(names: &[&str]) -> (Ran, Value) {
    let entry = |name: &&str| {
        let server = pinned(name);
        let (command, args) = server["command"].as_array().unwrap().split_first().unwrap();
        (name.to_string(), json!({"command": command, "args": args, "env": server["env"]}))
    };
    let home = tempfile::tempdir().unwrap();
    let config = json!({"mcpServers": names.iter().map(entry).collect::<Value>()});
    std::fs::write(home.path().join("claude_desktop_config.json"), config.to_string()).unwrap();
    let ran = finish(
        mcpbench_in(home.path())
            .args(["compare", "--config", "claude_desktop_config.json", "-o", "report.json"])
            .args(["--launches", "0", "--timeout", "2m", "--only", "tokens,host,savings"]),
    );
    assert_eq!(ran.code, 0, "{ran:?}");
    let report = std::fs::read_to_string(home.path().join("report.json")).unwrap();
    (ran, serde_json::from_str(&report).unwrap())
}

#[test]
fn notion_sheds_most_of_its_weight_with_its_unused_definitions() {
    let (ran, report) = compare(&["notion"]);
    let savings = &report["targets"][0]["savings"];
    assert_eq!(
        savings["catalogue"],
        json!({"before": 17_498, "lossless": 12_211, "combined": 12_500})
    );
    assert_eq!(savings["kinds"][0]["rule"], "savings/unused-defs");
    assert!(ran.stdout.contains("5,287"), "{}", ran.stdout);
}

#[test]
fn ten_public_servers_make_one_readable_report() {
    let names = [
        "everything",
        "filesystem",
        "memory",
        "playwright",
        "notion",
        "gitlab",
        "filesystem-2025",
        "time",
        "atlassian",
        "sqlite",
    ];
    let (ran, report) = compare(&names);
    let targets = report["targets"].as_array().unwrap();
    let weights = targets.iter().map(|it| it["catalogue"]["tokens"]["tools"].as_u64().unwrap());
    assert_eq!(report["host_set"]["tokens"]["tools"], weights.sum::<u64>());
    let collisions = report["host_set"]["collisions"].as_array().unwrap();
    assert_eq!(collisions.len(), 14);
    assert!(collisions.iter().all(|it| it["servers"] == json!(["filesystem", "filesystem-2025"])));

    // The schemas of the older filesystem server have no `type`.
    assert_eq!(serious(&targets[6]), ["host/unreadable-tool"]);
    assert_eq!(targets.iter().flat_map(serious).count(), 1);
    let mut fits = targets[0]["hosts"].as_array().unwrap().iter();
    let desktop = fits.find(|fit| fit["host"] == "claude-desktop").unwrap();
    assert_eq!(
        json!([desktop["verdict"], desktop["rules"]]),
        json!(["caveat", ["host/output-dialect"]])
    );

    // In the table of hosts, each server has one unbroken row.
    let lines: Vec<_> = ran.stdout.lines().skip_while(|line| *line != "Hosts").collect();
    let first_words: Vec<_> = lines.iter().filter_map(|it| it.split_whitespace().next()).collect();
    assert!(first_words.windows(names.len()).any(|rows| rows == names), "{}", ran.stdout);
    assert!(lines.iter().all(|line| line.chars().count() <= 80), "{}", ran.stdout);
}
