//! How much of a server was exercised, and the calls, reads and prompts that failed.

use std::collections::HashSet;

use super::{Detail, label, names};
use crate::guess::cause;
use crate::model::{Arguments, Attempt, CallOutcome, CallPolicy, Offering, TargetReport};
use crate::protocol::json;
use crate::render::document::{Block, Document};
use crate::text::{self, thousands};

/// The note that stands for a failed call among the findings.
pub(crate) const TOOL_FAILED: &str = "result/tool-failed";
const STDERR_LINES: usize = 12;

/// "called 2 of 14 tools, 1 succeeded; --sandbox safely adds writing tools".
pub(crate) fn exercised(target: &TargetReport) -> Option<String> {
    let it = target.exercised().filter(|it| it.tools > 0 && target.load.is_none())?;
    let mut said =
        format!("called {} of {}", thousands(it.called), text::count(it.tools as usize, "tool"));
    if it.called > 0 {
        said += &format!(", {} succeeded", thousands(it.succeeded));
    }
    Some(match remedy(target).filter(|_| it.succeeded < it.tools) {
        Some(remedy) => format!("{said}; {remedy}"),
        None => said,
    })
}

/// "212 calls, seed 0; 3 tools cut short".
pub(crate) fn generated(target: &TargetReport) -> Option<String> {
    let it = target.generated.as_ref()?;
    let calls = text::count(it.tools.iter().map(|tool| tool.calls as usize).sum(), "call");
    Some(match it.tools.iter().filter(|tool| tool.cut_short.is_some()).count() {
        0 => format!("{calls}, seed {}", it.seed),
        short => format!("{calls}, seed {}; {} cut short", it.seed, text::count(short, "tool")),
    })
}

/// The one flag that would exercise more.
fn remedy(target: &TargetReport) -> Option<&'static str> {
    let called: HashSet<_> = target.calls.iter().map(|call| &call.tool).collect();
    let passed_over: HashSet<_> = target.not_called.iter().map(|it| &it.name).collect();
    let uncalled = target.tools().iter().filter(|tool| !called.contains(&tool.name));
    let are_read_only: Vec<_> = uncalled
        .filter(|tool| passed_over.contains(&tool.name))
        .map(|tool| json::reparse(tool.definition.get())["annotations"]["readOnlyHint"] == true)
        .collect();
    let is_slow = |it: Attempt| it.outcome == CallOutcome::Unanswered && !it.failed();
    Some(match target.call_policy? {
        _ if called.is_empty() && are_read_only.is_empty() => "no selected rule calls one",
        CallPolicy::None if are_read_only.contains(&true) => {
            "--calls read-only adds read-only tools"
        }
        CallPolicy::None | CallPolicy::ReadOnly if are_read_only.contains(&false) => {
            match target.command.is_some() && target.sandbox.is_none() {
                true => "--sandbox safely adds writing tools",
                false => "--calls all adds writing tools",
            }
        }
        _ if target.calls.iter().filter_map(|call| call.attempt()).any(is_slow) => {
            "--call-timeout waits longer"
        }
        _ => "give arguments with --call",
    })
}

/// Each failure once, those that tell most first.
pub(crate) fn failures(target: &TargetReport) -> Vec<Attempt<'_>> {
    let mut failed: Vec<_> = target.attempts().filter(Attempt::failed).collect();
    // A failed test shows its own call.
    let of_tests: HashSet<_> =
        target.tests.iter().filter_map(|it| Some(&*it.failure.as_ref()?.call)).collect();
    failed.retain(|it| it.arguments != Some(Arguments::Given) || !of_tests.contains(it.name));
    failed.sort_by_key(|it| (is_likely_harmless(it), it.stderr.is_none()));
    let mut seen = HashSet::new();
    failed.retain(|it| seen.insert((it.kind, it.name)));
    // Early reports hold the words of a failure only in a note.
    let notes = target.rule(TOOL_FAILED).map_or(&[][..], |rule| &rule.findings);
    for it in failed.iter_mut().filter(|it| it.error.is_none() && it.kind == Offering::Tool) {
        it.error = notes.iter().find(|note| note.key == it.name).and_then(|it| it.reply.as_deref());
    }
    failed
}

/// Made-up arguments often name nothing that exists, and a sound tool then says so.
fn is_likely_harmless(attempt: &Attempt) -> bool {
    attempt.arguments == Some(Arguments::Plain)
        && attempt.outcome == CallOutcome::ToolError
        && attempt.stderr.is_none_or(|log| cause::trouble_in_log(log, attempt.error).is_none())
}

/// `on` follows each name, to tell targets apart.
pub(crate) fn add_failures(document: &mut Document, failed: &[Attempt], on: &str, detail: Detail) {
    let (harmless, telling): (Vec<Attempt>, Vec<_>) =
        failed.iter().partition(|it| is_likely_harmless(it));
    let (in_full, rest) = telling.split_at(telling.len().min(detail.most(3)));
    for it in in_full {
        let heading = format!("{} {}{on}", it.kind.as_str(), label(it.name));
        document.push(Block::Failure("failed", heading));
        let with = match it.arguments {
            Some(Arguments::Plain) => "On made-up arguments it",
            Some(_) => "On the given arguments it",
            None => "It",
        };
        document.paragraph(format!("{with} got {}{}", it.outcome_in_words(), quote(it, 400)));
        add_stderr(document, it.stderr, detail);
    }
    let named = |some: &[Attempt]| {
        names(&some.iter().map(|it| it.name).collect::<Vec<_>>(), detail.most(20))
    };
    let mut lines =
        Vec::from_iter((!rest.is_empty()).then(|| format!("Also failed{on}: {}.", named(rest))));
    match (&*harmless, detail) {
        ([_, _, _, ..], Detail::Brief) => {
            lines.push(format!("Failed on made-up arguments{on}: {}.", named(&harmless)));
        }
        _ => lines.extend(harmless.iter().map(|it| {
            let most = if detail == Detail::Brief { 90 } else { 400 };
            format!("`{}`{on} failed on made-up arguments{}", label(it.name), quote(it, most))
        })),
    }
    document.list(lines);
}

fn quote(attempt: &Attempt, most: usize) -> String {
    attempt.error.map_or_else(|| ".".into(), |error| format!(": {}", text::clip(error, most)))
}

/// A traceback ends in its cause, so the end is what is kept.
pub(crate) fn add_stderr(document: &mut Document, stderr: Option<&str>, detail: Detail) {
    let log = stderr.unwrap_or_default();
    let lines = text::error_lines(log, detail.most(STDERR_LINES));
    if !lines.is_empty() {
        let is_cut = lines.len() < text::error_lines(log, usize::MAX).len();
        document.paragraph(if is_cut { "The end of its stderr:" } else { "Its stderr:" });
        document.code(lines);
    }
}
