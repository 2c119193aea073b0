//! The pinned public servers: exact weights, real faults, and no false error.

use std::process::Command;

use serde_json::{Value, json};

use crate::isolated::{mcpbench_in, pinned};
use crate::support::*;

/// Audits a pinned server, and holds its weights against a tokenizer that we did not write.
fn audit_public(name: &str, options: &[&str], arguments: &[&str]) -> Value {
    let (server, home) = (pinned(name), tempfile::tempdir().unwrap());
    let mut command = mcpbench_in(home.path());
    command.args([
        "run",
        "--launches",
        "0",
        "--timeout",
        "2m",
        "--format",
        "json",
        "-o",
        "report.json",
    ]);
    command.args(["--calls", server["calls"].as_str().unwrap()]).args(options).arg("--");
    command
        .args(server["command"].as_array().unwrap().iter().filter_map(Value::as_str))
        .args(arguments);
    command.envs(
        server["env"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| (key, value.as_str().unwrap())),
    );
    // One server joins a set into a default, so its weight depends on the order of hashes.
    let target = finish(command.env("PYTHONHASHSEED", "0")).target();
    if let Some(tools) = target["catalogue"]["tools"].as_array() {
        let counter = root().join("fixtures/peers/count-tokens.mjs");
        let counted = finish(
            Command::new(interop("node/bin/node"))
                .arg(counter)
                .arg(home.path().join("report.json")),
        );
        assert_eq!(
            counted.json(),
            tools.iter().map(|tool| tool["tokens"].clone()).collect::<Value>(),
            "{name}"
        );
    }
    target
}

fn errors(target: &Value) -> Vec<String> {
    serious(target).into_iter().filter(|id| rule(target, id)["level"] == "error").collect()
}

#[test]
fn healthy_servers_get_their_known_weight_and_no_error() {
    for (name, tools, tokens) in [
        ("everything", 13, 1_706),
        ("filesystem", 14, 2_821),
        ("memory", 9, 2_376),
        ("playwright", 25, 4_411),
        ("notion", 24, 17_498),
        ("gitlab", 118, 33_987),
        ("time", 2, 463),
        ("atlassian", 98, 27_672),
    ] {
        let target = audit_public(name, &["--revision", "2025-11-25"], &[]);
        assert_eq!(errors(&target), [""; 0], "{name}");
        let catalogue = &target["catalogue"];
        assert_eq!(
            (catalogue["tools"].as_array().unwrap().len(), &catalogue["tokens"]["tools"]),
            (tools, &json!(tokens)),
            "{name}"
        );
    }
}

#[test]
fn a_python_server_of_both_eras_is_clean_on_the_newest() {
    let target = audit_public("time", &[], &[]);
    assert_eq!((serious(&target), &target["revision"]), (vec![], &json!("2026-07-28")));
}

#[test]
fn each_faulty_server_gets_the_one_error_that_explains_it() {
    for (name, error, shown) in [
        ("filesystem-2025", "catalogue/tool-shape", "inputSchema/type"),
        ("browser-tools", "stdio/dirty-stdout", "before the first reply"),
        ("sqlite", "rpc/unknown-method", "stopped answering"),
    ] {
        let target = audit_public(name, &[], &[]);
        assert_eq!(errors(&target), [error], "{name}");
        assert!(
            rule(&target, error)["findings"][0]["message"].as_str().unwrap().contains(shown),
            "{name}"
        );
        if name == "sqlite" {
            assert_eq!(
                (&target["revisions"], &rule(&target, "stdio/exit-on-eof")["outcome"]),
                (&json!(["2024-11-05"]), &json!("fail"))
            );
        }
    }
    let crashed = audit_public("sqlite-newest", &[], &[]);
    assert!(
        crashed["status"] == "unreachable" && crashed["stderr"].as_str().unwrap().contains("Error"),
        "{crashed}"
    );
}

#[test]
fn a_tool_that_dumps_its_environment_leaks_the_secret_in_it() {
    let target = audit_public(
        "everything",
        &["--only", "leak,tokens", "-e", "API_TOKEN=7f3a1c-made-up"],
        &[],
    );
    assert_eq!(errors(&target), ["leak/secret"]);
    assert!(!target.to_string().contains("7f3a1c"));
}

#[test]
fn everything_serves_a_foreign_origin_on_both_http_transports() {
    for (mode, path, transport, expected) in [
        ("streamableHttp", "mcp", "streamable-http", &["http/origin", "http/session-ended"][..]),
        ("sse", "sse", "sse", &["http/origin"]),
    ] {
        let target = audit_public(
            "everything",
            &["-e", "PORT={port}", &format!("http://127.0.0.1:{{port}}/{path}")],
            &[mode],
        );
        assert_eq!(
            (&target["transport"], &target["catalogue"]["tokens"]["tools"]),
            (&json!(transport), &json!(1_706))
        );
        assert_eq!(errors(&target), expected);
    }
}

#[test]
fn a_go_server_that_only_malformed_input_stops_has_no_error_on_stdio() {
    let target = audit_public("grafana", &[], &[]);
    assert_eq!((errors(&target), &target["revision"]), (vec![], &json!("2026-07-28")));
    assert_eq!(rule(&target, "rpc/survives-bad-input")["outcome"], "fail");
}

#[test]
fn a_go_server_that_does_not_decode_a_name_in_base64_has_that_error_alone() {
    let http = ["-t", "streamable-http", "--address", "127.0.0.1:{port}"];
    let target = audit_public("grafana", &[URL_ON_A_PORT], &http);
    assert_eq!(errors(&target), ["http/header-encoding"]);
}

#[test]
fn a_rust_server_that_exits_on_discovery_is_measured_and_not_said_to_crash() {
    let target = audit_public("cnb", &[], &[]);
    assert_eq!(errors(&target), ["lifecycle/version-negotiation"]);
    assert_eq!(rule(&target, "host/discover-probe")["outcome"], "fail");
}
