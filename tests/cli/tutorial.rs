//! Follows docs/tutorial.md as a reader would.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

#[test]
fn the_tutorial_leads_to_a_gate_that_passes_and_fails() {
    let folder = tempfile::tempdir().unwrap();
    let programs = Path::new(MCPBENCH).parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let page = fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    // The last part needs the sandbox, so the interoperability tests follow it.
    let (page, _) = page.split_once("\n## 8.").unwrap();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => {
                let mut shell = Command::new("sh");
                shell.args(["-ec", script]).env("PATH", &path).env_remove("GITHUB_ACTIONS");
                let ran = finish(shell.current_dir(&folder));
                let expected = i32::from(script.starts_with("# exits with 1"));
                assert_eq!(ran.code, expected, "{script}\n{}{}", ran.stdout, ran.stderr);
            }
            ("toml", more) => {
                fs::write(folder.path().join("mcpbench.toml"), read("mcpbench.toml") + "\n" + more)
                    .unwrap();
            }
            _ => {}
        }
    }
    assert!(read("mcpbench-baseline.json").contains("a new incident can be found"));
    let comment = read("comment.md");
    assert!(["FAILED", "leak/", "token"].iter().all(|it| comment.contains(it)), "{comment}");
}
