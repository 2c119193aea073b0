//! The floor: spawn, write, read lines, and nothing else. It shares no code with mcpbench.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

/// Each entry is written at once, and then its reply is awaited.
pub const MODERN: &[&str] = &[
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"mcpbench","version":"0.1.0"},"io.modelcontextprotocol/clientCapabilities":{}}}}"#,
];
pub const LEGACY: &[&str] = &[
    r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}}"#,
    concat!(
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        "\n",
        r#"{"jsonrpc":"2.0","id":2,"method":"tools/list"}"#
    ),
];

pub struct Launches {
    pub samples_ms: Vec<f64>,
    /// Each process is killed at its reply, so this holds no time to exit.
    pub total_ms: f64,
}

pub fn launches(program: &str, exchange: &[&str], count: usize) -> Launches {
    let started = Instant::now();
    let samples_ms = (0..count).map(|_| launch(program, exchange)).collect();
    Launches { samples_ms, total_ms: 1000.0 * started.elapsed().as_secs_f64() }
}

fn launch(program: &str, exchange: &[&str]) -> f64 {
    let started = Instant::now();
    let mut child = Command::new(program)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut stdin, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for request in exchange {
        stdin.write_all(format!("{request}\n").as_bytes()).unwrap();
        while !lines.next().unwrap().unwrap().contains(r#""result""#) {}
    }
    let took = started.elapsed();
    child.kill().unwrap();
    child.wait().unwrap();
    1000.0 * took.as_secs_f64()
}
