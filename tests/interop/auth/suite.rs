//! The official conformance suite's opinion of mcpbench's client and of the reference server.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::{node, script};
use crate::support::*;

fn suite(args: &[&str]) -> Ran {
    let mut command = Command::new(node());
    command.arg(interop("peers/node_modules/@modelcontextprotocol/conformance/dist/index.js"));
    finish(command.args(args).args(["--timeout", "300000"]).env("MCPBENCH", MCPBENCH))
}

#[test]
fn the_client_passes_the_required_scenarios() {
    let adapter = shell_words::join([node().to_str().unwrap(), &script("conformance/adapter.mjs")]);
    for (revision, with_auth) in [("2025-11-25", 14), ("2026-07-28", 25)] {
        let exceptions = script(&format!("conformance/{revision}.yml"));
        let ran = suite(&[
            "client",
            "--command",
            &adapter,
            "--requirements",
            revision,
            "--expected-failures",
            &exceptions,
        ]);
        let summary = ran.stdout.rsplit("SUITE SUMMARY").next().unwrap();
        assert_eq!(ran.code, 0, "{revision}: {summary}");
        // One more than the required ones: client credentials are an extension.
        assert_eq!(summary.matches("\n✓ auth/").count(), with_auth + 1, "{revision}: {summary}");
    }
}

#[test]
fn the_reference_server_passes_the_scenarios_that_need_no_fixtures() {
    let in_both = "tools-list resources-list prompts-list server-sse-multiple-streams dns-rebinding-protection";
    let scenarios = [
        ("2025-11-25", "server-initialize ping server-session-lifecycle"),
        (
            "2026-07-28",
            "server-stateless caching sep-2164-resource-not-found http-header-validation",
        ),
    ];
    let exceptions = script("conformance/server-stateless.yml");
    let mut server = Command::new(INCIDENTS)
        .args(["--http", "127.0.0.1:0"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut greeting = String::new();
    BufReader::new(server.stderr.as_mut().unwrap()).read_line(&mut greeting).unwrap();
    let url = greeting.split_whitespace().last().unwrap_or_default();
    let mut failures = Vec::new();
    for (revision, own) in scenarios {
        for scenario in own.split(' ').chain(in_both.split(' ')) {
            let chosen = ["--scenario", scenario, "--spec-version", revision];
            let ran = suite(
                &[&["server", "--url", url, "--expected-failures", &exceptions], &chosen[..]]
                    .concat(),
            );
            if ran.code != 0
                || !ran.stdout.contains("Passed: ")
                || ran.stdout.contains("Passed: 0/")
            {
                failures.push(format!("{scenario} at {revision}: {}{}", ran.stdout, ran.stderr));
            }
        }
    }
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
