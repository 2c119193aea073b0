//! What a server does with its standard streams and its process.

mod host_start;
mod stdout;
#[cfg(test)]
mod tests;

use super::{Group, Judge, Rule, group};
use crate::record::ProbeSet::{
    BadArguments, Exit, OtherEraCalls, Prompts, ResourceReads, ToolCalls,
};
use crate::record::{self, Ending};
use crate::rules::Needs::{Passive, Probes};
use crate::text;

pub(crate) static GROUP: Group = Group {
    rules: &[RULES, host_start::RULES],
    excludes: group::all_but_stdio,
    judges_tests: true,
    ..Group::CONDUCT
};

static RULES: &[Rule] = &[
    Rule {
        id: "stdio/dirty-stdout",
        needs: Passive(&[ToolCalls, OtherEraCalls, BadArguments, ResourceReads, Prompts, Exit]),
        spec: "basic/transports/stdio",
        summary: "stdout carries something other than JSON-RPC messages",
        why: "stdout is the protocol's channel, from the spawn to the end of file. The fault hides well: the official \
              SDK client lists a dirty server's tools without complaint, while a plain line-by-line JSON parser fails. \
              Python buffers `print`, so its stray lines may arrive only at exit.",
        fix: "Log to stderr: `console.error`, `print(..., file=sys.stderr)`, `eprintln!`. Check what dependencies print, too.",
        idle: "stdout could not be read to its end",
        check: stdout::check,
        ..Rule::ERROR
    },
    Rule {
        id: "stdio/exit-on-eof",
        needs: Probes(&[Exit]),
        spec: "basic/transports/stdio",
        summary: "the server outlives its closed stdin, or crashes on it",
        why: "Closing stdin is how a client says goodbye, and all that a crashed client can say. A server that stays is left behind as an orphan.",
        fix: "Exit when stdin reaches its end: close timers, sockets and pools that keep the process alive.",
        idle: "no connection ended without a call in flight",
        check: exit_on_eof,
        ..Rule::WARNING
    },
    Rule {
        id: "stdio/orphan-process",
        needs: Probes(&[Exit]),
        spec: "basic/transports/stdio",
        summary: "a process that the server started is still running 3 s after its exit",
        why: "Hosts start and stop servers often, and each stop leaves one more process behind.",
        fix: "Stop child processes before exiting.",
        idle: "the server did not exit by itself",
        check: orphan_process,
        ..Rule::NOTE
    },
];

fn exit_on_eof(j: &mut Judge) {
    for transcript in j.transcripts() {
        match &transcript.ending {
            Some(Ending { exit: Some(how), was_busy: false, .. }) if is_crash(how) => {
                j.fail("crash", format!("When its stdin was closed, the server {how}"))
                    .fix("Stop threads and release resources before the runtime shuts down. Each stop by a host now leaves a crash report.")
                    .showing_stderr(&transcript.stderr)
                    .at(transcript.revision);
            }
            Some(ending) if ending.exit_after.is_some() => j.pass(),
            Some(ending) if !ending.was_busy => {
                let waited = humantime::format_duration(ending.waited);
                j.fail(
                    "stdin",
                    format!("The server was still running {waited} after its stdin was closed"),
                )
                .at(transcript.revision);
            }
            _ => {}
        }
    }
}

/// Only the signal of a fault is a crash. Many servers stop with a status other than 0, or by
/// sending themselves a signal.
fn is_crash(how: &record::Exit) -> bool {
    let is_fault =
        |name: &str| ["SIGABRT", "SIGSEGV", "SIGBUS", "SIGILL"].iter().any(|it| name.contains(it));
    matches!(how, record::Exit::Signal(name) if is_fault(name))
}

fn orphan_process(j: &mut Judge) {
    for transcript in j.transcripts() {
        let Some(ending) = transcript.ending.as_ref().filter(|ending| ending.exit_after.is_some())
        else {
            continue;
        };
        j.pass();
        if !ending.orphans.is_empty() {
            let names = text::some_of(&ending.orphans, 3);
            j.fail("orphans", format!("The server exited and left running: {names}"))
                .at(transcript.revision);
        }
    }
}
