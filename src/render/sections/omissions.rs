//! What was not measured, not called and not checked, each with its reason.

use indexmap::IndexMap;

use super::{Detail, grouped, names};
use crate::model::{CallOutcome, Outcome, TargetReport};

/// The fields whose absence even a short report explains.
const HEADLINE: [&str; 6] =
    ["catalogue", "tokens", "cold_start", "resources", "templates", "prompts"];

pub(crate) fn lines(target: &TargetReport, detail: Detail) -> Vec<String> {
    let mut lines = not_measured(target, false);
    if !target.is_measured() || detail < Detail::Page {
        return lines;
    }
    let not_called = target.not_called.iter().map(|it| (&*it.reason, &*it.name));
    lines.extend(by_reason("Not called", grouped(not_called), detail.most(3)));

    let slow = "no reply within --call-timeout, which is no fault";
    let unanswered = target.calls.iter().filter(|call| call.outcome == CallOutcome::Unanswered);
    let unanswered = unanswered.map(|call| (call.cause.as_deref().unwrap_or(slow), &*call.tool));
    lines.extend(by_reason("Unanswered", grouped(unanswered), detail.most(3)));

    let generated = target.generated_calls().iter();
    let cut_short = generated.filter_map(|it| Some((it.cut_short.as_deref()?, &*it.tool)));
    lines.extend(by_reason("Fewer generated calls", grouped(cut_short), detail.most(5)));

    let skipped = target.rules.iter().filter(|rule| rule.outcome == Outcome::Skip);
    let mut skipped =
        grouped(skipped.map(|it| (it.reason.as_deref().unwrap_or_default(), &*it.id)));
    skipped.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
    lines.extend(by_reason("Skipped", skipped, detail.most(3)));
    lines
}

/// A line for each reason, such as "Skipped (no tool was called): `a`, `b` and 2 more."
pub(crate) fn by_reason(what: &str, groups: IndexMap<&str, Vec<&str>>, most: usize) -> Vec<String> {
    groups.iter().map(|(reason, all)| format!("{what} ({reason}): {}.", names(all, most))).collect()
}

/// A server that was already running has no cold start, which needs no word at the top.
fn is_in_headline(target: &TargetReport, field: &str) -> bool {
    HEADLINE.contains(&field) && (field != "cold_start" || target.command.is_some())
}

pub(crate) fn headline_gaps(target: &TargetReport) -> Vec<String> {
    not_measured(target, true)
}

fn not_measured(target: &TargetReport, in_headline: bool) -> Vec<String> {
    let fields = target.not_measured.iter();
    let fields = fields.filter(|(field, _)| is_in_headline(target, field) == in_headline);
    grouped(fields.map(|(field, reason)| (&**reason, in_words(field))))
        .iter()
        .map(|(reason, fields)| format!("Not measured ({reason}): {}.", fields.join(", ")))
        .collect()
}

fn in_words(field: &str) -> &str {
    match field {
        "cold_start" => "cold start",
        "runtime_ms" => "the runtime's share of the cold start",
        "launcher_ms" => "the launcher's share of the cold start",
        "slowest_imports" => "slowest imports",
        "packages_installed" => "installed packages",
        "bytes_installed" => "size on disk",
        "packages_loaded" => "loaded packages",
        "executable_bytes" => "size of the executable",
        "resident_bytes" => "memory",
        "exit_ms" => "time to exit",
        word => word,
    }
}
