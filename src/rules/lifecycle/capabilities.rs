//! What the server declares, against what it does.

use crate::protocol::{LEGACY, ListKind, MODERN, codes, json, meta};
use crate::record::Exchange;
use crate::record::ProbeSet::{
    Completion, OtherEraCalls, ResourceSubscription, Subscription, ToolCalls, UndeclaredLists,
    UnknownMethod,
};
use crate::record::probes::SUGGEST;
use crate::rules::Needs::Passive;
use crate::rules::{CALLS, Judge, Rule, TRAFFIC, blame};

const SPEC: &str = "server/tools#capabilities";

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "lifecycle/declared-capability",
        explains_missing_list: true,
        spec: SPEC,
        summary: "declared tools, or from 2026-07-28 declared resources or prompts, are refused as if they were not there",
        why: "Hosts list everything that is declared as they connect, and show the failure to the user. A failure of the server's backend is not meant.",
        fix: "Implement the method, with an empty list if there is nothing, or do not declare the capability.",
        idle: "the server declares no list that it must serve",
        check: declared,
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/unserved-capability",
        needs: Passive(&[Completion, Subscription, ResourceSubscription, UnknownMethod]),
        spec: SPEC,
        summary: "another declared capability's method is unknown to the server",
        why: "No revision forbids it outright, but hosts use what is declared, and show the failure to the user.",
        fix: "Implement the method, with an empty list if there is nothing, or do not declare the capability.",
        idle: "the server declares nothing more",
        check: unserved,
        ..Rule::WARNING
    },
    Rule {
        id: "lifecycle/undeclared-capability",
        needs: Passive(&[UndeclaredLists, ToolCalls, OtherEraCalls]),
        spec: SPEC,
        summary: "the server has tools, resources, prompts or logs that it does not declare",
        why: "Clients ask only for what is declared, so these are never seen.",
        fix: "Declare the capability.",
        check: undeclared,
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/list-changed",
        revisions: LEGACY,
        needs: Passive(TRAFFIC),
        spec: "basic/lifecycle#capability-negotiation",
        summary: "a list is announced as changed, but listChanged is not declared",
        why: "Clients listen for it only where it is declared, so they keep the stale list.",
        fix: "Declare `listChanged: true` for that capability.",
        idle: "the server announced no change",
        check: list_changed,
        ..Rule::WARNING
    },
    Rule {
        id: "lifecycle/extension-id",
        revisions: MODERN,
        spec: "basic/versioning#extension-negotiation",
        summary: "an extension's identifier has no prefix, or is malformed",
        why: "The prefix keeps one vendor's extension from being taken for another's.",
        fix: "Name the extension like `com.example/my-extension`.",
        idle: "the server declares no extension",
        check: |j| {
            for exchange in j.openings() {
                for (id, _) in json::entries(
                    &exchange.result().unwrap_or_default()["capabilities"]["extensions"],
                ) {
                    j.expect(id.contains('/') && meta::is_valid_key(id), exchange, id, || {
                        format!("`{id}` is not a valid identifier for an extension")
                    });
                }
            }
        },
        ..Rule::ERROR
    },
    Rule {
        id: "lifecycle/missing-capability-error",
        revisions: MODERN,
        needs: Passive(CALLS),
        spec: "basic#_meta",
        summary: "error -32021 does not say which capabilities the request needs",
        why: "Without them the client cannot try again.",
        fix: "Put `requiredCapabilities` in the error's data.",
        idle: "no call needed a capability of the client",
        check: |j| {
            for exchange in
                j.exchanges().filter(|x| x.error_code() == Some(codes::MISSING_CAPABILITY))
            {
                let is_named = exchange.error().unwrap_or_default()["data"]["requiredCapabilities"]
                    .is_object();
                j.expect(is_named, exchange, "data", || {
                    "Error -32021 lacks `data.requiredCapabilities`".into()
                });
            }
        },
        ..Rule::ERROR
    },
];

/// The first page of each list that is declared.
fn declared_lists<'a>(j: &Judge<'a>) -> Vec<(&'static str, &'a Exchange)> {
    let kinds = [ListKind::Tools, ListKind::Resources, ListKind::Prompts];
    let pages = j.transcripts().flat_map(|transcript| {
        let declared = kinds.into_iter().filter(|kind| transcript.declares(kind.capability()));
        declared.filter_map(|kind| Some((kind.capability(), &transcript.listing(kind)?.pages[0])))
    });
    pages.collect()
}

/// Only 2026-07-28 says that each declared list must be served. Tools count in every revision,
/// since a server is of no use without them.
fn is_required(capability: &str, page: &Exchange) -> bool {
    capability == "tools" || page.revision.is_modern()
}

/// Fails only for a refusal of the method. A failure of its handler is often that of a backend.
fn judge_served(j: &mut Judge, capability: &str, exchange: &Exchange) {
    let is_refused = blame::is_unknown_method(j.record, exchange)
        || (capability == "tools" && exchange.is_protocol_refusal());
    // Any other refusal of a subscription is about its URI, so the method is known.
    let is_served = exchange.result().is_some()
        || exchange.others.iter().any(|message| message.is_acknowledgement())
        || (exchange.method() == "resources/subscribe" && exchange.error().is_some());
    if exchange.was_turned_away() || !(is_refused || is_served) {
        return j.skip(exchange.trouble());
    }
    j.pass();
    if is_refused {
        let method = exchange.method();
        let draft =
            j.fail(capability, format!("`{capability}` is declared, but {}", exchange.trouble()));
        if !method.ends_with("/list") {
            draft.fix(format!("Implement `{method}`, or do not declare `{capability}`."));
        }
        if let Some(page) = page_of(capability) {
            draft.page(exchange.revision, page);
        }
        draft.on(exchange);
    }
}

/// Where the specification defines a capability other than the tools.
fn page_of(capability: &str) -> Option<&'static str> {
    Some(match capability {
        "resources" | "subscribe" => "server/resources#capabilities",
        "prompts" => "server/prompts#capabilities",
        "completions" => "server/utilities/completion",
        _ => return None,
    })
}

fn declared(j: &mut Judge) {
    for (capability, page) in
        declared_lists(j).into_iter().filter(|(it, page)| is_required(it, page))
    {
        judge_served(j, capability, page);
    }
}

fn unserved(j: &mut Judge) {
    let (required, advised): (Vec<_>, Vec<_>) =
        declared_lists(j).into_iter().partition(|(it, page)| is_required(it, page));
    let is_reported = |capability| {
        required
            .iter()
            .any(|(it, page)| *it == capability && blame::is_unknown_method(j.record, page))
    };
    let lists: Vec<_> = advised.into_iter().filter(|(it, _)| !is_reported(*it)).collect();
    let of_listen =
        |x: &Exchange| match x.request.params["notifications"].get("resourceSubscriptions") {
            Some(_) => "subscribe",
            None => "listChanged",
        };
    let subscriptions = j.sent("resources/subscribe").chain(j.sent("resources/unsubscribe"));
    let others = (j
        .sent("completion/complete")
        .filter(|x| x.probe() != SUGGEST)
        .map(|x| ("completions", x)))
    .chain(j.sent("subscriptions/listen").map(|x| (of_listen(x), x)))
    .chain(subscriptions.map(|x| ("subscribe", x)));
    for (capability, exchange) in lists.into_iter().chain(others) {
        judge_served(j, capability, exchange);
    }
}

fn undeclared(j: &mut Judge) {
    // If `capabilities` is no object, the rule on the opening's result reports that.
    for transcript in
        j.transcripts().filter(|transcript| transcript.greeting()["capabilities"].is_object())
    {
        j.pass();
        for listing in transcript.listings.iter().filter(|listing| listing.items().next().is_some())
        {
            let capability = listing.kind.capability();
            if !transcript.declares(capability) {
                j.fail(
                    capability,
                    format!("The server lists {capability}, but does not declare `{capability}`"),
                )
                .during(&listing.pages[0]);
            }
        }
        for (exchange, log) in blame::side_messages(transcript) {
            if log.method() != Some("notifications/message") || transcript.declares("logging") {
                continue;
            }
            // At 2026-07-28 nobody has asked for these logs, so declaring them would not help.
            if !(transcript.revision.is_modern() && j.defers_to("rpc/log-unrequested")) {
                j.fail("logging", "The server sends log messages, but does not declare `logging`")
                    .page(exchange.revision, "server/utilities/logging")
                    .on_message(exchange, log);
            }
        }
    }
}

fn list_changed(j: &mut Judge) {
    for transcript in j.transcripts() {
        for (exchange, message) in blame::side_messages(transcript) {
            let changed = message.method().and_then(|method| {
                method.strip_prefix("notifications/")?.strip_suffix("/list_changed")
            });
            let Some(list @ ("tools" | "resources" | "prompts")) = changed else { continue };
            j.pass();
            if transcript.greeting()["capabilities"][list]["listChanged"] != true {
                let text = format!(
                    "The server announced a change of its {list} without declaring `listChanged`"
                );
                j.fail(list, text).on_message(exchange, message);
            }
        }
    }
}
