//! `mcpbench proxy`, with a test as the host.

#[cfg(unix)]
mod http;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

struct Session {
    folder: TempDir,
    proxy: Child,
    stdout: BufReader<ChildStdout>,
    ids: std::ops::RangeFrom<u64>,
}

fn proxy_in(folder: &Path, options: &[&str], server: &[&str]) -> Command {
    let mut command = mcpbench([&["proxy"], options, &["--"], server].concat());
    command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

fn wait_until(condition: impl Fn() -> bool) {
    let is_met = (0..6_000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        condition()
    });
    assert!(is_met, "it did not happen within a minute");
}

fn report_of_trace(folder: &Path) -> Ran {
    finish(mcpbench(["report", "trace.jsonl", "--format", "json"]).current_dir(folder))
}

fn host_faults(target: &Value) -> Vec<&str> {
    let faults = target["session"]["host_faults"].as_array().unwrap();
    faults.iter().map(|it| it["what"].as_str().unwrap()).collect()
}

impl Session {
    fn start(options: &[&str], server: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), options, server)
    }

    /// Makes the handshake, and lists the tools.
    fn start_in(folder: TempDir, options: &[&str], server: &[&str]) -> Self {
        let options = [&["--trace", "trace.jsonl"], options].concat();
        let mut proxy = proxy_in(folder.path(), &options, server).spawn().unwrap();
        let stdout = BufReader::new(proxy.stdout.take().unwrap());
        let mut session = Self { folder, proxy, stdout, ids: 1.. };
        let host = json!({"name": "editor", "version": "3"});
        let capabilities = json!({"roots": {"listChanged": true}});
        session.ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": host}));
        session.send(json!({"method": "notifications/initialized"}));
        let mut page = session.ask("tools/list", json!({}));
        while let Some(cursor) = page["result"].get("nextCursor") {
            page = session.ask("tools/list", json!({"cursor": cursor}));
        }
        session
    }

    fn write(&mut self, line: &str) {
        writeln!(self.proxy.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(&message.to_string());
    }

    /// Null if the output ends first.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.ids.next().unwrap();
        self.send(json!({"id": id, "method": method, "params": params}));
        while let Some(line) = self.stdout.by_ref().lines().next() {
            let message: Value = serde_json::from_str(&line.unwrap()).unwrap_or_default();
            if message["method"] == "ping" {
                self.send(json!({"id": message["id"], "result": {}}));
            } else if message["id"] == id {
                return message;
            }
        }
        Value::Null
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    fn trace(&self) -> String {
        fs::read_to_string(self.folder.path().join("trace.jsonl")).unwrap()
    }

    /// Closes stdin, and gives the exit code.
    fn end(&mut self) -> Option<i32> {
        self.proxy.wait().unwrap().code()
    }

    fn report(&self) -> Value {
        let text = fs::read_to_string(self.folder.path().join("report.json")).unwrap();
        serde_json::from_str::<Value>(&text).unwrap()["targets"][0].take()
    }
}

const REPORT: &[&str] = &["-o", "report.json"];

#[test]
fn the_report_gives_the_host_and_each_call_and_the_trace_gives_the_same() {
    let mut session = Session::start(REPORT, &[&fixture()]);
    (0..2).for_each(|_| _ = session.call("search_notes", json!({"query": "tea"})));
    assert_eq!(session.end(), Some(0));
    for target in [session.report(), report_of_trace(session.folder.path()).target()] {
        let host = json!({"name": "editor", "version": "3", "revision": "2025-11-25",
            "capabilities": ["roots", "roots.listChanged"]});
        assert_eq!(
            target["session"],
            json!({"hosts": [host], "connections": 1, "host_faults": []})
        );
        assert_eq!(serious(&target), [""; 0]);
        let calls = target["calls"].as_array().unwrap();
        assert_eq!(calls.len(), 2);
        assert!(
            calls.iter().all(|it| it["ms"].is_f64() && it["tokens"].as_u64() > Some(0)),
            "{calls:?}"
        );
    }
}

#[test]
fn what_the_host_does_wrong_is_named_and_not_held_against_the_server() {
    let mut session = Session::start(REPORT, &[&fixture()]);
    session.call("search_notes", json!({"query": "tea"}));
    let answered = session.ids.start - 1;
    session.send(json!({"method": "notifications/cancelled", "params": {"requestId": answered}}));
    session.call("search_notes", json!({"query": 7}));
    session.write("{not json");
    session.ask("ping", json!({}));
    session.end();
    let target = session.report();
    let starts = Vec::from_iter(host_faults(&target).iter().map(|it| &it[..14]));
    assert_eq!(starts, ["cancelled a re", "sent arguments", "sent something"]);
    assert_eq!(serious(&target), [""; 0]);
    assert_eq!(rule(&target, "rpc/cancelled-reply")["outcome"], "skip");
}

#[test]
fn a_session_without_the_version_header_is_still_judged() {
    let (url, version) = ("http://127.0.0.1:1/mcp", "2025-11-25");
    let info = json!({"name": "n", "version": "1"});
    let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": info});
    let greeting =
        json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info});
    let tools = json!({"tools": [{"name": "t", "inputSchema": {"type": "object"}}]});
    let began = json!({"session-began": {"name": null, "command": [], "url": url}});
    let mut lines = vec![json!({"direction": "note", "data": "", "note": began})];
    let trips = [(1, "initialize", hello, greeting), (2, "tools/list", json!({}), tools)];
    for (id, method, params, result) in trips {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let trip = [
            ("sent", format!("POST {url}\naccept: application/json, text/event-stream")),
            ("sent", request.to_string()),
            ("received", "HTTP 200 OK\ncontent-type: application/json".into()),
            ("received", json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string()),
        ];
        lines.extend(trip.map(|(way, data)| json!({"direction": way, "data": data, "trip": id})));
        lines.push(json!({"direction": "note", "data": "", "trip": id, "note": "body-ended"}));
    }
    let mut trace = String::new();
    for mut line in lines {
        (line["ms"], line["target"], line["connection"]) = (0.into(), "t".into(), 1.into());
        trace += &format!("{line}\n");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("trace.jsonl"), trace).unwrap();
    let ran = report_of_trace(folder.path());
    assert_eq!(host_faults(&ran.target()), ["left out the `MCP-Protocol-Version` header"]);
    assert_eq!(ran.rule("catalogue/tool-name")["outcome"], "pass");
}

#[test]
fn a_fault_of_the_server_is_found_and_a_crash_keeps_its_exit_code() {
    let mut session = Session::start(REPORT, &[&fixture(), "--fault", "result/tool-shape"]);
    session.call("search_notes", json!({"query": "tea"}));
    assert_eq!(
        (session.end(), serious(&session.report())),
        (Some(0), vec!["result/tool-shape".into()])
    );

    let mut session = Session::start(REPORT, &[&fixture(), "--fault", "rpc/crash"]);
    let completion =
        json!({"ref": {"type": "ref/prompt", "name": "a"}, "argument": {"name": "b", "value": ""}});
    assert_eq!(session.ask("completion/complete", completion), Value::Null);
    wait_until(|| session.folder.path().join("report.json").exists());
    assert_ne!(session.end(), Some(0));
    assert_eq!(serious(&session.report()), ["rpc/crash"]);
    assert!(session.report()["session"]["early_exit"].is_string());
}

#[test]
fn a_secret_reaches_the_host_and_is_a_finding_but_is_in_no_file() {
    let (secret, folder) = ("proxy-7f3a9c1b2d4e", tempfile::tempdir().unwrap());
    let result = json!({"content": [{"type": "text", "text": format!("Using {secret}.")}]});
    fs::write(folder.path().join("result.json"), result.to_string()).unwrap();
    let options = [REPORT, &["-e", "NOTES_API_KEY=proxy-7f3a9c1b2d4e"]].concat();
    let mut session = Session::start_in(folder, &options, &[&fixture(), "--result", "result.json"]);
    assert_eq!(
        session.call("search_notes", json!({"query": "a", "password": "plain words"})),
        result
    );
    session.end();
    let files = session.trace() + &session.report().to_string();
    assert!(!files.contains(secret) && !files.contains("plain words"), "{files}");
    assert_eq!(serious(&session.report()), ["leak/secret"]);
    assert_eq!(report_of_trace(session.folder.path()).serious(), ["leak/secret"]);
}

#[test]
fn a_killed_session_can_be_judged_and_the_next_is_added_to_it() {
    let mut first = Session::start(&[], &[&fixture()]);
    first.call("search_notes", json!({"query": "tea"}));
    first.ask("ping", json!({}));
    wait_until(|| {
        first.trace().contains(&format!(r#"{{\"id\":{},\"method\":\"ping"#, first.ids.start - 1))
    });
    first.proxy.kill().unwrap();
    first.end();
    let (path, trace) = (first.folder.path().join("trace.jsonl"), first.trace());
    fs::write(&path, &trace[..trace.len() - 9]).unwrap();
    let mut second = Session::start_in(first.folder, &[], &[&fixture()]);
    second.call("count_notes", json!({}));
    second.end();
    let ran = report_of_trace(second.folder.path());
    assert_eq!(
        (ran.code, &ran.target()["session"]["connections"]),
        (0, &json!(2)),
        "{:?}",
        findings(&ran.target())
    );
    assert_eq!(ran.target()["exercised"]["succeeded"], 2);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn a_file_that_cannot_be_written_does_not_break_the_session() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("trace.jsonl")).unwrap();
    let options = [REPORT, &["-o", "missing/report.md"]].concat();
    let mut session = Session::start_in(folder, &options, &[&fixture()]);
    assert!(session.call("count_notes", json!({}))["content"].is_array());
    assert_eq!((session.end(), &session.report()["exercised"]["succeeded"]), (Some(0), &json!(1)));
}

#[cfg(unix)]
#[test]
fn every_byte_and_the_exit_code_are_passed_on() {
    let folder = tempfile::tempdir().unwrap();
    let long = [&vec![b'x'; 33 << 20][..], b"\n"].concat();
    let bytes = [b"\xff\x00 not json\r\n\n", &long[..], b"{\"no\": \"line feed\"}"].concat();
    fs::write(folder.path().join("input"), &bytes).unwrap();
    let server = ["sh", "-c", "cat; printf 'a log' >&2; exit 7"];
    let mut proxy = proxy_in(folder.path(), &["--trace", "trace.jsonl"], &server);
    let output =
        proxy.stdin(fs::File::open(folder.path().join("input")).unwrap()).output().unwrap();
    assert!(output.stdout == bytes);
    assert_eq!((output.status.code(), &*output.stderr), (Some(7), &b"a log"[..]));
    let ran = report_of_trace(folder.path());
    assert!(ran.code == 3 && ran.stdout.contains("Only the start of the trace"), "{ran:?}");
}

#[cfg(unix)]
#[test]
fn a_signal_goes_to_the_server_and_the_proxy_ends_as_the_server_does() {
    use std::os::unix::process::ExitStatusExt;
    let ending = |trap: &str| {
        let folder = tempfile::tempdir().unwrap();
        let script = format!("{trap} echo ready; while :; do sleep 0.05; done");
        let mut command =
            proxy_in(folder.path(), &["--trace", "trace.jsonl"], &["sh", "-c", &script]);
        let mut proxy = command.spawn().unwrap();
        proxy.stdout.as_mut().unwrap().read_exact(&mut [0; 6]).unwrap();
        Command::new("kill").args(["-HUP", &proxy.id().to_string()]).status().unwrap();
        let status = proxy.wait().unwrap();
        (status.code(), status.signal())
    };
    assert_eq!([ending("trap 'exit 5' HUP;"), ending("")], [(Some(5), None), (None, Some(1))]);
}

#[test]
fn a_session_becomes_a_test_with_captures_and_without_its_writes() {
    let mut session = Session::start(&[], &[INCIDENTS]);
    let opened = session.call("open_incident", json!({"title": "Disk full", "severity": "sev2"}));
    let text = opened.to_string();
    let id = regex::Regex::new(r"INC-\d+").unwrap().find(&text).unwrap().as_str();
    session.call("search_incidents", json!({"query": id}));
    session.call("search_incidents", json!({"query": "disk"}));
    session.end();
    let in_folder = |args: &[&str]| finish(mcpbench(args).current_dir(session.folder.path()));
    assert_eq!(in_folder(&["init", "--from", "trace.jsonl"]).code, 0);
    let path = session.folder.path().join("mcpbench.toml");
    let file = fs::read_to_string(&path).unwrap();
    for line in [
        "\n# tool = \"open_incident\"",
        "\n# capture.query = ",
        "\n# arguments = { query = \"{query}\" }",
        "\narguments = { query = \"disk\" }",
    ] {
        assert!(file.contains(line), "{line} is not in {file}");
    }
    assert_eq!(in_folder(&["test"]).code, 0);

    let again = in_folder(&["init", "--from", "trace.jsonl"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), file);
    let steps =
        regex::Regex::new(r"(?m)^# (\[\[|[\w.]+ = )").unwrap().replace_all(&again.stdout, "$1");
    fs::write(&path, file + &steps.replace("a recorded session", "with its writes")).unwrap();
    let ran = in_folder(&["test", "--filter", "with its writes"]);
    assert_eq!(ran.code, 0, "{ran:?}");
}
