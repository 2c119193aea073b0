//! Judges a conversation that the user has led, by the rules that need no probe of their own.

use std::sync::Arc;

use super::Target;
use crate::gate;
use crate::model::{Finding, Level, Outcome, RuleResult, TargetReport};
use crate::record::{Omission, Record, Sent};
use crate::rules::{self, Judgement};

const GROUPS: [&str; 6] = ["stdio", "rpc", "result", "input", "leak", "http"];
/// These need more patience with the exit than such a conversation has.
const ON_THE_EXIT: [&str; 2] = ["stdio/exit-on-eof", "stdio/orphan-process"];

pub(crate) struct Judged {
    /// Those that passed or failed. Why another was skipped is no news, since nothing probed for it.
    pub rules: Vec<RuleResult>,
    /// The errors that the user's policy lets stand, and that a request shows.
    pub errors: Vec<Breach>,
}

pub(crate) struct Breach {
    pub rule: &'static str,
    pub finding: Finding,
    pub origin: Arc<Sent>,
}

pub(crate) fn judge(target: &Target, record: &mut Record) -> Judged {
    let report = TargetReport {
        transport: record.transport,
        url: target.endpoint.url.clone(),
        revisions: record.revisions.iter().map(ToString::to_string).collect(),
        ..TargetReport::default()
    };
    let rules = rules::all().iter().copied().filter(|rule| {
        GROUPS.contains(&rule.group())
            && !ON_THE_EXIT.contains(&rule.id)
            && rule.asked.is_none()
            && target.selection.includes(rule.id)
    });
    let mut judgements: Vec<_> = rules.map(Judgement::new).collect();
    record.in_parts(|part| {
        judgements.iter_mut().for_each(|it| it.examine(target.criteria(), part, &report));
    });
    let mut judged = Judged { rules: Vec::new(), errors: Vec::new() };
    for judgement in judgements {
        let (rule, origins) = (judgement.rule.id, judgement.origins());
        let result = judgement.finish(target.criteria(), &report);
        for (key, origin) in origins {
            let mut enforced = result.clone();
            gate::apply_exceptions(&mut enforced, &target.policy);
            let finding = enforced.findings.into_iter().find(|it| it.key == key && it.counts());
            let finding = finding.filter(|_| enforced.level == Level::Error);
            judged.errors.extend(finding.map(|finding| Breach { rule, finding, origin }));
        }
        judged.rules.extend(Some(result).filter(|it| it.outcome != Outcome::Skip));
    }
    judged
}

/// Adds what the same rules made of another conversation. One cause stays one finding.
pub(crate) fn merge(all: &mut Vec<RuleResult>, more: Vec<RuleResult>) {
    for result in more {
        let Some(known) = all.iter_mut().find(|it| it.id == result.id) else {
            all.push(result);
            continue;
        };
        match (known.outcome, result.outcome) {
            (Outcome::Fail, Outcome::Fail) => {
                known.level = known.level.min(result.level);
                result.findings.into_iter().for_each(|it| add_finding(&mut known.findings, it));
            }
            (_, Outcome::Fail) => *known = result,
            (Outcome::Skip, Outcome::Pass) if had_no_occasion(known) => *known = result,
            _ => {}
        }
    }
}

/// Any other reason to skip is about something that could not be checked, and so it stands.
fn had_no_occasion(result: &RuleResult) -> bool {
    result.reason.as_ref().is_some_and(|reason| {
        rules::find(&result.id).is_some_and(|rule| rule.idle == reason)
            || *reason == Omission::CallsAreOff.to_string()
    })
}

fn add_finding(findings: &mut Vec<Finding>, new: Finding) {
    let Some(known) = findings.iter_mut().find(|it| it.key == new.key) else {
        return findings.push(new);
    };
    for (list, more) in [(&mut known.subjects, new.subjects), (&mut known.revisions, new.revisions)]
    {
        let more: Vec<_> = more.into_iter().filter(|it| !list.contains(it)).collect();
        list.extend(more);
    }
    known.revisions.sort();
}
