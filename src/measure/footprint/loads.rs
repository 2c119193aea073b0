//! What a server loads before its first reply, seen in a launch of its own, since watching slows it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::limits::MESSAGE_BYTES;
use crate::measure::NotMeasured;
use crate::measure::cold_start::Launcher;
use crate::measure::startup::{Runtime, Server};
use crate::sandbox;
use crate::transport::{Command, Placeholders, scratch};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Loads {
    /// The script, where the runtime names it.
    pub entry: Option<PathBuf>,
    pub modules: Vec<Module>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Module {
    /// The path is empty for Python's standard library.
    pub file: PathBuf,
    /// The time leaves out the modules that this one imports.
    pub micros: Option<u64>,
}

pub(crate) async fn watch(
    usual: &Launcher<'_>,
    given: &Command,
    runtime: Runtime,
) -> Result<Loads, NotMeasured> {
    let no_file = |error: std::io::Error| NotMeasured::TemporaryFile(error.kind());
    let folder = scratch::Folder::create().map_err(no_file)?;
    let command = instrumented(given, runtime, folder.path()).map_err(no_file)?;
    let dialer = usual.dialer.with_command(command);
    let mut launcher = usual.with_dialer(&dialer);
    let launched = launcher.launch().await.map_err(NotMeasured::InstrumentedLaunch)?;
    // Only the serving process counts: a launcher's own modules are in another log.
    let loads = Server::find(given, launched.pid).and_then(|server| {
        let log = open_log(given, folder.path(), server.pid);
        log.and_then(read).ok_or(NotMeasured::HookIgnored { variable: variable(runtime) })
    });
    launcher.stop(launched).await;
    loads
}

fn variable(runtime: Runtime) -> &'static str {
    match runtime {
        Runtime::Node => "NODE_OPTIONS",
        Runtime::Python => "PYTHONPATH",
    }
}

fn instrumented(given: &Command, runtime: Runtime, folder: &Path) -> std::io::Result<Command> {
    let (hook, separator) = match runtime {
        Runtime::Node => {
            let script = folder.join("preload.cjs");
            fs::write(&script, include_str!("preload.cjs"))?;
            let quoted = script.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
            (format!(r#"--require "{quoted}""#), " ")
        }
        Runtime::Python => {
            fs::write(folder.join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
            (folder.to_string_lossy().into_owned(), if cfg!(windows) { ";" } else { ":" })
        }
    };
    let name = variable(runtime);
    let value = match given.environment(&Placeholders::default()).get(OsStr::new(name)) {
        Some(own) if !own.is_empty() => format!("{hook}{separator}{}", own.to_string_lossy()),
        _ => hook,
    };
    let mut command = given.clone();
    command.env.push((name.into(), value));
    command.sandbox = given.sandbox.as_ref().map(|sandbox| sandbox.showing(folder));
    Ok(command)
}

/// In a sandbox the server has an id and a copy of the folder of its own.
fn open_log(given: &Command, folder: &Path, pid: u32) -> Option<File> {
    let log = |pid: u32| folder.join(format!("{pid}.log"));
    match given.sandbox {
        Some(_) => sandbox::open_as_seen_by(pid, &log(sandbox::own_pid(pid)?)).ok(),
        None => File::open(log(pid)).ok(),
    }
}

fn read(log: File) -> Option<Loads> {
    let mut bytes = Vec::new();
    log.take(MESSAGE_BYTES as u64).read_to_end(&mut bytes).ok()?;
    parse(&String::from_utf8_lossy(&bytes))
}

/// A hook writes its `entry` line once it is in place, and a line for each module.
fn parse(log: &str) -> Option<Loads> {
    let finished = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let mut lines =
        finished.filter_map(|line| line.trim_end_matches(['\r', '\n']).split_once('\t'));
    let (_, entry) = lines.find(|(key, _)| *key == "entry")?;
    Some(Loads {
        entry: Path::new(entry).canonicalize().ok(),
        modules: lines
            .map(|(micros, file)| Module { file: file.into(), micros: micros.parse().ok() })
            .collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_counts_from_its_entry_line_to_its_last_whole_line() {
        let loads = parse("entry\t\n12\t/a.py\r\n\t/b.js\n7\t/hal").unwrap();
        let module = |file: &str, micros| Module { file: file.into(), micros };
        assert_eq!(loads.modules, [module("/a.py", Some(12)), module("/b.js", None)]);
        assert_eq!(parse(""), None);
    }
}
