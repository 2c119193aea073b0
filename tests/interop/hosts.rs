//! The pinned Codex, Gemini CLI and OpenCode, each with only loopback and an empty environment.

mod limits;
mod proxy;

use serde_json::{Value, json};

use crate::isolated::{mcpbench_in, pinned};
use crate::support::*;

const HOSTS: [&str; 3] = ["codex", "gemini", "opencode"];

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, value: &Value) {
        std::fs::write(self.0.path().join(name), value.to_string()).unwrap();
    }

    /// The pinned hosts come first on the PATH. OpenCode's own command needs an install script.
    fn run(&self, args: &[&str]) -> Ran {
        let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let opencode = format!("real-hosts/node_modules/opencode-linux-{processor}/bin");
        let pinned = [&opencode, "real-hosts/node_modules/.bin", "node/bin"].map(interop);
        let built = std::path::Path::new(INCIDENTS).parent().map(Into::into);
        let own = std::env::var_os("PATH").unwrap();
        let folders = pinned.into_iter().chain(built).chain(std::env::split_paths(&own));
        let path = std::env::join_paths(folders).unwrap();
        finish(mcpbench_in(self.0.path()).env("PATH", path).args(args))
    }
}

fn tool_in(view: &Value, name: &str) -> Value {
    view["tools"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
}

fn assert_works(host: &str, rest: &[&str], expected: &str) {
    let scratch = Scratch::new();
    let ran = scratch.run(&[&["host", host, "--format", "json"], rest].concat());
    assert_eq!(ran.code, 0, "{host}: {ran:?}");
    let call = &ran.json()["calls"][0];
    assert_eq!((&call["succeeded"], &call["lost"]), (&json!(true), &json!([])), "{host}: {call}");
    assert!(call["shown"].as_str().unwrap().contains(expected), "{host}: {call}");
    assert_eq!(
        std::fs::read_dir(scratch.0.path()).unwrap().count(),
        0,
        "{host} wrote to the user's home"
    );
}

#[test]
fn each_host_calls_the_reference_server_in_a_sandbox_and_over_http() {
    let call = ["--call", r#"open_incident={"title": "Disk full", "severity": "sev2"}"#];
    let over_http = [URL_ON_A_PORT, "--", INCIDENTS, "--http", "127.0.0.1:{port}"];
    for server in [&["--sandbox", "--", INCIDENTS][..], &over_http] {
        check_each(&HOSTS, |host| assert_works(host, &[&call, server].concat(), "INC-"));
    }
}

#[test]
fn each_host_calls_everything_over_both_transports() {
    let program = pinned("everything")["command"][0].take();
    let (program, call) = (program.as_str().unwrap(), ["--call", r#"echo={"message": "tea"}"#]);
    let over_http = ["-e", "PORT={port}", URL_ON_A_PORT, "--", program, "streamableHttp"];
    for server in [&["--", program][..], &over_http] {
        check_each(&HOSTS, |host| assert_works(host, &[&call, server].concat(), "Echo: tea"));
    }
}

#[test]
fn each_command_of_the_readme_ends_as_it_says() {
    let (scratch, mut count) = (Scratch::new(), 0);
    let page = std::fs::read_to_string(root().join("README.md")).unwrap();
    for block in page.split("```").filter_map(|block| block.strip_prefix("sh\n")) {
        for line in block.lines().filter_map(|line| line.strip_prefix("mcpbench ")) {
            let words = shell_words::split(line).unwrap();
            let ran = scratch.run(&Vec::from_iter(words.iter().map(String::as_str)));
            assert_eq!(ran.code, i32::from(block.starts_with("# exits with 1")), "{line}: {ran:?}");
            count += 1;
        }
    }
    assert!(count >= 10, "only {count} commands were found");
}
