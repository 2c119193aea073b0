//! The user's own limits. One that cannot be verified fails: a gate must not open by accident.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Draft, Group, Judge, Rule};
use crate::limits::Limit;
use crate::model::Size;
use crate::record::ProbeSet::{CapableCalls, GeneratedCalls, Prompts, ResourceReads, ToolCalls};
use crate::record::{Exchange, Failure, Kind, Omission, Transcript};
use crate::rules::Measurement;
use crate::rules::Needs::{Passive, Probes};
use crate::secrets;
use crate::text::{self, thousands};

pub(crate) static GROUP: Group = Group { rules: &[RULES], ..Group::CONTENT };

const BUDGET: Rule =
    Rule { idle: "no budget is set", why: "The limit is the user's own.", ..Rule::ERROR };

static RULES: &[Rule] = &[
    Rule {
        id: "budget/tokens",
        measurement: Some(Measurement::Tokens),
        summary: "the catalogue weighs more than --max-tokens",
        fix: "Start with the `savings/` findings and the heaviest tools, or raise the budget.",
        asked: Some(|_, criteria| criteria.budgets.max_tokens.is_some()),
        check: |j| {
            let weight = j.measured.tokens.map(|tokens| tokens.tools);
            within(j, "catalogue", "The catalogue", weight, j.criteria.budgets.max_tokens);
        },
        ..BUDGET
    },
    Rule {
        id: "budget/tool-tokens",
        measurement: Some(Measurement::Tokens),
        summary: "a tool weighs more than --max-tool-tokens",
        fix: "Shorten the tool's description and schemas, or raise the budget.",
        asked: Some(|_, criteria| criteria.budgets.max_tool_tokens.is_some()),
        check: tool_tokens,
        ..BUDGET
    },
    Rule {
        id: "budget/result-tokens",
        needs: Passive(&[ToolCalls, ResourceReads, Prompts]),
        measurement: Some(Measurement::Tokens),
        summary: "the result of a call, a read or a prompt weighs more than --max-result-tokens",
        fix: "Return less: page long results, leave out fields that a model does not use, and do not indent JSON.",
        asked: Some(|_, criteria| criteria.budgets.max_result_tokens.is_some()),
        check: result_tokens,
        ..BUDGET
    },
    Rule {
        id: "budget/cold-start",
        measurement: Some(Measurement::ColdStart),
        summary: "the median cold start is over --max-cold-start",
        fix: "Load less before the first reply, start the server without a launcher, or raise the budget.",
        asked: Some(|_, criteria| criteria.budgets.max_cold_start.is_some()),
        check: cold_start,
        ..BUDGET
    },
    Rule {
        id: "budget/working-tools",
        needs: Passive(&[ToolCalls, GeneratedCalls, CapableCalls]),
        summary: "fewer tools gave a result than --min-working-tools asks for",
        fix: "Mend the tools that fail, or write a test with arguments that work. --sandbox also calls the tools that write.",
        asked: Some(|_, criteria| criteria.budgets.min_working_tools.is_some()),
        check: working_tools,
        ..BUDGET
    },
    Rule {
        id: "budget/revision",
        needs: Probes(super::lifecycle::EVIDENCE_OF_CALLS),
        summary: "the server does not speak a revision named by --require-revision",
        fix: "Upgrade the server's SDK to one that speaks the revision.",
        idle: "no revision is required",
        asked: Some(|_, criteria| !criteria.budgets.revisions().is_empty()),
        check: revision,
        ..BUDGET
    },
];

/// Judges the weight, and gives the finding if it is over the budget.
fn within<'j>(
    j: &'j mut Judge,
    key: &str,
    what: &str,
    weight: Option<u64>,
    most: Option<u64>,
) -> Option<&'j mut Draft> {
    match weight.zip(most) {
        Some((weight, most)) if weight > most => {
            let (weight, most) = (thousands(weight), thousands(most));
            let message = format!("{what} weighs {weight} tokens, over the budget of {most}");
            return Some(j.fail(key, message));
        }
        Some(_) => j.pass(),
        None => unverified(j, &format!("{what} could not be weighed")),
    }
    None
}

fn unverified(j: &mut Judge, cause: &str) {
    // Such a run does not pass either way, and the server is not to blame.
    if j.is_out_of_time() {
        j.skip(Limit::Time);
    } else if j
        .record
        .exchanges()
        .any(|x| (x.is_page() || x.is_ordinary_call()) && x.is_rate_limited())
    {
        j.skip(Omission::RateLimited);
    } else if j.measured.is_measured {
        j.fail("unverified", format!("{cause}, so the budget cannot be shown to hold"))
            .fix("Remove the cause, or the budget.");
    }
}

fn working_tools(j: &mut Judge) {
    let Some((it, least)) = j.measured.exercised.zip(j.criteria.budgets.min_working_tools) else {
        return unverified(j, "The tools could not be listed");
    };
    let tools = text::count(it.tools as usize, "tool");
    let counts = format!("{} of {tools} worked ({} called)", it.succeeded, it.called);
    // A server without any tools must not pass a budget that is a percentage.
    if least.is_reached(it.succeeded, it.tools.max(1)) {
        j.pass();
    } else if j.is_out_of_time() || j.record.exchanges().any(Exchange::is_rate_limited) {
        unverified(j, &format!("Only {counts}"));
    } else {
        j.fail("working", format!("{counts}, and the budget asks for {least}"));
    }
}

fn tool_tokens(j: &mut Judge) {
    if j.measured.tokens.is_none() {
        return unverified(j, "The catalogue could not be weighed");
    }
    j.pass();
    for tool in j.measured.tools {
        within(
            j,
            &tool.name,
            &format!("`{}`", tool.name),
            tool.tokens,
            j.criteria.budgets.max_tool_tokens,
        );
    }
}

fn result_tokens(j: &mut Judge) {
    let calls = j.measured.calls.iter().map(|it| (&it.tool, it.size));
    let resources = j.measured.resources.iter().map(|it| (&it.uri, it.size));
    let prompts = j.measured.prompts.iter().map(|it| (&it.name, it.size));
    let sizes = calls.chain(resources).chain(prompts).filter(|(_, it)| *it != Size::default());
    // Binary content is given in bytes, and has no tokens.
    let tokens = |size: Size| if size.chars.is_some() { size.tokens } else { Some(0) };
    let mut weights: Vec<_> = sizes.map(|(name, size)| (name, tokens(size))).collect();
    weights.sort_by_key(|(_, tokens)| Reverse(*tokens));
    for call in j.exchanges().filter(|x| x.is_ordinary_call() && (!x.has_reply() || x.late)) {
        let name = secrets::excerpt_of_identifier(call.subject(), 60);
        match &call.failure {
            Some(Failure::Limit(Limit::Time)) => j.skip(Limit::Time),
            Some(Failure::Limit(limit)) => {
                unverified(j, &format!("The result of `{name}` could not be weighed ({limit})"));
            }
            _ => j.skip(format!("`{name}` gave no result to weigh")),
        }
    }
    if weights.is_empty() {
        unverified(j, "No call gave a result to weigh");
    }
    let (longest, most) = (longest_replies(j), j.criteria.budgets.max_result_tokens);
    for (name, tokens) in weights {
        let draft = within(j, name, &format!("The result of `{name}`"), tokens, most);
        match draft.zip(longest.get(&**name)) {
            Some((draft, call)) if call.reply.is_some() => _ = draft.on(call),
            // The reply waits in a file, and cannot be shown.
            Some((draft, call)) => _ = draft.reproduced_by(call),
            None => {}
        }
    }
}

/// For each tool, resource and prompt, the call with the longest reply. A reply that waits in a
/// file counts as the longest.
fn longest_replies<'a>(j: &Judge<'a>) -> HashMap<&'a str, &'a Exchange> {
    let mut calls: Vec<_> = j
        .exchanges()
        .filter(|x| x.is_call() && x.probe().kind != Kind::Repeat && x.has_reply())
        .collect();
    calls.sort_by_key(|x| x.reply.as_ref().map_or(usize::MAX, |reply| reply.text.len()));
    calls.into_iter().map(|x| (x.subject(), x)).collect()
}

fn cold_start(j: &mut Judge) {
    let most = j.criteria.budgets.max_cold_start.map_or(0.0, |limit| text::to_ms(limit.0));
    match j.measured.median_start_ms {
        Some(median) if median > most => {
            j.fail(
                "median",
                format!(
                    "The median cold start is {}, over the budget of {}",
                    text::millis(median),
                    text::millis(most)
                ),
            );
        }
        Some(_) => j.pass(),
        None => unverified(j, "The cold start could not be timed"),
    }
}

fn revision(j: &mut Judge) {
    let spoken = j.measured.revisions;
    for required in j.criteria.budgets.revisions().iter().filter(|_| !spoken.is_empty()) {
        j.pass();
        if spoken.contains(&required.to_string()) {
            continue;
        }
        let mut openings = j.record.transcripts.iter().filter_map(Transcript::opening);
        let opening = openings.find(|x| x.sent.revision == *required);
        if j.is_out_of_time() && opening.is_none_or(|x| x.reply.is_none()) {
            j.skip(Limit::Time);
            continue;
        }
        let obstacle = opening.filter(|x| x.was_turned_away() || x.was_cut_off());
        let message = match obstacle {
            Some(x) => {
                format!("The server could not be shown to speak {required}: {}", x.trouble())
            }
            None => format!("The server does not speak {required}, only {}", spoken.join(", ")),
        };
        let draft = j.fail(required.as_str(), message).at(*required);
        if obstacle.is_some() {
            draft.fix("Remove the cause, and run again.");
        }
        opening.into_iter().for_each(|x| _ = draft.exhibit(x));
    }
}
