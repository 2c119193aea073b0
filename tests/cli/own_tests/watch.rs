//! `mcpbench test --watch`.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{Project, test};
use crate::support::mcpbench;

#[test]
fn an_edit_runs_the_tests_again_and_the_servers_own_files_do_not() {
    let tests = test("count", &["tool = 'count_notes', expect.contains = 'count'"]);
    let project = Project::new(&tests, &["--log", "server.log"]);
    let mut command = mcpbench(["test", "--watch", "-o", "junit.xml"]);
    command.current_dir(&project.0).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut watcher = command.spawn().unwrap();
    let mut said = BufReader::new(watcher.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut causes_until_idle = || {
        let lines = said.by_ref().take_while(|line| !line.starts_with("Waiting for"));
        Vec::from_iter(lines.filter(|line| line.ends_with("has changed.")))
    };
    assert_eq!(causes_until_idle(), [""; 0]);
    project
        .write("mcpbench.toml", &project.read("mcpbench.toml").replace("= 'count' }", "= 'tea' }"));
    assert_eq!(causes_until_idle(), ["mcpbench.toml has changed."]);

    kill_process(Pid::from_child(&watcher), Signal::TERM).unwrap();
    assert_eq!(watcher.wait().unwrap().code(), Some(143));
    let mut shown = String::new();
    watcher.stdout.take().unwrap().read_to_string(&mut shown).unwrap();
    assert_eq!(["PASSED", "FAILED"].map(|it| shown.matches(it).count()), [1, 1], "{shown}");
}
