//! A `server.json`: its own mistakes, and the server that it declares.

use serde_json::{Value, json};

use super::*;

const FILE_ONLY: &str = "--config server.json --only publish/registry-file,publish/registry-keys,publish/registry-advice";

fn schema(version: &str) -> Value {
    format!("https://static.modelcontextprotocol.io/schemas/{version}/server.schema.json").into()
}

fn entry() -> Value {
    json!({
        "$schema": schema("2025-12-11"), "name": "io.github.example/incidents",
        "description": "Incidents", "version": env!("CARGO_PKG_VERSION"),
        "packages": [{
            "registryType": "npm", "identifier": "incidents", "version": env!("CARGO_PKG_VERSION"),
            "transport": {"type": "stdio"}, "environmentVariables": [{"name": "INCIDENT_KEY"}],
        }],
    })
}

fn with(pointer: &str, value: Value) -> Value {
    changed(entry(), pointer, value)
}

fn with_remote(remote: Value) -> Value {
    changed(with("/packages", Value::Null), "/remotes", json!([remote]))
}

#[test]
fn an_entry_is_judged_by_the_version_that_it_names_without_a_launch() {
    let image = json!([{"registryType": "oci", "identifier": "a.example/b:1", "transport": {"type": "stdio"}}]);
    let first_version = json!([{"registry_type": "npm", "identifier": "a", "version": env!("CARGO_PKG_VERSION"), "transport": {"type": "stdio"}}]);
    let remote = |url| with_remote(json!({"type": "sse", "url": url}));
    for (entry, expected) in [
        (entry(), &[][..]),
        (with("/packages", image.clone()), &[]),
        (
            changed(with("/packages", image), "/$schema", schema("2025-09-29")),
            &["registry-file /packages/*/version", "registry-advice older"],
        ),
        (
            changed(with("/packages", first_version), "/$schema", schema("2025-07-09")),
            &["registry-keys snake-case"],
        ),
        (with("/$schema", Value::Null), &["registry-file /$schema"]),
        (with("/$schema", schema("2031-01-01")), &["registry-advice newer"]),
        (with("/name", json!("incidents")), &["registry-file /name"]),
        (with("/description", json!("é".repeat(100))), &[]),
        (with("/description", json!("a".repeat(101))), &["registry-file /description"]),
        (
            with("/packages/0/version", json!("^1.2")),
            &["registry-file /packages/*/version", "registry-advice version"],
        ),
        (
            with("/packages/0/packageArguments", json!([{"type": "named", "name": "--port 80"}])),
            &["registry-file /packages/*/packageArguments/*/name"],
        ),
        (with("/packages/0/environmentVariables/0/secret", json!(true)), &["registry-keys secret"]),
        (with("/license", json!("MIT")), &["registry-advice unknown-keys"]),
        (remote("https://{tenant}.example.com/sse"), &["registry-file /remotes/*/url"]),
        (remote("http://localhost/sse"), &["registry-file /remotes/*/url"]),
    ] {
        let ran = Project::with("server.json", &entry).run(FILE_ONLY);
        assert_eq!(found(&ran), expected, "{entry}");
        assert_eq!(ran.code, i32::from(expected.iter().any(|it| it.starts_with("registry-file"))));
    }
    let marked = Project::with("server.json", format!("\u{feff}{}", entry())).run(FILE_ONLY);
    assert!(message(&marked, "publish/registry-file").contains("byte-order mark"));
}

#[test]
fn a_remote_is_reached_with_its_variables_and_headers_and_its_transport_is_compared() {
    let project = Project::new();
    let log = project.write("log", "");
    let server = Running::start(Command::new(fixture()).args(["--sse", "0", "--log"]).arg(&log));
    let run = |kind: &str, key: Option<&str>| {
        let header = json!({"name": "X-Team", "value": "team {id}", "variables": {"id": {"isRequired": true}}});
        let url = server.url.replace("/sse", "/{path}");
        let remote = json!({"type": kind, "url": url, "variables": {"path": {"default": "sse"}}, "headers": [header]});
        project.write("server.json", with_remote(remote).to_string());
        let mut command = project.command("--config server.json --only publish/transport", &[]);
        finish(command.envs(key.map(|it| ("MCPBENCH_INPUT_ID", it))))
    };
    assert!(run("sse", None).stderr.contains("set MCPBENCH_INPUT_ID"));
    assert_eq!(run("sse", Some("7")).rule("publish/transport")["outcome"], "pass");
    assert!(std::fs::read_to_string(log).unwrap().contains("team 7"));
    assert_eq!(found(&run("streamable-http", Some("7"))), ["transport type"]);
}

#[cfg(unix)]
#[test]
fn a_server_gets_only_the_declared_variables_so_that_a_missing_one_shows() {
    let script = format!(
        "[ \"$INCIDENTS_KEY\" ] && exec '{INCIDENTS}'; echo 'INCIDENTS_KEY is not set' >&2"
    );
    let run = |variable: Value, value: &str| {
        let project = Project::with(
            "server.json",
            with("/packages/0/environmentVariables", json!([variable])),
        );
        let mut command =
            project.command("--config server.json --only publish", &["sh", "-c", &script]);
        finish(command.envs((!value.is_empty()).then_some(("INCIDENTS_KEY", value))))
    };
    let ran = run(json!({"name": "INCIDENTS_KEY", "isRequired": true}), "dummy");
    assert_eq!((ran.code, found(&ran)), (0, vec![]), "{ran:?}");
    let ran = run(json!({"name": "INCIDENT_KEY"}), "dummy");
    assert_eq!(
        message(&ran, "publish/variables"),
        "The server asks for `INCIDENTS_KEY`, which server.json does not declare, although it has `INCIDENT_KEY`"
    );
    let ran = run(json!({"name": "INCIDENTS_KEY"}), "");
    assert!(message(&ran, "publish/variables").ends_with("does not mark `isRequired`"));
}

#[test]
fn the_entry_beside_the_project_is_compared_with_the_running_server() {
    let run = |entry: Value| {
        let project = Project::with("server.json", entry);
        found(&finish(&mut project.command("--for registry --only publish", &[INCIDENTS])))
    };
    assert_eq!(run(with("/version", json!(concat!(env!("CARGO_PKG_VERSION"), "-1")))), [""; 0]);
    assert_eq!(run(with("/version", json!("0.0.1"))), ["server-version entry"]);
}

#[cfg(unix)]
#[test]
fn nothing_is_downloaded_and_no_script_is_run_unless_the_user_asks() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::with("server.json", entry());
    let log = project.write("log", "");
    let npm = project.write("npm", format!("#!/bin/sh\necho \"$*\" > '{}'\nexit 1", log.display()));
    std::fs::set_permissions(npm, PermissionsExt::from_mode(0o755)).unwrap();
    let asked = |options: &str| {
        let line = format!("--config server.json --only publish{options}");
        let ran = finish(project.command(&line, &[]).env("PATH", project.0.path()));
        assert_eq!((ran.code, &ran.rule("publish/registry-file")["outcome"]), (3, &json!("pass")));
        let words = std::fs::read_to_string(&log).unwrap();
        ["--offline", "--ignore-scripts=true"].map(|flag| words.contains(flag))
    };
    assert_eq!(asked(""), [true, true]);
    assert_eq!(asked(" --download"), [false, true]);
    assert_eq!(asked(" --download --install-scripts"), [false, false]);

    project.write("server.json", with("/packages/0/identifier", json!("--global")).to_string());
    let ran = finish(project.command("--config server.json", &[]).env("PATH", project.0.path()));
    assert!(ran.stderr.contains("no plain name and version"), "{ran:?}");
}
