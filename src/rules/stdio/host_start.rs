//! A start from another folder, with a bare environment, or beside another copy.

use crate::model::Level;
use crate::record::ProbeSet::{AsHost, ToolCalls};
use crate::record::{Difference, HostStart};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};
use crate::text;

pub(super) static RULES: &[Rule] = &[Rule {
    id: "stdio/host-start",
    needs: Probes(&[AsHost, ToolCalls]),
    spec: "https://modelcontextprotocol.io/docs/tools/debugging#working-directory",
    summary: "the server works from a developer's shell, and not when it is started as hosts start it",
    why: "A desktop host starts it in any folder, often `/`, without the shell's variables and with a short PATH, and each window starts a copy. \
          mcpbench uses an empty folder, unless the command needs its project, as `uv run` does, or `--cwd` is given. It keeps each variable that may be a key. It repeats up to 8 read-only calls there, and tries each difference alone if the launch fails. \
          Where the folder may be the user's project, or holds a `.env`, needing it is a note.",
    fix: "Find the server's own files from the path of its code, and keep its data in the user's data folder.",
    idle: "the server was not started as a host would start it",
    check,
    ..Rule::WARNING
}];

fn check(j: &mut Judge) {
    for start in &j.record.host_starts {
        match start {
            HostStart::Worked => j.pass(),
            HostStart::Wrote(names) => {
                let names = text::printable(&text::some_of(names, 3)).into_owned();
                j.fail("writes", format!("The server writes to its working folder as it starts: {names}"))
                    .fix("Write to the user's data folder, or to one that a setting names. A host's working folder may be read-only, or the user's project.");
            }
            HostStart::Failed { difference, trouble, stderr, may_be_by_design } => {
                let (key, occasion, fix) = describe(*difference);
                let level = if *may_be_by_design { Level::Note } else { Level::Warning };
                let draft = j.fail(key, format!("{occasion} {trouble}"));
                draft.at_most(level).showing_stderr(stderr);
                fix.into_iter().for_each(|fix| _ = draft.fix(fix));
            }
        }
    }
}

fn describe(difference: Difference) -> (&'static str, &'static str, Option<&'static str>) {
    match difference {
        Difference::Folder => ("folder", "Started from another folder, the server", None),
        Difference::Environment => (
            "environment",
            "Started without a shell's variables, such as LANG and PWD, the server",
            Some(
                "Rely only on HOME, PATH, USER and the variables that the server's instructions ask for.",
            ),
        ),
        Difference::Path => (
            "path",
            "Started with only the system's folders on PATH, the server",
            Some(
                "Let a setting name the program that it needs, and say so when the program is not found.",
            ),
        ),
        Difference::SecondCopy => (
            "second-copy",
            "Two hosts cannot run the server at once: beside a running copy, it",
            Some("Take a free port, and hold a lock only while it is needed."),
        ),
    }
}
