//! A result against the arguments of its call: limits, pages, and arguments as hosts send them.

use serde_json::Value;

use crate::guess::paging::{self, Paging};
use crate::model::Level;
use crate::protocol::{ListKind, json};
use crate::record::ProbeSet::{HostArguments, OtherEraCalls, Pages, TestSteps, ToolCalls};
use crate::record::probes::{AS_NULL, AS_STRING, LIMITED, NEXT_PAGE};
use crate::record::{Exchange, Transcript};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, blame};
use crate::secrets;

pub(super) static RULES: &[Rule] = &[
    Rule {
        id: "result/paging",
        needs: Probes(&[ToolCalls, TestSteps, OtherEraCalls, Pages]),
        spec: "server/tools#tool",
        summary: "a tool ignores its limit, or gives the same records for the next page",
        why: "The model asks for a few records and pays for all, or turns pages for ever. mcpbench goes by names such as `limit`, `page`, `offset` and `cursor`, and judges only a result that is JSON with one list. It uses the calls that the other checks have left of `--max-calls`.",
        fix: "Pass the argument on to the query, or take it out of the schema.",
        idle: "no read-only tool with a limit or a page gave a list in JSON",
        check: |j| j.transcripts().for_each(|transcript| pages(j, transcript)),
        ..Rule::WARNING
    },
    Rule {
        id: "result/host-arguments",
        needs: Passive(&[ToolCalls, TestSteps, OtherEraCalls, HostArguments]),
        spec: "server/tools#tool",
        summary: "a tool refuses arguments in the form in which some hosts send them",
        why: "Hosts and models send numbers, lists and objects as strings, above all where the schema names no type, and null for an argument that they leave out. That is their fault, but the user sees the tool fail.",
        fix: "Before checking the arguments, parse a string where another type is wanted, and drop an optional one that is null.",
        idle: "no tool has arguments",
        check: host_arguments,
        ..Rule::NOTE
    },
];

fn arguments(exchange: &Exchange) -> &Value {
    &exchange.request.params["arguments"]
}

/// The argument that `later` has added or changed.
fn change<'a>(earlier: &Exchange, later: &'a Exchange) -> Option<(&'a String, &'a Value)> {
    let mut changes = json::entries(arguments(later));
    let first = changes.find(|(name, value)| arguments(earlier).get(name) != Some(value))?;
    changes.all(|(name, value)| arguments(earlier).get(name) == Some(value)).then_some(first)
}

/// The latest call before `exchange` that worked, and differs from it in one argument.
fn before<'a>(transcript: &'a Transcript, exchange: &Exchange) -> Option<&'a Exchange> {
    transcript.exchanges[..exchange.index].iter().rfind(|x| {
        (x.is_ordinary_call() || x.probe() == LIMITED || x.sent.scenario == TestSteps.id())
            && x.subject() == exchange.subject()
            && x.success().is_some()
            && change(x, exchange).is_some()
    })
}

fn records(exchange: &Exchange) -> Option<Vec<Value>> {
    paging::records(&paging::data(exchange.success()?)?).map(Vec::from)
}

fn pages(j: &mut Judge, transcript: &Transcript) {
    for call in blame::probed(transcript, LIMITED).chain(blame::probed(transcript, NEXT_PAGE)) {
        let Some((earlier, got)) = before(transcript, call).zip(records(call)) else { continue };
        let Some((name, value)) = change(earlier, call) else { continue };
        let (tool, count) = (call.subject(), got.len());
        match paging::argument(name).map(|(it, _)| it) {
            Some(Paging::Limit) => {
                // A tool may give one more, or raise a limit to a least one of its own.
                let is_ignored = value.as_u64().is_some_and(|limit| count as u64 > limit + 1)
                    && records(earlier).is_some_and(|it| it.len() == count);
                j.expect(!is_ignored, call, "limit", || {
                    format!("`{tool}` gave {count} records for `{name}`: {value}")
                });
            }
            // Some tools give their last page for any page beyond it.
            Some(Paging::Page)
                if before(transcript, earlier)
                    .and_then(records)
                    .is_none_or(|it| it.len() <= count) => {}
            _ if count < 2 || got.iter().all(|it| *it == got[0]) => {}
            _ => j.expect(records(earlier) != Some(got), call, "page", || {
                format!("`{tool}` gave the same records with another `{name}`")
            }),
        }
    }
}

fn host_arguments(j: &mut Judge) {
    for transcript in j.transcripts() {
        let calls = blame::probed(transcript, AS_STRING).chain(blame::probed(transcript, AS_NULL));
        for call in calls.filter(|x| x.reply.is_some() && !x.was_turned_away()) {
            let changed = before(transcript, call).and_then(|earlier| change(earlier, call));
            let Some((name, value)) = changed else { continue };
            let key = if value.is_null() { "null" } else { "string" };
            j.expect(!call.has_failed(), call, key, || {
                let (tool, said) = (call.subject(), secrets::brief(&call.words()));
                format!("`{tool}` fails when `{name}` is {value}: {said}")
            });
        }
    }
    let says_a_type = |property: &Value| {
        let keywords = ["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf", "properties"];
        keywords.iter().any(|it| property.get(it).is_some()) || *property == false
    };
    for (page, tool) in j.items(ListKind::Tools) {
        for (name, property) in json::entries(&tool["inputSchema"]["properties"]) {
            j.pass();
            if !says_a_type(property) {
                let owner = ListKind::Tools.identity(tool);
                j.fail(
                    "untyped",
                    format!(
                        "`{name}` of `{owner}` has no type, so hosts send any value as a string"
                    ),
                )
                .at_most(Level::Note)
                .fix("Give the argument a `type`.")
                .on_item(page, ListKind::Tools, tool);
            }
        }
    }
}
