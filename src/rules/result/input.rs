//! Results that ask the client for input.

use crate::protocol::{MODERN, headers, json};
use crate::rules::Needs::Passive;
use crate::rules::input::capability_for;
use crate::rules::{CALLS, Judge, Rule, shape};

const INPUT: Rule = Rule {
    revisions: MODERN,
    needs: Passive(CALLS),
    spec: "basic/patterns/mrtr",
    idle: "no result asked for input",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "result/input-required",
        summary: "an input_required result is malformed, empty, or given to a method that cannot have one",
        why: "The client cannot tell what to supply, or how to go on.",
        fix: "Give `inputRequests`, `requestState` or both, and only for tools/call, resources/read and prompts/get.",
        check: input_required,
        ..INPUT
    },
    Rule {
        id: "result/input-capability",
        summary: "a result asks for input of a kind that the client has not declared",
        why: "The client cannot supply it, and many hosts declare no capabilities.",
        fix: "Check the request's capabilities, and answer with error -32021 where one is lacking.",
        check: |j| {
            for (exchange, result) in j.results().filter(|(x, _)| x.needs_input()) {
                let declared = super::client_capabilities(j, exchange);
                let is_undeclared = |method: &&str| declared[capability_for(method)].is_null();
                let asked = json::entries(&result["inputRequests"])
                    .filter_map(|(_, request)| request["method"].as_str())
                    .find(is_undeclared);
                j.expect(asked.is_none(), exchange, "undeclared", || {
                    format!(
                        "`{}` asked for {} of a client that had not declared it",
                        exchange.subject(),
                        asked.unwrap_or_default()
                    )
                });
            }
        },
        ..INPUT
    },
];

fn input_required(j: &mut Judge) {
    for (exchange, result) in j.results().filter(|(x, _)| x.needs_input()) {
        shape::result(j, exchange);
        let has_content =
            ["inputRequests", "requestState"].iter().any(|key| result.get(key).is_some());
        j.expect(has_content, exchange, "empty", || {
            format!(
                "`{}` asked for input with neither `inputRequests` nor `requestState`",
                exchange.subject()
            )
        });
        let may_ask = headers::subject(exchange.method(), &exchange.request.params).is_some();
        j.expect(may_ask, exchange, "method", || {
            format!("{} was answered with a request for input", exchange.method())
        });
    }
}
