//! The GitHub action: its scripts against a loopback server, and its use in the example workflow.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{self, Ran, Running, finish, interop, root};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Serves a release for Linux on x86-64 whose program prints `released`, after `edit` has had its folder.
fn download(system: &str, edit: impl FnOnce(&Path)) -> (Ran, Option<String>) {
    let folder = tempfile::tempdir().unwrap();
    let release = folder.path().join(format!("v{VERSION}"));
    fs::create_dir_all(release.join("top")).unwrap();
    fs::write(release.join("top/mcpbench"), "released").unwrap();
    let pack = r#"tar -czf "$0" top && sha256sum "$0" >"$0.sha256""#;
    let packed = finish(Command::new("sh").args(["-c", pack, &archive()]).current_dir(&release));
    assert_eq!(packed.code, 0, "{packed:?}");
    edit(&release);
    let server = Running::on_a_free_port(|address| {
        let (host, port) = address.split_once(':').unwrap();
        let mut python = Command::new(interop("tools/bin/python"));
        python.args(["-m", "http.server", "--bind", host, port]).current_dir(&folder).spawn()
    });
    let mut script = Command::new(root().join("packaging/action/download"));
    script.arg(server.url.trim_end_matches("/mcp")).arg(folder.path().join("bin"));
    script.envs([("RUNNER_OS", system), ("RUNNER_ARCH", "X64"), ("no_proxy", "127.0.0.1")]);
    (finish(&mut script), fs::read_to_string(folder.path().join("bin/mcpbench")).ok())
}

fn archive() -> String {
    format!("mcpbench-{VERSION}-x86_64-unknown-linux-gnu.tar.gz")
}

#[test]
fn the_action_installs_a_released_binary() {
    let (ran, program) = download("Linux", |_| {});
    assert_eq!((ran.code, &*ran.stdout, program), (0, "found=true\n", Some("released".into())));
}

#[test]
fn the_action_builds_from_source_only_where_there_is_no_binary() {
    for system in ["macOS", "Plan 9"] {
        let (ran, program) = download(system, |_| {});
        assert_eq!((ran.code, &*ran.stdout, program), (0, "found=false\n", None));
    }
}

#[test]
fn the_action_refuses_an_archive_without_the_right_sum() {
    let sum = format!("{}.sha256", archive());
    for (cause, (ran, program)) in [
        ("does not match", download("Linux", |it| fs::write(it.join(archive()), "other").unwrap())),
        ("holds no checksum", download("Linux", |it| fs::write(it.join(&sum), "").unwrap())),
        ("gave HTTP 404", download("Linux", |it| fs::remove_file(it.join(&sum)).unwrap())),
    ] {
        assert_eq!((ran.code, &*ran.stdout, program), (1, "", None));
        assert!(ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn actionlint_passes_the_example_workflow_and_its_use_of_the_action() {
    let project = tempfile::tempdir().unwrap();
    let (workflows, action) =
        (project.path().join(".github/workflows"), project.path().join("head/tools/mcpbench"));
    for folder in [&workflows, &action, &project.path().join(".git")] {
        fs::create_dir_all(folder).unwrap();
    }
    fs::copy(root().join("action.yml"), action.join("action.yml")).unwrap();
    let lint = |workflow: &str| {
        fs::write(workflows.join("mcpbench.yml"), workflow).unwrap();
        finish(Command::new(interop("actionlint/bin/actionlint")).current_dir(&project))
    };
    let example = fs::read_to_string(root().join("docs/examples/github.yml")).unwrap();
    let ran = lint(&example);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(lint(&example.replace("args:", "argz:")).code, 1);
}

#[test]
fn the_action_passes_on_its_arguments_as_words_and_the_exit_code() {
    let folder = tempfile::tempdir().unwrap();
    let step = |system: &str, args: &str| {
        let mut script = Command::new(root().join("packaging/action/run"));
        script
            .env_remove("GITHUB_ACTIONS")
            .env("RUNNER_OS", system)
            .env("RUNNER_TEMP", folder.path());
        finish(script.env("MCPBENCH", support::MCPBENCH).env("ARGS", args))
    };
    let fixture = support::fixture();
    let options = "--format json --launches 0 --only stdio --name 'a $(b) c'";
    let ran = step("Linux", &format!("run {options}\n-- '{fixture}' --fault stdio/dirty-stdout"));
    assert_eq!((ran.code, &ran.target()["name"]), (1, &json!("a $(b) c")));
    assert_ne!(step("Linux", "--version 'unclosed").code, 0);
    let on_windows =
        format!(r"run --format json --launches 0 --only stdio --name \\a\dist\b.js -- '{fixture}'");
    assert_eq!(step("Windows", &on_windows).target()["name"], r"\\a\dist\b.js");
}
