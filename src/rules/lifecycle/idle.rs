//! A connection that is used again after a pause.

use crate::model::Level;
use crate::record::ProbeSet::{Idling, ToolCalls};
use crate::record::{Disposition, Role};
use crate::rules::Needs::Probes;
use crate::rules::{Judge, Rule, usage};
use crate::text;

pub(super) static RULES: &[Rule] = &[Rule {
    id: "lifecycle/idle",
    needs: Probes(&[Idling, ToolCalls]),
    spec: "https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle#shutdown",
    summary: "the server exits or stops serving after a time without requests",
    why: "The specification lets a server leave, but hosts keep one for hours between calls, and most do not start it again. With `--idle 10m`, mcpbench calls up to three read-only tools before and after the pause. Choose a time beyond the server's time-outs. A session that has expired and says so with 404 is no fault. A tool that fails only after the pause is a warning.",
    fix: "Run until stdin closes. Answer 404 to a session that has expired, and connect to a backend anew when its connection has gone.",
    idle: "no connection was left idle; --idle does that",
    check,
    ..Rule::ERROR
}];

fn check(j: &mut Judge) {
    let Some(idling) = &j.record.idling else { return };
    let span = text::millis(text::to_ms(idling.span));
    if let Some(how) = &idling.exit
        && !(j.record.idle_exit().is_some() && j.defers_to("rpc/crash"))
    {
        let message = format!("After {span} without a request, the server {how}");
        j.fail("exit", message).showing_stderr(&idling.stderr).certain();
    }
    for exchange in &idling.afterwards {
        let message =
            format!("The connection was idle for {span}, and {}", usage::sentence(exchange));
        let is_answered_call = exchange.role() == Role::ToolCall && exchange.reply.is_some();
        let draft = match exchange.disposition() {
            None if !exchange.has_exited() => continue,
            Some(Disposition::Served) => {
                j.pass();
                continue;
            }
            Some(_) if is_answered_call => j.fail("call", message).at_most(Level::Warning),
            _ => j.fail("lost", message),
        };
        draft.on(exchange).certain();
    }
}
