//! What `mcpbench proxy` adds to a stdio server, with a trace and a report asked for.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use super::support::{INCIDENTS, mcpbench};
use super::{Table, bare, in_turns};

const CALLS_IN_A_TURN: usize = 500;

struct Client {
    child: Child,
    stdout: BufReader<ChildStdout>,
    calls: usize,
    /// The time from the spawn to the list of tools.
    start_ms: f64,
    _folder: tempfile::TempDir,
}

impl Client {
    fn start(through_proxy: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = match through_proxy {
            true => {
                mcpbench(["proxy", "--trace", "trace.jsonl", "-o", "report.json", "--", INCIDENTS])
            }
            false => Command::new(INCIDENTS),
        };
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let started = Instant::now();
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let mut client = Self { child, stdout, calls: 0, start_ms: 0.0, _folder: folder };
        bare::LEGACY.iter().for_each(|request| client.ask(request));
        client.start_ms = 1000.0 * started.elapsed().as_secs_f64();
        client
    }

    fn ask(&mut self, request: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        let mut reply = String::new();
        self.stdout.read_line(&mut reply).unwrap();
        assert!(reply.contains(r#""result""#), "{reply}");
    }

    /// Gives the mean time of a call, in milliseconds.
    fn call(&mut self, count: usize) -> f64 {
        let started = Instant::now();
        for _ in 0..count {
            self.calls += 1;
            let (id, params) =
                (self.calls + 2, r#"{"name":"search_incidents","arguments":{"query":"disk"}}"#);
            self.ask(&format!(
                r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#
            ));
        }
        1000.0 * started.elapsed().as_secs_f64() / count as f64
    }

    fn peak_mib(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn part(table: &mut Table) {
    let starts = in_turns(30, || Client::start(true).start_ms, || Client::start(false).start_ms);
    let what = "A start through the proxy, against one without it";
    table.row(what, "ms", starts, "at most 10 ms more", |_| starts.0 - starts.1 <= 10.0);

    let (mut proxied, mut direct) = (Client::start(true), Client::start(false));
    let calls = in_turns(
        10_000 / CALLS_IN_A_TURN,
        || proxied.call(CALLS_IN_A_TURN),
        || direct.call(CALLS_IN_A_TURN),
    );
    let what = "A call through the proxy, against one without it";
    table.row(what, "ms", calls, "at most 0.2 ms more", |_| calls.0 - calls.1 <= 0.2);

    let early = proxied.peak_mib();
    proxied.call(100_000 - proxied.calls);
    let what = "The proxy's memory after 100,000 calls, against that after 10,000";
    table.row(what, "MiB", (proxied.peak_mib(), early), "at most 1.2×", |it| it <= 1.2);
}
