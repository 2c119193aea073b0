//! What a tool does to files, as a sandbox shows it.

use std::collections::HashSet;

use crate::protocol::ListKind;
use crate::record::ProbeSet::{GeneratedCalls, ReadOnlyWrites, ToolCalls};
use crate::record::ReadOnlyCall;
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule};
use crate::text;

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "result/read-only-writes",
    needs: Probes(&[ToolCalls, GeneratedCalls, ReadOnlyWrites]),
    spec: "server/tools#tool",
    summary: "a tool marked readOnlyHint changes or deletes a file that was there before the launch",
    why: "Hosts run such tools without asking the user. New files, logs and caches do not count.",
    fix: "Remove the write, or set `readOnlyHint` to false.",
    idle: "no tool marked readOnlyHint was called",
    check: read_only_writes,
    ..Rule::WARNING
}];

fn read_only_writes(j: &mut Judge) {
    match j.record.saw_all_writes {
        None => return j.skip("only `mcpbench run --sandbox` shows what a tool writes"),
        Some(false) => j.skip("the server wrote too many files to follow"),
        Some(true) => {}
    }
    let tools = j.tools().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    let read_only: HashSet<_> = tools.map(|tool| ListKind::Tools.identity(tool)).collect();
    let mut calls = j.exchanges().filter(|x| x.is_ordinary_call() && x.reply.is_some());
    j.pass_if(calls.any(|call| read_only.contains(call.subject())));
    for ReadOnlyCall { tool, exchange, files } in &j.record.read_only_calls {
        let deeds = files.iter().map(|(path, deed)| format!("{deed} `{}`", path.display()));
        match (exchange, Vec::from_iter(deeds)) {
            (Some(exchange), deeds) if !deeds.is_empty() => {
                let deeds = text::some_of(&deeds, 3);
                j.fail(tool, format!("`{tool}` is marked `readOnlyHint`, but {deeds}"))
                    .on(exchange);
            }
            _ => j.skip(format!(
                "a file changed during a call of `{tool}`, but not when it was called alone"
            )),
        }
    }
}
