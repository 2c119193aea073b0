//! How much of a server was exercised, and the calls, reads and prompts that failed.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{Detail, label, labels, names};
use crate::guess::cause;
use crate::model::{
    Arguments, Attempt, CallOutcome, CallPolicy, Exercised, Offering, TargetReport,
};
use crate::protocol::schema;
use crate::render::document::{Block, Document};
use crate::render::test_text::TestText;
use crate::text::{self, thousands};

/// The note that stands for a failed call among the findings.
pub(crate) const TOOL_FAILED: &str = "result/tool-failed";
pub(crate) const NONE_CALLED: &str = "no tool was called";
const STDERR_LINES: usize = 12;

/// The counts of the tools, unless there is no tool or the run was a load test.
pub(crate) fn counts(target: &TargetReport) -> Option<Exercised> {
    target.exercised().filter(|it| it.tools > 0 && target.load.is_none())
}

/// Whether tools were called, and none of them was seen to work.
pub(crate) fn has_no_working_tool(target: &TargetReport) -> bool {
    counts(target).is_some_and(|it| it.called > 0 && it.succeeded == 0)
}

/// "7 of 9 tools worked", or "no tool worked (2 called)".
pub(crate) fn working(targets: &[&TargetReport]) -> Option<String> {
    let sum = |part: fn(Exercised) -> u64| {
        targets.iter().filter_map(|it| counts(it)).map(part).reduce(u64::saturating_add)
    };
    let (tools, called, succeeded) =
        (sum(|it| it.tools)?, sum(|it| it.called)?, sum(|it| it.succeeded)?);
    let broken = targets.iter().filter(|it| has_no_working_tool(it));
    let broken = Vec::from_iter(broken.map(|it| &it.name));
    Some(match (called, succeeded) {
        (0, _) => NONE_CALLED.into(),
        (_, 0) => format!("no tool worked ({} called)", thousands(called)),
        _ if !broken.is_empty() => format!("no tool worked in {}", labels(broken, 3)),
        _ => format!("{} of {} worked", thousands(succeeded), text::count(tools as usize, "tool")),
    })
}

/// The conditions of the run that may explain why a call failed here although it works elsewhere.
pub(crate) fn surroundings(target: &TargetReport) -> Vec<String> {
    let mut lines = Vec::new();
    let is_troubled = !target.is_measured()
        || has_no_working_tool(target)
        || !shared_causes(&failures(target)).0.is_empty();
    if target.clean_env == Some(true) && is_troubled {
        lines.push("The server had a clean environment, without the variables of your shell. `-e` passes one.".into());
    }
    let Some(capable) = &target.capable_client else { return lines };
    let gains = [("works", &capable.working_tools), ("is listed", &capable.tools)];
    for (what, tools) in gains.into_iter().filter(|(_, tools)| !tools.is_empty()) {
        let what =
            if tools.len() == 1 { what } else { what.strip_suffix('s').unwrap_or("are listed") };
        lines.push(format!("{} {what} only for a client with capabilities, and these figures are the plain client's.", names(tools, 3)));
    }
    lines
}

/// "called 2 of 14 tools, 1 succeeded; --sandbox safely adds writing tools".
pub(crate) fn exercised(target: &TargetReport) -> Option<String> {
    let it = counts(target)?;
    let mut said =
        format!("called {} of {}", thousands(it.called), text::count(it.tools as usize, "tool"));
    if it.called > 0 {
        said += &format!(", {} succeeded", thousands(it.succeeded));
        said.extend(it.calls.map(|calls| format!(" ({})", text::count(calls as usize, "call"))));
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
        .map(|tool| tool.parsed()["annotations"]["readOnlyHint"] == true)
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
        _ if shared_causes(&failures(target)).1.is_empty() && has_no_working_tool(target) => {
            return None;
        }
        _ => "give arguments with --call",
    })
}

/// Gives each failure once. Those that tell most come first.
pub(crate) fn failures(target: &TargetReport) -> Vec<Attempt<'_>> {
    let mut failed: Vec<_> = target.attempts().filter(Attempt::failed).collect();
    // A failed test shows its own call.
    let of_tests: HashSet<_> =
        target.tests.iter().filter_map(|it| Some(&*it.failure.as_ref()?.call)).collect();
    failed.retain(|it| it.arguments != Some(Arguments::Given) || !of_tests.contains(it.name));
    // If one try worked, the others failed only for their made-up arguments.
    let is_made_up = |it: &Attempt| it.arguments == Some(Arguments::Plain);
    let working = target.attempts().filter(|it| is_made_up(it) && it.succeeded());
    let working: HashSet<_> = working.map(|it| it.name).collect();
    let is_lost = |it: &Attempt| it.outcome == CallOutcome::Unanswered;
    failed.retain(|it| !is_made_up(it) || !working.contains(it.name) || is_lost(it));
    // Among one tool's tries, the one for which most arguments were found tells most.
    let mut most_found = HashMap::<_, usize>::new();
    for it in &failed {
        let most = most_found.entry(it.name).or_default();
        *most = it.found_arguments.max(*most);
    }
    failed.retain(|it| !is_made_up(it) || it.found_arguments == most_found[it.name] || is_lost(it));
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
        && attempt.error.and_then(cause::surroundings).is_none()
        && attempt.stderr.is_none_or(|log| cause::trouble_in_log(log, attempt.error).is_none())
}

/// The groups of failures that say the same but for their own name, and the other failures.
fn shared_causes<'a>(failed: &[Attempt<'a>]) -> (Vec<Vec<Attempt<'a>>>, Vec<Attempt<'a>>) {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (place, it) in failed.iter().enumerate() {
        // Ids of requests and times differ from call to call.
        let varying = crate::pattern!(r"(?-u)[\w:.-]*\d[\w:.-]{5,}");
        let cause =
            it.error.map(|error| varying.replace_all(&error.replace(it.name, ""), "").into_owned());
        // An SDK may give every exception the same words, and then only the log tells the cause.
        let logged = it.stderr.filter(|log| cause::trouble_in_log(log, it.error).is_some());
        let logged = logged.map(|log| text::error_lines(log, 1).concat().replace(it.name, ""));
        let logged = logged.map(|line| varying.replace_all(&line, "").into_owned());
        groups.entry((cause.ok_or(place), logged)).or_default().push(*it);
    }
    let (shared, alone): (Vec<_>, Vec<_>) = groups.into_values().partition(|it| it.len() > 1);
    (shared, alone.concat())
}

/// `on` follows each name, to tell targets apart.
pub(crate) fn add_failures(document: &mut Document, failed: &[Attempt], on: &str, detail: Detail) {
    let (shared, failed) = shared_causes(failed);
    for (place, group) in shared.iter().enumerate() {
        let names = names(&Vec::from_iter(group.iter().map(|it| it.name)), detail.most(10));
        if place >= detail.most(3) {
            document.list(vec![format!("{names}{on} failed{}", quote(&group[0], 90))]);
            continue;
        }
        document
            .push(Block::Failure("failed", format!("{} calls, for one cause{on}", group.len())));
        let first = &group[0];
        document.paragraph(format!(
            "{names} got {}{}",
            first.outcome_in_words(),
            quote(first, 400)
        ));
        add_stderr(document, first.stderr, detail);
    }
    let (harmless, telling): (Vec<Attempt>, Vec<_>) =
        failed.iter().partition(|it| is_likely_harmless(it));
    let (in_full, rest) = telling.split_at(telling.len().min(detail.most(3)));
    for it in in_full {
        let heading = format!("{} {}{on}", it.kind.as_str(), label(it.name));
        document.push(Block::Failure("failed", heading));
        let with = match it.arguments {
            _ if it.error.and_then(cause::surroundings).is_some() => "It",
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

/// Adds a test to fill in for each tool that did not work, unless its arguments were not the cause.
pub(crate) fn add_tests_to_fill_in(
    document: &mut Document,
    target: &TargetReport,
    failed: &[Attempt],
    detail: Detail,
) {
    let working = target.names_that_succeeded();
    let needs_arguments = |it: &&Attempt| {
        it.arguments == Some(Arguments::Plain)
            && !working.contains(it.name)
            && it.error.and_then(cause::surroundings).is_none()
    };
    let names: HashSet<_> = failed.iter().filter(needs_arguments).map(|it| it.name).collect();
    let tools = target.tools().iter().filter(|it| names.contains(&*it.name));
    let tools = tools.map(|it| it.parsed());
    let tools = tools.filter(|it| schema::has_properties(&it["inputSchema"]));
    let tests =
        String::from_iter(tools.take(detail.most(1)).map(|it| TestText::to_fill_in(&it).text()));
    if !tests.is_empty() {
        document.paragraph(
            "To see a tool work, put arguments that exist into a test in `mcpbench.toml`:",
        );
        document
            .code(tests.trim().lines().filter(|line| detail > Detail::Brief || !line.is_empty()));
    }
}

fn quote(attempt: &Attempt, most: usize) -> String {
    attempt
        .error
        .map_or_else(|| ".".into(), |error| format!(": {}", text::first_sentences(error, most)))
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
