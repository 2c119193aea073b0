//! The file that `init` writes.

use super::Project;
use crate::support::*;

#[test]
fn its_test_passes_whatever_the_server_offers() {
    let writer = r#"[{"name": "it's \"odd\"", "inputSchema": {"type": "object"}}]"#;
    for (catalogue, expected) in [
        (None, "count_notes succeeds"),
        (Some(writer), "is listed"),
        (Some("[]"), "notes://index is listed"),
    ] {
        let (project, fixture) = (Project::empty(), fixture());
        let mut args = vec!["init", "--", &fixture, "--log", "log"];
        if let Some(catalogue) = catalogue {
            project.write("tools.json", catalogue);
            args.extend(["--catalogue", "tools.json"]);
        }
        assert!(project.expect(0, &args).stdout.contains("mcpbench test"));
        let log = project.read("log");
        assert_eq!(
            (log.contains("tools/call"), log.contains("add_note")),
            (catalogue.is_none(), false)
        );
        assert!(project.expect(0, &["test"]).stdout.contains(expected));
        let written = project.read("mcpbench.toml");
        project.expect(2, &args);
        assert_eq!(project.read("mcpbench.toml"), written);
    }
}

#[test]
fn a_secret_becomes_a_variable() {
    let (project, fixture) = (Project::empty(), fixture());
    let flags = [
        "-e",
        "API_KEY=Zq81-fj27Kd",
        "-H",
        "Authorization: Bearer Hx55-pq90Lm",
        "-H",
        "X-Team: ${TEAM}",
    ];
    let args =
        [&["init", URL_ON_A_PORT], &flags[..], &["--", &fixture, "--http", "{port}"]].concat();
    let ran = finish(mcpbench(args).env("TEAM", "blue").current_dir(&project.0));
    assert!(ran.stdout.contains("Set API_KEY, MCP_AUTHORIZATION"), "{ran:?}");
    let written = project.read("mcpbench.toml");
    assert!(["Zq81", "Hx55", "blue"].iter().all(|it| !written.contains(it)), "{written}");
    let variables = ["API_KEY", "MCP_AUTHORIZATION", "TEAM"].map(|name| (name, "Ab12-cd34Ef"));
    assert_eq!(finish(mcpbench(["test"]).envs(variables).current_dir(&project.0)).code, 0);
}

/// What `init` has written for the target.
fn target_in(project: &Project) -> toml::Value {
    project.read("mcpbench.toml").parse::<toml::Table>().unwrap()["target"][0].clone()
}

#[test]
fn a_variable_with_a_password_inside_is_referred_to_whole() {
    let project = Project::empty();
    let given = ["-e", "STORE=postgres://app:Zq81-fj27Kd@db/notes", "-e", "REGION=north"];
    let mut init = mcpbench([&["init"], &given[..], &["--", &fixture()]].concat());
    let ran = finish(init.env("REGION", "north").current_dir(&project.0));
    assert!(ran.stdout.contains("Set STORE in"), "{ran:?}");
    let expected = toml::toml! { STORE = "${STORE}" REGION = "${REGION}" };
    assert_eq!(target_in(&project)["env"], expected.into());
}

#[test]
fn an_unrelated_password_does_not_become_part_of_a_path() {
    let project = Project::empty();
    let mut init = mcpbench(["init", "--", &fixture(), "--log", "tickets.log"]);
    assert_eq!(finish(init.env("DB_PASSWORD", "tickets").current_dir(&project.0)).code, 0);
    assert_eq!(target_in(&project)["command"][2].as_str(), Some("tickets.log"));
}

#[test]
fn odd_values_are_written_visibly_and_reach_the_server_again() {
    let (project, fixture) = (Project::empty(), fixture());
    let log = "log ${name} $${a:-b}";
    let odd = "ODD=a\nb\t\u{1b}[1m\u{7f}\u{85}\u{202e}\"'\\ ${name}";
    let flags = ["--name", "a\u{202e}b", "-e", "ODD=first", "-e", odd];
    // Windows allows no colon in a file's name.
    let log = if cfg!(windows) { "log ${name}" } else { log };
    project.expect(0, &[&["init"], &flags[..], &["--", &fixture, "--log", log]].concat());
    let written = project.read("mcpbench.toml");
    assert!(
        written.chars().all(|it| it == '\n' || it == ' ' || it.is_ascii_graphic()),
        "{written}"
    );
    let expected = odd["ODD=".len()..].replace("${", "${$}{");
    assert_eq!(target_in(&project)["env"]["ODD"].as_str(), Some(&*expected));
    project.write(log, "");
    project.expect(0, &["test"]);
    assert!(project.read(log).contains("tools/call"));
}

#[test]
fn a_hosts_file_gives_references_and_no_calls() {
    let project = Project::empty();
    project.write(".env", "PLAIN=from-the-file\nMODE=overridden\n");
    let entry = serde_json::json!({
        "command": fixture(),
        "args": ["--log", "log-1-${env:NUMBER}"],
        "envFile": ".env",
        "env": {"MODE": "1", "TEAM": "${env:TEAM}/${input:site}", "PATH": "/opt/notes"},
    });
    let inputs = [serde_json::json!({"id": "site", "default": "main"})];
    let file = serde_json::json!({"inputs": inputs, "servers": {"notes": entry}});
    project.write("mcp.json", &file.to_string());
    let variables = [("NUMBER", "1"), ("TEAM", "blue")];
    let in_project = |args: &[&str], more: &[(&str, &str)]| {
        finish(mcpbench(args).envs(variables).envs(more.to_vec()).current_dir(&project.0))
    };
    let ran = in_project(&["init", "--config", "mcp.json"], &[]);
    assert!(ran.stdout.contains("Set PLAIN in"), "{ran:?}");
    let target = target_in(&project);
    assert_eq!(target["command"][2].as_str(), Some("log-1-${NUMBER}"));
    let path = format!("${{PATH}}{}/opt/notes", if cfg!(windows) { ';' } else { ':' });
    let expected = toml::toml! {
        PLAIN = "${PLAIN}"
        MODE = "1"
        TEAM = "${TEAM}/${MCPBENCH_INPUT_SITE:-main}"
        PATH = path
    };
    assert_eq!(target["env"], expected.into());
    let ran = in_project(&["run", "--only", "result"], &[("PLAIN", "a")]);
    assert!(ran.code == 0 && !project.read("log-1-1").contains("tools/call"), "{ran:?}");
}

#[test]
fn another_files_references_are_kept() {
    let project = Project::empty();
    let file = "[[target]]\nname = 'a'\ncommand = ['${SERVER}']\ncwd = '${FOLDER:-.}'\n\
                env = { TEAM = 'team ${TEAM}', API_KEY = '${NOTES_KEY:-Zq81-fj27Kd}' }";
    project.write("other.toml", file);
    let mut init = mcpbench(["init", "--config", "other.toml"]);
    let ran = finish(init.env("SERVER", fixture()).env("TEAM", "blue").current_dir(&project.0));
    assert!(ran.stdout.contains("Set NOTES_KEY in"), "{ran:?}");
    let target = target_in(&project);
    assert_eq!(target["command"][0].as_str(), Some("${SERVER}"));
    assert!(target["cwd"].as_str().unwrap().ends_with("${FOLDER:-.}"));
    let expected = toml::toml! { TEAM = "team ${TEAM}" API_KEY = "${NOTES_KEY}" };
    assert_eq!(target["env"], expected.into());
}

#[test]
fn a_key_in_a_urls_path_is_not_written() {
    let (project, hook) =
        (Project::empty(), "HOOK=https://hooks.invalid/T01/7Hq2Lm9Xw4Rt6Zp1Vn8Kb3Jc");
    project.expect(0, &["init", "-e", hook, "--", &fixture()]);
    assert_eq!(target_in(&project)["env"]["HOOK"].as_str(), Some("${HOOK}"));
}

#[test]
fn a_server_that_cannot_start_gets_no_file() {
    let project = Project::empty();
    project.expect(3, &["init", "--", &fixture(), "--no-such-flag"]);
    assert_eq!(project.0.path().read_dir().unwrap().count(), 0);
}
