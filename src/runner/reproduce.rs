//! Completes the command that shows a finding again.

use super::Target;
use crate::caller::Call;
use crate::model::RuleResult;
use crate::protocol::ListKind;
use crate::record::{Exchange, Record};
use crate::rules::reproduce;
use crate::scenario::names;
use crate::secrets;

/// The rules that judge a result's weight from the report, and key their findings by its subject.
const ON_WEIGHTS: [&str; 1] = ["budget/result-tokens"];

pub(crate) fn complete(rules: &mut [RuleResult], target: &Target, record: &Record) {
    for rule in rules {
        let is_on_weights = ON_WEIGHTS.contains(&&*rule.id);
        for finding in &mut rule.findings {
            let heaviest = || largest_result(record, &finding.key).and_then(reproduce::command);
            let start = finding.reproduce.take().or_else(|| is_on_weights.then(heaviest)?);
            finding.reproduce = start.map(|mut words| {
                words.extend(is_unlisted(&words, record).then(|| "--unchecked".into()));
                with_route(words, target)
            });
        }
    }
}

/// `start`, followed by the way to the server, without a secret.
pub(crate) fn with_route(start: Vec<String>, target: &Target) -> Vec<String> {
    start.iter().chain(&target.route).map(|word| secrets::redact(word).into_owned()).collect()
}

fn largest_result<'a>(record: &'a Record, subject: &str) -> Option<&'a Exchange> {
    let calls = record.exchanges().filter(|x| x.probe().is_call() && x.subject() == subject);
    calls.max_by_key(|x| x.reply.as_ref().map(|reply| reply.text.len()))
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
