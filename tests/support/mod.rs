//! Runs the real binary, and reads what it says.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::Value;

pub const INCIDENTS: &str = env!("CARGO_BIN_EXE_mcpbench-incidents");
pub const MCPBENCH: &str = env!("CARGO_BIN_EXE_mcpbench");
pub const URL_ON_A_PORT: &str = "http://127.0.0.1:{port}/mcp";

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The path of an example, such as `fixture`, which `cargo test` builds.
pub fn example(name: &str) -> String {
    let path = Path::new(MCPBENCH)
        .with_file_name("examples")
        .join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
    assert!(path.exists(), "{} is missing: run `cargo build --examples`", path.display());
    path.to_str().unwrap().into()
}

pub fn fixture() -> String {
    example("fixture")
}

/// Where scripts/install-interop has put the pinned peers and servers.
pub fn interop(path: &str) -> PathBuf {
    let folder =
        std::env::var_os("MCPBENCH_INTEROP").map_or_else(|| root().join(".interop"), PathBuf::from);
    assert!(folder.join(path).exists(), "{path} is not installed: run scripts/install-interop");
    folder.join(path)
}

/// mcpbench, unaware of any CI system that runs the tests.
pub fn mcpbench(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(MCPBENCH);
    command.args(args).stdin(Stdio::null());
    for variable in ["GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "CLICOLOR_FORCE", "PYTHONUNBUFFERED"]
    {
        command.env_remove(variable);
    }
    command
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub fn run(args: &[&str]) -> Ran {
    finish(&mut mcpbench(args))
}

/// `mcpbench run` for a JSON report, without timed launches unless `options` ask for them.
pub fn audit_command(options: &[&str], server: &[&str]) -> Command {
    let launches: &[&str] =
        if options.contains(&"--launches") { &[] } else { &["--launches", "0"] };
    let separator: &[&str] = if server.is_empty() { &[] } else { &["--"] };
    mcpbench([&["run", "--format", "json"], launches, options, separator, server].concat())
}

pub fn audit(options: &[&str], server: &[&str]) -> Ran {
    finish(&mut audit_command(options, server))
}

/// [`audit`] on the fixture server over stdio.
pub fn audit_fixture(options: &[&str], flags: &[&str]) -> Ran {
    audit(options, &[&[&*fixture()], flags].concat())
}

/// [`audit`] on the fixture server, launched on a port.
pub fn audit_http_fixture(options: &[&str], flags: &[&str]) -> Ran {
    audit_fixture(&[options, &[URL_ON_A_PORT]].concat(), &[&["--http", "{port}"], flags].concat())
}

/// The one whole audit that a rule's fault fixture gets. `server` takes `--fault`.
/// The report of its trace must have the same findings.
pub fn audit_fault(fault: &str, options: &[&str], server: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.jsonl");
    let trace = trace.to_str().unwrap();
    let ran =
        audit(&[&["--trace", trace], options].concat(), &[server, &["--fault", fault]].concat());
    let again = run(&["report", trace, "--format", "json"]);
    let [mut live, saved] = [&ran, &again].map(|it| findings(&it.target()));
    // A trace has no timed launches.
    live.retain(|[rule, ..]| rule != "host/slow-start");
    assert_eq!((saved, again.code), (live, ran.code), "the trace of {fault}");
    ran
}

/// The rule, level and key of each finding.
pub fn findings(target: &Value) -> Vec<[String; 3]> {
    let of_rule = |rule: &Value| {
        let findings = rule["findings"].as_array().unwrap().iter();
        let named = findings.map(|it| [&rule["id"], &rule["level"], &it["key"]]);
        Vec::from_iter(named.map(|it| it.map(|word| word.as_str().unwrap().to_owned())))
    };
    target["rules"].as_array().unwrap().iter().flat_map(of_rule).collect()
}

/// Checks several cases at a time, and fails only after every case has been checked.
pub fn check_each<T: Sync>(cases: &[T], check: impl Fn(&T) + Sync) {
    assert!(!cases.is_empty());
    let (next, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let Some(case) = cases.get(next.fetch_add(1, Relaxed)) {
            if catch_unwind(AssertUnwindSafe(|| check(case))).is_err() {
                failed.fetch_add(1, Relaxed);
            }
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(failed.into_inner(), 0, "of {} cases, some failed; see above", cases.len());
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The first target of the report.
    pub fn target(&self) -> Value {
        self.json()["targets"][0].take()
    }

    pub fn rule(&self, id: &str) -> Value {
        rule(&self.target(), id)
    }

    pub fn serious(&self) -> Vec<String> {
        serious(&self.target())
    }
}

pub fn rule(target: &Value, id: &str) -> Value {
    let found = target["rules"].as_array().unwrap().iter().find(|rule| rule["id"] == id);
    found.unwrap_or_else(|| panic!("{id} is not in the report")).clone()
}

/// The ids of the rules that failed at error or warning.
pub fn serious(target: &Value) -> Vec<String> {
    let failed = target["rules"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|rule| rule["outcome"] == "fail" && rule["level"] != "note");
    failed.map(|rule| rule["id"].as_str().unwrap().into()).collect()
}

/// A server that a test has started, and that prints its URL as its first line.
pub struct Running {
    child: Child,
    pub url: String,
}

impl Running {
    /// For a server that is told its address, and serves at /mcp.
    pub fn on_a_free_port(spawn: impl FnOnce(&str) -> std::io::Result<Child>) -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut child = spawn(&address.to_string()).unwrap();
        while std::net::TcpStream::connect(address).is_err() {
            assert!(child.try_wait().unwrap().is_none(), "the server exited");
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        Self { child, url: format!("http://{address}/mcp") }
    }

    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        Self { child, url: url.trim().into() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Compares a generated file with its committed copy, or rewrites that under `MCPBENCH_BLESS=1`.
pub fn assert_committed(path: &str, generated: &str) {
    let path = root().join(path);
    if std::env::var_os("MCPBENCH_BLESS").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
    assert!(committed == generated, "{} is out of date: run `just bless`", path.display());
}
