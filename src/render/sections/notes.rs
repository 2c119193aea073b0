//! Notes and accepted findings, a line each. A short report lists only what the author can act on.

use super::calls::TOOL_FAILED;
use super::findings::{in_one_line, is_serious, sorted};
use super::{Detail, advice, counted};
use crate::model::{Finding, Level, RuleResult, TargetReport};
use crate::render::document::Document;
use crate::{rules, text};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Actionable,
    /// It has a section of its own.
    FailedCall,
    FromTheSdk,
    SmallSaving,
    Accepted,
}

fn kind(target: &TargetReport, rule: &RuleResult, finding: &Finding) -> Kind {
    let is_small = target.savings.as_ref().is_some_and(|savings| {
        // A rule has a finding for its lossless rewrite, and another for its trade-off.
        let is_lossless = finding.key == "lossless";
        let own = savings.kinds.iter().find(|it| it.rule == rule.id && it.lossless == is_lossless);
        own.is_some_and(|saving| advice::is_small(saving, savings))
    });
    match &*rule.id {
        _ if rule.level != Level::Note => Kind::Actionable,
        _ if finding.sdk.is_some() => Kind::FromTheSdk,
        _ if is_small => Kind::SmallSaving,
        id if rules::find(id).is_some_and(|it| it.is_sdk_default) => Kind::FromTheSdk,

        TOOL_FAILED => Kind::FailedCall,
        _ if !finding.counts() => Kind::Accepted,
        _ => Kind::Actionable,
    }
}

pub(crate) fn is_shown(
    target: &TargetReport,
    rule: &RuleResult,
    finding: &Finding,
    detail: Detail,
) -> bool {
    match kind(target, rule, finding) {
        Kind::Actionable => true,
        Kind::Accepted => detail >= Detail::Page,
        Kind::FromTheSdk | Kind::SmallSaving | Kind::FailedCall => detail == Detail::Verbose,
    }
}

/// A page has these after its tables, in a section of their own.
pub(crate) fn is_from_the_sdk(target: &TargetReport, rule: &RuleResult, finding: &Finding) -> bool {
    kind(target, rule, finding) == Kind::FromTheSdk
}

pub(crate) fn add_from_the_sdk(document: &mut Document, target: &TargetReport) {
    let notes = target.findings().filter(|it| is_from_the_sdk(target, it.0, it.1));
    document.list(notes.map(|(rule, finding)| in_one_line(rule, finding)));
}

/// Lists the findings that are not serious, among those that `keep` takes.
pub(crate) fn add(
    document: &mut Document,
    target: &TargetReport,
    detail: Detail,
    keep: impl Fn(&Finding) -> bool,
) {
    let mut minor = sorted(target);
    minor.retain(|(rule, finding)| {
        !is_serious(rule, finding) && keep(finding) && is_shown(target, rule, finding, detail)
    });
    minor.sort_by_key(|(rule, finding)| is_from_the_sdk(target, rule, finding));
    let of_one_rule =
        minor.chunk_by(|(a, first), (b, second)| a.id == b.id && first.counts() == second.counts());
    document.list(of_one_rule.flat_map(|findings| first_few(findings, detail)));
}

fn first_few(findings: &[(&RuleResult, &Finding)], detail: Detail) -> Vec<String> {
    let (rule, first) = findings[0];
    if detail == Detail::Brief && rule.level == Level::Note {
        let more = findings.len() - 1;
        let more = if more > 0 { format!(" (and {more} more)") } else { String::new() };
        let message = text::first_sentences(&first.message, 200).trim_end_matches('.');
        return vec![format!("`{}`: {message}{more}.", rule.id)];
    }
    let shown = if findings.len() > detail.most(3) { detail.most(3) - 1 } else { findings.len() };
    let lines = findings[..shown].iter().map(|(rule, finding)| in_one_line(rule, finding));
    let (level, rest) = (rule.level.as_str(), findings.len() - shown);
    let more = (rest > 0).then(|| format!("{level} `{}`: {rest} more, with --verbose.", rule.id));
    lines.chain(more).collect()
}

/// Counts the notes that are not listed, such as "6 SDK notes".
pub(crate) fn left_out(targets: &[TargetReport], detail: Detail) -> Vec<String> {
    let all = targets.iter().flat_map(|target| target.findings().map(move |it| (target, it)));
    let hidden = all.filter(|(target, (rule, finding))| !is_shown(target, rule, finding, detail));
    let kinds: Vec<_> =
        hidden.map(|(target, (rule, finding))| kind(target, rule, finding)).collect();
    let number = |kind| kinds.iter().filter(|it| **it == kind).count();
    let counts = [
        (number(Kind::FromTheSdk), "SDK note"),
        (number(Kind::SmallSaving), "small saving"),
        (number(Kind::Accepted), "accepted note"),
    ];
    counted(counts).collect()
}
