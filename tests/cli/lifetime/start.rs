//! Starts that fail, and starts as hosts make them.

use std::os::unix::fs::PermissionsExt;

use super::keys;
use crate::support::*;

#[test]
fn a_start_that_fails_is_explained() {
    let cases = [
        ("echo hello\n", 0o755, "has no `#!` line"),
        ("#!/bin/sh\r\nexit\r\n", 0o755, "ends in CR LF"),
        ("#!/usr/bin/env sh\r\nexit\r\n", 0o755, "ends in CR LF"),
        ("\u{feff}#!/bin/sh\n", 0o755, "byte order mark"),
        ("#!/no/such/python\n", 0o755, "names `/no/such/python`"),
        ("#!/usr/bin/env no-such-runtime\n", 0o755, "`no-such-runtime`, which is not on PATH"),
        ("#!/bin/sh\n", 0o644, "chmod +x"),
        ("#!/bin/sh\necho \"No module named 'yaml'\" >&2\n", 0o755, "module `yaml` is missing"),
    ];
    let folder = tempfile::tempdir().unwrap();
    // A file that is open for writing while another thread forks cannot be run, so they come first.
    for (number, (text, mode, _)) in cases.iter().enumerate() {
        let path = folder.path().join(format!("server-{number}"));
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(*mode)).unwrap();
    }
    let path = format!("PATH={}:/usr/bin:/bin", folder.path().display());
    for (number, (_, _, expected)) in cases.iter().enumerate() {
        for command in [&["list"][..], &["run", "--only", "rpc/crash"]] {
            let ran = run(&[command, &["-e", &path, "--", &format!("server-{number}")]].concat());
            let said =
                Vec::from_iter(ran.stdout.split_whitespace().chain(ran.stderr.split_whitespace()));
            assert!(ran.code > 1 && said.join(" ").contains(expected), "{expected}: {ran:?}");
        }
    }
}

#[test]
fn each_difference_of_a_hosts_launch_is_named() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path().canonicalize().unwrap();
    std::fs::write(home.join("notes.db"), "").unwrap();
    std::fs::create_dir(home.join("bin")).unwrap();
    std::os::unix::fs::symlink(fixture(), home.join("server")).unwrap();
    std::os::unix::fs::symlink("/bin/echo", home.join("bin/notes-helper")).unwrap();
    let (installed, log) = (fixture(), home.join("log"));
    let cases: [(&str, &str, &[&str], &[&str]); 8] = [
        ("./server", "needs-its-folder", &[], &["warning folder"]),
        ("./server", "needs-its-folder", &["--cwd", "."], &[]),
        (&installed, "needs-its-folder", &[], &["note folder"]),
        ("./server", "reads-in-its-folder", &[], &["warning folder"]),
        ("./server", "needs-a-locale", &[], &["warning environment"]),
        ("./server", "needs-a-key", &[], &[]),
        ("./server", "runs-a-helper", &[], &["warning path"]),
        ("./server", "single-instance", &[], &["warning second-copy"]),
    ];
    check_each(&cases, |(program, quirk, options, expected)| {
        let server = [program, "--quirk", quirk, "--log", log.to_str().unwrap()];
        let mut command =
            audit_command(&[&["--only", "stdio/host-start"], *options].concat(), &server);
        command.current_dir(&home).envs([("LANG", "C"), ("NOTES_KEY", "key")]);
        let ran = finish(command.env("PATH", format!("{}/bin:/usr/bin:/bin", home.display())));
        assert_eq!(keys(&ran, "stdio/host-start"), *expected, "{quirk}");
        assert_ne!(ran.rule("stdio/host-start")["outcome"], "skip", "{quirk}");
    });
}

#[test]
fn a_crash_at_the_end_of_input_is_a_warning() {
    // A system may write a core file to the working folder.
    let folder = tempfile::tempdir().unwrap();
    let options = ["--only", "stdio/exit-on-eof", "--cwd", folder.path().to_str().unwrap()];
    let ran = audit_fixture(&options, &["--quirk", "aborts-at-exit"]);
    assert_eq!(keys(&ran, "stdio/exit-on-eof"), ["warning crash"]);
}
