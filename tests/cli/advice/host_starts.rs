//! Servers of a host's file are started as that host starts them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::host_files::{compare, names, saved};
use crate::support::*;

const JSON: [&str; 4] = ["--only", "tokens", "--format", "json"];

/// A home folder with `bin/witness`, a server that writes down its arguments and its environment.
struct Home(tempfile::TempDir);

impl Home {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let script = format!(
            "#!/bin/sh\n{{ printf 'argument=%s\\n' \"$@\"; /usr/bin/env; }} > \"$HOME/seen.$$\"\n\
             /bin/mv \"$HOME/seen.$$\" \"$HOME/seen\"\nexec '{}' --tools 1\n",
            fixture()
        );
        let witness = saved(home.path(), "bin/witness", script);
        std::fs::set_permissions(witness, std::fs::Permissions::from_mode(0o755)).unwrap();
        Self(home)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn witness(&self) -> String {
        self.path().join("bin/witness").display().to_string()
    }

    fn compare(&self, file: &str, text: impl ToString) -> Ran {
        let config = saved(self.path(), &format!("project/{file}"), text.to_string());
        let mut command = compare(&config, &JSON);
        command.envs([("AMBIENT", "a"), ("AMBIENT_TOKEN", "b"), ("EMPTY", ""), ("TZ", "UTC")]);
        finish(command.env("HOME", self.path()).current_dir(self.path().join("project")))
    }

    /// The lines that the witness wrote, of those that have one of these names.
    fn seen(&self, names: &[&str]) -> Vec<String> {
        let seen = std::fs::read_to_string(self.path().join("seen")).unwrap();
        let of = |name| seen.lines().filter(move |line| line.starts_with(&format!("{name}=")));
        let lines = names.iter().flat_map(of);
        lines.map(|line| line.replace(self.path().to_str().unwrap(), "HOME")).collect()
    }
}

#[test]
fn each_host_passes_on_its_own_share_of_the_environment() {
    let home = Home::new();
    let (entry, all) =
        (json!({"a": {"command": home.witness()}}), ["AMBIENT=a", "AMBIENT_TOKEN=b", "TZ=UTC"]);
    for (file, key, expected) in [
        (".mcp.json", "mcpServers", &all[..]),
        (".vscode/mcp.json", "servers", &all),
        (".zed/settings.json", "context_servers", &all),
        ("opencode.json", "mcp", &all),
        (".gemini/settings.json", "mcpServers", &["AMBIENT=a", "TZ=UTC"]),
        ("codex.json", "mcp_servers", &["TZ=UTC"]),
        ("claude_desktop_config.json", "mcpServers", &[]),
    ] {
        assert_eq!(home.compare(file, json!({key: entry})).code, 0, "{file}");
        assert_eq!(home.seen(&["AMBIENT", "AMBIENT_TOKEN", "TZ"]), expected, "{file}");
    }
}

#[test]
fn an_unset_or_empty_variable_becomes_what_the_host_makes_of_it() {
    let home = Home::new();
    let env =
        json!({"A": "<${UNSET}>", "B": "<${EMPTY:-d}>", "C": "<${env:UNSET}>", "NODE_PATH": "n"});
    let entry = json!({"a": {"command": home.witness(), "args": ["${UNSET}"], "env": env}});
    for (file, key, expected, caution) in [
        (
            ".mcp.json",
            "mcpServers",
            "A=<${UNSET}> B=<> C=<${env:UNSET}> NODE_PATH=n",
            "UNSET is not set, so the reference to it stays",
        ),
        (".gemini/settings.json", "mcpServers", "A=<> B=<> C=<${env:UNSET}>", "drops `NODE_PATH`"),
        (
            ".vscode/mcp.json",
            "servers",
            "A=<${UNSET}> B=<${EMPTY:-d}> C=<> NODE_PATH=n",
            "UNSET is not set, so the reference to it becomes empty",
        ),
    ] {
        let ran = home.compare(file, json!({key: entry}));
        assert_eq!((ran.code, &*home.seen(&["A", "B", "C", "NODE_PATH"]).join(" ")), (0, expected));
        assert_eq!(home.seen(&["argument"]), ["argument=${UNSET}"]);
        assert!(ran.target()["warnings"].to_string().contains(caution), "{ran:?}");
    }
    let codex =
        format!("[mcp_servers.a]\ncommand = '{}'\nenv_vars = ['UNSET', 'AMBIENT']", home.witness());
    assert_eq!(home.compare("config.toml", codex).code, 0);
    assert_eq!(home.seen(&["UNSET", "AMBIENT"]), ["AMBIENT=a"]);
}

#[test]
fn vs_code_expands_a_tilde_adds_to_the_path_and_takes_null_for_unset() {
    let home = Home::new();
    let entry =
        json!({"command": "~/bin/witness", "args": ["~/a", "~b"], "env": {"AMBIENT": null}});
    assert_eq!(home.compare(".vscode/mcp.json", json!({"servers": {"a": entry}})).code, 0);
    assert_eq!(home.seen(&["argument", "AMBIENT"]), ["argument=HOME/a", "argument=~b"]);
    assert_eq!(home.compare(".mcp.json", json!({"mcpServers": {"a": entry}})).code, 3);

    let with_path = |program| json!({"command": program, "env": {"PATH": "${userHome}/bin"}});
    let servers = json!({"servers": {"a": with_path("witness"), "b": with_path("fixture")}});
    assert_eq!(home.compare(".vscode/mcp.json", servers).code, 0);
}

#[test]
fn an_env_file_is_read_whatever_its_line_ends() {
    let home = Home::new();
    let entry = json!({"command": home.witness(), "envFile": ".env"});
    for end in ["\n", "\r\n", "\r"] {
        saved(home.path(), "project/.env", ["\u{feff}# note", "A=a b", "B='c'", ""].join(end));
        assert_eq!(home.compare("mcp.json", json!({"servers": {"a": entry}})).code, 0);
        assert_eq!(home.seen(&["A", "B"]), ["A=a b", "B=c"], "{end:?}");
    }
}

#[test]
fn cursor_takes_a_whole_command_line() {
    let home = Home::new();
    let with = |command: &str| json!({"mcpServers": {"a": {"command": command, "args": ["last"]}}});
    let line = "env A='b c' ${userHome}/bin/witness \"d e\" --token dummy-credential-0000";
    let ran = home.compare(".cursor/mcp.json", with(line));
    assert_eq!(
        home.seen(&["A", "argument"]),
        [
            "A=b c",
            "argument=d e",
            "argument=--token",
            "argument=dummy-credential-0000",
            "argument=last"
        ]
    );
    assert!(ran.code == 0 && !ran.stdout.contains("dummy-credential"), "{ran:?}");

    let spaced = home.path().join("bin/my witness");
    std::os::unix::fs::symlink(home.witness(), &spaced).unwrap();
    assert_eq!(home.compare(".cursor/mcp.json", with(spaced.to_str().unwrap())).code, 0);

    for (file, line, cause) in [
        ("claude_desktop_config.json", "fixture --token dummy-credential-0000", "in `args`"),
        (".cursor/mcp.json", "cd a && fixture", "needs a shell"),
        (".cursor/mcp.json", "fixture --token 'dummy-credential-0000", "not closed"),
    ] {
        let ran = home.compare(file, with(line));
        assert!(ran.target()["cause"].as_str().unwrap().contains(cause), "{ran:?}");
        assert!(!(ran.stdout + &ran.stderr).contains("dummy-credential"), "{line}");
    }
}

#[test]
fn claude_code_adds_the_current_projects_servers_to_the_users() {
    let home = Home::new();
    let (sound, broken) =
        (json!({"command": home.witness()}), json!({"command": "no-such-program"}));
    let elsewhere = json!({"mcpServers": {"elsewhere": broken}});
    let file = |project: Value| {
        let projects =
            json!({home.path().to_str().unwrap(): project, "/no/such/project": elsewhere});
        json!({"mcpServers": {"user": sound, "both": broken, "off": broken}, "projects": projects})
    };
    // The command runs in a folder below the top of the checkout.
    saved(home.path(), ".git/HEAD", "");
    let project =
        json!({"mcpServers": {"both": sound, "own": sound}, "disabledMcpServers": ["off"]});
    let text = file(project).to_string().replacen('{', r#"{"history": "cut \ud83d","#, 1);
    let ran = home.compare(".claude.json", text);
    assert_eq!((ran.code, names(&ran.json())), (0, vec!["user", "both", "own"]), "{ran:?}");
    let checkout = home.path().canonicalize().unwrap().display().to_string();
    let checkout = checkout.replace(home.path().to_str().unwrap(), "HOME");
    assert_eq!(home.seen(&["CLAUDE_PROJECT_DIR"]), [format!("CLAUDE_PROJECT_DIR={checkout}")]);

    let ran = home.compare(".claude.json", json!({"projects": {"/no/such/project": elsewhere}}));
    assert!(ran.code == 2 && ran.stderr.contains("only for 1 other project"), "{ran:?}");
}

#[test]
fn only_gemini_prefers_a_url_to_a_command() {
    let home = Home::new();
    let server = Running::start(std::process::Command::new(fixture()).args(["--http", "0"]));
    for (file, key, is_remote) in [
        (".gemini/settings.json", "httpUrl", true),
        (".gemini/settings.json", "url", true),
        (".mcp.json", "url", false),
    ] {
        let entry = json!({"command": home.witness(), key: server.url});
        let ran = home.compare(file, json!({"mcpServers": {"a": entry}}));
        assert_eq!((ran.code, ran.target()["url"].is_string()), (0, is_remote), "{file}: {ran:?}");
    }
}
