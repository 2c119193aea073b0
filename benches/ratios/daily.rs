//! The commands that a server's author runs all day.

use std::process::Command;

use serde_json::json;

use super::support::{INCIDENTS, interop, mcpbench, root};
use super::usage::measure;
use super::{Table, bare, in_turns};

const TESTS: usize = 100;
const PYTHON_TESTS: usize = 20;

pub fn part(table: &mut Table) {
    let path = interop("public/everything/node_modules/.bin/mcp-server-everything");
    let server = path.to_str().unwrap();
    let call =
        || measure(&mut mcpbench(["call", "echo", "--arg", "message=hello", "--", server])).ms;
    let launch = || bare::launches(server, bare::LEGACY, 1).total_ms;
    launch();
    let times = in_turns(15, call, launch);
    table.row(
        "`call` on server-everything, against one bare launch",
        "ms",
        times,
        "at most 1.3×",
        |it| it <= 1.3,
    );

    let inspector = || {
        let mut command = Command::new(interop("peers/node_modules/.bin/mcp-inspector"));
        command.args(["--cli", server, "--method", "tools/call"]);
        let called = measure(command.args(["--tool-name", "echo", "--tool-arg", "message=hello"]));
        assert!(called.json()["content"].is_array());
        called.ms
    };
    let times = in_turns(7, call, inspector);
    table.row(
        "`call` on server-everything, against the Inspector",
        "ms",
        times,
        "at most 0.25×",
        |it| it <= 0.25,
    );

    let folder = project(TESTS, &format!("command = {}", json!([INCIDENTS])));
    let times = in_turns(
        15,
        || measure(mcpbench(["test"]).current_dir(&folder)).ms,
        || bare::launches(INCIDENTS, bare::MODERN, TESTS).total_ms,
    );
    table.row(
        "100 tests of the reference server, against 100 bare launches",
        "ms",
        times,
        "at most 2×",
        |it| it <= 2.0,
    );

    let python = [
        interop("servers/python-current/bin/python"),
        root().join("servers/python/incident_server.py"),
    ];
    let folder =
        project(PYTHON_TESTS, &format!("command = {}\nenv.DATA = '{{scratch}}'", json!(python)));
    let test = |options: &[&str]| measure(mcpbench(["test"]).args(options).current_dir(&folder)).ms;
    table.row(
        "20 tests of the Python server, against `--jobs 1`",
        "ms",
        in_turns(3, || test(&[]), || test(&["--jobs", "1"])),
        "at most 0.6×",
        |it| it <= 0.6,
    );
}

/// A folder whose `mcpbench.toml` has this many tests of an incident server.
fn project(tests: usize, target: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let step = "tool = 'search_incidents', arguments.query = 'latency', expect.contains = '[]'";
    let tests: String =
        (1..=tests).map(|n| format!("[[test]]\nname = '{n}'\nstep = [{{ {step} }}]\n")).collect();
    let file = format!("{tests}[[target]]\nname = 'incidents'\n{target}");
    std::fs::write(folder.path().join("mcpbench.toml"), file).unwrap();
    folder
}
