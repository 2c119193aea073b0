//! Public servers call home and scan local ports, so each run gets a network and a home of its own.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::*;

/// mcpbench with only loopback, and with nothing of this machine's environment.
pub fn mcpbench_in(home: &Path) -> Command {
    let path = format!("{}:{}", interop("node/bin").display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(root().join("scripts/offline"));
    command.arg(MCPBENCH).current_dir(home).env_clear().env("HOME", home).env("PATH", path);
    command
}

/// The entry of fixtures/public/servers.json, with the program's installed path.
pub fn pinned(name: &str) -> Value {
    let text = std::fs::read_to_string(root().join("fixtures/public/servers.json")).unwrap();
    let servers: Vec<Value> = serde_json::from_str(&text).unwrap();
    let mut server = servers.into_iter().find(|server| server["name"] == name).unwrap();
    server["command"][0] = interop(server["command"][0].as_str().unwrap()).to_str().into();
    server
}
