//! The shape of each result.

use crate::protocol::shape::check_result;
use crate::protocol::{MODERN, json};
use crate::record::ProbeSet::{
    AbsentNames, BadArguments, Completion, Prompts, ResourceReads, ToolCalls,
};
use crate::record::{Exchange, Role};
use crate::rules::Needs::Passive;
use crate::rules::{CALLS, Judge, Rule, shape};

const RESULT: Rule = Rule {
    why: "Clients validate results, so the call fails although the work was done.",
    fix: "Give each field the type that the specification's schema defines. Leave optional ones out; do not set them to null.",
    ..Rule::ERROR
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "result/result-type",
        revisions: MODERN,
        needs: Passive(CALLS),
        spec: "basic#resulttype",
        summary: "a result has no resultType, or an unknown one",
        why: "It tells a finished result from a request for input, and strict clients refuse a result without it.",
        fix: r#"Put `"resultType":"complete"` in every finished result."#,
        check: result_type,
        ..RESULT
    },
    Rule {
        id: "result/cache-hints",
        revisions: MODERN,
        needs: Passive(&[ResourceReads]),
        spec: "server/utilities/caching",
        summary: "a list, a read or server/discover lacks a valid ttlMs or cacheScope",
        why: "Both are required, and strict clients refuse a result without them.",
        fix: r#"Add `ttlMs` (0 if it must not be cached) and a `cacheScope` of "public" or "private"."#,
        check: cache_hints,
        ..RESULT
    },
    Rule {
        id: "result/tool-shape",
        needs: Passive(&[ToolCalls, BadArguments, AbsentNames]),
        spec: "server/tools#tool-result",
        summary: "the result of a tool call does not have the shape that its revision defines",
        idle: "no tool call gave a result",
        check: |j| shape::results(j, "tools/call"),
        ..RESULT
    },
    Rule {
        id: "result/resource-shape",
        needs: Passive(&[ResourceReads]),
        spec: "server/resources#resource-contents",
        summary: "the result of a resource read does not have the shape that its revision defines",
        idle: "no resource was read",
        check: |j| shape::results(j, "resources/read"),
        ..RESULT
    },
    Rule {
        id: "result/prompt-shape",
        needs: Passive(&[Prompts]),
        spec: "server/prompts#promptmessage",
        summary: "the result of prompts/get does not have the shape that its revision defines",
        idle: "no prompt was got",
        check: |j| shape::results(j, "prompts/get"),
        ..RESULT
    },
    Rule {
        id: "result/completion-shape",
        needs: Passive(&[Completion]),
        spec: "server/utilities/completion",
        summary: "the result of a completion does not have the shape that its revision defines",
        idle: "no completion of an argument gave a result",
        check: completion_shape,
        ..RESULT
    },
];

fn result_type(j: &mut Judge) {
    for (exchange, result) in j.results() {
        let is_known = matches!(result["resultType"].as_str(), Some("complete" | "input_required"));
        // An extension may add a type, but only for a client that has declared it.
        let may_be_added = || {
            result["resultType"].is_string()
                && json::entries(&super::client_capabilities(j, exchange)["extensions"]).count() > 0
        };
        let is_valid = is_known || may_be_added();
        j.pass();
        if !is_valid {
            j.fail(
                "resultType",
                format!("The result of {} has no valid `resultType`", exchange.method()),
            )
            .about(exchange.method())
            .during(exchange);
        }
    }
}

fn completion_shape(j: &mut Judge) {
    const MOST: usize = 100;
    const VALUES: &str = "/completion/values";
    // Every revision's text has this limit, though only the newest JSON schema does.
    for (exchange, result) in j.results() {
        let count = json::items(&result["completion"]["values"]).len();
        if exchange.method() == "completion/complete" && count > MOST {
            j.fail(VALUES, format!("A completion has {count} values, where {MOST} are allowed"))
                .fix("Send the best 100, with `hasMore: true` and the `total`.")
                .on(exchange);
        }
    }
    shape::results(j, "completion/complete");
}

fn cache_hints(j: &mut Judge) {
    let is_cacheable = |x: &Exchange| {
        matches!(x.role(), Role::List(_) | Role::Read) || x.method() == "server/discover"
    };
    for (exchange, result) in j.results().filter(|(x, _)| is_cacheable(x) && !x.needs_input()) {
        let mut violations = check_result(exchange.revision, exchange.method(), result).into_iter();
        j.pass();
        if let Some(violation) = violations.find(|it| shape::CACHE_HINTS.contains(&&*it.path)) {
            j.fail(
                "hints",
                shape::describe(&violation, &format!("The result of {}", exchange.method())),
            )
            .showing_part(exchange, result, &violation.path)
            .about(exchange.method())
            .during(exchange);
        }
    }
}
