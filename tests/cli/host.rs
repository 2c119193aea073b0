//! `mcpbench host` without a real host. `tests/interop/hosts.rs` runs the real ones.

use crate::support::*;

fn with_path(folder: &std::path::Path, host: &str) -> Ran {
    finish(
        mcpbench(["host", host, "--", &fixture()]).env("PATH", folder).env("USERS_OWN_KEY", "abc"),
    )
}

#[test]
fn a_host_that_is_not_installed_is_a_usage_error() {
    let ran = with_path(tempfile::tempdir().unwrap().path(), "gemini");
    assert!(ran.code == 2 && ran.stderr.contains("@google/gemini-cli"), "{ran:?}");
}

#[cfg(unix)]
#[test]
fn a_host_that_never_asks_the_model_is_no_pass_and_sees_nothing_of_the_users() {
    let folder = tempfile::tempdir().unwrap();
    let said = regex::Regex::new(r"home (.*mcpbench-scratch-\w+), key unset").unwrap();
    for host in ["codex", "gemini", "opencode"] {
        let path = folder.path().join(host);
        // Another thread's child could still hold a file open that this process has written.
        let write = r#"printf '#!/bin/sh\necho "home $HOME, key ${USERS_OWN_KEY-unset}"' >"$0"; chmod +x "$0""#;
        std::process::Command::new("sh").args(["-c", write]).arg(path).status().unwrap();
        let ran = with_path(folder.path(), host);
        assert_eq!((ran.code, &*ran.stdout), (3, ""), "{ran:?}");
        let home = &said.captures(&ran.stderr).unwrap_or_else(|| panic!("{ran:?}"))[1];
        assert!(!std::path::Path::new(home).exists());
    }
}
