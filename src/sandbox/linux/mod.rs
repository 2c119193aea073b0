//! The sandbox on Linux: mcpbench's side of it, and the two stages that run inside.

mod channel;
mod init;
mod instance;
mod layer;
mod mounts;
mod relay;
mod seccomp;
mod stand_in;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::ExitCode;

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

pub(crate) use instance::Instance;
pub(crate) use layer::Layer;

/// The first argument with which mcpbench starts itself as each stage.
const MOUNTS_STAGE: &str = "--internal-sandbox-mounts";
const INIT_STAGE: &str = "--internal-sandbox-init";

/// Runs the stage that the command line names, if it names one.
pub(crate) fn run_stage() -> Option<ExitCode> {
    let outcome = match std::env::args_os().nth(1)?.to_str()? {
        MOUNTS_STAGE => mounts::run(),
        INIT_STAGE => init::run(),
        _ => return None,
    };
    // mcpbench reads this, and puts it into its own message.
    let outcome = outcome.inspect_err(|error| eprintln!("{error}{}", confinement()));
    Some(outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// AppArmor's refusals look like any other, so a failed stage names the profile that it runs under.
fn confinement() -> String {
    let profile = fs::read_to_string("/proc/self/attr/current").unwrap_or_default();
    let profile = profile.trim_end().strip_suffix(" (enforce)");
    profile.map(|it| format!(", under the AppArmor profile {it}")).unwrap_or_default()
}

/// The id that a sandboxed process knows itself by.
pub(crate) fn own_pid(pid: u32) -> Option<u32> {
    last_number(&format!("/proc/{pid}/status"), "NSpid:")
}

/// Opens a file in the sandbox of `pid`. No link leads out of it, and a pipe does not block.
pub(crate) fn open_as_seen_by(pid: u32, path: &Path) -> io::Result<File> {
    let root = File::open(format!("/proc/{pid}/root"))?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(openat2(root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT)?.into())
}

/// The last number on the line of a file in /proc that starts with `key`.
fn last_number(file: &str, key: &str) -> Option<u32> {
    let text = fs::read_to_string(file).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix(key))?;
    line.split_whitespace().last()?.parse().ok()
}
