//! How tool calls fail.

use std::collections::HashSet;

use crate::guess::Confidence;
use crate::limits::Limit;
use crate::model::Level;
use crate::protocol::{Revision, codes, since};
use crate::record::ProbeSet::{AbsentNames, BadArguments, GeneratedCalls, Script, ToolCalls};
use crate::record::probes::{
    ABSENT_TOOL, ADAPTED_CALL, CALL, GENERATED, MISSING_ARGUMENT, WRONG_TYPE,
};
use crate::record::{Exchange, FinishedTasks, Kind, Probe, Unmet};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, blame};
use crate::secrets;

const ERRORS: Rule = Rule {
    spec: "server/tools#error-handling",
    idle: "no tool showed what it does with bad arguments",
    ..Rule::WARNING
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "result/input-validation",
        needs: Probes(&[ToolCalls, BadArguments]),
        spec: "server/tools#security-considerations",
        summary: "a call that breaks the tool's own input schema succeeds",
        why: "Models do send such arguments, and then take a wrong answer for a right one. It is a warning because a tool may cope in ways that cannot be seen.",
        fix: "Validate arguments against the schema, and say in a tool error what to change.",
        check: |j| {
            for exchange in telling_bad_calls(j).filter(|x| !x.hides_failure()) {
                let how = if exchange.probe() == MISSING_ARGUMENT {
                    "without its required arguments"
                } else {
                    "with an argument of the wrong type"
                };
                j.expect(exchange.success().is_none(), exchange, "accepted", || {
                    format!("`{}` succeeded {how}", exchange.subject())
                });
            }
        },
        ..ERRORS
    },
    Rule {
        id: "result/error-as-success",
        needs: Passive(&[ToolCalls, BadArguments, AbsentNames, GeneratedCalls]),
        summary: "a call returns an error's text without isError",
        why: "Hosts show it as a success, and agents and retries carry on as if it had worked.",
        fix: "Set `isError: true` on the result.",
        check: |j| {
            let plain = j.tool_calls().filter(|x| blame::is_plain_call(x));
            let others = plain.chain(j.answered(ABSENT_TOOL)).chain(j.answered(GENERATED));
            for exchange in others.filter(|x| x.hides_failure()).chain(bad_calls(j)) {
                j.pass();
                let (key, level, deed) = match exchange.hidden_failure() {
                    Some(Confidence::High) => ("unflagged", Level::Warning, "failed"),
                    Some(_) => ("maybe-unflagged", Level::Note, "seems to have failed"),
                    None => continue,
                };
                let name = exchange.subject();
                let message =
                    format!("A call of `{name}` {deed}, but its result is not marked `isError`");
                j.fail(key, message).at_most(level).on(exchange);
            }
        },
        ..ERRORS
    },
    Rule {
        id: "result/validation-error-kind",
        level: Level::Note,
        revisions: since(Revision::V2025_11_25),
        needs: Probes(&[ToolCalls, BadArguments]),
        summary: "bad arguments get a protocol error instead of a tool error",
        why: "Hosts show tool errors to the model, which can then correct its call. Protocol errors may never reach it.",
        fix: "Return a result with `isError: true` that says what to change.",
        check: |j| {
            // A mirrored argument that is missing is rightly refused by the transport.
            for exchange in telling_bad_calls(j)
                .filter(|x| x.success().is_none() && x.error_code() != Some(codes::HEADER_MISMATCH))
            {
                j.expect(exchange.error().is_none(), exchange, "protocol-error", || {
                    format!("Bad arguments to `{}` got {}", exchange.subject(), exchange.outcome())
                });
            }
        },
        ..ERRORS
    },
    Rule {
        id: "result/unknown-tool",
        needs: Probes(&[AbsentNames]),
        summary: "a call of a tool that does not exist succeeds",
        why: "A model that has misspelled a name believes that the work was done.",
        fix: "Refuse an unknown name with error -32602.",
        idle: "the server declares no tools",
        check: |j| {
            for exchange in j.answered(ABSENT_TOOL) {
                j.expect(
                    exchange.success().is_none() || exchange.hides_failure(),
                    exchange,
                    "served",
                    || "A tool that does not exist was called with success".into(),
                );
            }
        },
        ..ERRORS
    },
    Rule {
        id: "result/unknown-tool-code",
        is_sdk_default: true,
        level: Level::Note,
        needs: Probes(&[AbsentNames]),
        summary: "a tool that does not exist is refused otherwise than with error -32602",
        why: "The specification counts it as a protocol error. Most SDKs return a tool error, without harm.",
        fix: "Refuse an unknown name with error -32602.",
        idle: "an unknown tool was not refused",
        check: |j| {
            let refused = j.answered(ABSENT_TOOL).filter(|x| x.success().is_none());
            j.expect_code(refused, codes::INVALID_PARAMS, "An unknown tool");
        },
        ..ERRORS
    },
    Rule {
        id: "result/tool-failed",
        level: Level::Note,
        needs: Passive(&[ToolCalls]),
        summary: "a tool fails on arguments that fit its schema",
        why: "Derived arguments often name nothing that exists, so this is no fault. It shows what a model would read, and that no successful result of the tool was checked.",
        fix: "Check that the text tells a model what to do next. Write a test with arguments that work, or supply them with --call.",
        idle: "no tool was called",
        check: tool_failed,
        ..ERRORS
    },
    Rule {
        id: "result/expectation",
        needs: Probes(&[Script]),
        summary: "a scripted call does not go as mcpbench.toml expects",
        why: "The expectation is the user's own.",
        fix: "Correct the server, or the script.",
        idle: "no scripted call states an expectation",
        asked: Some(|_, criteria| criteria.has_expectations),
        check: expectation,
        ..Rule::ERROR
    },
];

fn bad_calls<'a>(j: &Judge<'a>) -> impl Iterator<Item = &'a Exchange> + use<'a> {
    let of_host = j
        .sent("tools/call")
        .filter(|x| x.probe() == Probe::observed(Kind::BadCall) && x.reply.is_some());
    j.answered(MISSING_ARGUMENT).chain(j.answered(WRONG_TYPE)).chain(of_host)
}

/// The calls that show what a tool does with bad arguments. A tool may never have looked at them if
/// it asks for input first, or fails in the same words on sound arguments.
fn telling_bad_calls<'a>(j: &Judge<'a>) -> impl Iterator<Item = &'a Exchange> + use<'a> {
    let failed = j.answered(CALL).filter(|x| x.success().is_none());
    let failures: HashSet<_> = failed.map(|x| (x.subject(), x.words())).collect();
    bad_calls(j).filter(move |x| {
        !x.needs_input() && (x.success().is_some() || !failures.contains(&(x.subject(), x.words())))
    })
}

fn tool_failed(j: &mut Judge) {
    if let Some(call) = j.probed(CALL).find(|x| !x.has_reply()) {
        let name = secrets::excerpt_of_identifier(call.subject(), 60);
        j.skip(format!("`{name}` was called, and no response could be read"));
    }
    let tasks = FinishedTasks::of(j.record);
    let made_up = || j.tool_calls().filter(|x| matches!(x.probe(), CALL | ADAPTED_CALL));
    let working = made_up().filter(|x| x.has_worked() || x.set_aside.is_some());
    let working: HashSet<_> = working.map(Exchange::subject).collect();
    // A further try may hold a value from the server's data, which its refusal may repeat.
    let calls = j.tool_calls().filter(|x| blame::is_plain_call(x) && x.probe() != ADAPTED_CALL);
    for exchange in calls.filter(|x| x.reply.is_some()) {
        j.pass();
        if (exchange.is_tool_error() || exchange.error().is_some())
            && !(exchange.probe() == CALL && working.contains(exchange.subject()))
            && tasks.result_for(exchange).is_none()
        {
            let name = exchange.subject();
            let words = secrets::brief(&exchange.words());
            j.fail(name, format!("`{name}` failed, saying: {words}"))
                .evidence(None, words)
                .on(exchange);
        }
    }
}

fn expectation(j: &mut Judge) {
    let was_cut_short = j.record.unfinished.iter().any(|id| id == Script.id());
    if was_cut_short || (j.record.script.is_empty() && j.is_out_of_time()) {
        j.skip(Limit::Time);
    } else if j.record.script.is_empty() && j.measured.is_measured {
        j.fail("unmade", "The script could not be run");
    }
    for step in &j.record.script {
        if was_cut_short && matches!(step.unmet, Some(Unmet::NotMade | Unmet::NoReply)) {
            continue;
        }
        j.pass();
        if let Some(unmet) = &step.unmet {
            let unmet = unmet.in_words(step.exchange.as_ref());
            let draft = j.fail(
                &format!("{} {}", step.number, step.tool),
                format!("Step {}, `{}`, {unmet}", step.number, step.tool),
            );
            step.exchange.iter().for_each(|exchange| _ = draft.on(exchange));
        }
    }
}
