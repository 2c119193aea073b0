//! `mcpbench report TRACE`. That a trace gives its run's findings is part of `audit_fault`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn compat(name: &str) -> String {
    fs::read_to_string(root().join("fixtures/compat").join(name)).unwrap()
}

fn report_with(options: &[&str], trace: impl AsRef<[u8]>) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, trace).unwrap();
    run(&[&["report", file.path().to_str().unwrap()], options].concat())
}

fn report(trace: impl AsRef<[u8]>) -> Ran {
    report_with(&["--format", "json"], trace)
}

/// Runs mcpbench with `--trace` after the name of the command.
fn traced(command: &str, rest: &[&str]) -> (Ran, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.jsonl");
    let ran = run(&[&[command, "--trace", path.to_str().unwrap()], rest].concat());
    (ran, fs::read_to_string(path).unwrap())
}

/// The trace of a stdio connection on which `messages` were sent and received in turns.
fn conversation(messages: &[Value]) -> String {
    let line = |(place, message): (usize, &Value)| {
        let mut message = message.clone();
        message["jsonrpc"] = "2.0".into();
        let direction = ["sent", "received"][place % 2];
        let data = message.to_string();
        json!({"ms": place, "target": "t", "connection": 1, "direction": direction, "data": data})
    };
    messages.iter().enumerate().map(|it| format!("{}\n", line(it))).collect()
}

/// A host that declares roots lists one tool, and sends `call`, which gets `result`.
fn hosts_call(call: Value, result: Value) -> Ran {
    let input = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let tool = json!({"name": "count", "description": "Counts.", "inputSchema": input});
    let version = "2025-11-25";
    let client = json!({"protocolVersion": version, "capabilities": {"roots": {}}});
    let info = json!({"name": "counter", "version": "1"});
    let server =
        json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info});
    report(conversation(&[
        json!({"id": 0, "method": "initialize", "params": client}),
        json!({"id": 0, "result": server}),
        json!({"id": "a", "method": "tools/list"}),
        json!({"id": "a", "result": {"tools": [tool]}}),
        call,
        result,
    ]))
}

#[test]
fn the_traffic_of_another_client_is_judged() {
    let call = json!({"id": 7, "method": "tools/call", "params": {"name": "count"}});
    let sound = hosts_call(call.clone(), json!({"id": 7, "result": {"content": []}}));
    assert_eq!((sound.code, sound.serious()), (0, vec![]), "{sound:?}");
    assert_eq!(sound.rule("result/tool-shape")["outcome"], "pass");
    assert_eq!(sound.target()["exercised"]["succeeded"], 1);
    let faulty = hosts_call(call, json!({"id": 7, "result": {"content": "3"}}));
    assert_eq!((faulty.code, faulty.serious()), (1, vec!["result/tool-shape".into()]));
}

#[test]
fn what_an_unlabelled_probe_provokes_is_not_blamed_on_the_server() {
    for (method, params) in [
        ("tools/call", json!({"name": "count", "arguments": "{}"})),
        ("tools/call", json!({"name": "count", "task": {}})),
        ("tools/list", json!({"cursor": "made-up"})),
    ] {
        let request = json!({"id": 7, "method": method, "params": params});
        let ran = hosts_call(request, json!({"id": 7, "result": {"content": "3", "tools": 3}}));
        assert_eq!((ran.code, ran.serious()), (0, vec![]), "{params}");
    }
}

#[test]
fn a_trace_of_the_first_release_opens_without_the_rules_that_need_probes() {
    for (name, transport, fault) in [
        ("trace-0.1-stdio.jsonl", "stdio", "stdio/dirty-stdout"),
        ("trace-0.1-http.jsonl", "streamable-http", "rpc/jsonrpc-version"),
    ] {
        let ran = report(compat(name));
        assert_eq!((ran.code, ran.serious()), (1, vec![fault.into()]), "{name}");
        assert_eq!(ran.target()["transport"], transport);
        assert_eq!(ran.rule("catalogue/input-schema")["outcome"], "pass");
        let skipped = ran.rule("rpc/unknown-method");
        assert!(skipped["reason"].as_str().unwrap().contains("needs probes"), "{skipped}");
    }
}

#[test]
fn a_trace_opens_however_it_was_saved_and_in_every_format() {
    let trace = compat("trace-0.1-stdio.jsonl");
    let rules = report(&trace).target()["rules"].take();
    let utf16 = format!("\u{feff}{trace}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}\r\n", trace.replace('\n', "\r\n")).into_bytes();
    for saved in [windows, utf16] {
        assert_eq!(report(saved).target()["rules"], rules);
    }
    for format in ["text", "markdown", "html", "junit", "sarif"] {
        let ran = report_with(&["--format", format], &trace);
        assert!(ran.code == 1 && ran.stdout.contains("stdio/dirty-stdout"), "{ran:?}");
    }
    assert_eq!(report_with(&["--accept", "stdio/dirty-stdout: known"], &trace).code, 0);
}

#[test]
fn a_damaged_trace_is_refused_by_its_line_and_a_cut_one_is_judged_so_far() {
    let (_, trace) = traced("run", &["--launches", "0", "--skip", "tokens", "--", &fixture()]);
    let cut = report(&trace[..trace.len() - 20]);
    assert_eq!((cut.code, cut.serious()), (0, vec![]), "{cut:?}");
    assert!(cut.target()["warnings"].to_string().contains("ends in the middle of a line"));
    assert_eq!(cut.rule("rpc/unknown-method")["outcome"], "skip");

    let damaged = report(trace.replacen('\n', "\n{\"ms\":1}\n", 1));
    assert!(damaged.code == 2 && damaged.stderr.contains("line 2 of the trace"), "{damaged:?}");
    let other = report("{\"level\":\"info\"}\n{\"level\":\"info\"}\n");
    assert!(other.code == 2 && other.stderr.contains("--trace"), "{other:?}");
}

#[test]
fn a_line_past_the_limit_is_named_and_not_judged() {
    let opening = json!({"id": 1, "method": "initialize", "params": {}});
    let ran = report(conversation(&[opening, json!({"id": 1, "result": "x".repeat(33 << 20)})]));
    assert!(ran.code == 3 && ran.stderr.contains("32 MiB"), "{}", ran.stderr);
}

#[test]
fn each_target_of_a_comparison_is_judged_as_it_was_in_the_run() {
    let command = |name, flags| format!("{name}={} {flags}", shell_words::quote(&fixture()));
    let targets = [command("sound", ""), command("dirty", "--fault stdio/dirty-stdout")];
    let options = ["--only", "stdio/dirty-stdout,budget", "--max-tokens", "9", "--format", "json"];
    let rest = [&options[..], &[&targets[0], &targets[1], "gone=no-such-command"]].concat();
    let (ran, trace) = traced("compare", &rest);
    let again = report(&trace);
    assert_eq!((ran.code, again.code), (3, 3));
    for place in 0..3 {
        let [live, saved] = [&ran, &again].map(|it| it.json()["targets"][place].take());
        assert_eq!(findings(&saved), findings(&live));
        for field in ["name", "cause", "command", "revisions", "catalogue"] {
            assert_eq!(saved[field], live[field], "{field}");
        }
    }
    for line in trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        assert!(line["ms"].is_number() && line["connection"].is_number(), "{line}");
        assert!(["target", "direction", "data"].iter().all(|key| line[key].is_string()), "{line}");
    }
}

#[test]
fn the_trace_of_one_call_is_judged() {
    let server = ["--", &fixture(), "--fault", "result/tool-shape"];
    let (_, trace) = traced("call", &[&["search_notes", "--arg", "query=a"], &server[..]].concat());
    let ran = report(trace);
    assert_eq!((ran.code, ran.serious()), (1, vec!["result/tool-shape".into()]));
}
