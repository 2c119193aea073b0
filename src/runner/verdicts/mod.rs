//! The one way from a record to the results of rules, for an audit, a test and a single call.

mod confirm;
mod hangs;
mod rerun;
mod shrink;

use std::sync::Arc;

pub(super) use self::confirm::Confirmer;
use super::Target;
use crate::caller::Call;
use crate::guess::disclosure;
use crate::model::{Finding, Level, Outcome, RuleResult, TargetReport};
use crate::protocol::ListKind;
use crate::record::{Decision, Exchange, Record, Ruling, Sent};
use crate::rules::{self, Criteria, Group, Judgement, Measurements, Rule};
use crate::scenario::names;
use crate::{deadline, gate, secrets};

const NO_SERVER: &str = "what the trace shows must be confirmed, and that needs the server";
const AFTER_ODD_REQUEST: &str =
    ". An unusual request of the host's came earlier, and may be the cause";

/// What some rules have made of one or more records.
#[derive(Default)]
pub(crate) struct Verdicts(Vec<Judgement>);

/// An error that a request shows, and that the user's policy lets stand.
pub(crate) struct Breach {
    pub rule: &'static str,
    pub finding: Finding,
    pub origin: Arc<Sent>,
}

impl Verdicts {
    pub(crate) fn of(
        rules: impl IntoIterator<Item = &'static Rule>,
        criteria: Criteria,
        record: &mut Record,
        measured: Measurements,
    ) -> Self {
        let begin = |rule| Judgement::new(rule, criteria, record, measured);
        let mut judgements = Vec::from_iter(rules.into_iter().map(begin));
        record.in_parts(|part| {
            for judgement in &mut judgements {
                match deadline::check_own_work() {
                    Ok(()) => judgement.examine(criteria, part, measured),
                    Err(limit) => judgement.skip(limit),
                }
            }
        });
        for judgement in &mut judgements {
            let id = judgement.rule.id;
            for Ruling { key, decision, .. } in record.rulings.iter().filter(|it| it.rule == id) {
                judgement.decide(key, decision.clone());
            }
            if record.is_unlabelled {
                // An earlier probe may explain what a request got, but not what came by itself.
                for finding in judgement.unconfirmed() {
                    let Some(origin) = &finding.origin else { continue };
                    let is_its = |x: &Exchange| Arc::ptr_eq(&x.sent, origin);
                    if !record.is_watched {
                        judgement.decide(&finding.key, Decision::Withdrawn(NO_SERVER.into()));
                    } else if record.exchanges().any(|x| is_its(x) && x.follows_provocation) {
                        judgement
                            .decide(&finding.key, Decision::Softened(AFTER_ODD_REQUEST.into()));
                    }
                }
            }
        }
        Self(judgements)
    }

    /// Judges a conversation that the user has led. It leaves out the rules that were skipped,
    /// since nothing probed for them.
    pub(crate) fn of_conversation(target: &Target, record: &mut Record) -> Self {
        note_configured(target, record);
        let report = TargetReport {
            url: target.endpoint.url.clone(),
            revisions: record.revisions.iter().map(ToString::to_string).collect(),
            ..TargetReport::default()
        };
        let rules = rules::all().iter().copied().filter(|rule| {
            rule.is_passive() && Group::of(rule).judges_tests && target.selection.includes(rule.id)
        });
        let mut verdicts = Self::of(rules, target.criteria(), record, (&report).into());
        verdicts.0.retain(|it| it.outcome() != Outcome::Skip);
        verdicts
    }

    pub(crate) fn rulings(&self) -> Vec<Ruling> {
        self.0.iter().flat_map(|it| &it.rulings).cloned().collect()
    }

    pub(crate) fn only_failures(mut self) -> Self {
        self.0.retain(|it| it.outcome() == Outcome::Fail);
        self
    }

    /// Adds what rules made of another record. One cause stays one finding.
    pub(crate) fn absorb(&mut self, other: Self) {
        for judgement in other.0 {
            match self.0.iter_mut().find(|it| it.rule.id == judgement.rule.id) {
                Some(known) => known.absorb(judgement),
                None => self.0.push(judgement),
            }
        }
    }

    pub(crate) fn results(&self) -> Vec<RuleResult> {
        self.0.iter().map(Judgement::result).collect()
    }

    pub(crate) fn breaches(&self, target: &Target) -> Vec<Breach> {
        let mut breaches = Vec::new();
        for judgement in &self.0 {
            let (rule, mut result) = (judgement.rule.id, judgement.result());
            gate::apply_exceptions(&mut result, &target.policy);
            result.findings.retain(|it| it.counts() && result.level == Level::Error);
            for (key, origin) in judgement.origins() {
                let finding = result.findings.iter().find(|it| it.key == key).cloned();
                breaches.extend(finding.map(|finding| Breach { rule, finding, origin }));
            }
        }
        breaches
    }

    /// Adds the way to the server to each command that shows a finding again.
    pub(crate) fn complete_commands(&mut self, target: &Target, record: &Record) {
        for draft in self.0.iter_mut().flat_map(Judgement::drafts) {
            if let Some(mut words) = draft.reproduce.take() {
                words.extend(is_unlisted(&words, record).then(|| "--unchecked".into()));
                (draft.reproduce, draft.reproduce_with_variables) = with_route(&words, target);
            }
        }
    }

    /// Gives this command to each finding that a request shows.
    pub(crate) fn reproduce_by(&mut self, command: &[String], target: &Target) {
        for draft in self.0.iter_mut().flat_map(Judgement::drafts) {
            draft.reproduce = None;
            if draft.has_request() {
                (draft.reproduce, draft.reproduce_with_variables) = with_route(command, target);
            }
        }
    }
}

/// Notes which hosts in the server's failures come from its own arguments and variables.
pub(crate) fn note_configured(target: &Target, record: &mut Record) {
    let failed = record.exchanges().filter(|x| x.has_failed());
    let failures = Vec::from_iter(failed.filter_map(|x| {
        x.reply.as_ref().map(|it| &*it.text).or(x.stray.as_ref().map(|it| &*it.text))
    }));
    let Some(command) = target.endpoint.command.as_ref().filter(|_| !failures.is_empty()) else {
        return;
    };
    let inherited = std::env::vars_os().filter(|_| !command.clean_env);
    let inherited =
        inherited.map(|(name, value)| format!("{}={}", name.display(), value.display()));
    let given = command.env.iter().map(|(name, value)| format!("{name}={value}"));
    let settings =
        Vec::from_iter(given.chain(inherited).chain([command.words.join(" ")])).join("\n");
    let is_repeated = |part: &&str| failures.iter().any(|text| text.contains(part));
    record.configured = disclosure::hosts(&settings).filter(is_repeated).map(Into::into).collect();
}

/// The whole command, first with its secrets redacted, and then with variables in their place.
fn with_route(start: &[String], target: &Target) -> (Option<Vec<String>>, Option<Vec<String>>) {
    let words = [start, &target.route].concat();
    let redacted = words.iter().map(|word| secrets::redact(word).into_owned()).collect();
    (Some(redacted), super::template::of_command(&words))
}

/// Whether the command would refuse to send a name that it has.
fn is_unlisted(words: &[String], record: &Record) -> bool {
    let [_, command, subject, ..] = words else { return false };
    let kind = match &**command {
        "call" => ListKind::Tools,
        "prompt" => ListKind::Prompts,
        _ => return false,
    };
    let both = record.listing(kind).zip(subject.parse::<Call>().ok());
    both.is_some_and(|(listing, call)| names::check(listing, &call.name, &call.arguments).is_err())
}
