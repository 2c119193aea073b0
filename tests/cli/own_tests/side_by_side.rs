//! Tests with a launch of their own: their variables, and `--jobs`.

use serde_json::json;

use super::{Project, outcomes};
use crate::support::{URL_ON_A_PORT, fixture};

/// Each test counts the notes, with these keys. A shell runs `script`, with the fixture as `$0`.
fn project(script: &str, target: &str, tests: &[&str]) -> Project {
    let tests = tests.iter().enumerate().map(|(number, keys)| {
        format!("[[test]]\nname = '{number}'\n{keys}\nstep = [{{ tool = 'count_notes' }}]\n")
    });
    let command = json!(["sh", "-c", script, fixture()]);
    let tests = tests.collect::<String>();
    Project::of_file(&format!("{tests}[[target]]\nname = 'notes'\ncommand = {command}\n{target}"))
}

#[test]
fn tests_run_at_once_and_are_reported_in_the_order_of_the_file() {
    // The second test's server starts only once the fourth's has, which is after the third has ended.
    let script = r#"touch "$MINE"; until [ -e "$AWAITED" ]; do sleep 0.05; done; exec "$0""#;
    let defaults = "env = { MINE = '{scratch}/a', AWAITED = '{scratch}/a' }";
    let project = project(
        script,
        defaults,
        &["", "env.AWAITED = 'last'", "", "env = { MINE = 'last', AWAITED = 'last' }"],
    );
    let made = project.tests(0, &["--jobs", "2"]);
    assert_eq!(Vec::from_iter(made.iter().map(|it| &it["name"])), ["0", "1", "2", "3"]);
    assert_eq!(outcomes(&made), ["pass"; 4]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_that_cannot_run_twice_fails_no_test() {
    let project =
        project(r#"exec flock -nF lock "$0" --delay 200"#, "env.DATA = '{scratch}'", &[""; 4]);
    assert_eq!(outcomes(&project.tests(0, &["--jobs", "3"])), ["pass"; 4]);
}

#[test]
fn variables_reach_only_their_own_test_even_on_a_shared_http_server() {
    let script =
        r#"echo "plan $PLAN" >>launches; [ "$PLAN" != broken ] && exec "$0" --http {port}"#;
    let target = format!("url = '{URL_ON_A_PORT}'\nenv.PLAN = 'usual'");
    let project = project(script, &target, &["env.PLAN = 'broken'", "env.PLAN = 7", "", ""]);
    assert_eq!(outcomes(&project.tests(1, &[])), ["fail", "pass", "pass", "pass"]);
    assert!(project.read("launches").ends_with("plan 7\nplan usual\n"));
}
