//! Stands between a host and a server, passes on what each sends, and records it.

pub(crate) mod attach;
pub(crate) mod http;
pub(crate) mod stdio;
mod tap;

use std::process::ExitStatus;

use crate::record::Exit;
use crate::transport::trace::{Observation, SessionTrace};

/// Notes the end of the server. Hosts also signal a server directly, and that is their leaving.
pub(crate) fn note_exit(trace: &SessionTrace, status: Option<ExitStatus>) {
    // SIGHUP, SIGINT, SIGKILL and SIGTERM, also as a shell or a launcher reports them.
    let is_a_request = |signal: i32| [1, 2, 9, 15].contains(&signal);
    let as_signal =
        |it: ExitStatus| signal_of(it).or(it.code().map(|code| code.saturating_sub(128)));
    if status.and_then(as_signal).is_some_and(is_a_request) {
        trace.note(&Observation::HostLeft);
    }
    trace.note(&Observation::ServerExited(Exit::from(status)));
}

#[cfg(unix)]
pub(crate) fn signal_of(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
pub(crate) fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}
