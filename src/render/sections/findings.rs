//! A finding in words: in full, with its evidence and fix, or in one line.

use super::headline::spoken;
use super::names;
use crate::model::{Finding, Level, RuleResult, TargetReport};
use crate::render::document::{Block, Document};
use crate::render::shell;
use crate::text;

/// "1 error, 0 warnings, 2 notes".
pub(crate) fn tally(target: &TargetReport) -> String {
    let accepted = count_accepted(target);
    let counts =
        Level::ALL.map(|level| text::count(count_at(target, level), level.as_str())).join(", ");
    if accepted == 0 { counts } else { format!("{counts}; {accepted} accepted") }
}

pub(crate) fn count_accepted(target: &TargetReport) -> usize {
    target.findings().filter(|(_, finding)| !finding.counts()).count()
}

pub(crate) fn count_at(target: &TargetReport, level: Level) -> usize {
    target.findings().filter(|(rule, finding)| rule.level == level && finding.counts()).count()
}

/// The target's findings, with the most serious first.
pub(crate) fn sorted(target: &TargetReport) -> Vec<(&RuleResult, &Finding)> {
    let mut findings: Vec<_> = target.findings().collect();
    findings.sort_by_key(|(rule, finding)| (!finding.counts(), rule.level));
    findings
}

/// The errors and then the warnings, unless they are accepted.
pub(crate) fn serious(target: &TargetReport) -> Vec<(&RuleResult, &Finding)> {
    sorted(target).into_iter().filter(|(rule, finding)| is_serious(rule, finding)).collect()
}

pub(crate) fn add_serious(document: &mut Document, target: &TargetReport) {
    for (rule, finding) in serious(target) {
        add_in_full(document, rule, finding, &rule.id);
    }
}

/// A saved report could name any program, and the reader is invited to paste the line.
pub(crate) fn reproduce(finding: &Finding) -> Option<String> {
    let is_ours = |words: &&Vec<String>| words.first().is_some_and(|word| word == "mcpbench");
    let with_variables = finding.reproduce_with_variables.as_ref().filter(is_ours);
    let plain = || finding.reproduce.as_ref().filter(is_ours).map(|words| shell::join(words));
    with_variables.map(|words| shell::join_with_variables(words)).or_else(plain)
}

pub(crate) fn is_serious(rule: &RuleResult, finding: &Finding) -> bool {
    rule.level != Level::Note && finding.counts()
}

pub(crate) fn add_in_full(
    document: &mut Document,
    rule: &RuleResult,
    finding: &Finding,
    heading: &str,
) {
    document.push(Block::Flag(rule.level, heading.into()));
    document.paragraph(match &finding.revisions[..] {
        [] => statement(finding),
        revisions => format!("{} On {}.", statement(finding), spoken(revisions)),
    });
    let sent = finding.request.iter().flat_map(|text| text.lines()).map(|line| format!("> {line}"));
    let got = finding.reply.iter().flat_map(|text| text.lines()).map(|line| format!("< {line}"));
    document.code(sent.chain(got));
    finding.fix.iter().for_each(|fix| document.paragraph(format!("Fix: {fix}")));
    if let Some(command) = reproduce(finding) {
        document.paragraph("To reproduce:");
        document.push(Block::Command(command));
    }
    finding.spec.iter().for_each(|url| document.push(Block::Link("Reference", url.clone())));
}

pub(crate) fn in_one_line(rule: &RuleResult, finding: &Finding) -> String {
    opening(rule, finding) + &statement(finding)
}

/// How a finding's line starts: "note `rpc/batch`: ", with the reason if it is accepted.
pub(crate) fn opening(rule: &RuleResult, finding: &Finding) -> String {
    let accepted = finding.accepted.as_ref().map(|reason| format!(" (accepted: {reason})"));
    format!("{} `{}`{}: ", rule.level.as_str(), rule.id, accepted.unwrap_or_default())
}

/// The message as a sentence, with what else the same cause was seen on.
pub(crate) fn statement(finding: &Finding) -> String {
    let stop = if finding.message.ends_with(['.', '!', '?', '…']) { "" } else { "." };
    let also = match &finding.subjects[..] {
        [] | [_] => String::new(),
        [_, others @ ..] => format!(" Also on {}.", names(others, 4)),
    };
    format!("{}{stop}{also}", finding.message)
}
