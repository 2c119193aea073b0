//! Starts that fail, and starts as hosts make them.

use std::os::unix::fs::PermissionsExt;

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
