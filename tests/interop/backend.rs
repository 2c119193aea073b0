//! The stand-in for a server's backend, inside the sandbox.

#![cfg(target_os = "linux")]

mod clients;
mod faults;
#[path = "../support/shop_api.rs"]
mod shop_api;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;
use shop_api::ShopApi;

/// Writes a HAR file in which each URL answers a GET with its text.
fn write_har(path: &Path, answers: &[(&str, &str)]) {
    let entry = |(url, text): &(&str, &str)| json!({"request": {"method": "GET", "url": url}, "response": {"status": 200, "content": {"text": text}}});
    let entries: Value = answers.iter().map(entry).collect();
    fs::write(path, json!({"log": {"entries": entries}}).to_string()).unwrap();
}

/// Calls `list_orders` of the fixture's shop.
fn list_orders(folder: &Path, url: &str, options: &[&str]) -> Ran {
    let mut command = mcpbench(["call", "list_orders", "-e", &format!("SHOP_URL={url}")]);
    finish(command.args(options).args(["--", &fixture(), "--quirk", "shop"]).current_dir(folder))
}

#[test]
fn a_recording_from_the_sandbox_reaches_only_the_allowed_host() {
    let (folder, api) = (tempfile::tempdir().unwrap(), ShopApi::start());
    let record = |host| {
        let options = ["--sandbox", "--record-backend", "shop.har", "--allow-host", host];
        list_orders(folder.path(), &api.url, &options)
    };
    // The second is the same machine, but another port.
    for host in ["api.shop.test", "127.0.0.1:1"] {
        let refused = record(host);
        assert!(refused.code == 1 && refused.stderr.contains("--allow-host"), "{refused:?}");
    }
    assert_eq!(list_orders(folder.path(), &api.url, &["--sandbox"]).code, 1);
    assert_eq!(api.requests(), [""; 0]);

    let recorded = record(api.url.trim_start_matches("http://"));
    assert!(recorded.stdout.contains("tea"), "{recorded:?}");
    let replayed = list_orders(folder.path(), &api.url, &["--sandbox", "--backend", "shop.har"]);
    assert_eq!((replayed.stdout.contains("tea"), api.requests().len()), (true, 1), "{replayed:?}");
}

#[test]
fn an_audit_that_records_from_the_sandbox_sends_no_write_and_no_fault() {
    let (folder, api) = (tempfile::tempdir().unwrap(), ShopApi::start());
    let (url, host) = (format!("SHOP_URL={}", api.url), api.url.trim_start_matches("http://"));
    let options = ["--sandbox", "--record-backend", "shop.har", "--allow-host", host, "-e", &url];
    let mut command = audit_command(&options, &[&fixture(), "--quirk", "shop"]);
    let ran = finish(command.args(["--fault", "backend/crash"]).current_dir(&folder));
    assert_eq!(ran.rule("backend/crash")["outcome"], "skip");
    let requests = api.requests();
    assert!(
        !requests.is_empty() && requests.iter().all(|it| it.starts_with("GET")),
        "{requests:?}"
    );
}

#[test]
fn a_recording_verifies_the_real_certificate() {
    let (folder, api) = (tempfile::tempdir().unwrap(), ShopApi::start());
    let secure = crate::tls::in_front_of(&api.url, folder.path());
    let url = secure.url.trim_end_matches('/');
    let refused = list_orders(folder.path(), url, &["--record-backend", "shop.har"]);
    assert!(refused.code == 1 && refused.stderr.contains("certificate"), "{refused:?}");
    assert_eq!(api.requests(), [""; 0]);
    let options = ["--record-backend", "shop.har", "--ca-cert", "ca.pem"];
    let trusted = list_orders(folder.path(), url, &options);
    assert!(trusted.stdout.contains("tea"), "{trusted:?}");
}

/// Follows the last part of docs/tutorial.md, with its API on a free port.
#[test]
fn the_tutorial_records_an_api_and_gates_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let source = root().join("docs/examples/shop");
    let copied = Command::new("cp").arg("-R").arg(source.join(".")).arg(folder.path()).status();
    assert!(copied.unwrap().success());
    let python = interop("servers/python-current/bin");
    let mut api = Some(Running::on_a_free_port(|address| {
        let mut command = Command::new(python.join("python3"));
        command.args(["-m", "http.server", "-b"]).args(address.split(':')).args(["-d", "api"]);
        command.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    }));
    let address = api.as_ref().unwrap().url.split('/').nth(2).unwrap().to_owned();
    let settings = folder.path().join("mcpbench.toml");
    let changed = fs::read_to_string(&settings).unwrap().replace("127.0.0.1:8000", &address);
    fs::write(settings, changed).unwrap();

    let programs = Path::new(MCPBENCH).parent().unwrap();
    let path =
        format!("{}:{}:{}", programs.display(), python.display(), std::env::var("PATH").unwrap());
    let page = fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let (_, part) = page.split_once("\n## 8.").unwrap();
    let scripts = part.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let mut printed = String::new();
    // The first one starts the API, and the second one records it.
    for script in scripts.skip(1) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env("PATH", &path).env_remove("GITHUB_ACTIONS");
        let ran = finish(shell.current_dir(&folder));
        assert_eq!(ran.code, i32::from(script.starts_with("# exits with 1")), "{script}\n{ran:?}");
        printed = ran.stdout;
        api.take();
    }
    assert!(printed.contains("nearest") && printed.contains("/orders/7.json"), "{printed}");
}
