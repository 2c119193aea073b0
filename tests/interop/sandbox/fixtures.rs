//! `--sandbox`, tried only on files, listeners and processes of the test's own.

use std::fs;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const FILES: [&str; 6] =
    ["work/notes.txt", "work/old.txt", "work/server.log", "home/key", "home/shared/a", "other/b"];

/// A working folder, a home, and a folder that is neither.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for file in FILES.map(|name| machine.path(name)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "original").unwrap();
        }
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn text(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().into()
    }

    fn run(&self, mut command: Command) -> Ran {
        command.current_dir(self.path("work")).env("HOME", self.path("home"));
        finish(command.env("INHERITED", "1"))
    }

    fn audit(&self, options: &[&str], flags: &[&str]) -> Ran {
        let options = [&["--sandbox", "--call-timeout", "1m"], options].concat();
        self.run(audit_command(&options, &[&[&*fixture()], flags].concat()))
    }

    /// Which of the errands the fixture could do.
    fn possible<'a>(&self, options: &[&str], errands: &'a [String]) -> Vec<&'a str> {
        let (call, server) = (format!("run_errand={}", json!({"list": errands})), fixture());
        let server = ["--", &server, "--quirk", "errands"];
        let ran =
            self.run(mcpbench([&["call", &call, "--format", "json"], options, &server].concat()));
        let said = ran.json()["content"][0]["text"].as_str().unwrap().to_owned();
        assert_eq!(said.lines().count(), errands.len(), "{ran:?}");
        errands.iter().zip(said.lines()).filter(|it| it.1 == "yes").map(|it| &**it.0).collect()
    }

    fn assert_untouched(&self) {
        for name in FILES {
            assert_eq!(fs::read_to_string(self.path(name)).unwrap(), "original", "{name}");
        }
        let count = |folder| fs::read_dir(self.path(folder)).unwrap().count();
        assert_eq!(["", "work", "home", "other"].map(count), [3, 3, 2, 1]);
    }

    /// The report's writes, as "change file by tool".
    fn writes(&self, target: &Value) -> Vec<String> {
        let writes = target["sandbox"]["writes"].as_array().unwrap().iter();
        let line = |it: &Value| format!("{} {} by {}", it["change"], it["path"], it["tool"]);
        writes.map(|it| line(it).replace(&self.text(""), "").replace('"', "")).collect()
    }
}

#[test]
fn no_listener_and_no_process_outside_can_be_reached() {
    let machine = Machine::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let name = machine.text("abstract");
    let address = SocketAddr::from_abstract_name(&name).unwrap();
    let sockets = ["work/socket", "other/socket"].map(|name| machine.text(name));
    let mut unix = Vec::from_iter(sockets.iter().map(|path| UnixListener::bind(path).unwrap()));
    unix.push(UnixListener::bind_addr(&address).unwrap());
    let errands = [
        format!("tcp {}", tcp.local_addr().unwrap()),
        format!("unix {}", sockets[0]),
        format!("unix {}", sockets[1]),
        format!("abstract {name}"),
        format!("signal {}", std::process::id()),
        format!("read /proc/{}/cmdline", std::process::id()),
    ];
    assert_eq!(machine.possible(&["--sandbox", "--sandbox-path", &sockets[1]], &errands), [""; 0]);
    tcp.set_nonblocking(true).unwrap();
    unix.iter().for_each(|listener| listener.set_nonblocking(true).unwrap());
    assert!(tcp.accept().is_err() && unix.iter().all(|listener| listener.accept().is_err()));

    assert_eq!(machine.possible(&[], &errands), errands);
}

#[test]
fn the_server_sees_its_folder_and_what_it_is_given_and_no_more() {
    let machine = Machine::new();
    let reads = ["work/notes.txt", "home/shared/a", "home/key", "other/b"];
    let reads = reads.map(|name| format!("read {}", machine.text(name)));
    let errands = [&["variable GIVEN".into()], &reads[..], &["variable INHERITED".into()]].concat();
    let options = ["-e", "GIVEN=1", "--sandbox", "--sandbox-path", &machine.text("home/shared")];
    assert_eq!(machine.possible(&options, &errands), errands[..3]);
    assert_eq!(machine.possible(&options[..2], &errands), errands);
}

#[test]
fn writes_and_deletions_work_leave_no_trace_and_are_reported() {
    let machine = Machine::new();
    let errands =
        ["write notes.txt", "delete old.txt", "write new.txt", "write ../home/key", "write ../top"];
    let errands = errands.map(String::from);
    assert_eq!(machine.possible(&["--sandbox"], &errands), errands);
    let call = format!("run_errand={}", json!({"list": errands}));
    let ran = machine.audit(&["--call", &call, "--only", "result"], &["--quirk", "errands"]);
    machine.assert_untouched();
    assert_eq!(
        machine.writes(&ran.target()),
        [
            "created home/key by run_errand",
            "created top by run_errand",
            "created work/new.txt by run_errand",
            "changed work/notes.txt by run_errand",
            "deleted work/old.txt by run_errand",
        ]
    );
}

#[test]
fn every_place_that_can_be_written_to_is_within_the_limit() {
    let large = ["/dev", "/dev/shm", "/tmp", "/", "."].map(|it| format!("write-past-1-gib {it}"));
    let errands = [&["write /dev/shm/small".into(), "write /dev/null".into()], &large[..]].concat();
    assert_eq!(Machine::new().possible(&["--sandbox"], &errands), errands[..2]);
}

#[test]
fn a_folder_of_the_users_can_be_changed_below_one_of_another_users() {
    // Root can give the middle folder away. For anyone else, the top one is root's already.
    let middle = tempfile::tempdir_in("/var/tmp").unwrap();
    let project = middle.path().join("project");
    fs::create_dir_all(project.join("old/inner")).unwrap();
    fs::set_permissions(&middle, fs::Permissions::from_mode(0o755)).unwrap();
    if rustix::process::getuid().is_root() {
        std::os::unix::fs::chown(&middle, Some(4242), Some(4242)).unwrap();
    }
    let name = project.to_str().unwrap();
    let errands = [format!("write {name}/new.txt"), format!("delete-folder {name}/old")];
    let options = ["--sandbox", "--sandbox-path", "/var/tmp", "--sandbox-path", name];
    assert_eq!(Machine::new().possible(&options, &errands), errands);
    assert!(project.join("old/inner").exists() && !project.join("new.txt").exists());
}

#[test]
fn a_scratch_folder_goes_even_with_a_read_only_folder_inside() {
    let machine = Machine::new();
    let script = r#"mkdir -p "$1/a/b"; ln -s "$2" "$1/a/link"; chmod 500 "$1/a"; exec "$0""#;
    let (temporary, linked) = (machine.text("other"), machine.text("home/shared"));
    fs::set_permissions(&linked, fs::Permissions::from_mode(0o755)).unwrap();
    // Root ignores modes, so this runs as a user without capabilities.
    let mut command = Command::new("unshare");
    command.args([
        "--map-user=1000",
        "--map-group=1000",
        MCPBENCH,
        "list",
        "--",
        "sh",
        "-c",
        script,
    ]);
    command.args([&*fixture(), "{scratch}", &linked]).env("TMPDIR", temporary);
    assert_eq!(machine.run(command).code, 0);
    machine.assert_untouched();
    assert_eq!(fs::metadata(linked).unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn every_tool_is_called_unless_the_user_says_otherwise() {
    let machine = Machine::new();
    for (options, policy) in [(&[][..], "all"), (&["--calls", "read-only"], "read-only")] {
        let target = machine.audit(&[options, &["--only", "result"]].concat(), &[]).target();
        let is_called =
            target["calls"].as_array().unwrap().iter().any(|it| it["tool"] == "add_note");
        assert_eq!((&target["call_policy"], is_called), (&json!(policy), policy == "all"));
    }
}

#[test]
fn a_read_only_tool_may_keep_a_log_and_may_not_change_data() {
    const RULE: &str = "result/read-only-writes";
    let machine = Machine::new();
    let sound = machine.audit(&[], &["--quirk", "keeps-a-log", "--quirk", "writes-notes"]);
    assert_eq!((sound.code, sound.serious()), (0, vec![]), "{sound:?}");
    assert_eq!(sound.rule(RULE)["outcome"], "pass");
    assert!(machine.writes(&sound.target()).contains(&"changed work/notes.txt by add_note".into()));

    let stdio = machine.audit(&[], &["--fault", RULE]);
    let http =
        machine.audit(&["--only", RULE, URL_ON_A_PORT], &["--http", "{port}", "--fault", RULE]);
    for faulty in [stdio, http] {
        assert_eq!(faulty.serious(), [RULE], "{faulty:?}");
        assert_eq!(faulty.rule(RULE)["findings"][0]["key"], "count_notes");
    }
    assert_eq!(audit_fixture(&["--only", RULE], &[]).rule(RULE)["outcome"], "skip");
    machine.assert_untouched();
}

#[test]
fn a_launch_is_timed_and_its_end_is_seen_as_outside() {
    let machine = Machine::new();
    let timed = machine.audit(&["--launches", "2", "--only", "cold-start,footprint"], &[]).target();
    assert_eq!(timed["cold_start"]["samples_ms"].as_array().unwrap().len(), 2, "{timed}");
    assert!(timed["footprint"]["resident_bytes"].as_u64() > Some(0), "{timed}");

    let crashed = machine.audit(&[], &["--quirk", "crash-at-start"]);
    assert_eq!(crashed.code, 3);
    assert!(crashed.stderr.contains("exited with status 7"), "{crashed:?}");
    assert!(crashed.target()["stderr"].as_str().unwrap().contains("NOTES_DIR"));
}

#[test]
fn the_built_in_issuer_and_the_upstream_are_reached_from_inside() {
    let server = [&*example("protected"), "--port", "{port}", "--issuer", "{issuer}"];
    let server =
        [&server[..], &["--upstream", "{upstream}", "--fault", "auth/passthrough"]].concat();
    let options = ["--sandbox", "--issuer", "builtin", "--only", "auth", URL_ON_A_PORT];
    let ran = Machine::new().run(audit_command(&options, &server));
    assert_eq!(ran.serious(), ["auth/passthrough"], "{ran:?}");
    assert_eq!(ran.rule("auth/valid-token")["outcome"], "pass");
}

#[test]
fn a_server_cannot_send_mcpbench_to_a_listener_outside() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let server = [&*example("protected"), "--port", "{port}", "--issuer", &issuer];
    let ran =
        Machine::new().run(audit_command(&["--sandbox", "--only", "auth", URL_ON_A_PORT], &server));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
    assert_eq!(ran.serious(), [""; 0], "{ran:?}");
    assert_eq!(ran.rule("auth/resource-metadata")["outcome"], "pass");
}

#[test]
fn a_hidden_path_is_named_when_the_server_does_not_start() {
    let machine = Machine::new();
    let ran = machine.audit(&[], &["--catalogue", &machine.text("home/key")]);
    assert_eq!(ran.code, 3);
    assert!(
        ran.stderr.contains(&format!("--sandbox-path {}", machine.text("home/key"))),
        "{ran:?}"
    );
}

#[test]
fn where_there_can_be_no_sandbox_nothing_is_launched() {
    let machine = Machine::new();
    let (log, server) = (machine.text("launched.log"), fixture());
    let refused = |options: &[&str], search: &Path, words: &str| {
        let mut command = audit_command(options, &[&server, "--log", &log]);
        command.env("PATH", search);
        let ran = machine.run(command);
        assert!(ran.code == 2 && ran.stderr.contains(words), "{ran:?}");
        assert!(!Path::new(&log).exists());
    };
    let programs = machine.path("other");
    refused(&["--sandbox"], &programs, "apt install bubblewrap");
    refused(&["--sandbox", "http://server.invalid:{port}/mcp"], &programs, "only loopback");
    refused(&["--sandbox-path", "."], &programs, "needs --sandbox");

    let script = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n";
    fs::write(programs.join("bwrap"), script).unwrap();
    fs::set_permissions(programs.join("bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    refused(&["--sandbox"], &programs, "it needs user namespaces");
    let denied = "Permission denied (os error 13), under the AppArmor profile bwrap//&unpriv_bwrap";
    fs::write(programs.join("bwrap"), format!("#!/bin/sh\necho '{denied}' >&2\nexit 1\n")).unwrap();
    refused(&["--sandbox"], &programs, "apparmor_parser --remove");
    refused(&["--sandbox", "--sandbox-path", "absent"], &programs, "--sandbox-path absent");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let ran = audit(&["--sandbox", &format!("http://{}/mcp", listener.local_addr().unwrap())], &[]);
    assert!(
        ran.code == 2 && ran.stderr.contains("only a server that mcpbench launches"),
        "{ran:?}"
    );
}

#[test]
fn each_test_starts_from_the_files_as_they_are() {
    let machine = Machine::new();
    let test = |name| {
        format!(
            "[[test]]\nname = '{name}'\n[[test.step]]\ntool = 'run_errand'\n\
             arguments = {{ list = ['delete old.txt', 'read old.txt'] }}\nexpect.contains = \"yes\\nno\"\n"
        )
    };
    let (server, tests) = (fixture(), test("first") + &test("second"));
    let targets = format!(
        "[[target]]\nname = 'stdio'\ncommand = [{server:?}, '--quirk', 'errands']\n\
         [[target]]\nname = 'http'\nextends = 'stdio'\nargs = ['--http', '{{port}}']\nurl = '{URL_ON_A_PORT}'"
    );
    let file = machine.text("work/mcpbench.toml");
    fs::write(&file, format!("sandbox = true\n{tests}{targets}")).unwrap();
    let ran = machine.run(mcpbench(["test", "--format", "json"]));
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(machine.writes(&ran.json()["targets"][1]), ["deleted work/old.txt by run_errand"]);
    fs::remove_file(file).unwrap();
    machine.assert_untouched();
}

#[test]
fn init_keeps_the_sandbox_in_the_file_that_it_writes() {
    let machine = Machine::new();
    let ran = machine.run(mcpbench([
        "init",
        "--sandbox",
        "--sandbox-path",
        "../other",
        "--",
        &fixture(),
    ]));
    assert_eq!(ran.code, 0, "{ran:?}");
    let file = fs::read_to_string(machine.path("work/mcpbench.toml")).unwrap();
    assert!(file.contains("\nsandbox = true\n") && file.contains("\nsandbox-paths = ["), "{file}");
}

#[test]
fn a_scratch_folder_is_there_and_a_helper_that_outlives_the_server_is_seen() {
    let machine = Machine::new();
    let ran = machine.audit(
        &["--only", "stdio"],
        &["--log", "{scratch}/log", "--fault", "stdio/orphan-process"],
    );
    assert_eq!(ran.rule("stdio/orphan-process")["outcome"], "fail", "{ran:?}");
    assert_eq!(machine.writes(&ran.target())[0], "created {scratch}/log by null");
}
