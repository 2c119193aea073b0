//! How resource reads and prompts fail.

use crate::model::Level;
use crate::protocol::{LEGACY, ListKind, MODERN, codes, json};
use crate::record::ProbeSet::{
    AbsentNames, PromptArguments, Prompts, ResourceReads, TemplateReads,
};
use crate::record::probes::{ABSENT_PROMPT, ABSENT_RESOURCE, GUESSED_READ, NO_ARGUMENTS, READ};
use crate::record::{Exchange, Probe};
use crate::rules::Needs::{Passive, Probes};
use crate::rules::{Judge, Rule, blame};
use std::collections::HashSet;

const RESOURCES: Rule = Rule {
    needs: Probes(&[ResourceReads, AbsentNames]),
    spec: "server/resources#error-handling",
    idle: "the server answered no read of a resource",
    ..Rule::ERROR
};
const PROMPTS: Rule = Rule {
    spec: "server/prompts#error-handling",
    why: "The code tells a client that its request was wrong, not that the server is broken.",
    fix: "Refuse it with error -32602.",
    ..Rule::NOTE
};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "result/unknown-resource",
        revisions: MODERN,
        summary: "a resource that does not exist is not refused with -32602",
        why: "A client cannot tell an absent resource from an empty one, or from a broken server.",
        fix: "Refuse it with error -32602, never with empty `contents`.",
        check: |j| {
            absent_resource(j, codes::INVALID_PARAMS);
            empty_contents(j);
        },
        needs: Probes(&[ResourceReads, AbsentNames, TemplateReads]),
        ..RESOURCES
    },
    Rule {
        id: "result/unknown-resource-code",
        is_sdk_default: true,
        level: Level::Note,
        revisions: LEGACY,
        summary: "a resource that does not exist is refused with neither -32002 nor -32602",
        why: "Before 2026-07-28 the code is only advised, and SDKs differ.",
        fix: "Refuse it with error -32002.",
        check: |j| absent_resource(j, codes::LEGACY_RESOURCE_NOT_FOUND),
        ..RESOURCES
    },
    Rule {
        id: "result/listed-resource",
        level: Level::Warning,
        needs: Passive(&[ResourceReads]),
        summary: "a resource that the server lists is then not found",
        why: "The user picks it from the list, and gets an error.",
        fix: "Serve each listed URI exactly as it is listed.",
        check: listed_resource,
        ..RESOURCES
    },
    Rule {
        id: "result/unknown-prompt",
        is_sdk_default: true,
        needs: Probes(&[Prompts, AbsentNames]),
        summary: "a prompt that does not exist is not refused with -32602",
        idle: "the server answered no request for a prompt",
        check: |j| invalid_params(j, ABSENT_PROMPT, "An unknown prompt"),
        ..PROMPTS
    },
    Rule {
        id: "result/prompt-arguments",
        is_sdk_default: true,
        needs: Probes(&[Prompts, PromptArguments]),
        summary: "a prompt without its required arguments is not refused with -32602",
        idle: "no prompt requires an argument",
        check: |j| invalid_params(j, NO_ARGUMENTS, "A prompt without its required arguments"),
        ..PROMPTS
    },
];

/// Whether `refusal` may say nothing about the name that was asked for: real requests got the same
/// error, or it is an internal one and nothing real was served by its method.
fn may_be_down(j: &Judge, refusal: &Exchange) -> bool {
    let family = |x: &Exchange| x.method().split('/').next() == refusal.method().split('/').next();
    let real = || {
        let all = j.record.exchanges().filter(|x| family(x));
        all.filter(|x| x.is_ordinary_call() || x.is_page())
    };
    let is_served = |x: &Exchange| {
        x.method() == refusal.method() && (x.result().is_some() || x.set_aside.is_some())
    };
    match refusal.error_code() {
        None | Some(codes::INVALID_PARAMS | codes::LEGACY_RESOURCE_NOT_FOUND) => false,
        Some(codes::INTERNAL_ERROR) if !real().any(is_served) => true,
        code => real().any(|x| x.error_code() == code),
    }
}

fn expect_refusal(j: &mut Judge, refusal: &Exchange, code: i64, what: &str) {
    if may_be_down(j, refusal) {
        return j.skip(format!(
            "{} may only mean that the server's backend is down",
            refusal.outcome()
        ));
    }
    j.expect_code([refusal], code, what);
}

fn absent_resource(j: &mut Judge, code: i64) {
    let serves_any_uri = j
        .items(ListKind::Templates)
        .any(|(_, it)| ListKind::Templates.identity(it).starts_with('{'));

    for exchange in j.understood(ABSENT_RESOURCE).filter(|x| !x.needs_input()) {
        if serves_any_uri
            && exchange.result().is_some_and(|result| !json::items(&result["contents"]).is_empty())
        {
            j.skip("a template of the server matches any URI");
        } else if exchange.error_code() == Some(codes::INVALID_PARAMS) {
            j.pass();
        } else {
            expect_refusal(j, exchange, code, "A resource that does not exist");
        }
    }
}

/// This is a warning, since a resource with the made-up name may exist and be empty.
fn empty_contents(j: &mut Judge) {
    for read in j.answered(GUESSED_READ) {
        if read.success().is_some_and(|it| it["contents"].as_array().is_some_and(Vec::is_empty)) {
            let message =
                format!("The made-up `{}` got empty `contents`, not error -32602", read.subject());
            j.fail("empty", message).at_most(Level::Warning).on(read);
        }
    }
}

fn listed_resource(j: &mut Judge) {
    let reads = j.sent("resources/read").filter(|x| blame::is_plain_call(x) && x.reply.is_some());
    let listed = j.items(ListKind::Resources).map(|(_, it)| ListKind::Resources.identity(it));
    let listed: HashSet<_> = listed.collect();
    let is_listed = |x: &Exchange| x.probe() == READ || listed.contains(x.subject());
    // A client may fetch an https resource itself, so the server need not serve it.
    for exchange in reads.filter(|x| is_listed(x) && !x.subject().starts_with("https://")) {
        let is_found = !blame::has_not_found_code(exchange);
        if is_found && exchange.result().is_none() {
            j.skip(format!("a read failed for another cause, with {}", exchange.outcome()));
        }
        j.expect(is_found, exchange, "not-found", || {
            format!("`{}` is listed, but {}", exchange.subject(), exchange.trouble())
        });
    }
}

fn invalid_params(j: &mut Judge, probe: Probe, what: &str) {
    for exchange in j.understood(probe).filter(|x| !x.needs_input()) {
        expect_refusal(j, exchange, codes::INVALID_PARAMS, what);
    }
}
