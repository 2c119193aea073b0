//! Goose's file, and files that `--config` does not take.

use super::*;

#[test]
fn gooses_file_gives_its_servers_and_none_of_its_own_extensions() {
    let project = Project::new();
    let log = project.write("log", "");
    let remote = Running::start(Command::new(fixture()).args(["--http", "0", "--log"]).arg(&log));
    let mut command = mcpbench(["compare", "--only", "catalogue/description", "--format", "json"]);
    command.arg("--config").arg(root().join("fixtures/hosts/goose/config.yaml"));
    command.env("PATH", std::path::Path::new(&fixture()).parent().unwrap());
    let ran = finish(command.env("NOTES_URL", &remote.url).env("NOTES_TEAM", "blue"));
    let targets = ran.json()["targets"].take();
    let summary = |it: &Value| {
        format!("{} {}", it["name"], it["catalogue"]["tools"].as_array().unwrap().len())
    };
    let summaries = Vec::from_iter(targets.as_array().unwrap().iter().map(summary));
    assert_eq!(summaries, [r#""notes" 2"#, r#""remote" 1"#], "{ran:?}");
    assert!(targets[0]["warnings"].to_string().contains("Goose drops `NODE_OPTIONS`"));
    assert!(std::fs::read_to_string(log).unwrap().contains("blue $HOME"));
}

#[test]
fn a_mistake_in_yaml_is_placed_and_not_quoted() {
    let ran = Project::with("config.yaml", "extensions:\n  a: [hunter2\n  b: }\n")
        .run("--config config.yaml");
    assert!(ran.code == 2 && ran.stderr.contains("config.yaml: line "), "{ran:?}");
    assert!(!ran.stderr.contains("hunter2"));
    let ran = Project::with("config.yaml", "extensions:\n  a: {type: Stdio, cmd: sh}\n")
        .run("--config config.yaml");
    assert!(ran.code == 3 && ran.stderr.contains("`type` must be `stdio`"), "{ran:?}");
}

#[test]
fn any_other_file_gets_a_message_that_names_what_is_taken() {
    for (name, content) in [
        ("package.json", &br#"{"name": "a", "version": "1.0.0"}"#[..]),
        ("manifest.json", br#"{"manifest_version": 3, "name": "a browser's extension"}"#),
        ("pyproject.toml", b"[project]\nname = 'a'"),
        ("smithery.yaml", b"startCommand: {type: stdio}"),
        ("README.md", b"# A server"),
        ("a.tgz", b"\x1f\x8b\x08\0\xff"),
    ] {
        let project = Project::new();
        project.write(name, content);
        let ran = project.run(&format!("--config {name}"));
        assert!(ran.code == 2 && ran.stderr.contains("--config takes mcpbench.toml"), "{ran:?}");
    }
}
