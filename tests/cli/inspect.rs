//! `list`, `call`, `read`, `prompt`, and the commands that reproduce findings.

use serde_json::{Value, json};

use crate::support::*;

fn on_fixture(args: &[&str], flags: &[&str]) -> Ran {
    run(&[args, &["--", &fixture()], flags].concat())
}

/// Each line of the fixture's `--log`, after a command that has succeeded.
fn logged(args: &[&str], flags: &[&str]) -> Vec<Value> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let ran = on_fixture(args, &[flags, &["--log", log.path().to_str().unwrap()]].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    std::fs::read_to_string(log).unwrap().lines().map(|it| it.parse().unwrap()).collect()
}

#[test]
fn list_has_every_page_of_every_list_on_every_transport() {
    let on_sse = ["--sse", "{port}", "--revisions", "2024-11-05"];
    for (url, flags) in [
        (&[][..], &[][..]),
        (&[URL_ON_A_PORT], &["--http", "{port}"]),
        (&[URL_ON_A_PORT], &["--http", "{port}", "--revisions", "2025-03-26"]),
        (&["http://127.0.0.1:{port}/sse"], &on_sse),
    ] {
        let listed = on_fixture(&[&["list", "--format", "json"], url].concat(), flags).json();
        let counts = ["tools", "resources", "resourceTemplates", "prompts"]
            .map(|key| listed[key].as_array().unwrap().len());
        assert_eq!(counts, [9, 2, 1, 2], "{flags:?}");
    }
    assert!(on_fixture(&["list"], &[]).stdout.contains("- query: string, required"));
}

#[test]
fn a_call_takes_one_launch_in_either_era_and_types_its_arguments() {
    let call = ["call", "search_notes", "--arg", "query=7", "--arg", "limit=7", "--format", "json"];
    for revision in ["2025-06-18", "2026-07-28"] {
        let log = logged(&call, &["--revisions", revision]);
        assert_eq!(log.iter().filter(|line| line.get("pid").is_some()).count(), 1, "{revision}");
        let sent = log.iter().find(|line| line["method"] == "tools/call").unwrap();
        assert_eq!(sent["params"]["arguments"], json!({"query": "7", "limit": 7}));
    }
}

#[test]
fn a_call_shows_progress_logs_images_and_its_weight() {
    let ran = on_fixture(&["call", "check_index"], &[]);
    assert_eq!(ran.stderr, "[progress 1/2]\n[progress 2/2]\n[info] Checking the index.\n");
    assert!(
        ran.stdout.starts_with("The index is sound.\n") && ran.stdout.ends_with(" ms, 5 tokens\n")
    );
    assert!(
        on_fixture(&["call", "draw_chart"], &[]).stdout.starts_with("[image: image/png, 68 bytes]")
    );
}

#[test]
fn the_exit_code_tells_a_result_from_a_failure_and_from_a_mistake() {
    for (args, code, said) in [
        (&["read", "notes://index"][..], 0, "groceries"),
        (&["prompt", r#"summarise={"title":"tea"}"#], 0, "the note called tea"),
        (&["call", "name_notebook"], 0, "Declined, since there is no terminal"),
        (&["call", "search_notes"], 1, "Give the argument query"),
        (&["read", "notes://indx"], 1, "it has `notes://index`"),
        (&["call", "nothing", "--unchecked"], 1, "error -32602"),
        (&["call", "serch_notes"], 2, "the nearest are `search_notes`"),
        (&["call", "search_notes", "--arg", "qery=a"], 2, "it has `query`"),
        (&["call", "search_notes", "--arg", "limit=many"], 2, "of type integer"),
        (&["call", "wait", "--timeout", "2s"], 3, "tools/call"),
    ] {
        let ran = on_fixture(args, &["--slow-tool", "--quirk", "elicits"]);
        assert!(
            ran.code == code && (ran.stdout.contains(said) || ran.stderr.contains(said)),
            "{args:?}: {ran:?}"
        );
    }
}

#[test]
fn the_command_of_a_finding_shows_it_again_and_holds_no_secret() {
    const RULE: &str = "result/structured-content";
    let ran = audit_fixture(&["--only", RULE, "-e", "API_KEY=Zq81-fj27Kd"], &["--fault", RULE]);
    let words: Vec<String> =
        serde_json::from_value(ran.rule(RULE)["findings"][0]["reproduce"].take()).unwrap();
    assert!(words[..2] == ["mcpbench", "call"] && !words.concat().contains("Zq81"), "{words:?}");
    assert!(finish(&mut mcpbench(&words[1..])).stderr.contains(RULE));
}

#[test]
fn no_output_replaces_a_file_that_the_server_is_given() {
    let (folder, fixture) = (tempfile::tempdir().unwrap(), fixture());
    let data = folder.path().join("data/notes.json");
    std::fs::create_dir(folder.path().join("data")).unwrap();
    std::fs::write(&data, "[]").unwrap();
    let (trace, output) = (["--trace", "data/notes.json"], ["-o", "./data/../data/notes.json"]);
    for (command, writes, options, flags) in [
        ("list", trace, &[][..], &["--catalogue", "data/notes.json"][..]),
        ("init", trace, &[], &["--catalogue=data/notes.json"]),
        ("run", output, &["--cwd", "data"], &["--catalogue", "notes.json"]),
        ("run", output, &[], &["-c", "serve <data/notes.json"]),
        ("load", output, &["-e", "STORE=sqlite:///data/notes.json"], &[]),
    ] {
        let args = [&[command], &writes[..], options, &["--", &fixture], flags].concat();
        let ran = finish(mcpbench(&args).current_dir(&folder));
        assert!(ran.code == 2 && ran.stderr.contains("would be overwritten"), "{args:?}: {ran:?}");
    }
    assert_eq!(std::fs::read_to_string(data).unwrap(), "[]");
}

#[cfg(target_os = "linux")]
#[test]
fn max_time_ends_a_question_that_nobody_answers() {
    use std::io::Read;
    use std::os::fd::{FromRawFd, OwnedFd};
    use std::ptr::{null, null_mut};

    let (mut user, mut terminal) = (0, 0);
    // SAFETY: the call writes two new descriptors, which nothing else owns.
    let (user, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut user, &mut terminal, null_mut(), null(), null()), 0);
        (OwnedFd::from_raw_fd(user), OwnedFd::from_raw_fd(terminal))
    };
    rustix::io::fcntl_setfd(&user, rustix::io::FdFlags::CLOEXEC).unwrap();
    let mut call = mcpbench(["call", "name_notebook", "--max-time", "10s", "--", &fixture()]);
    call.args(["--quirk", "elicits"]).stdin(terminal.try_clone().unwrap()).stderr(terminal);
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(finish(&mut call)));
    // A failure here closes the terminal, which ends a question that is still open.
    let ran = ended.recv_timeout(std::time::Duration::from_secs(120)).expect("the run ends");
    let mut shown = [0; 4096];
    let length = std::fs::File::from(user).read(&mut shown).unwrap();
    let shown = String::from_utf8_lossy(&shown[..length]);
    assert!(shown.contains("The server asks") && !shown.contains("no terminal"), "{shown}");
    assert_eq!(ran.code, 3, "{shown}");
}

#[cfg(unix)]
#[test]
fn the_compact_format_has_a_command_that_runs_with_the_variable_of_a_secret() {
    const RULE: &str = "result/structured-content";
    const KEY: &str = "Zq81-fj27Kd";
    let server = format!(
        r#"[ ${{#API_KEY}} = 11 ] && [ "$NOTE" = '${{HOME}}' ] && exec "$0" --fault {RULE}"#
    );
    let variables = ["-e", &format!("API_KEY={KEY}"), "-e", "NOTE=${HOME}"];
    let options = ["run", "--launches", "0", "--format", "compact", "--skip", "tokens"];
    let ran = run(&[&options[..], &variables, &["--", "sh", "-c", &server, &fixture()]].concat());
    let compact = ran.json();
    let finding = &compact["targets"][0]["findings"][0];
    assert_eq!(
        (ran.code, &compact["verdict"], &finding["rule"]),
        (1, &"failed".into(), &RULE.into())
    );
    assert!(
        finding["fix"].is_string() && !ran.stdout.contains(KEY) && ran.stdout.len() < 3000,
        "{ran:?}"
    );

    let line = finding["reproduce"].as_str().unwrap().replacen("mcpbench", MCPBENCH, 1);
    let again = finish(std::process::Command::new("sh").args(["-c", &line]).env("API_KEY", KEY));
    assert!(again.stderr.contains(RULE), "{line}: {again:?}");
}
